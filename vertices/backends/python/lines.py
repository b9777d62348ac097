"""Notes which lines of a Python kernel run, and of the functions in its file that it calls."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from types import CodeType, FrameType
from typing import Any

from vertices.machine.coverage import Coverage, Spot


class Lines:
    def __init__(self) -> None:
        self.coverage: Coverage = {}
        self._left: dict[CodeType, set[int]] = {}  # a function with no line left is traced no more

    @contextmanager
    def traced(self, function: Any) -> Iterator[None]:
        file, usual = getattr(getattr(function, "__code__", None), "co_filename", None), sys.gettrace()
        sys.settrace(lambda frame, *_: self._entered(frame.f_code) if frame.f_code.co_filename == file else None)
        try:
            yield
        finally:
            sys.settrace(usual)

    def _entered(self, code: CodeType) -> Any:
        if code not in self._left:
            self._left[code] = {line for _, _, line in code.co_lines() if line and line != code.co_firstlineno}
            self.coverage |= {Spot(code.co_filename, line): False for line in self._left[code]} | self.coverage
        return self._on_a_line if self._left[code] else None

    def _on_a_line(self, frame: FrameType, event: str, _: object) -> Any:
        if event == "line" and frame.f_lineno in self._left[frame.f_code]:
            self._left[frame.f_code].remove(frame.f_lineno)
            self.coverage[Spot(frame.f_code.co_filename, frame.f_lineno)] = True
        return self._on_a_line
