"""Notes which lines and branches of a Python kernel run, and of the functions in its file that it calls."""

import ast
import linecache
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from types import CodeType, FrameType
from typing import Any, NamedTuple

from vertices.machine.coverage import Coverage, Spot


class _Decision(NamedTuple):
    """An `if`, a `while` or a `for`."""

    header: range
    body: range


class Lines:
    def __init__(self, function: Any) -> None:
        self.coverage: Coverage = {}
        self._file: str = getattr(getattr(function, "__code__", None), "co_filename", "")
        self._left: dict[CodeType, set[tuple[int, str]]] = {}  # a function with nothing left is traced no more

    @contextmanager
    def traced(self) -> Iterator[None]:
        """Unless a debugger or another tool is tracing."""
        if sys.gettrace() or (self._left and not any(self._left.values())):
            yield
            return
        file = self._file
        sys.settrace(lambda frame, *_: self._entered(frame.f_code) if frame.f_code.co_filename == file else None)
        try:
            yield
        finally:
            sys.settrace(None)

    @cached_property
    def _decisions(self) -> dict[int, _Decision]:
        """By each line of the header. One whose body shares a line with it cannot be followed."""
        found: dict[int, _Decision] = {}
        linecache.checkcache(self._file)
        with suppress(SyntaxError, ValueError):  # the file may have changed, or never have been one
            for node in ast.walk(ast.parse("".join(linecache.getlines(self._file)))):
                if isinstance(node, ast.If | ast.While | ast.For):
                    test, first, last = getattr(node, "test", None) or node.iter, node.body[0], node.body[-1]  # type: ignore[union-attr]
                    header, body = (
                        range(node.lineno, (test.end_lineno or 0) + 1),
                        range(first.lineno, (last.end_lineno or 0) + 1),
                    )
                    if header.stop <= body.start and not isinstance(test, ast.Constant):
                        found |= dict.fromkeys(header, _Decision(header, body))
        return found

    def _entered(self, code: CodeType) -> Any:
        if code not in self._left:
            lines = {line for _, _, line in code.co_lines() if line and line != code.co_firstlineno}
            headers = {self._decisions[line].header.start for line in lines & self._decisions.keys()} & lines
            self._left[code] = {(line, "") for line in lines} | {
                (line, way) for line in headers for way in ("taken", "not taken")
            }
            self.coverage = {Spot(self._file, *each): False for each in self._left[code]} | self.coverage
        left, decisions, open_decision = self._left[code], self._decisions, None

        def on_event(frame: FrameType, event: str, _: object) -> Any:
            nonlocal open_decision
            line = frame.f_lineno if event == "line" else 0
            if open_decision and event != "exception" and line not in open_decision.header:
                note(open_decision.header.start, "taken" if line in open_decision.body else "not taken")
            note(line, "")
            open_decision = decisions.get(line) if event != "exception" else open_decision
            return on_event

        def note(line: int, way: str) -> None:
            if (line, way) in left:
                left.remove((line, way))
                self.coverage[Spot(self._file, line, way)] = True

        return on_event if left else None
