"""Each operator that a formula may use, at the edges of its bound."""

import functools
import itertools
import math

import numpy as np
import pytest

from vertex_tests.generate import patterns
from vertex_tests.numerics.comparison import differ, stored_bound, within_bound
from vertex_tests.numerics.intervals import Arithmetic
from vertex_tests.numerics.terms import Leaf, either
from vertices.model.formats import FLOAT, FORMATS, HALF

nan, inf = math.nan, math.inf
ANYTHING = ([nan, inf, -inf, 0], [])


@pytest.fixture(autouse=True)
def quiet():
    with np.errstate(all="ignore"):
        yield


def h(*values, format=HALF):
    return Leaf(np.array(values, format.dtype), "x", format)


def f(*values):
    return h(*values, format=FLOAT)


def passes(term, value, arithmetic, format=None):
    format = format or arithmetic.narrowest
    return not len(within_bound(term, np.array([value], format.dtype), format, arithmetic).wrong)


@pytest.mark.parametrize(
    ("term", "allowed", "refused"),
    [
        (h(-inf) + h(inf), *ANYTHING),
        (h(-inf) + h(1), [-inf, -65504], [nan, inf, 0]),
        (h(1) + h(inf), [inf], [nan, 0]),
        (h(0) * h(inf), *ANYTHING),
        (h(-inf) * h(0), *ANYTHING),
        (h(300) * h(300) * h(0), *ANYTHING),
        (h(1) / h(3), [1365 / 4096], [1366 / 4096, nan]),
        (h(0) / h(0), *ANYTHING),
        (h(inf) / h(-inf), *ANYTHING),
        (h(0) / h(2), [0], [nan, 1]),
        (h(2) / h(inf), [0], [nan, 1]),
        (h(2) / h(0), [inf], [nan]),
        (h(nan) / h(0), [nan], [inf]),
        (np.sqrt(h(2)), [1448 / 1024], [1449 / 1024, nan]),
        (np.sqrt(h(-1)), *ANYTHING),
        (np.log(h(nan)), [nan], [0]),
        (abs(h(1) - h(3)), [2], [-2, 0]),
        (np.maximum(h(nan), h(1)), [nan, 1], [0]),
        (np.minimum(h(2), h(1)), [1], [2, nan]),
        (np.where(h(1) > h(0), h(5), h(nan)), [5], [nan, 0]),
        (np.where(h(nan) >= h(0), h(5), h(7)), [7], [5, nan]),
        (np.where(h(1) < h(1), h(5), h(7)), [7], [5]),
        (np.where(h(1) + h(2**-12) > h(1), h(5), h(7)), [5, 7], [4]),  # the sum may have been rounded
        (np.where(h(inf) - h(inf) >= h(-inf), h(5), h(7)), [5, 7], [4]),
        (h(1024) * 1.0004 - h(1024), [0, 0.4096], [0.5]),  # a constant may have been rounded
        (h(2**-10) * 131072.0, [128, inf], [60]),  # or have overflowed
        (h(1, 2, 3, 4, 0).sum(), [10], [10.125, 9.875, nan]),
        (h(3, 0, 0, 0, 0).sum(), [3], [3 + 2**-9]),
        (h(1, nan, 0, 0, 0).sum(), [nan], [1]),
        (h(1, -inf, 0, 0, 0).sum(), [-inf, -65504], [nan, 1, -60000]),
        (h(inf, -2000, 0, 0, 0).sum(), [inf, 63488], [nan, 60000]),  # it may saturate first
        (h(inf, -inf, 0, 0, 0).sum(), *ANYTHING),
        (h(inf, -6e4, -6e4, 0, 0).sum(), *ANYTHING),
        (h(6e4, 6e4, -6e4, -6e4, 1).sum(), *ANYTHING),
        (h(2048) + h(1) + h(1) + h(0), [2048, 2050], [2052]),
        (either(h(1) + h(1), h(2) + h(2)), [2, 4], [5]),
    ],
    ids=str,
)
def test_in_half(term, allowed, refused):
    verdicts = [passes(term, value, Arithmetic(HALF)) for value in allowed + refused]
    assert verdicts == [True] * len(allowed) + [False] * len(refused)
    assert np.all(stored_bound(term, HALF, Arithmetic(HALF)).unconstrained) == (not refused)


