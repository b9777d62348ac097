"""Built files, kept by the content of all that went into them. Anything in the cache may be damaged or deleted."""

import fcntl
import hashlib
import json
import os
import shutil
import time
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any, BinaryIO, TypeVar

from vertices.errors import UsageError
from vertices.toolchain.compiler import OUR_SOURCES

MOST_BYTES = 2**29
ATTEMPTS = 5
_ENTRIES = "[0-9a-f]" * 32 + ".*"  # the directory may hold other people's files too

Facts = dict[str, Any]  # what a build has found out
Build = Callable[[Path], Facts]  # makes its product at this path, in a directory of its own
T = TypeVar("T")


def directory() -> Path:
    usual = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "vertex-tests"
    return Path(os.environ.get("VERTEX_TESTS_CACHE") or usual).absolute()


def built(recipe: object, build: Build, use: Callable[[Path, Facts], T], *, is_ours: bool = False) -> T:
    """What `use` makes of a recipe's product.

    The recipe's `repr` must hold all that the build reads. For a user's file that is its text after preprocessing.
    """
    key = hashlib.sha256(_our_digest(with_python=not is_ours) + os.fsencode(repr(recipe))).hexdigest()[:32]
    product = directory() / f"{key}.so"
    for _ in range(ATTEMPTS):
        with _locked(product.with_suffix(".json")) as entry:
            try:
                facts = _facts_in(entry, product)
                if facts is None:
                    facts = _made(product, build, entry)
                    _trim(product.parent)
                return use(product, facts)
            except (UsageError, OSError):
                if not _was_deleted(entry):
                    raise
    raise UsageError(f"{product.parent} was deleted during each of {ATTEMPTS} builds")


@contextmanager
def _locked(path: Path) -> Iterator[BinaryIO]:
    """Parallel runs wait for one build."""
    while True:
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            entry = path.open("a+b", buffering=0)
        except OSError as error:
            advice = "set VERTEX_TESTS_CACHE to another directory"
            raise UsageError(f"cannot write to {path.parent}: {error.strerror}; {advice}") from None
        with entry:
            with suppress(OSError):
                _clear_leftovers(path.parent)
            fcntl.flock(entry, fcntl.LOCK_EX)
            if os.fstat(entry.fileno()).st_nlink:
                yield entry
                return


def _was_deleted(entry: BinaryIO) -> bool:
    time.sleep(0.02)  # for a deletion that is under way
    return not os.fstat(entry.fileno()).st_nlink


def _facts_in(entry: BinaryIO, product: Path) -> Facts | None:
    """An entry is a checksum, and the facts."""
    entry.seek(0)
    checksum, _, facts = entry.read().partition(b"\n")
    with suppress(FileNotFoundError):
        if checksum == _checksum(product, facts):
            os.utime(entry.fileno())
            return json.loads(facts)
    return None


def _checksum(product: Path, facts: bytes) -> bytes:
    status = product.stat()
    return b"%d" % zlib.crc32(facts, _checksum_of(product, status.st_ino, status.st_size, status.st_ctime_ns))


@cache
def _checksum_of(product: Path, *as_it_is: int) -> int:
    """Precompiled headers are large, and a process uses them many times."""
    return zlib.crc32(product.read_bytes())


def _made(product: Path, build: Build, entry: BinaryIO) -> Facts:
    scratch = product.with_suffix(".building")
    shutil.rmtree(scratch, ignore_errors=True)
    scratch.mkdir()
    try:
        facts = json.dumps(build(scratch / product.name)).encode()
        (scratch / product.name).replace(product)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
    entry.truncate(0)
    entry.write(_checksum(product, facts) + b"\n" + facts)
    return json.loads(facts)


def _remove(entry: Path, *suffixes: str) -> None:
    """Unless a build or a use of it is under way."""
    with suppress(OSError), entry.open("ab") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        shutil.rmtree(entry.with_suffix(".building"), ignore_errors=True)
        for suffix in suffixes:
            entry.with_suffix(suffix).unlink(missing_ok=True)


@cache
def _clear_leftovers(folder: Path) -> None:
    """Of builds that were killed. Once in a process is enough."""
    for scratch in folder.glob(_ENTRIES.replace("*", "building")):
        _remove(scratch.with_suffix(".json"))


def _trim(folder: Path) -> None:
    """The entries that were used longest ago go first."""
    entries: dict[Path, tuple[float, int]] = {}
    for path in folder.glob(_ENTRIES):
        with suppress(OSError):
            (used, size), status = entries.get(path.with_suffix(".json"), (0, 0)), path.stat()
            entries[path.with_suffix(".json")] = max(used, status.st_mtime), size + max(status.st_size, 4096)
    total = sum(size for _, size in entries.values())
    for entry, (_, size) in sorted(entries.items(), key=lambda item: item[1]):
        if total > MOST_BYTES:
            _remove(entry, ".so", ".o", ".json")
            total -= size


@cache
def _our_digest(*, with_python: bool) -> bytes:
    """A user's files are rewritten by Python of ours before they are compiled."""
    left_out = (".pyc",) if with_python else (".pyc", ".py")
    files = sorted(os.path.join(folder, name) for folder, _, names in os.walk(OUR_SOURCES) for name in names)
    return hashlib.sha256(b"".join(Path(file).read_bytes() for file in files if not file.endswith(left_out))).digest()
