"""Each step that a formula may take, defined once: how it evaluates, how it is enclosed, and how it prints."""

import math
from collections.abc import Callable, Iterator
from functools import partial, reduce
from typing import Any

import numpy as np

from vertex_tests.numerics import intervals, orders
from vertex_tests.numerics.expression import Enclosure, Node, Operator
from vertex_tests.numerics.intervals import Arithmetic, Interval, hull, negated
from vertices.model.formats import FLOAT, Array

LIBRARY_ULPS = 6  # of float; mainstream libraries document up to 5 for these functions

BY_NUMPY_NAME: dict[str, Operator] = {}

Function = Callable[..., Any]


def _elementwise(function: Function, enclose: Function, symbol: str = "", **traits: bool) -> Operator:
    """The operator that stands for a NumPy function."""
    name = function.__name__
    show = partial(_infix, symbol) if symbol else _as_a_call
    BY_NUMPY_NAME[name] = Operator(name, lambda node: function(*_values(node)), enclose, show, **traits)
    return BY_NUMPY_NAME[name]


def _of_intervals(rule: Callable[..., Interval], *, rounded: bool = False) -> Function:
    """A rule that needs nothing but the operands' intervals."""

    def enclose(node: Node, enclosure: Enclosure) -> Interval:
        result = rule(*map(enclosure.of, node.operands))
        return enclosure.arithmetic.permitted(result) if rounded else result

    return enclose


def _values(node: Node) -> list[Array]:
    return [operand.value for operand in node.operands]


def _first_value(node: Node) -> Array:
    return node.operands[0].value


def _as_a_call(node: Node) -> str:
    return f"{node.operator.name}({', '.join(map(str, node.operands))})"


def _as_the_first(node: Node) -> str:
    return str(node.operands[0])


def _as_indexed(node: Node) -> str:
    """Another element than the one that its name alone stands for."""
    inner = str(node.operands[0]).removesuffix("[…]")
    return f"{inner}[…]" if inner.isidentifier() else f"({inner})[…]"


def _infix(symbol: str, node: Node) -> str:
    """Products and quotients are written without spaces, and bind more tightly than a sum."""
    left, right = (
        f"({operand})" if _prints_as_a_sum(operand) and (side or " " not in symbol) else str(operand)
        for side, operand in enumerate(node.operands)
    )
    return left + symbol + right


def _prints_as_a_sum(node: Node) -> bool:
    return _prints_as_a_sum(node.operands[0]) if node.operator.show is _as_the_first else is_sum(node)


# Sums and products. With slack they are taken as written: it is room enough for any other order.


def is_sum(node: Node) -> bool:
    return node.operator is ADD or node.operator is SUBTRACT


def _sum(node: Node, enclosure: Enclosure) -> Interval:
    arithmetic = enclosure.arithmetic
    if not arithmetic.slack:
        return _accumulated(orders.sum_of(list(_addends(node, enclosure)), arithmetic), node, enclosure)
    a, b = map(enclosure.of, node.operands)
    return arithmetic.permitted(intervals.added(a, negated(b) if node.operator is SUBTRACT else b, outwards=False))


def _addends(node: Node, enclosure: Enclosure) -> Iterator[Interval]:
    for side, operand in enumerate(node.operands):
        parts = _addends(operand, enclosure) if is_sum(operand) else [enclosure.of(operand)]
        yield from map(negated, parts) if side and node.operator is SUBTRACT else parts


def _product(node: Node, enclosure: Enclosure) -> Interval:
    arithmetic = enclosure.arithmetic
    if not arithmetic.slack:
        return _distributed(orders.product_of(list(map(enclosure.of, factors_of(node))), arithmetic), node, enclosure)
    return arithmetic.permitted(intervals.multiplied(*map(enclosure.of, node.operands), outwards=False))


