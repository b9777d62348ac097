"""A case by the names that a condition takes: its scalars, its dimensions and its rows."""

import keyword
from collections.abc import Mapping, Sequence
from typing import Any

from vertex_tests.generate.inputs import as_stored
from vertex_tests.spec.cases import VertexCase

Point = dict[str, Any]


class Unseen:
    """An operand of which only the length is known."""

    def __init__(self, length: int) -> None:
        self._length = length

    def __len__(self) -> int:
        return self._length


def point_of(case: VertexCase) -> Point:
    signature = case.variant.signature
    point: Point = {name: stored(case, name) for name in signature.scalars if name in case.values}
    return point | signature.named(case.size) | ({"rows": signature.rows_of(case.size)} if signature.has_rows else {})


def names_of(case: VertexCase, lengths: Mapping[str, Sequence[int]]) -> Point:
    """With the operands too, for `len`."""
    operands = case.variant.signature.operands
    names: Point = {
        name: list(map(Unseen, rows)) if operands[name].rows else Unseen(sum(rows)) for name, rows in lengths.items()
    }
    return {spelled(name): value for name, value in (names | point_of(case)).items()}


def spelled(name: str) -> str:
    return f"{name}_" if keyword.iskeyword(name) else name


def stored(case: VertexCase, name: str) -> Any:
    field = case.variant.signature.fields[name]
    value = as_stored(case.values[name], field).reshape(-1)[0]
    return float(value) if field.format.is_float else int(value)
