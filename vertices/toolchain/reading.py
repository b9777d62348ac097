"""The one record of what a verdict depends on: each file that was read or looked for, and how it was then."""

import math
import os
import re
import time
import zlib
from collections.abc import Callable, Collection, Hashable, Iterable
from functools import partial
from pathlib import Path
from typing import NamedTuple

from vertices.toolchain.compiler import OUR_SOURCES

_INCLUDED = re.compile(rb'^[ \t]*#.*?["<]([^">\0\n]{1,255})[">]', re.MULTILINE)
_PATH_VARIABLES = ("CPATH", "CPLUS_INCLUDE_PATH")
_SECONDS_UNSEEN = 1.0
_DEEPEST = 4  # folders, in the name of a header
_LARGEST_SUMMED = 2**20  # bytes


class Entry(NamedTuple):
    path: str
    look: Callable[[str], Hashable]  # how a change is seen
    seen: Hashable
    is_source: bool = False  # a digest of the kernels covers it

    def has_changed(self) -> bool:
        return self.look(self.path) != self.seen


class Reading:
    """A file that is not there counts too, if it would be read once it came."""

    def __init__(self, include_dirs: Iterable[str] = (), tell: Callable[[Entry], object] = lambda entry: None) -> None:
        self._include_dirs, self._began, self._tell = search_path(include_dirs), time.time_ns(), tell
        self.entries: dict[Hashable, Entry] = {}
        self._system_files, self._system_seen = set[str](), -math.inf
        self._names: set[str] = set()  # the parts of the system headers' paths

    def note(self, entry: Entry) -> None:
        """What was seen first stands."""
        if self.entries.setdefault((entry.path, getattr(entry.look, "args", entry.look)), entry) is entry:
            self._tell(entry)
            if entry.path.startswith(("/usr/", str(OUR_SOURCES))) and entry.look is status and not entry.is_source:
                self._system_files.add(entry.path)

    def add_sources(self, files: Iterable[str | Path]) -> None:
        """With every header that they name, in every place where it is looked for."""
        waiting = [(str(file), True) for file in files]
        seen = {path for path, _ in waiting}
        waiting += [(path, False) for path in sorted(places_before(seen, (), self._include_dirs) - seen)]
        while waiting:
            file, is_read = waiting.pop(0)
            stamp = _edit(file)
            is_fresh = stamp and self._began < stamp[0] <= time.time_ns()  # so perhaps newer than what was read
            self.note(
                Entry(file, _edit, "unknown" if is_fresh else stamp, True)
                if is_read
                else Entry(file, status, status(file), True)
            )
            paths = named_in(file, self._include_dirs)
            waiting += [(path, False) for path in sorted(paths - seen)]
            seen |= paths

    def add_system_files(self, files: Iterable[str]) -> None:
        """They are many, and are seldom edited."""
        for file in files:
            self.note(Entry(file, status, status(file)))
            self._names.update(file.split("/"))
        for folder in self._include_dirs:
            rivals = partial(_rivals, frozenset(self._names), 0)
            self.note(Entry(folder, rivals, rivals(folder)))

    def add_data(self, path: str) -> None:
        """A file or a folder that a user's Python is about to read."""
        self.note(Entry(path, content, content(path)))

    def add_all_data(self, paths: Iterable[str]) -> None:
        for path in list(paths):
            self.add_data(path)

    def add_unknown(self) -> None:
        """Such as whatever another program reads."""
        self.note(Entry("", status, None))

    @property
    def is_complete(self) -> bool:
        return all(entry.path for entry in self.entries.values())

    @property
    def own_files(self) -> list[str]:
        """The user's files that were read."""
        read = {entry.path for entry in self.entries.values() if entry.look in (_edit, content)}
        return sorted(file for file in read if os.path.isfile(file) and not Path(file).is_relative_to(OUR_SOURCES))

    @property
    def paths(self) -> set[str]:
        return {entry.path for entry in self.entries.values() if entry.look in (_edit, content, status) and entry.path}

    @property
    def data(self) -> list[Entry]:
        """What a user's Python has read."""
        return [entry for entry in self.entries.values() if entry.look is content]

    def changed(self) -> list[Entry]:
        """The system's files are many, and are looked at no more than once in a while."""
        skipped = self._system_files if time.monotonic() < self._system_seen + _SECONDS_UNSEEN else set()
        if not skipped:
            self._system_seen = time.monotonic()
        found = [entry for entry in self.entries.values() if entry.path not in skipped and entry.has_changed()]
        if found:
            self._system_seen = -math.inf
        return found


def search_path(include_dirs: Iterable[str]) -> list[str]:
    from_outside = (folder for name in _PATH_VARIABLES for folder in os.environ.get(name, "").split(":") if folder)
    return [*include_dirs, *from_outside]


def places_before(files: Collection[str], missing: Iterable[str], include_dirs: Iterable[str]) -> set[str]:
    """Where a new file would be read in place of one of these, or of a header that is missing, however it is named."""
    folders = {*map(os.path.dirname, files), *map(os.path.abspath, include_dirs)}
    names = {*missing, *(file[len(each) + 1 :] for file in files for each in folders if file.startswith(f"{each}/"))}
    return {os.path.normpath(os.path.join(folder, name)) for folder in folders for name in names}


def named_in(file: str, include_dirs: Iterable[str]) -> set[str]:
    """Each header that a file names, in each place where it is looked for."""
    folders = (os.path.dirname(file), *include_dirs)
    return {os.path.normpath(os.path.join(folder, name)) for name in _headers_of(file) for folder in folders}


def names_for(file: str) -> set[str]:
    """All that a folder of headers might be asked for on account of a file: what it names, and each end of its path."""
    parts = file.split("/")
    return {*_headers_of(file), *("/".join(parts[start:]) for start in range(1, len(parts)))}


def _headers_of(file: str) -> list[str]:
    return [os.fsdecode(each) for each in _INCLUDED.findall(_bytes(file) or b"")]


def status(file: str) -> Hashable:
    try:
        found = os.stat(file)
    except OSError:
        return None
    return found.st_ctime_ns, found.st_size, found.st_ino


def content(path: str) -> Hashable:
    if os.path.isdir(path):
        return frozenset(os.listdir(path) if os.access(path, os.R_OK) else ()) - {"__pycache__"}
    return status(path) if (data := _bytes(path)) is None else (len(data), zlib.crc32(data))


def _edit(file: str) -> tuple[int, Hashable] | None:
    """Two edits may share one tick of the clock."""
    try:
        return os.stat(file).st_mtime_ns, content(file)
    except OSError:
        return None


def _bytes(file: str) -> bytes | None:
    try:
        return Path(file).read_bytes() if os.path.isfile(file) and os.path.getsize(file) <= _LARGEST_SUMMED else None
    except OSError:
        return None


def _rivals(wanted: frozenset[str], depth: int, folder: str) -> Hashable:
    """What a folder has that could take the place of a system header."""
    try:
        names = wanted.intersection(os.listdir(folder)) if depth < _DEEPEST else ()
    except OSError:
        return None
    return frozenset((name, _rivals(wanted, depth + 1, os.path.join(folder, name))) for name in names)
