"""Interval arithmetic whose intervals hold every permitted rounding. `docs/reference/bound.md` derives it."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from vertices.model.formats import BFLOAT16, FLOAT, HALF, Array, Format

_EXPONENT_BITS = np.int64(0x7FF0_0000_0000_0000)
_LOW_BITS = np.int64(2**27 - 1)


class Interval(NamedTuple):
    """The float64 values from `low` to `high`, and NaN too where `nan`. NaN ends hold no number."""

    low: Array
    high: Array
    nan: Array

    @staticmethod
    def point(value: Array) -> "Interval":
        return Interval(value, value, np.isnan(value))

    def holds(self, values: Array) -> Array:
        return ((self.low <= values) & (values <= self.high)) | (self.nan & np.isnan(values))

    @property
    def unconstrained(self) -> Array:
        return self.nan & (self.low == -np.inf) & (self.high == np.inf)

    @property
    def holds_zero(self) -> Array:
        return (self.low <= 0) & (self.high >= 0)

    @property
    def holds_infinity(self) -> Array:
        return (self.low == -np.inf) | (self.high == np.inf)

    def map(self, rearrange: Callable[[Array], Array]) -> "Interval":
        return Interval(*map(rearrange, np.broadcast_arrays(*self)))

    def freed(self, invalid: Array) -> "Interval":
        """Unconstrained wherever the operation may have been invalid, such as ∞ − ∞."""
        if not np.count_nonzero(invalid):
            return self
        low, high = np.where(invalid, -np.inf, self.low), np.where(invalid, np.inf, self.high)
        return Interval(low, high, self.nan | invalid)


def hull(a: Interval, b: Interval) -> Interval:
    return Interval(np.fmin(a.low, b.low), np.fmax(a.high, b.high), a.nan | b.nan)


def negated(a: Interval) -> Interval:
    return Interval(-a.high, -a.low, a.nan)


def magnitude(a: Interval) -> Interval:
    return Interval(np.maximum(np.maximum(a.low, -a.high), 0), np.maximum(-a.low, a.high), a.nan)


def added(a: Interval, b: Interval, *, outwards: bool = True) -> Interval:
    invalid = ((a.high == np.inf) & (b.low == -np.inf)) | ((a.low == -np.inf) & (b.high == np.inf))
    add = _sum_down if outwards else np.add
    return Interval(add(a.low, b.low), -add(-a.high, -b.high), a.nan | b.nan).freed(invalid)


def multiplied(a: Interval, b: Interval, *, outwards: bool = True) -> Interval:
    product = _corners(np.multiply, a, b)
    # Factors of up to 26 bits multiply exactly in float64. Others may have lost one last place.
    if outwards and np.count_nonzero(inexact := _is_long(a) | _is_long(b)):
        product = _nudged(product, inexact * 2.0**-52)
    if a.low is not a.high or b.low is not b.high or not np.isfinite(product.high).all():
        product = product.freed((a.holds_zero & b.holds_infinity) | (b.holds_zero & a.holds_infinity))
    for scale in (a, b):
        if np.ndim(scale.low) == 0 and scale.holds_zero:  # the term may be dropped, NaNs and all
            product = hull(product, Interval.point(np.zeros(())))
    return product


def divided(a: Interval, b: Interval) -> Interval:
    quotient = _nudged(_corners(np.divide, a, b), 2.0**-52)
    pole = b.holds_zero & ~np.isnan(a.low)
    quotient = Interval(np.where(pole, -np.inf, quotient.low), np.where(pole, np.inf, quotient.high), a.nan | b.nan)
    return quotient.freed((a.holds_zero & b.holds_zero) | (a.holds_infinity & b.holds_infinity))


def ulp(values: Array, format: Format) -> Array:
    """The spacing of the format's numbers at each float64 value."""
    # In place: on a large array, fresh temporaries cost more than the arithmetic.
    step = np.asarray(np.asarray(values).view(np.int64) & _EXPONENT_BITS).view(np.float64)
    np.minimum(np.maximum(step, format.smallest_normal, out=step), format.largest_power_of_two, out=step)
    step *= 2.0 ** (1 - format.precision)
    return step


def nearest(values: Array, format: Format) -> Array:
    """Round to nearest even, as if the format's range had no upper end."""
    step = ulp(values, format)
    steps = np.asarray(values / step)
    step *= np.rint(steps, out=steps)
    return step


def nearest_number(value: float, format: Format) -> float:
    """As `nearest`, for one number."""
    if not math.isfinite(value):
        return value
    binade = min(max(math.ldexp(0.5, math.frexp(value)[1]), format.smallest_normal), format.largest_power_of_two)
    return value - math.remainder(value, math.ldexp(binade, 1 - format.precision))


def widened(a: Interval, ulps: float, format: Format) -> Interval:
    return Interval(a.low - ulps * ulp(a.low, format), a.high + ulps * ulp(a.high, format), a.nan)


