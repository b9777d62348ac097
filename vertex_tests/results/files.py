"""Reading the files that users write, and writing ours whole or not at all."""

import fcntl
import glob
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

from vertices.errors import UsageError


def read_text(path: str | Path) -> str:
    try:
        return Path(path).read_text(encoding="utf-8-sig")
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise UsageError(f"{path} is not UTF-8 text; save it as UTF-8") from None


def check_writable(path: str | Path) -> None:
    """Fail before the run, not after it."""
    target = Path(path)
    if target.is_dir():
        raise UsageError(f"cannot write {path}: it is a directory")
    if not target.parent.is_dir():
        raise UsageError(f"cannot write {path}: there is no directory {target.parent}")
    if not (target.is_char_device() or os.access(target.parent, os.W_OK)):
        raise UsageError(f"cannot write {path}: permission denied")


def make_directory(path: str | Path) -> Path:
    try:
        Path(path).mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise UsageError(f"cannot make the directory {path}: {error.strerror}") from None
    return Path(path)


def clear_drafts(folder: Path, pattern: str) -> None:
    """Those that a killed run has left of such files. One that is being written is locked."""
    for draft in folder.glob(f".{pattern}.[0-9]*.part"):
        with suppress(OSError), draft.open("rb") as file:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            draft.unlink()


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    handle = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(handle, fcntl.LOCK_EX)
        yield
    finally:
        os.close(handle)


@contextmanager
def replacing(path: str | Path, mode: str = "w") -> Iterator[IO[Any]]:
    is_stream = Path(path).exists() and not Path(path).is_file()  # such as /dev/stdout
    target = Path(path) if is_stream else Path(path).resolve()
    draft = target if is_stream else target.with_name(f".{target.name}.{os.getpid()}.part")
    try:
        with draft.open(
            mode, encoding=None if "b" in mode else "utf-8", errors=None if "b" in mode else "surrogateescape"
        ) as file:
            if not is_stream:
                fcntl.flock(file, fcntl.LOCK_EX)
                clear_drafts(target.parent, glob.escape(target.name))
            yield file
            file.flush()
            if not is_stream:
                draft.replace(target)
    except OSError as error:
        raise UsageError(f"cannot write {path}: {error.strerror}") from None
    finally:
        if not is_stream:
            draft.unlink(missing_ok=True)