def factors_of(node: Node) -> Iterator[Node]:
    for operand in node.operands:
        yield from factors_of(operand) if operand.operator is MULTIPLY else [operand]


def _quotient(node: Node, enclosure: Enclosure) -> Interval:
    """A kernel may multiply by the reciprocal instead."""
    (a, b), permitted = map(enclosure.of, node.operands), enclosure.arithmetic.permitted
    direct = permitted(intervals.divided(a, b))
    if enclosure.arithmetic.slack:
        return direct
    by_reciprocal = permitted(intervals.multiplied(a, permitted(intervals.divided(Interval.point(np.ones(())), b))))
    return _distributed(hull(direct, by_reciprocal), node, enclosure)


# A reduction's terms need not be summed first: each may be scaled, and each may be added to something else.


def _size(node: Node, enclosure: Enclosure) -> Array:
    return intervals.magnitude(enclosure.of(node)).high


def _parts(node: Node) -> Iterator[Node]:
    for operand in node.operands:
        yield from _parts(operand) if is_sum(operand) else [operand]


def _is_a_scale(node: Node) -> bool:
    """One number for all elements, by which a product is not exact."""
    return not node.shape and abs(math.frexp(node.value)[0]) != 0.5


def _terms_of(node: Node, enclosure: Enclosure, is_scaled: bool = False) -> orders.Terms | None:
    """If it is a reduction, perhaps moved, scaled or negated; or any sum that `is_scaled` by one number."""
    if node.operator in (MULTIPLY, DIVIDE):
        factors = list(factors_of(node)) if node.operator is MULTIPLY else node.operands[:1]
        for at, factor in enumerate(factors):
            others = (*factors[:at], *factors[at + 1 :])
            if terms := _terms_of(factor, enclosure, is_sum(factor) and any(map(_is_a_scale, others))):
                scales = [_size(each, enclosure) for each in others]
                scales += (
                    [1 / intervals.magnitude(enclosure.of(node.operands[1])).low] if node.operator is DIVIDE else []
                )
                return reduce(orders.Terms.scaled, scales, terms)
    elif is_sum(node):
        found = [(part, _terms_of(part, enclosure)) for part in _parts(node)]
        if is_scaled or any(terms for _, terms in found):
            alone = (terms or orders.Terms.of([_size(part, enclosure)], lambda _, each: each) for part, terms in found)
            whole = reduce(orders.Terms.beside, alone)
            return whole._replace(scalings=whole.scalings + len(found))  # each addition rounds too
    elif node.operator in (NAMED, NEGATIVE, EITHER):
        return _terms_of(node.operands[0], enclosure)
    elif node.operator is REARRANGED and len(node.operands) == 1:
        if terms := _terms_of(inner := node.operands[0], enclosure.unpicked):
            return terms.map(lambda each: enclosure.pick(node.detail(np.broadcast_to(each, inner.shape))))
    elif node.operator in (SUM, CUMSUM):
        (term,) = node.operands
        factors = list(factors_of(term)) if term.operator is MULTIPLY else []
        sizes = [np.broadcast_to(_size(each, enclosure.unpicked), term.shape) for each in (term, *factors)]
        return orders.Terms.of(sizes, partial(_folded, node)).map(enclosure.pick)
    return None


def _folded(node: Node, operation: np.ufunc, values: Array) -> Array:
    if node.operator is SUM:
        return np.asarray(operation.reduce(values, initial=0, **node.detail))
    return operation.accumulate(values.ravel() if node.detail is None else values, node.detail or 0)


def _distributed(as_written: Interval, node: Node, enclosure: Enclosure) -> Interval:
    terms = _terms_of(node, enclosure)
    return terms.distributed(as_written, enclosure.arithmetic) if terms else as_written


