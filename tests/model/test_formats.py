import gfloat
import ml_dtypes
import numpy as np
import pytest
from gfloat import formats as theirs

from vertex_tests import Family, In, InOut, check
from vertex_tests.generate import patterns
from vertex_tests.numerics import intervals
from vertices.machine import rounding
from vertices.machine.padding import guard
from vertices.model.formats import BFLOAT16, FLOAT, FORMATS, FP8, HALF

GFLOAT = {
    "half": theirs.format_info_binary16,
    "bfloat16": theirs.format_info_bfloat16,
    "float8_e4m3fn": theirs.format_info_ocp_e4m3,
    "float8_e5m2": theirs.format_info_ocp_e5m2,
    "float8_e4m3fnuz": theirs.format_info_p3109(8, 4, domain=gfloat.Domain.Finite),
    "float8_e5m2fnuz": theirs.format_info_p3109(8, 3, domain=gfloat.Domain.Finite),
}


def around_every_tie(format):
    values = np.unique(patterns.every_value(format).astype(float))
    values = values[np.isfinite(values)]
    ties = np.concatenate(
        [(values[1:] + values[:-1]) / 2, np.outer([1, -1], [1.01, 1.05, 1.2, 1e9]).ravel() * format.largest]
    )
    return np.concatenate([values, ties, ties * (1 + 2**-40), ties * (1 - 2**-40)])


@pytest.mark.parametrize("format", [HALF, FLOAT, BFLOAT16, *FP8])
def test_the_description_is_true_of_the_dtype(format):
    info = ml_dtypes.finfo(format.dtype)
    assert (format.largest, format.precision - 1, format.min_exponent) == (float(info.max), info.nmant, info.minexp)
    with np.errstate(all="ignore"):
        assert format.has_infinity == np.isinf(np.array(np.inf).astype(format.dtype))
        assert np.isnan(np.frombuffer(guard(format, 0), format.dtype)).all()


@pytest.mark.parametrize("name", GFLOAT)
def test_rounding_and_saturation_agree_with_gfloat(name):
    format, values = FORMATS[name], around_every_tie(FORMATS[name])
    saturated = gfloat.round_ndarray(GFLOAT[name], values, sat=True)
    with np.errstate(all="ignore"):
        assert np.array_equal(rounding.narrow(values, format, saturate=True).astype(float), saturated)
        assert np.array_equal(np.clip(intervals.nearest(values, format), -format.largest, format.largest), saturated)
        some = values[:: len(values) // 2000 + 1]
        assert [intervals.nearest_number(each, format) for each in some] == intervals.nearest(some, format).tolist()
        if format.has_infinity:
            assert np.array_equal(
                rounding.narrow(values, format).astype(float), gfloat.round_ndarray(GFLOAT[name], values)
            )


@pytest.mark.parametrize("saturate", [False, True])
def test_the_compiled_conversions_give_numpys_results(saturate):
    with np.errstate(all="ignore"):
        near = around_every_tie(HALF).astype(np.float32)
        values = np.concatenate([near, np.nextafter(near, 0), np.float32([np.inf, -np.inf, np.nan])])
        expected = rounding.narrow(values, HALF, saturate=saturate)
        assert np.array_equal(rounding.narrow_quickly(values, HALF, saturate=saturate), expected, equal_nan=True)
        assert np.array_equal(rounding.widen(expected), expected.astype(np.float32), equal_nan=True)
        for count in range(1, 18):  # the processor takes eight at a time
            last = rounding.narrow_quickly(values[-count:], HALF, saturate=saturate)
            assert np.array_equal(last, expected[-count:], equal_nan=True)


@pytest.mark.parametrize("name", ["bfloat16", "float8_e4m3fnuz", "float8_e5m2", "float8_e3m4"])
@pytest.mark.usefixtures("short_matrix")
def test_a_family_in_a_small_format(name):
    fields = {"y": InOut(name), "x": In(name), "a": In(name, scalar=True)}
    (variant,) = Family("Axpy", fields=fields, formula=lambda y, x, a: {"y": y + a * x}).values()

    def step_by_step(v, worker):
        v.y[:] += v.a[0] * v.x[:]

    def one_ulp_up(v, worker):
        step_by_step(v, worker)
        v.y[:] = np.nextafter(v.y[:], np.full_like(v.y[:], 8))

    def uses_padding(v, worker):
        v.y[:] += v.a[0] * v.x[:] * (not v.x[len(v.x)] > 0)

    assert check(variant, step_by_step) == []
    arrays = {"y": [1], "x": [1], "a": 1}
    assert [finding.kind for finding in check(variant, one_ulp_up, **arrays)] == ["mismatch"]
    assert [finding.kind for finding in check(variant, uses_padding, **arrays)] == ["over-read"]