def flushable(a: Interval, format: Format) -> Interval:
    """Subnormals may be taken for zero, if they are float's."""
    if format.min_exponent > FLOAT.min_exponent:
        return a
    tiny = format.smallest_normal
    low_flushes, high_flushes = (a.low > 0) & (a.low < tiny), (a.high < 0) & (a.high > -tiny)
    if not np.count_nonzero(low_flushes | high_flushes):
        return a
    return Interval(np.where(low_flushes, 0.0, a.low), np.where(high_flushes, 0.0, a.high), a.nan)


@dataclass(frozen=True)
class Arithmetic:
    """The roundings that a kernel is permitted."""

    narrowest: Format  # in which an intermediate result may be held
    slack: float = 0.0  # float ULPs more for each operation: room for algebra that the formula does not spell
    floor: float = 0.0  # an absolute error that is always allowed
    stochastic: bool = False

    @cached_property
    def formats(self) -> tuple[Format, ...]:
        """Widest first. Float64 needs no entry: the ends of an interval are rounded outwards to it."""
        wider = [
            format
            for format in (FLOAT, HALF, BFLOAT16)
            if format.size > self.narrowest.size and format.largest >= self.narrowest.largest
        ]
        return (*wider, self.narrowest)

    def permitted(self, exact: Interval) -> Interval:
        """An operation's result: left exact, rounded once, or rounded in a wider type first."""
        if self.slack:
            return self._loosely(exact)
        result = exact
        for format in self.formats:
            result = hull(result, self.rounded(result, format))
        return result

    def rounded(self, a: Interval, format: Format) -> Interval:
        a = flushable(a, format)
        return Interval(self._lowest(a.low, format), -self._lowest(-a.high, format), a.nan)

    def stored(self, a: Interval, format: Format) -> Interval:
        """What an output of this format may finally hold."""
        if self.floor:
            a = Interval(a.low - self.floor, a.high + self.floor, a.nan)
        result = self.rounded(a, format)
        return result if format.has_infinity else result._replace(nan=result.nan | result.holds_infinity)

    def growth(self, operations: Any) -> Any:
        """The relative error that this many roundings can build up."""
        unit = sum(2.0**-format.precision for format in self.formats) * (1 + self.stochastic)
        return np.expm1(operations * np.log1p(unit * (1 + 2.0**-20) + self.slack * 2.0**-23))

    def summed(self, total: Interval, reach: Array, additions: Any) -> Interval:
        """A sum in any order, from its exact `total` and the largest magnitude a partial sum can `reach`."""
        underflow = max(self.narrowest.smallest_subnormal, FLOAT.smallest_normal)
        error = self.growth(additions) * (reach + additions * underflow) + additions * underflow * (reach > 0)
        overflows = (reach + error > self.narrowest.largest) & ~np.isnan(total.low)
        return Interval(total.low - error, total.high + error, total.nan).freed(overflows)

    def _loosely(self, exact: Interval) -> Interval:
        """A relative error in place of the roundings to float, which it covers."""
        low, high, nan = _nudged(exact, (self.slack + 0.5) * 2.0**-23)
        result = Interval(low, high, nan)
        is_extreme = (np.maximum(-low, high) > FLOAT.largest) | (
            np.minimum(abs(low), abs(high)) < FLOAT.smallest_normal
        )
        if not np.count_nonzero(is_extreme):
            return result
        rounded = hull(result, self.rounded(result, FLOAT))
        return Interval(np.where(is_extreme, rounded.low, low), np.where(is_extreme, rounded.high, high), nan)

    def _lowest(self, values: Array, format: Format) -> Array:
        if self.stochastic and format.size < 4:
            step = ulp(values, format)
            result = np.floor(values / step) * step
        else:
            result = nearest(values, format)
        if not np.count_nonzero(abs(result) > format.largest):
            return result
        # An overflow gives infinity or saturates. A type narrower than float may saturate infinity itself.
        saturates = (result > format.largest) & (np.isfinite(result) | (format.size < 4))
        return np.where(saturates, format.largest, np.where(result < -format.largest, -np.inf, result))


def _sum_down(a: Array, b: Array) -> Array:
    """a + b, rounded towards −∞ by Knuth's two-sum."""
    total = a + b
    b_part = total - a
    too_high = (a - (total - b_part)) + (b - b_part) < 0
    return np.where(too_high, np.nextafter(total, -np.inf), total) if np.count_nonzero(too_high) else total


def _corners(operation: np.ufunc, a: Interval, b: Interval) -> Interval:
    results = [operation(x, y) for x in _ends(a) for y in _ends(b)]
    low = high = results[0]
    for result in results[1:]:
        low, high = np.fmin(low, result), np.fmax(high, result)
    return Interval(low, high, a.nan | b.nan)


def _ends(a: Interval) -> tuple[Array, ...]:
    return (a.low,) if a.low is a.high else (a.low, a.high)


def _is_long(a: Interval) -> Array:
    return (np.asarray(a.low).view(np.int64) | np.asarray(a.high).view(np.int64)) & _LOW_BITS != 0


def _nudged(a: Interval, step: Array | float) -> Interval:
    """Wider at each end by this fraction of the end."""
    return Interval(a.low * (1 - np.copysign(step, a.low)), a.high * (1 + np.copysign(step, a.high)), a.nan)
