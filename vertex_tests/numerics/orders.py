"""The intervals of sums and products, which a kernel may evaluate in any order."""

from collections.abc import Callable
from functools import cache, reduce
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from vertex_tests.numerics import intervals
from vertex_tests.numerics.intervals import Arithmetic, Interval, hull, negated
from vertices.model.formats import FLOAT, Array

MOST_ENUMERATED = 4  # a longer sum or product takes the order-free bound


class Terms(NamedTuple):
    """The magnitudes of what a reduction adds up, for each of its results."""

    reach: Array  # their sum
    number: Array  # of those that are not zero
    partners: Array  # the sum of 1 and of each term's own factors, by which an underflow may be multiplied
    peak: Array  # the largest term or factor
    factors: int = 0  # of each term
    scalings: int = 0

    @staticmethod
    def of(sizes: list[Array], fold: Callable[[np.ufunc, Array], Array]) -> "Terms":
        """From the sizes of the terms, and then of their factors."""
        counts, partners = sizes[0] != 0, (sizes[0] != 0) * (1 + sum(sizes[1:]))
        sums = (fold(np.add, each) for each in (sizes[0], counts * 1.0, partners))
        return Terms(next(sums), next(sums), next(sums), fold(np.maximum, reduce(np.maximum, sizes)), len(sizes) - 1)

    def map(self, move: Callable[[Array], Array]) -> "Terms":
        return Terms(move(self.reach), move(self.number), move(self.partners), move(self.peak), *self[4:])

    def scaled(self, by: Array) -> "Terms":
        later = np.maximum(by, 1) if self.scalings else 1  # an earlier scaling may have underflowed
        return Terms(
            self.reach * by, self.number, self.partners * later, self.peak * by, self.factors, self.scalings + 1
        )

    def beside(self, other: "Terms") -> "Terms":
        sums = (self.reach + other.reach, self.number + other.number, self.partners + other.partners)
        return Terms(*sums, np.maximum(self.peak, other.peak), *map(max, self[4:], other[4:]))

    def distributed(self, as_written: Interval, arithmetic: Arithmetic) -> Interval:
        """Each scaled term is rounded, and may underflow or overflow."""
        underflow = max(arithmetic.narrowest.smallest_subnormal, FLOAT.smallest_normal)
        error = (
            arithmetic.growth(self.scalings + self.factors) * self.reach
            + (self.scalings + 1) * underflow * self.partners
        )
        bound = self._wider(as_written, error * (self.reach > 0), np.maximum(self.reach, self.peak), arithmetic)
        return bound.freed(np.isinf(self.peak) & bool(self.factors))  # a scaled factor may become 0, and meet it

    def accumulated(self, as_written: Interval, reach: Array, arithmetic: Arithmetic) -> Interval:
        """Each addition may round a sum that holds the other addends too. `reach` is that of them all."""
        return self._wider(as_written, arithmetic.growth(self.number) * (reach - self.reach), reach, arithmetic)

    def _wider(self, bound: Interval, error: Array, largest: Array, arithmetic: Arithmetic) -> Interval:
        growth, is_finite = 1 + arithmetic.growth(self.number + self.scalings), np.isfinite(largest)
        error = np.where(is_finite & np.isfinite(error), error * growth, 0)
        overflows = is_finite & (largest * growth > arithmetic.narrowest.largest)
        return Interval(bound.low - error, bound.high + error, bound.nan).freed(overflows)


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
