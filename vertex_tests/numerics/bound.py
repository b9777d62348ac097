"""The interval that holds every legitimate evaluation of a formula."""

from collections.abc import Callable, Iterator
from functools import cache, partial, reduce
from itertools import combinations

import numpy as np

from vertex_tests.numerics import intervals
from vertex_tests.numerics.intervals import Arithmetic, Interval, hull, negated
from vertex_tests.numerics.terms import LIBRARY_FUNCTIONS, Enclosed, Leaf, Term
from vertices.model.formats import FLOAT, Array

LIBRARY_ULPS = 6  # of float; mainstream libraries document up to 5 for these functions
SATURATED_BEYOND = {"tanh": 20.0, "erf": 6.0}  # where the function is ±1 even in float64
MOST_ENUMERATED = 4  # a longer sum takes the order-free bound


def enclose(term: Term, arithmetic: Arithmetic, elements: Array | None = None) -> Interval:
    """The bound before the final store, for the given flat indices of the term or for all of it."""
    if elements is None:
        return _Enclosure(arithmetic, lambda array: array).of(term)
    shape = term.shape

    def pick(array: Array) -> Array:
        if np.ndim(array) == 0:
            return array
        return (array if array.shape == shape else np.broadcast_to(array, shape)).reshape(-1)[elements]

    return _Enclosure(arithmetic, pick).of(term)


class _Enclosure:
    def __init__(self, arithmetic: Arithmetic, pick: Callable[[Array], Array]) -> None:
        self.arithmetic = arithmetic
        self.pick = pick
        self.known: dict[int, Interval] = {}

    def of(self, term: Term) -> Interval:
        if id(term) not in self.known:
            self.known[id(term)] = self._work_out(term)
        return self.known[id(term)]

    def _work_out(self, term: Term) -> Interval:
        permitted = self.arithmetic.permitted
        if isinstance(term, Leaf):
            point = Interval.point(self.pick(term.value))
            return intervals.flushable(point, term.format) if term.format else self._constant(point)
        if isinstance(term, Enclosed):
            return term.interval.map(self.pick)
        if self.arithmetic.slack and term.operation in ("add", "subtract", "multiply"):
            return self._as_written(term)
        match term.operation:
            case "add" | "subtract":
                return self._sum(list(self._addends(term)))
            case "multiply":
                return self._product(list(self._factors(term)))
            case "rearranged" | "sum":
                return self._across_elements(term).map(self.pick)
        a, *others = map(self.of, term.operands)
        match term.operation:
            case "negative":
                return negated(a)
            case "absolute":
                return intervals.magnitude(a)
            case "either" | "named":
                return reduce(hull, others, a)
            case "rounded":
                return hull(a, self.arithmetic.rounded(a, term.detail))
            case "divide":
                return permitted(intervals.divided(a, others[0]))
            case "sqrt":
                return permitted(_increasing(np.sqrt, a, ulps=2.0**-28))
            case "maximum":
                return _maximum(a, others[0])
            case "minimum":
                return negated(_maximum(negated(a), negated(others[0])))
            case "greater" | "greater_equal":
                compare, b = getattr(np, term.operation), others[0]
                surely, possibly = compare(a.low, b.high) & ~(a.nan | b.nan), compare(a.high, b.low)
                return Interval(surely * 1.0, possibly * 1.0, np.array(False))
            case "where":
                return hull(_only(others[0], a.high != 0), _only(others[1], a.low == 0))
        return _library_function(term.operation, a, self.arithmetic)

    def _as_written(self, term: Term) -> Interval:
        """The slack is room enough for any other order, and for float64's own rounding."""
        a, b = map(self.of, term.operands)
        operation = intervals.multiplied if term.operation == "multiply" else intervals.added
        return self.arithmetic.permitted(
            operation(a, negated(b) if term.operation == "subtract" else b, outwards=False)
        )

    def _constant(self, point: Interval) -> Interval:
        narrowest = self.arithmetic.narrowest
        if np.all((intervals.nearest(point.low, narrowest) == point.low) & (abs(point.low) <= narrowest.largest)):
            return point
        return self.arithmetic.permitted(point)

    def _addends(self, term: Term) -> Iterator[Interval]:
        for side, operand in enumerate(term.operands):
            flatten = operand.operation in ("add", "subtract")
            parts = self._addends(operand) if flatten else [self.of(operand)]
            yield from map(negated, parts) if side and term.operation == "subtract" else parts

    def _factors(self, term: Term) -> Iterator[Interval]:
        for operand in term.operands:
            flatten = operand.operation == "multiply"
            yield from self._factors(operand) if flatten else [self.of(operand)]

    def _sum(self, addends: list[Interval]) -> Interval:
        if len(addends) <= MOST_ENUMERATED:
            return self._in_any_order(intervals.added, addends)
        ends = np.broadcast_arrays(*(end for addend in addends for end in addend))
        return self._order_free(Interval(*(np.stack(ends[end::3]) for end in range(3))), axis=0)

    def _product(self, factors: list[Interval]) -> Interval:
        if len(factors) <= MOST_ENUMERATED:
            return self._in_any_order(intervals.multiplied, factors)
        as_written = reduce(lambda a, b: self.arithmetic.permitted(intervals.multiplied(a, b)), factors)
        error = 2 * self.arithmetic.growth(len(factors)) * intervals.magnitude(as_written).high
        error = np.where(np.isfinite(error), error, 0)
        return as_written._replace(low=as_written.low - error, high=as_written.high + error)

    def _in_any_order(self, operation: Callable[[Interval, Interval], Interval], parts: list[Interval]) -> Interval:
        if len(parts) == 2:
            return self.arithmetic.permitted(operation(*parts))

        @cache
        def of(group: tuple[int, ...]) -> Interval:
            first, *rest = group
            if not rest:
                return parts[first]
            splits = [
                operation(of((first, *left)), of(tuple(part for part in rest if part not in left)))
                for count in range(len(rest))
                for left in combinations(rest, count)
            ]
            return self.arithmetic.permitted(reduce(hull, splits))

        return of(tuple(range(len(parts))))

    def _across_elements(self, term: Term) -> Interval:
        whole = [
            enclose(operand, self.arithmetic).map(partial(np.broadcast_to, shape=operand.shape))
            for operand in term.operands
        ]
        if term.operation == "sum":
            return self._order_free(whole[0], **term.detail)
        return Interval(*(term.detail(*ends) for ends in zip(*whole, strict=True)))

    def _order_free(self, addends: Interval, **over: object) -> Interval:
        def total(array: Array) -> Array:
            return np.sum(array, **over)  # type: ignore[call-overload]

        reach = np.maximum(total(np.maximum(addends.high, 0)), -total(np.minimum(addends.low, 0)))
        additions = np.maximum(total((addends.low != 0) | (addends.high != 0)) - 1, 0)
        exact = Interval(total(addends.low), total(addends.high), total(addends.nan) > 0)
        opposed = (total(addends.high == np.inf) > 0) & (total(addends.low == -np.inf) > 0)
        finite = np.isfinite(reach)
        summed = self.arithmetic.summed(exact, np.where(finite, reach, 0), additions)
        return self.arithmetic.permitted(summed.freed(opposed | np.isinf(reach)))