def _accumulated(as_written: Interval, node: Node, enclosure: Enclosure) -> Interval:
    found = [(part, _terms_of(part, enclosure)) for part in _parts(node)]
    if not any(terms for _, terms in found):
        return as_written
    reach = reduce(np.add, (terms.reach if terms else _size(part, enclosure) for part, terms in found))
    for terms in filter(None, (terms for _, terms in found)):
        as_written = terms.accumulated(as_written, reach, enclosure.arithmetic)
    return as_written


ADD = _elementwise(np.add, _sum, " + ", exact=True)
SUBTRACT = _elementwise(np.subtract, _sum, " − ", exact=True)
MULTIPLY = _elementwise(np.multiply, _product, "·", exact=True)
DIVIDE = _elementwise(np.divide, _quotient, "/")
NEGATIVE = _elementwise(np.negative, _of_intervals(negated), exact=True)
ABSOLUTE = _elementwise(np.absolute, _of_intervals(intervals.magnitude))


# Comparisons and choices


def _only(a: Interval, where: Array) -> Interval:
    return Interval(np.where(where, a.low, np.nan), np.where(where, a.high, np.nan), a.nan & where)


def _maximum(a: Interval, b: Interval) -> Interval:
    """A NaN may win, or be dropped: hardware and libraries differ."""
    both = Interval(np.maximum(a.low, b.low), np.maximum(a.high, b.high), a.nan | b.nan)
    return hull(both, hull(_only(a, b.nan), _only(b, a.nan)))


def _compared(compare: Function, a: Interval, b: Interval) -> Interval:
    surely, possibly = compare(a.low, b.high) & ~(a.nan | b.nan), compare(a.high, b.low)
    return Interval(surely * 1.0, possibly * 1.0, np.array(False))


def _equal(a: Interval, b: Interval) -> Interval:
    surely, possibly = (a.low == b.high) & (a.high == b.low) & ~(a.nan | b.nan), (a.low <= b.high) & (b.low <= a.high)
    return Interval(surely * 1.0, possibly * 1.0, np.array(False))


def _chosen(condition: Interval, a: Interval, b: Interval) -> Interval:
    return hull(_only(a, condition.high != 0), _only(b, condition.low == 0))


MAXIMUM = _elementwise(np.maximum, _of_intervals(_maximum))
MINIMUM = _elementwise(np.minimum, _of_intervals(lambda a, b: negated(_maximum(negated(a), negated(b)))))
GREATER = _elementwise(np.greater, _of_intervals(partial(_compared, np.greater)), " > ")
GREATER_EQUAL = _elementwise(np.greater_equal, _of_intervals(partial(_compared, np.greater_equal)), " ≥ ")
EQUAL = _elementwise(np.equal, _of_intervals(_equal), " = ")
WHERE = _elementwise(np.where, _of_intervals(_chosen))


# Increasing functions


def erf(values: Array) -> Array:
    return np.asarray(np.frompyfunc(math.erf, 1, 1)(values), np.float64)


def _increasing(function: Function, a: Interval, ulps: float) -> Interval:
    image = Interval(function(a.low), function(a.high), a.nan)
    outside_domain = np.isnan(image.low) & ~np.isnan(a.low)
    return intervals.widened(image, ulps, FLOAT).freed(outside_domain)


def _from_a_library(function: Function, *, positive: bool = False, flat_beyond: float | None = None) -> Operator:
    """Computed to within a few ULPs. Beyond `flat_beyond` it is ±1 even in float64; short of that, it may overshoot."""

    def enclose(node: Node, enclosure: Enclosure) -> Interval:
        a = enclosure.of(node.operands[0])
        image = enclosure.arithmetic.permitted(_increasing(function, a, LIBRARY_ULPS))
        if flat_beyond:
            is_flat = (a.low > flat_beyond) | (a.high < -flat_beyond)
            low, high = (np.where(is_flat, np.sign(end), end) for end in image[:2])
            return Interval(low, high, image.nan)
        return image._replace(low=np.maximum(image.low, 0)) if positive else image

    return _elementwise(function, enclose)


