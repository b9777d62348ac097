"""What each field is to a twin, and so how a size decides a call."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any
from zlib import crc32

import numpy as np

from vertex_tests.generate import patterns
from vertices.backends.cpp.tracing import ROW_STEP, TraceInputs, repeated
from vertices.model.call import Scope
from vertices.model.fields import Operand
from vertices.model.formats import BOOL, FLOAT, QUARTER, UNSIGNED, Array, Format
from vertices.model.signature import Signature

Point = dict[str, Any]  # a size: each dimension by name, and `rows` if those are ragged
Lengths = Mapping[str, tuple[int, ...]]

FILLS = range(5)  # the constants that stand for data in a trace. Between them, they take each side of a select.
PACKED = 2**20  # no count is so large, so from here on a number's bits are fields
WORD = 4  # bytes, of a member of a struct in a vector of bytes
_PERIOD = 4099

Fill = int | Mapping[str, float]  # one of FILLS, or the first of them with other numbers for some fields


@dataclass(frozen=True)
class Roles:
    """A field that is named nowhere here holds plain data."""

    # The single numbers that decide accesses, and their dimensions.
    numbers: Mapping[str, str] = field(default_factory=dict)
    counts: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # each size() that is read: a product of these
    ragged: tuple[str, ...] = ()  # the tables of whose rows it is read
    factors: tuple[str, ...] = ()  # of those, the ones whose rows may be several times as long
    steering: Mapping[str, bool] = field(default_factory=dict)  # operands of counts or indices; True if they rise
    in_step: tuple[str, ...] = ()  # tables that have equally many rows
    has_even_rows: bool = False  # its ragged tables are not in step, so all their rows get one length
    fills: tuple[Fill, ...] = (0,)
    signed: tuple[str, ...] = ()  # the numbers and the steering operands that may be negative
    # The steering vectors of bytes that are read in words, each with the words that hold plain data.
    words: Mapping[str, tuple[int, ...]] = field(default_factory=dict)

    @property
    def dimensions(self) -> list[str]:
        """Apart from the rows and their number."""
        counted = (name for names in self.counts.values() for name in names if name != "n" or not self.ragged)
        ranges = (f"{name}_{end}" for name in self.steering for end in ("min", "max"))
        factors, signs = (f"{name}_factor" for name in self.factors), (f"{name}_negative" for name in self.signed)
        return list(dict.fromkeys([*self.numbers.values(), *counted, *factors, *ranges, *signs]))

    @property
    def row_count(self) -> list[str]:
        """The dimension that counts the ragged rows, if there are any."""
        return ["n"] if self.ragged else []

    def point_of(self, signature: Signature, size: tuple[int, ...]) -> Point:
        point: Point = signature.named(size)
        return point | {"rows": signature.rows_of(size)} if self.ragged else point

    def length_of(self, operand: str) -> str | None:
        """The dimension that gives it its size, if the code reads that."""
        if operand in self.ragged:
            return "rows"
        return self.counts[operand][0] if operand in self.counts else None

    def as_data(self, name: str) -> "Roles":
        numbers, steering = (
            {key: each for key, each in one.items() if key != name} for one in (self.numbers, self.steering)
        )
        return replace(self, numbers=numbers, steering=steering)  # type: ignore[arg-type]

    def given(self, signature: Signature, point: Point, fill: Fill = 0) -> TraceInputs:
        values: dict[str, Any] = {
            name: _constant(each.format, fill if isinstance(fill, int) else 0, position)
            for position, (name, each) in enumerate(signature.fields.items())
        }
        values |= {} if isinstance(fill, int) else fill
        values |= {name: self._number(name, point) for name in self.numbers}
        values |= {name: partial(self._stream, signature, name, point) for name in self.steering}
        counts = {name: math.prod(point[each] for each in names) for name, names in self.counts.items()}
        rows = {name: [row * point.get(f"{name}_factor", 1) for row in point["rows"]] for name in self.ragged}
        sizes = [*(point[name] for name in self.dimensions), sum(point.get("rows", ())), point.get("n", 0)]
        *_, second, first = sorted([0, *(each for each in sizes if each < PACKED)])
        return TraceInputs(values, counts, rows, min(300_000 + 400 * first + 40 * min(first * second, 2**17), 2**24))

    def reach(self, point: Point) -> int:
        """Roughly how far an index, or a count times a stride, can jump in one step."""
        *_, second, first = sorted([0, 0, *(point[name] for name in self.dimensions if not name.endswith("_min"))])
        is_plain = not (self.steering or self.numbers)
        return 0 if is_plain else max([first * second, *(point[f"{name}_max"] for name in self.steering)])

    def lengths(self, given: TraceInputs, touched: Lengths) -> Lengths:
        """An operand ends at its last access, unless the twin has read its size."""
        most, found = max((len(touched[name]) for name in self.in_step), default=0), {}
        for name, rows in touched.items():
            count = given.counts.get(name, most if name in self.in_step else len(rows))
            if name in self.ragged:
                found[name] = repeated(given.rows[name], count)
            else:
                found[name] = (*rows, *[0] * (count - len(rows))) if name in self.in_step else rows
        return found

    def contents(self, name: str, scope: Scope) -> Any:
        """Of a field that the size decides."""
        if name in self.numbers:
            return self._number(name, scope.dims)
        rows = scope.lengths(name)
        stream = self._stream(scope.signature, name, scope.dims, ROW_STEP * len(rows) + max(rows, default=0))
        return np.concatenate([stream[:0], *(stream[ROW_STEP * row :][:length] for row, length in enumerate(rows))])

    def _number(self, name: str, point: Point) -> int:
        size = point[self.numbers[name]]
        return -size if name in self.signed and point[f"{name}_negative"] else size

    def _stream(self, signature: Signature, name: str, point: Point, length: int) -> Array:
        format = signature.fields[name].format
        if name in self.words:
            words = self._whole_numbers(name, point, -(-length // WORD), UNSIGNED).copy()
            plain = [each for each in self.words[name] if each < len(words)]
            words[plain] = patterns.generate(
                "plain", FLOAT, len(plain), ascii([point[each] for each in self.dimensions])
            ).view(words.dtype)
            return words.view(format.dtype)[:length]
        numbers = self._whole_numbers(name, point, length, format)
        if name in self.signed and point[f"{name}_negative"]:  # every other one, and often as the −1 of padding
            numbers = numbers.copy()
            numbers[::2] = np.where(np.arange(0, length, 2) % 4, -1 - numbers[::2], -1 - point[f"{name}_min"])
        return numbers

    def _whole_numbers(self, name: str, point: Point, length: int, format: Format) -> Array:
        """Within the operand's two dimensions, or for offsets their running sum."""
        low, high = min(point[f"{name}_min"], point[f"{name}_max"]), point[f"{name}_max"]
        key = crc32(ascii([name, *(point[each] for each in self.dimensions)]).encode())
        fractions, span = np.roll(_FRACTIONS, key % _PERIOD), high - low + 1
        if key % 3 == 0 and span > 2 and math.gcd(step := int(0.62 * span) | 1, span) == 1:  # with no repeats
            period = high - np.arange(min(span, _PERIOD)) * step % span
        else:
            period = low + (fractions * span).astype(np.int64)
            period[key // 3 % 2 if span < 64 else 0] = high
        if self.steering[name]:
            sums = np.cumsum(np.resize(period, length)) - (period[0] if key % 4 else 0)
            return np.minimum(sums, min(format.largest, 2**62)).astype(format.dtype)
        period = np.resize(period, _PERIOD) if len(period) < 64 else period
        return np.tile(period.astype(format.dtype), -(-length // len(period)))[:length]


def is_whole(signature: Signature, name: str) -> bool:
    """Whether a field is an input of whole numbers, which might be counts or indices."""
    each = signature.fields[name]
    is_data = each.format.is_float or each.format in (BOOL, QUARTER) or name in signature.metadata
    return not is_data and (not isinstance(each, Operand) or each.reads)


def _constant(format: Format, fill: int, position: int) -> float:
    is_high = (fill + position) % 2
    if format is BOOL:
        return (1, 0, 1, is_high, is_high)[fill]
    if format.is_float:
        return (0.75, -0.75, 0, 100.0**is_high - 0.99, 100.0**is_high - 0.99)[fill]
    return (3, 0, format.largest // 3 * 2 - 5, 1 + 6 * is_high, 1 + 6 * is_high)[fill]


_FRACTIONS = patterns.fractions("steering", _PERIOD)
