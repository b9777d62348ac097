"""The ways in which a case can be varied: each dimension, row and scalar is an axis with its legal values in order."""

import bisect
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from vertex_tests.generate import scalars
from vertex_tests.generate.crossing import with_value
from vertex_tests.generate.inputs import as_stored
from vertex_tests.generate.matrix import resized
from vertex_tests.generate.points import stored
from vertex_tests.spec.cases import VertexCase
from vertices.errors import UsageError
from vertices.model.call import Size, check_size
from vertices.model.formats import Format


class Axis(NamedTuple):
    name: str  # of what it changes in a point
    legal: Any  # a sequence
    value: Any  # in the case that it was made for
    put: Callable[[Any], VertexCase | None]  # that case with another value, if its family allows that

    @property
    def index(self) -> int:  # type: ignore[override]
        return min(bisect.bisect_left(self.legal, self.value), len(self.legal) - 1)

    def at(self, index: int) -> VertexCase | None:
        return self.put(self.legal[index]) if 0 <= index < len(self.legal) else None


def with_size(case: VertexCase, size: Size) -> VertexCase | None:
    try:
        check_size(case.variant.signature, size)
        case = resized(case, size)
        return case if scalars.scope_of_scalars(case.variant.signature, size, case.values).is_allowed() else None
    except UsageError:
        return None


def of_size(case: VertexCase) -> list[Axis]:
    signature, size = case.variant.signature, case.size

    def along(name: str, position: int, legal: Sequence[int]) -> Axis:
        return Axis(name, legal, size[position], lambda value: with_size(case, with_value(size, position, value)))

    names = signature.beside_rows if signature.has_rows else list(signature.dimensions)
    axes = [
        along(name, at, signature.dimensions[name])
        for at, name in enumerate(names)
        if name not in signature.drawn_dimensions
    ]
    if not signature.has_rows:
        return axes
    beside, rows = size[: len(names)], signature.rows_of(size)
    counts, last = signature.dimensions["n"], rows[-1:] or (1,)
    if not (counts[0] or case.variant.listing):  # only an inferred variant is called with no rows
        counts = counts[1:]
    axes.append(Axis("n", counts, len(rows), lambda count: with_size(case, beside + (rows + last * count)[:count])))
    if len(rows) > 4:

        def longest(length: int) -> VertexCase | None:
            return with_size(case, beside + tuple(length if each == max(rows) else min(each, length) for each in rows))

        axes.append(Axis("rows", signature.row_lengths, max(rows), longest))
    ends = range(len(rows)) if len(rows) <= 4 else (0, len(rows) - 1)
    return [*axes, *(along("rows", len(names) + row, signature.row_lengths) for row in ends)]


def with_rows_moved(case: VertexCase) -> list[VertexCase]:
    """The same lengths in other places."""
    signature = case.variant.signature
    if not signature.has_rows:
        return []
    beside, rows = case.size[: len(signature.beside_rows)], signature.rows_of(case.size)
    orders = dict.fromkeys([rows[::-1], rows[1:] + rows[:1], rows[-1:] + rows[:-1]])
    return list(filter(None, (with_size(case, beside + each) for each in orders if each != rows)))


def of_scalar(case: VertexCase, name: str) -> Axis:
    field = case.variant.signature.fields[name]
    legal: Any
    if field.values is not None:
        scope = scalars.scope_of_scalars(case.variant.signature, case.size, case.values)
        legal = sorted(as_stored(each, field).item() for each in scalars.values_of(name, scope))
    elif field.format.is_float:
        legal = _Floats(field.format)
    else:
        legal = range(max(int(field.format.lowest), -(2**61)), min(int(field.format.largest), 2**61) + 1)
    return Axis(name, legal, stored(case, name), partial(with_scalar, case, name))


def with_scalar(case: VertexCase, name: str, value: Any) -> VertexCase | None:
    signature = case.variant.signature
    field, scope = signature.fields[name], scalars.scope_of_scalars(signature, case.size, case.values)
    is_open = value != value and field.domain is None
    if field.values is None and not (is_open or scalars.is_legal(name, value, scope)):
        return None
    return replace(case, values=scalars.in_domain(signature, case.size, {**case.values, name: value}))


class _Floats:
    """All the finite numbers of a format, in ascending order."""

    def __init__(self, format: Format) -> None:
        self._format, self._most = format, int(np.array(format.largest, format.dtype).view(format.bits))

    def __len__(self) -> int:
        return 2 * self._most + 1

    def __getitem__(self, index: int) -> float:
        magnitude = float(np.array(abs(index - self._most), self._format.bits).view(self._format.dtype))
        return magnitude if index >= self._most else -magnitude
