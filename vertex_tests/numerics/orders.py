"""The intervals of sums and products, which a kernel may evaluate in any order."""

from collections.abc import Callable
from functools import cache, reduce
from itertools import combinations
from typing import Any

import numpy as np

from vertex_tests.numerics import intervals
from vertex_tests.numerics.intervals import Arithmetic, Interval, hull, negated
from vertices.model.formats import FLOAT, Array

MOST_ENUMERATED = 4  # a longer sum or product takes the order-free bound


def sum_of(addends: list[Interval], arithmetic: Arithmetic) -> Interval:
    if len(addends) <= MOST_ENUMERATED:
        return _every_association(intervals.added, addends, arithmetic)
    ends = np.broadcast_arrays(*(end for addend in addends for end in addend))
    return sum_along(Interval(*(np.stack(ends[end::3]) for end in range(3))), arithmetic, axis=0)


def product_of(factors: list[Interval], arithmetic: Arithmetic) -> Interval:
    if len(factors) <= MOST_ENUMERATED:
        return _every_association(intervals.multiplied, factors, arithmetic)
    as_written = reduce(lambda a, b: arithmetic.permitted(intervals.multiplied(a, b)), factors)
    error = 2 * arithmetic.growth(len(factors)) * intervals.magnitude(as_written).high
    error = np.where(np.isfinite(error), error, 0)
    # In some order the large factors meet first, and in another the small ones.
    sizes, format = [intervals.magnitude(factor) for factor in factors], arithmetic.narrowest
    largest = reduce(np.multiply, [np.maximum(size.high, 1) for size in sizes])
    least = reduce(np.multiply, [np.where(size.high == 0, 1, np.minimum(size.low, 1)) for size in sizes])
    underflow = len(factors) * max(format.smallest_subnormal, FLOAT.smallest_normal) * largest
    error = error + np.where(least < 2 * format.smallest_normal, underflow, 0)
    overflows = largest * (1 + arithmetic.growth(len(factors))) > format.largest
    return as_written._replace(low=as_written.low - error, high=as_written.high + error).freed(overflows)


def sum_along(addends: Interval, arithmetic: Arithmetic, add: Callable[..., Array] = np.sum, **over: Any) -> Interval:
    def total(array: Array) -> Array:
        return add(array, **over)

    reach = np.maximum(total(np.maximum(addends.high, 0)), -total(np.minimum(addends.low, 0)))
    additions = np.maximum(total((addends.low != 0) | (addends.high != 0)) - 1, 0)
    exact = Interval(total(addends.low), total(addends.high), total(addends.nan) > 0)
    opposed = (total(addends.high == np.inf) > 0) & (total(addends.low == -np.inf) > 0)
    summed = arithmetic.summed(exact, np.where(np.isfinite(reach), reach, 0), additions).freed(
        opposed | np.isinf(reach)
    )
    if np.count_nonzero(np.isinf(reach)):
        summed = _where_infinite(addends, summed, additions, arithmetic, total)
        summed = negated(_where_infinite(negated(addends), negated(summed), additions, arithmetic, total))
    return arithmetic.permitted(summed)


def _where_infinite(
    addends: Interval, summed: Interval, additions: Array, arithmetic: Arithmetic, total: Callable[[Array], Array]
) -> Interval:
    """+∞ wins in any order, unless the negative addends overflow. If it may saturate, they can still lower it."""
    narrowest, growth = arithmetic.narrowest, arithmetic.growth(additions)
    against = -total(np.minimum(addends.low, 0)) * (1 + growth)
    wins = (total(addends.low == np.inf) > 0) & (against < narrowest.largest) & (total(addends.nan) == 0)
    least = narrowest.largest * (1 - growth) - against if narrowest.size < 4 else np.inf
    return Interval(np.where(wins, least, summed.low), np.where(wins, np.inf, summed.high), summed.nan & ~wins)


def _every_association(
    combine: Callable[[Interval, Interval], Interval], parts: list[Interval], arithmetic: Arithmetic
) -> Interval:
    if len(parts) == 2:
        return arithmetic.permitted(combine(*parts))

    @cache
    def of(group: tuple[int, ...]) -> Interval:
        first, *rest = group
        if not rest:
            return parts[first]
        splits = [
            combine(of((first, *left)), of(tuple(part for part in rest if part not in left)))
            for count in range(len(rest))
            for left in combinations(rest, count)
        ]
        return arithmetic.permitted(reduce(hull, splits))

    return of(tuple(range(len(parts))))
