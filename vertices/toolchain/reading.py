"""The files that a load has read, so that a later change is seen without loading again."""

import os
import re
import time
import zlib
from collections.abc import Hashable, Iterable
from pathlib import Path

from vertices.toolchain.compiler import OUR_SOURCES

_INCLUDED = re.compile(rb'^[ \t]*#.*?["<]([^">\0\n]{1,255})[">]', re.MULTILINE)
_PATH_VARIABLES = ("CPATH", "CPLUS_INCLUDE_PATH")
_DEEPEST = 4  # folders, in the name of a header


class Reading:
    """A header that is not there counts too, because it would be found first if it came."""

    def __init__(self, include_dirs: Iterable[str] = ()) -> None:
        from_outside = (folder for name in _PATH_VARIABLES for folder in os.environ.get(name, "").split(":") if folder)
        self._include_dirs, self._began = [*include_dirs, *from_outside], time.time_ns()
        self._own: dict[str, Hashable] = {}
        self._others: dict[str, Hashable] = {}
        self._folders: dict[str, Hashable] = {}
        self._names: set[str] = set()  # the parts of the other files' paths

    def add(self, own: Iterable[str | Path], others: Iterable[str] = ()) -> None:
        """`others` are such as system headers, which are many and are seldom edited."""
        for file in map(str, own):
            content = _content(file)
            is_fresh = content and self._began < content[0] <= time.time_ns()  # so perhaps newer than what was read
            self._own.setdefault(file, "unknown" if is_fresh else _stamp(content))
            for name in map(os.fsdecode, _INCLUDED.findall(content[1] if content else b"")):
                for folder in (os.path.dirname(file), *self._include_dirs):
                    self._others.setdefault(path := os.path.join(folder, name), _status(path))
        known = len(self._names)
        for file in others:
            self._others.setdefault(file, _status(file))
            self._names.update(file.split("/"))
        if len(self._names) > known:
            self._folders = {folder: self._rivals(folder) for folder in self._include_dirs}

    @property
    def own_files(self) -> list[str]:
        """But for the headers that we supply."""
        return [file for file in self._own if not Path(file).is_relative_to(OUR_SOURCES)]

    def has_changed(self) -> bool:
        return (
            any(_stamp(_content(file)) != stamp for file, stamp in self._own.items())
            or any(_status(file) != status for file, status in self._others.items())
            or any(self._rivals(folder) != rivals for folder, rivals in self._folders.items())
        )

    def _rivals(self, folder: str, depth: int = 0) -> Hashable:
        """What a folder has that could take the place of one of the other files."""
        try:
            names = self._names.intersection(os.listdir(folder)) if depth < _DEEPEST else set()
        except OSError:
            return None
        return frozenset((name, self._rivals(os.path.join(folder, name), depth + 1)) for name in names)


def _content(file: str) -> tuple[int, bytes] | None:
    try:
        return os.stat(file).st_mtime_ns, Path(file).read_bytes()
    except OSError:
        return None


def _stamp(content: tuple[int, bytes] | None) -> Hashable:
    """Two edits may share one tick of the clock."""
    return content and (content[0], zlib.crc32(content[1]))


def _status(file: str) -> Hashable:
    try:
        status = os.stat(file)
    except OSError:
        return None
    return status.st_ctime_ns, status.st_size, status.st_ino
