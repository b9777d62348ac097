"""Built files, kept by the content of all that went into them."""

import fcntl
import hashlib
import json
import os
import tempfile
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

from vertices.errors import UsageError
from vertices.toolchain.compiler import OUR_SOURCES

Facts = dict[str, Any]  # what a build has found out


def directory() -> Path:
    usual = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "vertex-tests"
    return Path(os.environ.get("VERTEX_TESTS_CACHE") or usual).absolute()


def built(
    recipe: object, build: Callable[[Path], Facts], suffix: str = ".so", *, is_ours: bool = False
) -> tuple[Path, Facts]:
    """The product of a recipe, which `build` makes at the path that it is given, in a directory of its own.

    The recipe's `repr` must hold all that the build reads. For a user's file that is its text after preprocessing.
    """
    key = hashlib.sha256(_our_digest(with_python=not is_ours) + os.fsencode(repr(recipe))).hexdigest()[:32]
    folder = directory()
    try:
        folder.mkdir(parents=True, exist_ok=True)
        entry = (folder / f"{key}.json").open("a+")
    except OSError as error:
        raise UsageError(
            f"cannot write to {folder}: {error.strerror}; set VERTEX_TESTS_CACHE to another directory"
        ) from None
    product = folder / f"{key}{suffix}"
    with entry:
        fcntl.flock(entry, fcntl.LOCK_EX)  # parallel runs wait for one build
        entry.seek(0)
        if product.exists() and (text := entry.read()):
            return product, json.loads(text)
        with tempfile.TemporaryDirectory(dir=folder) as scratch:
            facts = build(Path(scratch, product.name))
            Path(scratch, product.name).replace(product)
        entry.truncate(0)
        json.dump(facts, entry)
    return product, facts


@cache
def _our_digest(*, with_python: bool) -> bytes:
    """A user's files are rewritten by Python of ours before they are compiled."""
    left_out = (".pyc",) if with_python else (".pyc", ".py")
    files = sorted(path for path in OUR_SOURCES.rglob("*") if path.suffix not in left_out and path.is_file())
    return hashlib.sha256(b"".join(path.read_bytes() for path in files)).digest()
