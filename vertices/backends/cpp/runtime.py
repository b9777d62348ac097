"""The Python side of `runtime.cpp`, in one loaded library."""

import ctypes
import itertools
import signal
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from enum import IntEnum
from functools import cache, cached_property
from pathlib import Path

from vertices.backends.cpp.lines import Blocks, Locator
from vertices.backends.cpp.reflection import ClassInfo
from vertices.backends.protocol import Crash, StatedIllegal
from vertices.errors import Lacking, Unrunnable, UsageError
from vertices.machine import comparisons
from vertices.machine.arena import REACH, NativeLog, numbers
from vertices.machine.coverage import Coverage
from vertices.machine.launch import Endless, Fault, LaunchRequest, Result, Stopped
from vertices.machine.tile import Tile

MOST_ACCESSES = 2**24
BLOCKS_IN_A_SECOND = 50_000_000  # fewer than a host runs, so that a loop is ended before its process is
USUAL_RUBBISH = 0x4B40_5B41  # large and finite as a half and as a float


class Ending(IntEnum):
    FINISHED, RETURNED_FALSE, THREW, LEFT_THE_TILE, ENDLESS, SIGNALLED, INTERRUPTED, NO_BODY = range(8)
    OUT_OF_STACK, IN_ASSEMBLY, REFUSED, NO_RETURN, ASSERTED, ROWS_IN_A_WORKER, EXITED, SMASHED = range(8, 16)
    OUT_OF_BOUNDS = 16


class CppLaunch(ctypes.Structure):
    _fields_ = numbers(
        "floor reach heap_start state state_bytes saturate rounding_seed most_accesses log isa assemble image "
        "rubbish keeps_statics rounding blocks_left changed_statics last_worker out_of_range assertion "
        "accesses invalid_operations shared_state_site sharing_worker signal_number last_site division_site "
        "undefined_site undefined_number is_a_shift overflow_site "
        "is_strict wants_a_strict_run changed_input_site unannounced_site most_blocks watches_arrays comparisons"
    )


