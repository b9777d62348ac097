"""A cure: an option under which a block goes away, because it states what the host takes care of."""

import json
from typing import NamedTuple

from vertex_tests.options.declaration import flag_of


class Kind(NamedTuple):
    cause: str
    advice: str  # for one, with a place for the option
    is_a_list: bool = False


KINDS = {
    "no_empty": Kind("An empty operand or row", "if the host never gives an empty operand or row, say so: {}"),
    "over_read": Kind(
        "Loads past an operand's end", "if your program can spare the bytes behind the operand, allow them with {}"
    ),
    "align_start": Kind(
        "An alignment that is not declared",
        "declare the alignment in the field's type, as in Vector<T, LAYOUT, 8>; or if the host sees to it, give {}",
        is_a_list=True,
    ),
    "lockstep": Kind("Workers that rely on taking turns", "if the workers rely on taking turns, say so: {}"),
    "length": Kind(
        "Spare room behind an operand", "if the host gives the operand more room, say so: {}", is_a_list=True
    ),
    "requires": Kind(
        "A condition on the sizes or the scalars",
        "is that a precondition? If so, assert it in the C++, or give {}",
        is_a_list=True,
    ),
    "ulps": Kind("Results a little outside their bound", "if so small an error is meant, allow it with `ulps` or {}"),
}


class Cure(NamedTuple):
    option: str
    value: bool | int | str

    @property
    def words(self) -> list[str]:
        """Of a command line."""
        return [flag_of(self.option)] if self.value is True else [flag_of(self.option), str(self.value)]


def setting(option: str, values: list[bool | int | str]) -> str:
    """The line of `vertex-tests.toml` that states all these cures."""
    value = sorted(set(values)) if KINDS[option].is_a_list else max(values)
    return f"{flag_of(option)[2:]} = {json.dumps(value, ensure_ascii=False)}"
