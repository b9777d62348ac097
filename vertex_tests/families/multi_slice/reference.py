"""What a gather or a scatter should give, for one vertex and for a whole operation alike."""

from typing import Any

import numpy as np

from vertex_tests.numerics.intervals import Arithmetic, Interval
from vertex_tests.numerics.terms import Enclosed, Leaf, where
from vertices.model.formats import FLOAT, Array, Format


def vertex_slice(offsets: Array, baseT: Any, baseOffset: int) -> dict[str, Any]:
    return {"subT": baseT[np.clip(offsets - baseOffset, 0, len(baseT) - 1)]}  # the other rows are masked


def vertex_update(offsets: Array, baseT: Any, subT: Any, baseOffset: int) -> dict[str, Any]:
    return {"baseT": updated(baseT, subT, offsets - baseOffset)}


def vertex_update_op(
    offsets: Array, baseT: Any, subT: Any, baseOffset: int, op: str, scale: Any, stochastic: bool
) -> dict[str, Any]:
    return {"baseT": combined(baseT, subT, offsets - baseOffset, op, scale, stochastic)}


def updated(base: Any, slices: Any, rows: Array) -> Any:
    """A plain update. Rows outside the base are another tile's."""
    sources = _last_lookup(rows, len(base))
    stored = [each.stored if isinstance(each, Leaf) else each for each in (slices, base)]
    result = np.concatenate(stored)[np.where(sources >= 0, sources, len(slices) + np.arange(len(base)))]
    return Leaf(result, format=base.format) if isinstance(base, Leaf) else result


def combined(base: Any, slices: Any, rows: Array, op: str, scale: Any, stochastic: bool = False) -> Any:
    """ADD, MAX or MUL of every duplicate, in any order. Float operands are leaves, and integers int64 arrays."""
    held = np.flatnonzero((rows >= 0) & (rows < len(base)))
    rows, slices = rows[held], slices[held]
    if not isinstance(base, Leaf):
        return _scattered(
            {"ADD": np.add, "MAX": np.maximum, "MUL": np.multiply}[op],
            base,
            rows,
            slices * scale if op == "ADD" else slices,
        )
    if not len(rows):
        return base
    duplicates = np.bincount(rows, minlength=len(base))[:, None]
    last = slices[np.maximum(_last_lookup(rows, len(base)), 0)]
    if op == "MAX":
        return _maximum(base.value, slices.value, rows, duplicates)
    assert base.format
    arithmetic = Arithmetic(base.format, stochastic=stochastic)
    # A row with one lookup has one product and one sum, which the formula's own bound holds tightly.
    single = base + scale * last if op == "ADD" else base * last
    value, bound = (
        _sum(base.value, slices.value, rows, scale, arithmetic)
        if op == "ADD"
        else _product(base.value, slices.value, rows, arithmetic)
    )
    untouched = duplicates == 0
    bound = Interval(*(np.where(untouched, *ends) for ends in zip(Interval.point(base.value), bound, strict=True)))
    result = where(duplicates == 1, single, Enclosed(value, bound, ""))
    return result.named(f"the {op} of every slice for this row")


def _last_lookup(rows: Array, count: int) -> Array:
    """For each row of the base, the position of its last index, or −1."""
    last, held = np.full(count, -1), np.flatnonzero((rows >= 0) & (rows < count))
    np.maximum.at(last, rows[held], held)
    return last


def _scattered(operation: np.ufunc, start: Array, rows: Array, values: Array) -> Array:
    result, width = np.array(start, order="C"), start.shape[1]
    operation.at(result.reshape(-1), np.add.outer(rows * width, np.arange(width)).ravel(), values.ravel())
    return result


def _maximum(base: Array, slices: Array, rows: Array, duplicates: Array) -> Enclosed:
    """`base > slice ? base : slice` drops a NaN in the base. With one among duplicates, their order decides."""
    largest = _scattered(np.maximum, np.where(np.isnan(base) & (duplicates > 0), -np.inf, base), rows, slices)
    return Enclosed(largest, Interval.point(largest).freed(np.isnan(largest) & (duplicates > 1)), "the maximum")


def _sum(base: Array, slices: Array, rows: Array, scale: Leaf, arithmetic: Arithmetic) -> tuple[Array, Interval]:
    terms = scale.value * slices
    total = _scattered(np.add, base, rows, terms)
    magnitude = _scattered(np.add, abs(base), rows, abs(terms))
    reach = (magnitude + abs(total)) / 2  # the greater of the positive terms' sum and the negative terms'
    # Each product is rounded too, and together they hold at most twice the reach: two more roundings.
    roundings = _scattered(np.add, np.full_like(base, 2), rows, (terms != 0) * 1.0)
    bound = arithmetic.summed(Interval.point(total), reach, roundings)
    flushable = np.minimum(abs(slices), abs(scale.value)) < FLOAT.smallest_normal
    if np.count_nonzero(terms[flushable]):
        lost = _scattered(np.add, np.zeros_like(base), rows, abs(terms) * flushable)
        bound = Interval(bound.low - lost, bound.high + lost, bound.nan)
    if np.isfinite(total).all():
        return total, bound
    nan_in = _scattered(np.add, np.isnan(base) * 1.0, rows, np.isnan(slices) * float(scale.value != 0)) > 0
    return total, bound.freed(~np.isfinite(total) & ~nan_in)


def _product(base: Array, slices: Array, rows: Array, arithmetic: Arithmetic) -> tuple[Array, Interval]:
    format: Format = arithmetic.narrowest
    product = _scattered(np.multiply, base, rows, slices)
    error = abs(product) * arithmetic.growth(_scattered(np.add, np.zeros_like(base), rows, (abs(slices) != 1) * 1.0))

    def extreme(side: np.ufunc) -> Array:
        """The largest or the smallest that a partial product can be."""
        ends = [side(np.where(factors == 0, 1, abs(factors)), 1) for factors in (base, slices)]
        return _scattered(np.multiply, ends[0], rows, ends[1])

    out_of_range = (extreme(np.maximum) > format.largest / 2) | (extreme(np.minimum) < 2 * format.smallest_normal)
    return product, Interval(product - error, product + error, np.isnan(product)).freed(out_of_range)
