import mpmath
import numpy as np
import pytest
from scipy import special

import vertices
from vertex_tests import check
from vertex_tests.families.nonlinearity.reference import ALPHA, BETA, DERIVATIVES, FUNCTIONS
from vertex_tests.numerics.terms import Leaf

POINTS = np.array([-30, -9, -5, -2.5, -0.75, -1e-3, 1e-3, 0.3, 1, 4, 9, 50])
EXACTLY = {
    "SIGMOID": lambda x: 1 / (1 + mpmath.exp(-x)),
    "TANH": mpmath.tanh,
    "RELU": lambda x: max(x, 0),
    "GELU": lambda x: x / 2 * (1 + mpmath.tanh(ALPHA * x * (1 + BETA * x * x))),
    "GELU_ERF": lambda x: x * mpmath.ncdf(x),
    "SWISH": lambda x: x / (1 + mpmath.exp(-x)),
}


def exactly(function):
    with mpmath.workdps(50):
        return np.array([float(function(mpmath.mpf(x))) for x in POINTS])


@pytest.mark.parametrize("kind", FUNCTIONS)
def test_the_reference_agrees_with_mpmath_and_its_derivative_with_finite_differences(kind):
    def value(x):
        return FUNCTIONS[kind](Leaf(x)).value

    np.testing.assert_allclose(value(POINTS), exactly(EXACTLY[kind]), rtol=1e-14, atol=1e-15)
    slope = (value(POINTS + 1e-5) - value(POINTS - 1e-5)) / 2e-5
    np.testing.assert_allclose(DERIVATIVES[kind](Leaf(POINTS)).value, slope, atol=1e-9)


@pytest.mark.parametrize("kind", DERIVATIVES)
def test_the_derivative_agrees_with_mpmath(kind):
    held = exactly(EXACTLY[kind]) if kind in ("SIGMOID", "TANH", "RELU") else POINTS
    slope = exactly(lambda x: mpmath.diff(EXACTLY[kind], x))
    np.testing.assert_allclose(DERIVATIVES[kind](Leaf(held)).value, slope, rtol=1e-13, atol=1e-14)


def inner(x):
    return np.float32(ALPHA) * (x + np.float32(BETA) * x**3)


def gelu_by_sigmoid_derivative(x, g):
    s = special.expit(2 * inner(x))
    return g * s + g * x * s * (1 - s) * np.float32(2 * ALPHA) * (1 + np.float32(3 * BETA) * x * x)


def gelu_erf_derivative_overshooting(x, g):
    """Like PyTorch's, this erf goes an ULP past −1 in the tail."""
    erf = special.erf(x * np.float32(0.5**0.5))
    erf = np.where((x < -5.5) & (x > -7), erf - np.float32(2**-23), erf)
    return g * (0.5 * (1 + erf) + x * np.exp(-x * x / 2) / 2.5066282746)


SOUND = [
    ("NonLinearityGrad1D<{},GELU_ERF>", gelu_erf_derivative_overshooting),
    ("NonLinearity1DInPlace<{},GELU>", lambda x: x * special.expit(2 * inner(x))),
    ("NonLinearity1DInPlace<{},GELU>", lambda x: x * (1 + np.tanh(inner(x))) / 2),
    ("NonLinearity1D<{},SWISH>", lambda x: x * special.expit(x)),
    ("NonLinearity1D<{},SWISH>", lambda x: x / (1 + np.exp2(x * np.float32(-1.4426950408889634)))),
    ("NonLinearity1D<{},SWISH>", lambda x: x / 2 * (1 + np.tanh(x / 2))),
    ("NonLinearityGrad1D<{},SIGMOID>", lambda y, g: g * (1 - y) * y),
    ("NonLinearityGrad1D<{},TANH>", lambda y, g: (g + g * y) * (1 - y)),
    ("NonLinearityGrad1D<{},RELU>", lambda y, g: np.where(y > 0, g, 0)),
    ("NonLinearityGrad1D<{},GELU>", gelu_by_sigmoid_derivative),
    ("NonLinearityGrad1D<{},GELU_ERF>", lambda x, g: g * (special.ndtr(x) + x * np.exp(-x * x / 2) / 2.5066282746)),
    ("NonLinearityGrad1D<{},SWISH>", lambda x, g: g * (s := special.expit(x)) + g * x * (s * special.expit(-x))),
]


