"""Enters in the record whatever a user's Python reads, as the interpreter's audit events show it."""

import os
import sys
import threading
from functools import cache
from pathlib import Path
from typing import Any

from vertices.toolchain.reading import Reading

_OURS = ("vertices", "vertex_tests")
_NO_FILES = ("/proc/", "/sys/", "/dev/")
_READS = ("open", "os.listdir", "os.scandir", "ctypes.dlopen", "sqlite3.connect")
_UNKNOWN = ("subprocess.Popen", "os.system", "os.exec", "os.posix_spawn", "os.fork", "socket.connect")
_EVENTS = frozenset([*_READS, *_UNKNOWN, "os.mkdir"])

_state = threading.local()
_readings: list[Reading] = []  # one at most
_written: set[str] = set()  # by the user's code itself, and so no input


def record_in(reading: Reading) -> None:
    """From now on, for the rest of the process."""
    if not _readings:
        sys.addaudithook(_on_event)
    _readings[:] = [reading]
    _written.clear()


def is_recording() -> bool:
    return bool(_readings)


def note(*paths: str) -> None:
    for path in map(os.path.abspath, paths) if _readings else ():
        if not (is_a_library(path) or path.startswith(_NO_FILES) or _written & {path, *map(str, Path(path).parents)}):
            _readings[0].add_data(path)


def is_a_library(path: str) -> bool:
    return "/site-packages/" in path + "/" or "/dist-packages/" in path + "/" or path.startswith(_standard())


@cache
def _standard() -> tuple[str, ...]:
    return os.path.dirname(os.__file__), "<frozen"


def _on_event(event: str, arguments: tuple[Any, ...]) -> None:
    if event in _EVENTS and not getattr(_state, "is_busy", False):
        _state.is_busy = True
        try:
            if _is_for_a_user():
                _enter(event, *arguments[:3])
        finally:
            _state.is_busy = False


def _is_for_a_user() -> bool:
    """Whether the user's code is nearer on the stack than ours. The finder enters what an import reads."""
    frame: Any = sys._getframe(2)
    while frame:
        module = str(frame.f_globals.get("__name__"))
        if module.partition(".")[0] in _OURS or frame.f_code.co_name in ("_find_and_load", "_find_spec"):
            return False
        if not is_a_library(frame.f_code.co_filename):
            return True
        frame = frame.f_back
    return True  # a thread of the user's


def _enter(event: str, name: Any = None, mode: Any = None, flags: Any = 0) -> None:
    if event in _UNKNOWN:
        return _readings[0].add_unknown()
    if not isinstance(name, str | bytes | os.PathLike) or "\0" in (path := os.fsdecode(name)):
        return
    path = os.path.abspath(path)
    if event == "os.mkdir":
        if not os.path.exists(path):
            _written.add(path)
    elif event == "open" and (flags & (os.O_WRONLY | os.O_TRUNC | os.O_EXCL)):
        _written.add(path)
    elif path.endswith(".pyc") and Path(path).parent.name == "__pycache__":  # it stands in for its source
        note(str(Path(path).parents[1] / f"{Path(path).name.partition('.')[0]}.py"))
    else:
        note(path)