def _increasing(function: Callable[[Array], Array], a: Interval, ulps: float) -> Interval:
    image = Interval(function(a.low), function(a.high), a.nan)
    outside_domain = np.isnan(image.low) & ~np.isnan(a.low)
    return intervals.widened(image, ulps, FLOAT).freed(outside_domain)


def _library_function(name: str, a: Interval, arithmetic: Arithmetic) -> Interval:
    image = arithmetic.permitted(_increasing(LIBRARY_FUNCTIONS[name], a, LIBRARY_ULPS))
    if name in SATURATED_BEYOND:
        # Short of that, an approximation may overshoot ±1.
        is_flat = (a.low > SATURATED_BEYOND[name]) | (a.high < -SATURATED_BEYOND[name])
        low, high = (np.where(is_flat, np.sign(end), end) for end in image[:2])
        return Interval(low, high, image.nan)
    return image._replace(low=np.maximum(image.low, 0)) if name in ("exp", "exp2") else image


def _maximum(a: Interval, b: Interval) -> Interval:
    """A NaN may win, or be dropped: hardware and libraries differ."""
    both = Interval(np.maximum(a.low, b.low), np.maximum(a.high, b.high), a.nan | b.nan)
    return hull(both, hull(_only(a, b.nan), _only(b, a.nan)))


def _only(a: Interval, where: Array) -> Interval:
    return Interval(np.where(where, a.low, np.nan), np.where(where, a.high, np.nan), a.nan & where)