class Runtime:
    def __init__(self, path: Path, system_headers: Collection[str], timeout: float) -> None:
        self.key = path.stem  # in the cache, which stands for all that went into it
        self._most_blocks = int(min(timeout * BLOCKS_IN_A_SECOND, 2**62))
        self._locator = Locator(path, system_headers)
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
    def launched(self, tile: Tile, request: LaunchRequest, log: NativeLog | None, floor: int) -> Iterator[CppLaunch]:
        """Within this the library's code may run on the tile, which must be in the arena."""
        seed = -1 if tile.device.rounding_seed is None else tile.device.rounding_seed % 2**59
        launch = CppLaunch(floor, REACH, _heap_start(), 0, 0, tile.device.simulator, seed, MOST_ACCESSES)
        launch.log, launch.shared_state_site = ctypes.addressof(log) if log else 0, -1
        launch.division_site, launch.undefined_site, launch.keeps_statics = -1, -1, request.follows is not None
        launch.rubbish = USUAL_RUBBISH if request.stack_rubbish is None else request.stack_rubbish
        launch.rounding, launch.is_strict = request.rounding, request.is_strict
        launch.watches_arrays, launch.comparisons = request.watches_arrays, comparisons.address()
        launch.overflow_site = launch.changed_input_site = launch.unannounced_site = -1
        launch.blocks_left = self._most_blocks
        if request.most_steps:
            launch.most_accesses = launch.blocks_left = request.most_steps
        launch.most_blocks = launch.blocks_left
        self._library.vertex_begin(ctypes.byref(launch))
        try:
            yield launch
        finally:
            self._library.vertex_end()

    def added_to(self, result: Result, launch: CppLaunch, status: Ending) -> Result:
        """With what the library has seen of the launch."""
        faults, unchecked = list(result.faults), result.unchecked
        if launch.division_site >= 0:
            where = self.source_line(launch.division_site)
            unchecked += (
                f"an integer division by zero at {where}: C++ leaves it undefined, and as on the device it gave 0",
            )
        if launch.shared_state_site >= 0:
            text = "stored to a variable of the vertex or of its file, as another worker does"
            faults.append(Fault("race", text, launch.shared_state_site, launch.sharing_worker))
        if status == Ending.OUT_OF_STACK:
            faults.append(
                Fault(
                    "overrun",
                    "used more than 256 KiB of stack, or in lock step a sixth of that",
                    launch.last_site,
                    result.worker,
                )
            )
        for site, text in _undefined(launch, status):
            if site >= 0:
                faults.append(Fault("undefined", text, site, result.worker))
        return result._replace(
            faults=faults,
            divides_by_zero=launch.division_site if launch.division_site >= 0 else None,
            steps=launch.most_blocks - launch.blocks_left,
            wants_a_strict_run=bool(launch.wants_a_strict_run),
            changed_input=self.source_line(launch.changed_input_site) if launch.changed_input_site >= 0 else None,
            unchecked=unchecked,
            invalid_operations=result.invalid_operations + launch.invalid_operations,
            is_out_of_range=bool(launch.out_of_range) or max(launch.division_site, launch.undefined_site) >= 0,
            leaves_traces=result.leaves_traces or bool(launch.changed_statics),
        )

    def error(self, status: Ending, launch: CppLaunch) -> BaseException | None:
        """Why the library's code did not finish."""
        if status == Ending.FINISHED:
            return None
        if status in (
            Ending.LEFT_THE_TILE,
            Ending.OUT_OF_STACK,
            Ending.NO_RETURN,
            Ending.SMASHED,
            Ending.OUT_OF_BOUNDS,
        ):
            return Stopped()
        if status == Ending.NO_BODY:
            return Unrunnable("its class only declares compute(), and no assembly that this device runs defines it")
        if status == Ending.ROWS_IN_A_WORKER:
            return Lacking("a worker's class can have rows only if it is started on the supervisor's own `this`")
        if status == Ending.RETURNED_FALSE:
            return StatedIllegal("returned false from compute()", None)
        if status == Ending.THREW:
            return Crash("threw an exception", None)
        source = self.source_line(launch.last_site)
        if status == Ending.ENDLESS:
            work = f"made {launch.accesses:,} accesses" if launch.blocks_left else "has run for too long"
            return Endless(f"{work} without finishing", source, is_counted=True)
        if status == Ending.ASSERTED:
            return StatedIllegal(f"fails the assertion `{assertion_of(launch)}`   ({source})", source)
        if status == Ending.EXITED:
            return StatedIllegal(f"calls exit()   ({source})", source)
        if status == Ending.INTERRUPTED:
            return Endless("did not finish in time (--timeout)", source)
        number = signal.Signals(launch.signal_number)
        return Crash(f"ended with signal {number.name} ({signal.strsignal(number)})   ({source})", source)

    def run(self, info: ClassInfo, workers: range) -> Ending:
        """Several take turns, access by access."""
        return Ending(self._library.vertex_run(ctypes.byref(info), *map(ctypes.c_long, (workers.start, workers.stop))))

    def source_line(self, site: int) -> str:
        """The innermost frame of a site that lies in the user's own files."""
        buffer = (ctypes.c_long * 16)()
        frames = tuple(buffer[: self._library.vertex_site(ctypes.c_long(site), buffer)])
        if frames not in self._lines:
            self._lines[frames] = self._locator.innermost(frames)
        return self._lines[frames]

    def coverage(self) -> Coverage:
        return self._blocks.coverage()

    @cached_property
    def _blocks(self) -> Blocks:
        return Blocks(self._library, self._locator)


def _undefined(launch: CppLaunch, status: Ending) -> Iterator[tuple[int, str]]:
    """Each kind of undefined behaviour with its site, which is below zero if there was none."""
    number = launch.undefined_number
    if launch.is_a_shift:
        yield launch.undefined_site, f"shifted by {number}, which the type has no room for; mask the count, or test it"
    else:
        yield launch.undefined_site, f"used the index {number}, outside its array; make that longer, or the index less"
    if status == Ending.NO_RETURN:
        yield launch.last_site, "reached the end of a function that must return a value; add a return"
    if status == Ending.SMASHED:
        yield launch.last_site, "went outside a local or static array, here or earlier in this function"
    yield launch.overflow_site, "overflowed a signed integer; compute in unsigned, or test before"
    yield (
        launch.unannounced_site,
        'stored, in inline assembly, bytes that its C++ uses too; tell the compiler, with the clobber "memory"',
    )


def assertion_of(launch: CppLaunch) -> str:
    return ctypes.string_at(launch.assertion).decode(errors="replace")


@cache
def _heap_start() -> int:
    facts = Path("/proc/self/stat").read_bytes().rpartition(b")")[2].split()
    return int(facts[44]) if len(facts) > 44 else REACH  # an emulator may not say
