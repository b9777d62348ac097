"""Built libraries, kept by the content of all that went into them."""

import fcntl
import hashlib
import json
import os
import tempfile
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from vertices.errors import UsageError

Facts = dict[str, Any]  # about a build; "files" lists what it read


def directory() -> Path:
    usual = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "vertex-tests"
    return Path(os.environ.get("VERTEX_TESTS_CACHE") or usual).absolute()


def built(recipe: object, build: Callable[[Path], Facts]) -> tuple[Path, Facts]:
    """The library for a recipe. `build` makes `library.so` in the directory that it is given.

    Which headers a file reads is known only after a build, so the recipe's entry lists those of the last.
    """
    ours = sorted(path for path in Path(__file__).parent.parent.rglob("*") if path.is_file() and path.suffix != ".pyc")
    key = _digest(repr(recipe), ours)
    cache = directory()
    try:
        cache.mkdir(parents=True, exist_ok=True)
        entry = (cache / f"{key}.json").open("a+")
    except OSError as error:
        raise UsageError(
            f"cannot write to {cache}: {error.strerror}; set VERTEX_TESTS_CACHE to another directory"
        ) from None
    with entry:
        fcntl.flock(entry, fcntl.LOCK_EX)  # parallel runs wait for one build
        entry.seek(0)
        facts = json.loads(entry.read() or '{"files": []}')
        library = cache / f"{_digest(key + json.dumps(facts), map(Path, facts['files']))}.so"
        while not library.exists():
            with tempfile.TemporaryDirectory(dir=cache) as scratch:
                started = time.time()
                facts = build(Path(scratch))
                files = [Path(file) for file in facts["files"]]
                name = _digest(key + json.dumps(facts), files)
                if not any(started < file.stat().st_mtime < time.time() for file in files):  # else saved meanwhile
                    library = (Path(scratch) / "library.so").replace(cache / f"{name}.so")
                    entry.truncate(0)
                    json.dump(facts, entry)
    return library, facts


def _digest(text: str, files: Iterable[Path]) -> str:
    digest = hashlib.sha256(text.encode())
    for file in files:
        digest.update(hashlib.sha256(file.read_bytes() if file.is_file() else b"missing").digest())
    return digest.hexdigest()[:32]