def as_kernel(function):
    def kernel(v, worker):
        if worker == 0 and hasattr(v, "inGrad"):
            v.inGrad[:] = function(v.out[:].astype(np.float32), v.outGrad[:].astype(np.float32))
        elif worker == 0:
            getattr(v, "out", v.data)[:] = function(v.data[:].astype(np.float32))

    return kernel


@pytest.mark.parametrize("type", [pytest.param("half", marks=pytest.mark.long), "float"])
@pytest.mark.parametrize(("variant", "function"), SOUND)
@pytest.mark.usefixtures("short_matrix")
@pytest.mark.long
def test_a_library_in_float_passes(variant, function, type):
    assert check(variant.format(type), as_kernel(function)) == []


@pytest.mark.parametrize(
    ("variant", "function"),
    [
        ("NonLinearity1DInPlace<half,GELU>", lambda x: x * special.expit(1.702 * x)),
        ("NonLinearity1DInPlace<float,GELU>", lambda x: x / 2 * (1 + np.tanh(0.79788 * (x + BETA * x**3)))),
        ("NonLinearity1D<float,SWISH>", lambda x: x * special.expit(x) * np.float32(1 + 2**-18)),
        ("NonLinearity1D<float,SWISH>", lambda x: x * special.expit(np.clip(x, -30, 30))),
        ("NonLinearityGrad1D<half,GELU_ERF>", gelu_by_sigmoid_derivative),
    ],
)
@pytest.mark.long
def test_a_neighbouring_function_fails(variant, function):
    assert [finding.kind for finding in check(variant, as_kernel(function))] == ["mismatch"]


def test_a_looser_accuracy_can_be_stated():
    def three_ulps_off(v, worker):
        if worker == 0:
            x = v.data[:].astype(np.float32)
            v.out[:] = ((x * special.expit(x)).astype(np.float16).view(np.int16) + 3).view(np.float16)

    verdicts = [check("NonLinearity1D<half,SWISH>", three_ulps_off, data=[1, 2, 3], ulps=ulps) for ulps in (2, 3)]
    assert [len(findings) for findings in verdicts] == [1, 0]


def test_run_takes_poplibs_spelling_and_rows():
    name = "popnn::NonLinearityGrad2D<half, popnn::NonLinearityType::RELU>"
    rows = vertices.run(name, out=[[-1, np.nan], [2]], outGrad=[[3, 4], [5]])["inGrad"]
    assert [row.tolist() for row in rows] == [[0, 0], [5]]


@pytest.mark.parametrize(
    ("flags", "variants"),
    [
        ("", 36),
        ("--data-type=half --nl-type=gelu --fwd-inplace=true --device-type IpuModel2", 4),
        ("--data-type=float --nl-type=swish --fwd-inplace=false --test-bwd=0", 2),
        ("--nl-type=gelu_erf --test-fwd=false", 4),
        ("--oracle poplibs", 36),
    ],
)
def test_the_flags_select(cli, flags, variants):
    result = cli(f"nonlinearity -j1 --size 73 {flags}")
    assert (result.status, result.report["summary"]["cases"]) == (0, variants)


@pytest.mark.parametrize("flags", ["--nl-type tanh", "--nl-type gelu --fwd-inplace=false", "--nl-type softmax"])
def test_what_does_not_exist_is_refused_with_what_does(cli, flags):
    assert cli(f"nonlinearity {flags}").is_refused_with("GELU", "SWISH")
