"""What the oracles allow, and what they leave open."""

import numpy as np
import pytest

from vertex_tests import FLOAT, HALF, Count, Family, In, Out, check

F = np.float32


def variant(x=None, y=None, more=None, **expected):
    fields = {"x": x or In(FLOAT), "y": y or Out(FLOAT), "n": Count(), **(more or {})}
    return Family("K", fields=fields, **expected or {"formula": ...})["K"]


def computing(function):
    return lambda v, worker: v.y.__setitem__(slice(None), function(v.x[:]))


def test_a_sum_too_long_to_bound_counts_as_not_checked():
    total = variant(In(HALF), Out(HALF, length=1), formula=lambda x: {"y": x.sum()})
    findings = check(total, computing(lambda x: x.sum(dtype=F)), x=np.full(4000, 0.3))
    assert findings == [] and findings.not_checked == ["3 elements are unconstrained"]


def test_a_reciprocal_a_reordered_product_and_a_saturating_cast_pass():
    x = np.linspace(1, 9, 500)
    assert check(variant(formula=lambda x: {"y": x / 7}), computing(lambda x: x * (1 / F(7))), x=x) == []
    product = variant(In(HALF), Out(HALF), formula=lambda x: {"y": x * 2.0**-9 * x * 2.0**-9 * x})
    assert check(product, computing(lambda x: x * x * x * np.float16(2.0**-18)), x=[100]) == []
    cast, x = variant(y=Out("int"), reference=lambda x: {"y": np.trunc(x)}), [3e9, -3e9, np.nan, 2.5]
    assert check(cast, computing(lambda _: [2**31 - 1, -(2**31), 77, 2]), x=x) == []
    assert check(cast, computing(lambda _: [5, -(2**31), 77, 2]), x=x)


def test_a_nan_is_kept_or_dropped_alike_everywhere():
    relu, x = variant(formula=lambda x: {"y": np.maximum(x, 0)}), [np.nan] * 3
    verdicts = [check(relu, computing(lambda _, y=y: y), x=x) for y in (x, [0, 0, 0], [0, 0, np.nan])]
    assert verdicts[:2] == [[], []] and "kept or dropped alike" in verdicts[2][0].message


def test_half_an_ulp_admits_no_neighbour_of_a_power_of_two():
    (finding,) = check(variant(reference=lambda x: {"y": x}), computing(lambda x: np.nextafter(x, F(0))), x=[-1])
    assert "(1.00 ULP off)" in finding.message and finding.cure == ("ulps", 1)


def test_check_warns_of_a_check_that_was_turned_off():
    with pytest.warns(UserWarning, match="turns off"):
        assert check(variant(formula=lambda x: {"y": x}), lambda v, _: np.copyto(v.y.view(), v.x[:]), x=[1]).not_checked


def test_the_exact_oracle_alone_agrees_with_itself_and_says_so(cli):
    flags = "--oracle exact --stochastic-rounding 1 --size 50 --placement near:2"
    result = cli(f"nonlinearity --vertex 'NonLinearity1DInPlace<half,GELU>' {flags}")
    assert result.status == 0 and "compares an emulator with itself" in result.out
