"""The bound against exact rational arithmetic."""

import itertools
import math
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from vertex_tests.numerics.comparison import stored_bound, within_bound
from vertex_tests.numerics.intervals import Arithmetic
from vertex_tests.numerics.terms import Leaf
from vertices.model.formats import FLOAT, HALF

DOUBLE = (53, -1022)
PRECISIONS = {HALF: (11, -14), FLOAT: (24, -126)}


def round_exactly(x, precision, min_exponent, to=round):
    if x == 0:
        return x
    exponent = x.numerator.bit_length() - x.denominator.bit_length()
    exponent -= abs(x) < Fraction(2) ** exponent
    step = Fraction(2) ** (max(exponent, min_exponent) + 1 - precision)
    return to(x / step) * step


def roundings(values, format):
    wider = {round_exactly(x, *each) for x in values for each in (PRECISIONS[FLOAT], DOUBLE)}
    return {*values, *wider, *(round_exactly(x, *PRECISIONS[format]) for x in {*values, *wider})}


def every_evaluation(products, format):
    """Of a sum of products, in every order and with every choice of roundings."""
    terms = [
        roundings({math.prod(map(Fraction, factors))}, format) if len(factors) > 1 else {Fraction(factors[0])}
        for factors in products
    ]
    results = set()
    for first, *rest in itertools.permutations(terms):
        for term in rest:
            first = roundings({x + y for x in first for y in term}, format)
        results |= {round_exactly(x, *PRECISIONS[format]) for x in first}
    return results


def leaf(value, format):
    return Leaf(np.array(value, format.dtype), "x", format)


def bound_of(term, format, **options):
    with np.errstate(all="ignore"):
        return stored_bound(term, format, Arithmetic(format, **options))


def numbers(format):
    if format is HALF:
        return st.floats(-128, 128, width=16)
    magnitudes = st.floats(2.0**-30, 2.0**30, width=32)
    return magnitudes | magnitudes.map(lambda x: -x)


@pytest.mark.parametrize("format", [HALF, FLOAT])
@settings(max_examples=400)
@given(data=st.data(), cancel=st.booleans())
def test_the_ends_are_the_least_and_greatest_legitimate_evaluations(format, data, cancel):
    a, x, b, y = (data.draw(numbers(format)) for _ in range(4))
    if cancel:
        a, x = 1.0, float(format.dtype.type(-b * y))
    A, X, B, Y = (leaf(value, format) for value in (a, x, b, y))
    for term, products in [
        (X + B * Y, [[x], [b, y]]),
        (A * X - B * Y, [[a, x], [-b, y]]),
        (X - A * X + B * Y, [[x], [-a, x], [b, y]]),
    ]:
        results, bound = every_evaluation(products, format), bound_of(term, format)
        assert (Fraction(float(bound.low)), Fraction(float(bound.high))) == (min(results), max(results))


def test_a_fused_result_that_float64_would_round_twice_is_inside():
    x, b, y = 2.0**30 + 128, 64 * (1 + 2.0**-15), 1 - 2.0**-15
    fused = round_exactly(Fraction(x) + Fraction(b) * Fraction(y), *PRECISIONS[FLOAT])
    assert fused != np.float32(x + b * y)
    assert bound_of(leaf(x, FLOAT) + leaf(b, FLOAT) * leaf(y, FLOAT), FLOAT).holds(np.array(float(fused)))


@pytest.mark.parametrize("format", [HALF, FLOAT])
def test_at_scale_one_only_the_nearest_number_passes(format):
    x, y = np.random.default_rng(0).uniform(-4, 4, (2, 2000)).astype(format.dtype)
    term = leaf(x, format) + leaf(1, format) * leaf(y, format)
    exact = [Fraction(float(p)) + Fraction(float(q)) for p, q in zip(x, y, strict=True)]
    nearest, truncated = (
        np.array([float(round_exactly(e, *PRECISIONS[format], to)) for e in exact], format.dtype)
        for to in (round, math.trunc)
    )
    rejected = within_bound(term, truncated, format, Arithmetic(format)).wrong
    assert len(rejected) > 50 and rejected.tolist() == np.flatnonzero(truncated != nearest).tolist()
    assert len(within_bound(term, np.nextafter(nearest, np.inf), format, Arithmetic(format)).wrong) == 2000


nan, inf = math.nan, math.inf


@pytest.mark.parametrize(
    ("format", "x", "b", "y", "allowed", "refused"),
    [
        (HALF, 6e4, 1, 6e4, [65504, inf], [65472, -inf, nan]),
        (HALF, -6e4, 1, -6e4, [-65504, -inf], [65504, nan]),
        (HALF, nan, 2, 1, [nan], [0, 2, inf]),
        (HALF, 1, 2, nan, [nan], [1]),
        (HALF, 1, 0, nan, [nan, 1], [0, 2]),
        (HALF, 2**-24, 1, 2**-24, [2**-23], [0]),
        (HALF, inf, 1, -inf, [nan, 0, inf], []),
        (FLOAT, inf, 1, 1, [inf], [FLOAT.largest, nan]),
        (FLOAT, 2**-140, 1, 2**-140, [2**-139, 0], [-(2**-149), 2**-138]),
        (FLOAT, 0, 2**100, 2**-140, [2**-40, 0], [2**-39]),
    ],
)
def test_special_values(format, x, b, y, allowed, refused):
    bound = bound_of(leaf([x], format) + leaf(b, format) * leaf([y], format), format)
    assert bound.holds(np.array(allowed + refused)).tolist() == [True] * len(allowed) + [False] * len(refused)
    assert bound.unconstrained.all() == (not refused)


@given(st.lists(numbers(HALF), min_size=5, max_size=40), st.randoms())
def test_a_long_sum_holds_any_order(values, rng):
    bound = bound_of(leaf(values, HALF).sum(), HALF)
    parts = [np.float16(value) for value in values]
    while len(parts) > 1:
        rng.shuffle(parts)
        parts.append(parts.pop() + parts.pop())
    assert bound.holds(np.array(float(parts[0])))
    assert bound.high - bound.low <= len(values) * 2**-9 * (sum(map(abs, values)) + 2**-12)
