"""Where a statement was written, and the error that names that place."""

from pathlib import Path
from typing import NamedTuple

from vertices.errors import UsageError

MACROS_SHOWN = 6


class Place(NamedTuple):
    file: str
    line: int
    macro: str = ""  # whose body this is in
    caller: "Place | None" = None  # where that macro was used

    def __str__(self) -> str:
        return f"{Path(self.file).name}:{self.line}"

    @property
    def outermost(self) -> "Place":
        return self.caller.outermost if self.caller else self

    def chain(self) -> str:
        """A line for each macro that led here."""
        lines, place = [], self
        while place.caller:
            lines.append(f"\n  in the macro {place.macro}, used at {place.caller}")
            place = place.caller
        return "".join(lines if len(lines) <= MACROS_SHOWN else [*lines[: MACROS_SHOWN - 1], "\n  …", lines[-1]])

    def refuse(self, why: str) -> UsageError:
        return UsageError(f"{self.file}:{self.line}: {why[:300]}{self.chain()}")


class Line(NamedTuple):
    text: str
    place: Place


class Refusal(Exception):
    """What is wrong with a statement. Whoever knows its place makes a `UsageError` of it."""