SQRT = _elementwise(np.sqrt, _of_intervals(partial(_increasing, np.sqrt, ulps=2.0**-28), rounded=True))
EXP, EXP2 = (_from_a_library(function, positive=True) for function in (np.exp, np.exp2))
EXPM1, LOG, LOG2, LOG1P, ARCTAN = map(_from_a_library, (np.expm1, np.log, np.log2, np.log1p, np.arctan))
TANH = _from_a_library(np.tanh, flat_beyond=20)
ERF = _from_a_library(erf, flat_beyond=6)


# Liberties and names


def _narrowed(node: Node, enclosure: Enclosure) -> Interval:
    a = enclosure.of(node.operands[0])
    return hull(a, enclosure.arithmetic.rounded(a, node.detail))


_any_form = _of_intervals(lambda *forms: reduce(hull, forms))

EITHER = Operator("either", _first_value, _any_form, _as_the_first, stands_for_first=True, exact=True)
ROUNDED = Operator("rounded", _first_value, _narrowed, _as_the_first, stands_for_first=True, exact=True)
NAMED = Operator("named", _first_value, _any_form, lambda node: node.detail, stands_for_first=True)


# Across elements


def across(name: str, evaluate: Function, rule: Callable[..., Interval], show: Function = _as_a_call) -> Operator:
    """`evaluate` takes the detail and the values; `rule` the detail, arithmetic and intervals."""

    def enclose(node: Node, enclosure: Enclosure) -> Interval:
        return rule(node.detail, enclosure.arithmetic, *map(enclosure.whole, node.operands)).map(enclosure.pick)

    return Operator(name, lambda node: evaluate(node.detail, *_values(node)), enclose, show, elementwise=False)


def _moved(move: Function, arithmetic: Arithmetic, *parts: Interval) -> Interval:
    return Interval(*(move(*ends) for ends in zip(*parts, strict=True)))


REARRANGED = across("rearranged", lambda move, *values: move(*values), _moved, _as_indexed)
SUM = across("sum", lambda over, x: x.sum(**over), lambda over, arithmetic, x: orders.sum_along(x, arithmetic, **over))
CUMSUM = across(
    "cumsum",
    lambda axis, x: x.cumsum(axis),
    lambda axis, arithmetic, x: orders.sum_along(x, arithmetic, np.cumsum, axis=axis),
)


def _extreme(name: str, pick: Function) -> Operator:
    """It never falls when an element rises, so the ends map to the ends. With a NaN, the kernel's order decides."""

    def rule(over: dict[str, Any], arithmetic: Arithmetic, x: Interval) -> Interval:
        has_nan = np.any(x.nan, over["axis"], keepdims=over["keepdims"])
        return Interval(pick(x.low, **over), pick(x.high, **over), has_nan).freed(has_nan)

    return across(name, lambda over, x: pick(x, **over), rule)


def _sorted(axis: int, arithmetic: Arithmetic, x: Interval) -> Interval:
    has_nan = np.broadcast_to(np.any(x.nan, axis, keepdims=True), x.low.shape)
    return Interval(np.sort(x.low, axis), np.sort(x.high, axis), has_nan).freed(has_nan)


MAX, MIN = _extreme("max", np.max), _extreme("min", np.min)
SORT = across("sort", lambda axis, x: np.sort(x, axis), _sorted)


def _running(pick: np.ufunc) -> Operator:
    def rule(axis: int, arithmetic: Arithmetic, x: Interval) -> Interval:
        has_nan = np.logical_or.accumulate(x.nan, axis)
        return Interval(pick.accumulate(x.low, axis), pick.accumulate(x.high, axis), has_nan).freed(has_nan)

    return across(f"running {pick.__name__}", lambda axis, x: pick.accumulate(x, axis), rule)


RUNNING_MAXIMUM, RUNNING_MINIMUM = _running(np.maximum), _running(np.minimum)