def test_a_long_product_holds_any_order():
    factors = np.float16([1.001, 1.37, -1.93, 1.11, 1.555])
    term = math.prod(map(h, factors[1:]), start=h(factors[0]))
    assert all(passes(term, math.prod(order), Arithmetic(HALF)) for order in itertools.permutations(factors))
    assert not passes(term, math.prod(factors) * 1.03, Arithmetic(HALF))


def test_a_long_sum_may_be_rounded_up_at_every_step_only_stochastically():
    term = h(1024, *[2**-10] * 20).sum()
    assert [passes(term, 1044, Arithmetic(HALF, stochastic=mode)) for mode in (False, True)] == [False, True]


def test_float_is_never_rounded_stochastically():
    assert not passes(f(1) + f(2**-30), 1 + 2**-23, Arithmetic(FLOAT, stochastic=True))


@pytest.mark.parametrize("sign", [1, -1])
def test_slack_and_floor(sign):
    loose = Arithmetic(FLOAT, slack=1, floor=2.0**-100)
    ulps = [ulps for ulps in range(-4, 5) if passes(f(sign * 1.25) * f(1), sign * 1.25 + ulps * 2**-23, loose)]
    assert ulps == [-2, -1, 0, 1, 2]
    assert [passes(f(0) * f(1), sign * 2.0**power, loose) for power in (-100, -99)] == [True, False]
    assert not passes(f(sign) * f(1), -sign, loose)
    assert passes(f(sign * 2.0**100) * f(2.0**100) * f(2.0**-100), sign * inf, loose)


def test_the_smallest_normal_float_may_not_be_flushed():
    assert not any(passes(f(sign * 2.0**-126) + f(0), 0, Arithmetic(FLOAT)) for sign in (1, -1))


def test_only_an_overflow_may_be_nan_in_a_format_without_infinity():
    fp8 = FORMATS["float8_e4m3fn"]
    assert [passes(h(x, format=fp8) * h(4, format=fp8), nan, Arithmetic(fp8)) for x in (2, 256, -256)] == [
        False,
        True,
        True,
    ]


def test_elements_that_match_are_still_counted_as_unconstrained():
    term = h(300, 1) * h(300, 1) - h(300, 1) * h(300, 1)
    assert within_bound(term, np.zeros(2, np.float16), HALF, Arithmetic(HALF)).unconstrained == 1


def test_operands_broadcast_and_the_explanation_shows_them():
    term = h(1, 2, 3, 4).reshape(2, 2) + Leaf(np.float16([10, 20]), "y", HALF)
    verdict = within_bound(term, np.float16([11, 22, 13.5, 24]), HALF, Arithmetic(HALF))
    assert verdict.wrong.tolist() == [2]
    assert verdict.explain(2) == "allowed 13 (64.00 ULP off)\nx + y = 13 with x = 3, y = 10"


def test_exact_comparison():
    assert differ(np.float16([nan, nan, 0.0, 1]), np.float16([-nan, 1, -0.0, 1]), HALF).tolist() == [
        False,
        True,
        True,
        False,
    ]


@pytest.mark.parametrize("pattern", ["plain", "wide", "tiny", "huge", "small", "moderate"])
@pytest.mark.parametrize("format", [HALF, FLOAT])
def test_a_factor_may_be_applied_to_each_term_and_each_added_to_the_rest(format, pattern):
    a, b, y = (patterns.generate(pattern, format, 400 * each, f"{each}").reshape(400, -1) for each in (6, 12, 1))
    b, y, rate = b[:, :6], y[:, 0], np.array(0.3, format.dtype)
    term = Leaf(y, "y", format) + Leaf(rate, "rate", format) * (Leaf(a, "a", format) * Leaf(b, "b", format)).sum(1)
    with np.errstate(all="ignore"):
        for terms in (rate * (a * b), (rate * a) * b):
            total = functools.reduce(np.add, terms.T, y)
            assert not len(within_bound(term, total, format, Arithmetic(format)).wrong)
        if pattern == "plain":
            assert len(within_bound(term, total - terms[:, 0], format, Arithmetic(format)).wrong) > 390


def test_only_a_single_number_is_distributed_over_a_plain_sum():
    a, b, c = (patterns.generate("plain", HALF, 400, each) for each in "abc")
    total, k = Leaf(a, "a", HALF) + Leaf(b, "b", HALF), np.array(0.3, np.float16)
    assert not len(within_bound(Leaf(k, "k", HALF) * total, k * a + k * b, HALF, Arithmetic(HALF)).wrong)
    assert len(within_bound(Leaf(c, "c", HALF) * total, c * a + c * b, HALF, Arithmetic(HALF)).wrong)
