"""From offsets in a compiled library to lines of the user's files, and which of those have run."""

import ctypes
import os
import shutil
import subprocess
import weakref
from collections.abc import Collection, Iterable
from os.path import normpath
from pathlib import Path

import numpy as np

from vertices.machine.coverage import Coverage, Spot
from vertices.toolchain.compiler import OUR_SOURCES

_WAYS = {1: "", 2: "taken", 3: "not taken"}  # by the hook, as in `blocks.hpp`


class Locator:
    def __init__(self, library: Path, system_headers: Collection[str]) -> None:
        self._system_headers = set(map(normpath, system_headers))
        self._library = os.open(library, os.O_RDONLY)  # it may be deleted from the cache
        weakref.finalize(self, os.close, self._library)
        self._program = shutil.which("addr2line")

    def innermost(self, frames: Iterable[int]) -> str:
        """The first of a stack's frames that lies in the user's own files."""
        for line in self.ask("-i", frames):
            if spot := self.own(line):
                return f"{Path(spot.file).name}:{spot.line}"
        return "line unknown" if self._program else "install binutils to see the line"

    def ask(self, flag: str, offsets: Iterable[int]) -> list[str]:
        if not self._program:
            return []
        asked = "".join(f"{offset:#x}\n" for offset in offsets).encode()
        command = [self._program, flag, "-e", f"/proc/self/fd/{self._library}"]
        answer = subprocess.run(command, input=asked, capture_output=True, pass_fds=[self._library])
        return os.fsdecode(answer.stdout).splitlines()

    def own(self, line: str) -> Spot | None:
        """From an answer of addr2line, if that lies in the user's files."""
        file, _, number = line.partition(" (discriminator")[0].rpartition(":")
        is_foreign = normpath(file) in self._system_headers or file.startswith((str(OUR_SOURCES), "??"))
        return Spot(file, int(number)) if number.isdigit() and int(number) and not is_foreign else None


class Blocks:
    """The line at which each block starts, and each way out of a condition."""

    def __init__(self, library: ctypes.CDLL, locator: Locator) -> None:
        calls = np.empty((library.vertex_hooks(None, ctypes.c_long(0)), 2), np.int64)
        library.vertex_hooks(ctypes.c_void_p(calls.ctypes.data), ctypes.c_long(len(calls)))
        library.vertex_reached.restype = ctypes.POINTER(ctypes.c_bool)
        self._reached = np.ctypeslib.as_array(library.vertex_reached(), (int(calls[:, 0].max(initial=0)) + 1,))
        self._functions: dict[str, dict[Spot, list[int]]] = {}
        answer = locator.ask("-f", (calls[:, 0] - 1).tolist())
        for function, line, (offset, hook) in zip(answer[::2], answer[1::2], calls.tolist(), strict=False):
            if spot := locator.own(line):
                offsets = self._functions.setdefault(function, {}).setdefault(spot._replace(way=_WAYS[hook]), [])
                # The block that follows an `if` may bear the line of its last statement, so only a line's first counts.
                if hook > 1 or not offsets:
                    offsets.append(offset)

    def coverage(self) -> Coverage:
        """In the functions that have been entered since the last call."""
        reached, found = set(np.flatnonzero(self._reached).tolist()), Coverage()
        self._reached[:] = False
        for spots in self._functions.values():
            if not reached.isdisjoint(next(iter(spots.values()))):
                for spot, offsets in spots.items():
                    has_run = not reached.isdisjoint(offsets)
                    for each in (spot, spot._replace(way="")) if has_run else (spot,):
                        found[each] = has_run or found.get(each, False)
        return found
