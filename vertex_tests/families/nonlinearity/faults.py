"""Faulty non-linearity kernels. All but the last run on worker 0 alone."""

import math
from typing import Any

import numpy as np

from vertex_tests.families.nonlinearity.variants import VARIANTS
from vertex_tests.poplibs.nonlinearity import host_gelu_derivative, offset_and_length_sweep
from vertex_tests.spec.faults import Catalogue
from vertices.model.formats import Array

GELU, FLOAT_GELU = "NonLinearity1DInPlace<half,GELU>", "NonLinearity1DInPlace<float,GELU>"
SWISH = "NonLinearity1D<half,SWISH>"


CATALOGUE = Catalogue(VARIANTS, offset_and_length_sweep)
fault = CATALOGUE.fault


def loaded(pointer: Any, worker: int) -> Array:
    count = len(pointer) if worker == 0 else 0
    return pointer[:count].astype(np.float32)


def gelu(x: Array, beta: float = 0.044715) -> Array:
    return 0.5 * x * (1 + np.tanh(0.7978845608 * x * (1 + beta * x * x)))


def swish(x: Array) -> Array:
    return x / (1 + np.exp(-x))


@fault("mismatch", GELU)
def the_other_gelu(v: Any, worker: int) -> None:
    """the erf form, where the vertex is the tanh form"""
    x = loaded(v.data, worker)
    v.data[: len(x)] = [0.5 * each * math.erfc(-each / math.sqrt(2)) for each in x.tolist()]


@fault("mismatch", FLOAT_GELU)
def short_constant(v: Any, worker: int) -> None:
    """β is 0.0447, not 0.044715"""
    x = loaded(v.data, worker)
    v.data[: len(x)] = gelu(x, beta=0.0447)


@fault("mismatch", "NonLinearityGrad1D<half,GELU>")
def mixed_gelu_gradient(v: Any, worker: int) -> None:
    """the gradient of PopLibs' host model and assembly, which is that of neither GELU"""
    x = loaded(v.out, worker)
    v.inGrad[: len(x)] = loaded(v.outGrad, worker) * host_gelu_derivative(x)


@fault("mismatch", GELU)
def gelu_in_half(v: Any, worker: int) -> None:
    """every step is rounded to half, so 1 + t loses the negative tail"""
    x = loaded(v.data, worker)
    v.data[: len(x)] = gelu(x.astype(np.float16))


@fault("mismatch", SWISH)
def sigmoid_overflows(v: Any, worker: int) -> None:
    """σ is eˣ/(1 + eˣ), which is NaN for large x"""
    x = loaded(v.data, worker)
    v.out[: len(x)] = x * np.exp(x) / (1 + np.exp(x))


@fault("mismatch", SWISH)
def one_wrong_half(v: Any, worker: int) -> None:
    """a table has one wrong entry"""
    x = loaded(v.data, worker)
    v.out[: len(x)] = np.where(x == 1234, 1233, swish(x))


@fault("mismatch", "NonLinearityGrad1D<float,RELU>")
def relu_passes_zero(v: Any, worker: int) -> None:
    """the gradient flows at exactly 0"""
    y = loaded(v.out, worker)
    v.inGrad[: len(y)] = np.where(y >= 0, loaded(v.outGrad, worker), 0)


@fault("unwritten", "NonLinearityGrad1D<half,RELU>")
def zeros_not_stored(v: Any, worker: int) -> None:
    """where the gradient is 0, nothing is stored"""
    active = np.flatnonzero(loaded(v.out, worker) > 0)
    v.inGrad[active] = v.outGrad[active]


@fault("uninitialised", SWISH)
def output_times_zero(v: Any, worker: int) -> None:
    """an accumulator is cleared by multiplying the old output by 0"""
    x = loaded(v.data, worker)
    v.out[: len(x)] = 0 * loaded(v.out, worker) + swish(x)


@fault("misaligned", GELU)
def eight_byte_start_assumed(v: Any, worker: int) -> None:
    """64-bit loads from a start that is aligned to 4 bytes"""
    v.data.cast(np.uint64)[: v.n // 4 if worker == 0 else 0]
    x = loaded(v.data, worker)
    v.data[: len(x)] = gelu(x)


@fault("race", SWISH)
def odd_shares(v: Any, worker: int) -> None:
    """each worker takes a sixth, rounded up to an odd number of halves"""
    share = -(-v.n // 6)
    mine = slice(worker * share, min((worker + 1) * share, v.n))
    v.out[mine] = swish(v.data[mine].astype(np.float32))
