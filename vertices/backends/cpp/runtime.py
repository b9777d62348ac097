"""The Python side of `runtime.cpp`, in one loaded library."""

import ctypes
import itertools
import os
import shutil
import signal
import subprocess
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from enum import IntEnum
from functools import cache
from os.path import normpath
from pathlib import Path

from vertices.backends.cpp.reflection import ClassInfo
from vertices.backends.protocol import Crash
from vertices.errors import Unrunnable, UsageError
from vertices.machine.arena import REACH, NativeLog, numbers
from vertices.machine.coverage import Coverage, Spot
from vertices.machine.log import Endless, Fault, Stopped
from vertices.machine.tile import Tile
from vertices.toolchain.compiler import OUR_SOURCES

MOST_ACCESSES = 2**24
USUAL_RUBBISH = 0x4B40_5B41  # large and finite as a half and as a float


class Status(IntEnum):
    FINISHED, RETURNED_FALSE, THREW, LEFT_THE_TILE, ENDLESS, SIGNALLED, INTERRUPTED, NO_BODY = range(8)
    OUT_OF_STACK, IN_ASSEMBLY, REFUSED = range(8, 11)


class Launch(ctypes.Structure):
    _fields_ = numbers(
        "floor reach heap_start state state_bytes saturate rounding_seed most_accesses log isa assemble image "
        "rubbish keeps_statics changed_statics "
        "accesses invalid_operations shared_state_site sharing_worker signal_number last_site division_site"
    )


class Runtime:
    def __init__(self, path: Path, system_headers: Collection[str]) -> None:
        self._path = path
        self._system_headers = set(map(normpath, system_headers))
        self._lines: dict[tuple[int, ...], str] = {}
        try:
            self._library = ctypes.CDLL(str(path))
        except OSError as error:
            raise UsageError(f"the compiled codelets do not load: {error}") from None
        self._library.vertex_class.restype = ctypes.POINTER(ClassInfo)
        self.finish = self._library.vertex_finish
        self.external = ctypes.cast(self._library.vertex_call, ctypes.c_void_p).value

    def classes(self) -> Iterator[ClassInfo]:
        pointers = (self._library.vertex_class(ctypes.c_long(index)) for index in itertools.count())
        return (pointer.contents for pointer in itertools.takewhile(bool, pointers))

    @contextmanager
    def launched(self, tile: Tile, log: NativeLog | None, floor: int) -> Iterator[Launch]:
        """Within this the library's code may run on the tile, which must be in the arena."""
        seed = -1 if tile.device.rounding_seed is None else tile.device.rounding_seed % 2**59
        launch = Launch(floor, REACH, _heap_start(), 0, 0, tile.device.simulator, seed, MOST_ACCESSES)
        launch.log, launch.shared_state_site = ctypes.addressof(log) if log else 0, -1
        launch.division_site, launch.keeps_statics = -1, tile.follows is not None
        launch.rubbish = USUAL_RUBBISH if tile.stack_rubbish is None else tile.stack_rubbish
        self._library.vertex_begin(ctypes.byref(launch))
        try:
            yield launch
        finally:
            self._library.vertex_end()
        tile.invalid_operations += launch.invalid_operations
        tile.leaves_traces = bool(launch.changed_statics)
        if launch.division_site >= 0:
            where = self.source_line(launch.division_site)
            tile.unchecked += (
                f"an integer division by zero at {where}: C++ leaves it undefined, and as on the device it gave 0",
            )
        if launch.shared_state_site >= 0:
            text = "stored to a variable of the vertex or of its file, as another worker does"
            tile.faults.append(Fault("race", text, launch.shared_state_site, launch.sharing_worker))

    def error(self, status: int, launch: Launch, tile: Tile) -> BaseException:
        """Why the library's code did not finish."""
        if status == Status.OUT_OF_STACK:
            tile.faults.append(Fault("overrun", "used more than 256 KiB of stack", launch.last_site, tile.worker))
        if status in (Status.LEFT_THE_TILE, Status.OUT_OF_STACK):
            return Stopped()
        if status == Status.NO_BODY:
            return Unrunnable("its class only declares compute(), and no assembly that this device runs defines it")
        if status in (Status.RETURNED_FALSE, Status.THREW):
            return Crash("threw an exception" if status == Status.THREW else "returned false from compute()", None)
        source = self.source_line(launch.last_site)
        if status == Status.ENDLESS:
            return Endless(f"made {launch.accesses:,} accesses without finishing", source)
        if status == Status.INTERRUPTED:
            return Endless("did not finish in time (--timeout)", source)
        number = signal.Signals(launch.signal_number)
        return Crash(f"ended with signal {number.name} ({signal.strsignal(number)})   ({source})", source)

    def run(self, info: ClassInfo, worker: int) -> Status:
        return Status(self._library.vertex_run(ctypes.byref(info), ctypes.c_long(worker)))

    def source_line(self, site: int) -> str:
        """The innermost frame of a site that lies in the user's own files."""
        buffer = (ctypes.c_long * 16)()
        frames = tuple(buffer[: self._library.vertex_site(ctypes.c_long(site), buffer)])
        if frames not in self._lines:
            self._lines[frames] = self._resolve(frames)
        return self._lines[frames]

    def coverage(self) -> Coverage:
        """The line at which each block starts, in the functions that have been entered."""
        offsets = (ctypes.c_long * self._library.vertex_blocks(None, ctypes.c_long(0)))()
        self._library.vertex_blocks(offsets, ctypes.c_long(len(offsets)))
        if not (len(offsets) and (program := shutil.which("addr2line"))):
            return {}
        asked = " \n".join(hex(abs(each)) for each in offsets).encode()
        answer = os.fsdecode(subprocess.run([program, "-f", "-e", self._path], input=asked, capture_output=True).stdout)
        blocks = list(zip(answer.splitlines()[::2], answer.splitlines()[1::2], offsets, strict=False))
        entered, found = {function for function, _, offset in blocks if offset > 0}, Coverage()
        # The block that follows an `if` may bear the line of its last statement, so only a line's first block counts.
        firsts = {(function, self._own(line)): offset for function, line, offset in blocks[::-1] if function in entered}
        for (_, spot), offset in firsts.items():
            if spot:
                found[spot] = found.get(spot, False) or offset > 0
        return found

    def _own(self, line: str) -> Spot | None:
        """From an answer of addr2line, if that lies in the user's files."""
        file, _, number = line.partition(" (discriminator")[0].rpartition(":")
        is_foreign = normpath(file) in self._system_headers or file.startswith((str(OUR_SOURCES), "??"))
        return Spot(file, int(number)) if number.isdigit() and not is_foreign else None

    def _resolve(self, frames: tuple[int, ...]) -> str:
        if not (program := shutil.which("addr2line")):
            return "install binutils to see the line"
        command = [program, "-i", "-e", str(self._path), *map(hex, frames)]
        for line in os.fsdecode(subprocess.run(command, input=b"", capture_output=True).stdout).splitlines():
            if spot := self._own(line):
                return f"{Path(spot.file).name}:{spot.line}"
        return "line unknown"


@cache
def _heap_start() -> int:
    return int(Path("/proc/self/stat").read_bytes().rpartition(b")")[2].split()[44])
