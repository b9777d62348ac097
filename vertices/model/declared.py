"""A user's declarations: where each was written, and the calling of its functions."""

import inspect
import signal
import sys
import threading
import traceback
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from functools import lru_cache
from types import CodeType, FunctionType
from typing import Any, NoReturn

from vertices.errors import UsageError

SECONDS: ContextVar[float] = ContextVar("for one call of a declared function; 0 for no limit", default=10.0)

# In a child: tells the parent of each call, for one that the child cannot interrupt.
WATCH: ContextVar[Callable[[str], AbstractContextManager[object]]] = ContextVar("watch", default=nullcontext)
_MADE: ContextVar[tuple[str, list[object]]] = ContextVar("the file that is being run, and what it has declared")
_OURS = ("vertices", "vertex_tests", "dataclasses")


class _TooLong(BaseException):
    """Passes through a function's own `except Exception`."""


def origin() -> str:
    """The `file:line` of the user's code that is running. Empty for a built-in declaration."""
    for frame, line in traceback.walk_stack(sys._getframe(1)):
        if not _is_ours(frame.f_globals):
            return f"{frame.f_code.co_filename}:{line}"
        if frame.f_code.co_name == "<module>":
            break
    return ""


@contextmanager
def collecting(file: str) -> Iterator[list[object]]:
    """All that a file declares, even if no name is left bound to it."""
    token = _MADE.set((file, []))
    try:
        yield _MADE.get()[1]
    finally:
        _MADE.reset(token)


def made(declaration: object, file: str) -> None:
    running, declarations = _MADE.get(("", []))
    if file == running:
        declarations.append(declaration)


def call(function: Callable[..., Any], arguments: Mapping[str, Any], what: str, passing: Any = ()) -> Any:
    """Whatever goes wrong is the declaration's mistake, but for the errors that are `passing`."""
    try:
        if _is_ours(getattr(function, "__globals__", {})):
            return function(**arguments)
        with deadline(SECONDS.get(), _TooLong()), WATCH.get()(f"{what} at {place_of(function)}"):
            return function(**arguments)
    except passing:
        raise
    except (Exception, SystemExit, _TooLong) as error:
        cause = f"raised {type(error).__name__}: {error}"
        if isinstance(error, _TooLong):
            cause = f"did not finish within {SECONDS.get():g} s (--timeout)"
        elif isinstance(error, UsageError):
            cause = f"fails: {error}"
        raise UsageError(f"{what} at {place_of(function, error)} {cause}") from None


def place_of(function: Any, error: BaseException | None = None) -> str:
    """A function that has come from another process knows its file only by its globals."""
    if not (code := getattr(function, "__code__", None)):
        return repr(function)
    frames = traceback.walk_tb(error.__traceback__ if error else None)
    lines = [line for frame, line in frames if frame.f_globals is function.__globals__]
    return f"{function.__globals__.get('__file__', code.co_filename)}:{lines[-1] if lines else code.co_firstlineno}"


@lru_cache(maxsize=1024)
def parameters(function: Callable[..., Any]) -> tuple[str, ...]:
    found = inspect.signature(function).parameters.values()
    return tuple(each.name for each in found if each.default is each.empty and each.kind is not each.VAR_KEYWORD)


def constants_of(function: Any) -> tuple[float, ...]:
    """The numbers in its compiled code, and in the globals that it names."""
    found, waiting = set[float](), [getattr(function, "__code__", None)]
    seen, known = set[int](), getattr(function, "__globals__", {})
    while waiting:
        if id(each := waiting.pop()) in seen:
            continue
        seen.add(id(each))
        if isinstance(each, CodeType):
            waiting += [*each.co_consts, *map(known.get, each.co_names)]
        elif isinstance(each, FunctionType) and each.__globals__ is known:
            waiting.append(each.__code__)
        elif isinstance(each, tuple | frozenset):
            waiting += list(each)[:64]
        elif isinstance(each, int | float) and abs(each) < 2**64:
            found.add(each)
    return tuple(sorted(found))


def _is_ours(module: Mapping[str, Any]) -> bool:
    return module.get("__name__", "").partition(".")[0] in _OURS


@contextmanager
def deadline(seconds: float, error: BaseException) -> Iterator[None]:
    """Raises the error in code of this process that runs for longer."""
    if threading.current_thread() is not threading.main_thread():
        yield  # only the main thread can be interrupted
        return

    def ring(*_: object) -> NoReturn:
        raise error

    handler, timer = signal.signal(signal.SIGALRM, ring), signal.setitimer(signal.ITIMER_REAL, min(seconds, 1e8))
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, *timer)
        signal.signal(signal.SIGALRM, handler)
