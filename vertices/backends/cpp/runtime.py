"""The Python side of `runtime.cpp`, in one loaded library."""

import ctypes
import itertools
import os
import shutil
import subprocess
from collections.abc import Collection, Iterator
from enum import IntEnum
from os.path import normpath
from pathlib import Path

from vertices.backends.cpp.reflection import ClassInfo
from vertices.errors import UsageError
from vertices.machine.arena import numbers
from vertices.toolchain.compiler import OUR_SOURCES

Status = IntEnum("Status", "FINISHED RETURNED_FALSE THREW LEFT_THE_TILE ENDLESS SIGNALLED INTERRUPTED", start=0)


class Launch(ctypes.Structure):
    _fields_ = numbers(
        "tile tile_bytes reach state state_bytes saturate rounding_seed most_accesses log "
        "accesses invalid_operations shared_state_site signal_number last_site"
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
        self.end = self._library.vertex_end

    def classes(self) -> Iterator[ClassInfo]:
        pointers = (self._library.vertex_class(ctypes.c_long(index)) for index in itertools.count())
        return (pointer.contents for pointer in itertools.takewhile(bool, pointers))

    def begin(self, launch: Launch) -> None:
        self._library.vertex_begin(ctypes.byref(launch))

    def run(self, info: ClassInfo, worker: int) -> Status:
        return Status(self._library.vertex_run(ctypes.byref(info), ctypes.c_long(worker)))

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
        for line in os.fsdecode(subprocess.run(command, input=b"", capture_output=True).stdout).splitlines():
            file, _, number = line.partition(" (discriminator")[0].rpartition(":")
            is_foreign = normpath(file) in self._system_headers or file.startswith((str(OUR_SOURCES), "??"))
            if number.isdigit() and not is_foreign:
                return f"{Path(file).name}:{number}"
        return "line unknown"
