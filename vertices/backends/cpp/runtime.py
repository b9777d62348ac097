"""The Python side of `runtime.cpp`, in one loaded library."""

import ctypes
import itertools
import shutil
import subprocess
from collections.abc import Collection, Iterator
from enum import IntEnum
from os.path import normpath
from pathlib import Path

import numpy as np

from vertices.backends.cpp.reflection import ClassInfo
from vertices.errors import UsageError
from vertices.model.formats import Array

Status = IntEnum("Status", "FINISHED RETURNED_FALSE THREW LEFT_THE_TILE ENDLESS SIGNALLED INTERRUPTED", start=0)

_LAUNCH = (
    "tile tile_bytes reach borders regions state state_bytes saturate rounding_seed trap_record "
    "trap_address records entries "
    "most_records most_entries record_count entry_count invalid_operations shared_state_site signal_number "
    "signal_site"
)


class Launch(ctypes.Structure):
    _fields_ = tuple((name, ctypes.c_long) for name in _LAUNCH.split())


class Runtime:
    def __init__(self, path: Path, users_files: Collection[str]) -> None:
        self._path = path
        self._users_files = set(map(normpath, users_files))
        self._lines: dict[tuple[int, ...], str] = {}
        try:
            self._library = ctypes.CDLL(str(path))
        except OSError as error:
            raise UsageError(f"the compiled codelets do not load: {error}") from None
        self._library.vertex_class.restype = ctypes.POINTER(ClassInfo)

    def classes(self) -> Iterator[ClassInfo]:
        pointers = (self._library.vertex_class(ctypes.c_long(index)) for index in itertools.count())
        return (pointer.contents for pointer in itertools.takewhile(bool, pointers))

    def begin(self, launch: Launch) -> None:
        self._library.vertex_begin(ctypes.byref(launch))

    def run(self, info: ClassInfo, worker: int) -> Status:
        return Status(self._library.vertex_run(ctypes.byref(info), ctypes.c_long(worker)))

    def end(self, launch: Launch) -> Array:
        """The cells that were accessed, record after record."""
        both = np.empty(launch.entry_count + launch.record_count, np.int64)
        address = both.ctypes.data
        self._library.vertex_end(ctypes.c_void_p(address), ctypes.c_void_p(address + 8 * launch.entry_count))
        return both[: launch.entry_count]

    def source_line(self, site: int) -> str:
        """The innermost frame of a site that lies in the user's own files."""
        buffer = (ctypes.c_long * 16)()
        frames = tuple(buffer[: self._library.vertex_site(ctypes.c_long(site), buffer)])
        if frames not in self._lines:
            self._lines[frames] = self._resolve(frames)
        return self._lines[frames]

    def _resolve(self, frames: tuple[int, ...]) -> str:
        if not (program := shutil.which("addr2line")):
            return "install binutils to see the line"
        command = [program, "-i", "-e", str(self._path), *map(hex, frames)]
        for line in subprocess.run(command, input="", capture_output=True, text=True).stdout.splitlines():
            file, _, number = line.partition(" (discriminator")[0].rpartition(":")
            if normpath(file) in self._users_files and number.isdigit():
                return f"{Path(file).name}:{number}"
        return "line unknown"
