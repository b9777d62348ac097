"""The open conditionals of the preprocessor, or of the assembler."""

from collections.abc import Callable
from typing import NamedTuple

from vertices.assembler.places import Place, Refusal


class _Open(NamedTuple):
    is_taken: bool
    has_been_taken: bool
    place: Place
    has_had_else: bool


class Conditionals:
    def __init__(self, mark: str) -> None:
        self._mark, self._open = mark, list[_Open]()  # the mark stands before each directive

    @property
    def is_taken(self) -> bool:
        return not self._open or self._open[-1].is_taken

    def follow(self, word: str, place: Place, holds: Callable[[], bool]) -> None:
        if word.startswith("if"):
            was_taken = not self.is_taken
        elif self._open:
            _, was_taken, place, has_had_else = self._open.pop()
            if has_had_else and word != "endif":
                raise Refusal(f"{self._mark}{word} follows {self._mark}else")
        else:
            raise Refusal(f"{self._mark}{word} has no {self._mark}if")
        if word != "endif":
            is_taken = not was_taken and (word == "else" or holds())
            self._open.append(_Open(is_taken, was_taken or is_taken, place, word == "else"))

    def check_closed(self) -> None:
        if self._open:
            raise self._open[-1].place.refuse(f"this {self._mark}if has no {self._mark}endif")
