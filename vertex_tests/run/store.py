"""What earlier runs have found out. A record lasts until something that it depends on changes."""

import hashlib
import os
import pickle
import sys
import time
import zlib
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from vertex_tests.results import files
from vertices.backends.digests import digest_of
from vertices.errors import UsageError
from vertices.toolchain import cache
from vertices.toolchain.compiler import OUR_SOURCES, Compiler
from vertices.toolchain.reading import names_for

DAYS = 30  # after which a record that nobody has used is deleted

_VARIABLES = ("CPATH", "CPLUS_INCLUDE_PATH", "VERTEX_TESTS_NATIVE_FLAGS")


class Store:
    """It looks at each file once, and so belongs to one run."""

    def __init__(self, folder: Path, ours: str = "", *, is_fresh: bool = False) -> None:
        """`ours` stands for what every record depends on."""
        self._folder, self._ours, self._is_fresh = folder, ours, is_fresh
        self.seen: dict[str, str | None] = {}
        self._answers: dict[tuple[str, str], bool] = {}

    @staticmethod
    def in_the_cache(*, is_fresh: bool) -> "Store":
        Compiler.look_again()
        folder, packages = cache.directory() / "verdicts", (OUR_SOURCES, Path(__file__).parent.parent)
        ours = sorted(
            each for package in packages for each in package.rglob("*") if each.is_file() and each.suffix != ".pyc"
        )
        environment = [sys.version, np.__version__, *map(os.environ.get, _VARIABLES)]
        with suppress(OSError):
            for entry in os.scandir(folder):
                if entry.stat().st_mtime < time.time() - DAYS * 24 * 3600:
                    os.unlink(entry)
        return Store(
            folder, digest_of(list(map(_fingerprint, ours)), Compiler.find().identity, environment), is_fresh=is_fresh
        )

    def stamp(self, paths: Iterable[str]) -> str:
        """Changes when one of the files does, or comes, or goes."""
        paths = sorted(paths)
        self.seen |= {path: _fingerprint(path) for path in paths if path not in self.seen}
        return digest_of([(path, self.seen[path]) for path in paths])

    def is_current(self, paths: Iterable[str]) -> bool:
        """Whether the files are still as this run first saw them."""
        return all(self.seen[path] == _fingerprint(path) for path in paths if path in self.seen)

    def recall(self, key: object, include_dirs: Sequence[str] = ()) -> Any:
        """None if there is no sound record."""
        with suppress(OSError, ValueError):
            checksum, _, text = (path := self._path(key)).read_bytes().partition(b"\n")
            if not self._is_fresh and checksum == _checksum(path, text):
                value, paths, stamp, folders = pickle.loads(zlib.decompress(text))
                if self.stamp(paths) == stamp and self._finds_the_same(paths, folders, list(include_dirs)):
                    os.utime(path)
                    return value
        return None

    def keep(self, key: object, value: Any, paths: Iterable[str] = (), include_dirs: Sequence[str] = ()) -> None:
        """`paths` are what it depends on beside its key. Headers among them were looked for in `include_dirs`."""
        text = zlib.compress(pickle.dumps([value, paths := sorted(paths), self.stamp(paths), list(include_dirs)]), 1)
        with suppress(UsageError, OSError):  # it is only time that is lost
            files.make_directory(self._folder)
            (path := self._path(key)).write_bytes(_checksum(path, text) + b"\n" + text)

    def forget(self, key: object) -> None:
        with suppress(OSError):
            self._path(key).unlink()

    def _finds_the_same(self, paths: Sequence[str], then: list[str], now: list[str]) -> bool:
        """A folder of headers may come, go or move, if it has none that could have been asked for."""
        if then == now:
            return True
        matter = {folder for folder in {*then, *now} if any(self._could_answer(folder, path) for path in paths)}
        return [each for each in then if each in matter] == [each for each in now if each in matter]

    def _could_answer(self, folder: str, path: str) -> bool:
        if (folder, path) not in self._answers:
            places = [os.path.join(folder, name) for name in names_for(path)]
            self._answers[folder, path] = any(map(os.path.isfile, places))
        return self._answers[folder, path]

    def _path(self, key: object) -> Path:
        return self._folder / digest_of(self._ours, key)[:32]


def _checksum(path: Path, text: bytes) -> bytes:
    return b"%d" % zlib.crc32(text, zlib.crc32(path.name.encode()))


def _fingerprint(path: str | Path) -> str | None:
    with suppress(OSError):
        if os.path.isfile(path):
            with open(path, "rb") as file:
                return hashlib.file_digest(file, "sha256").hexdigest()
        return digest_of(sorted(set(os.listdir(path)) - {"__pycache__"}))
    return None
