"""The non-linearities as formulas. Their float64 value is the reference, and the bound derives from them."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from vertex_tests.numerics.intervals import Arithmetic, Interval
from vertex_tests.numerics.terms import Enclosed, Term, either, erf, rounded, where
from vertices.model.formats import FLOAT, Format

ALPHA, BETA = 0.7978845608, 0.044715

# An ULP more for each operator covers other algebra, such as x·σ(2u) for ½x(1 + tanh u). The floor covers
# a product that is flushed to zero before a factor of up to 2⁸ would have brought it back into range.
IN_FLOAT = Arithmetic(FLOAT, slack=1, floor=2.0**-118)

GELU_FLAT, SIGMOID_FLAT = 8.0, 40.0  # beyond these, tanh and σ are 0 or ±1 even in float64
TAIL = 2.0**-45  # more than is lost where they are taken to be


def _gelu_tanh(x: Term) -> Any:
    return np.tanh(ALPHA * x * (1 + BETA * x * x))


def _sigmoid(x: Term) -> Any:
    """By exp, whose argument a library may first scale to base 2, or by tanh, which cancels in the tail."""
    forms = either(1 / (1 + np.exp(either(-x, -x * 1))), 0.5 * (1 + np.tanh(0.5 * x)))
    return where(x.value > SIGMOID_FLAT, 1, forms)


def _with_tail(result: Term, x: Term, beyond: float) -> Term:
    """A sound kernel may keep the tiny values that 1 + t rounds away."""
    tail = np.where(x.value < -beyond, TAIL, 0)
    return either(result, result + Enclosed(np.zeros_like(tail), Interval(-tail, tail, np.array(False)), "0"))


def _gelu(x: Term) -> Term:
    cdf_doubled = 1 + _gelu_tanh(x)
    return _with_tail(either(0.5 * x * cdf_doubled, x * cdf_doubled * 0.5), x, GELU_FLAT - 1)


def _gelu_derivative(x: Term) -> Term:
    t = _gelu_tanh(x)
    sech_squared = where(abs(x.value) > GELU_FLAT, 0, 1 - t * t)
    return _with_tail(0.5 * (1 + t + sech_squared * x * ALPHA * (1 + 3 * BETA * x * x)), x, GELU_FLAT - 1)


def _gelu_erf_derivative(x: Term) -> Term:
    density = np.exp(-0.5 * x * x) * (1 / math.sqrt(2 * math.pi))
    return _with_tail(0.5 * (1 + erf(x * math.sqrt(0.5))) + x * density, x, GELU_FLAT)


def _swish_derivative(x: Term) -> Term:
    sigmoid = _sigmoid(x)
    return sigmoid * (1 + x * (1 - sigmoid))


FUNCTIONS: dict[str, Callable[[Term], Term]] = {"GELU": _gelu, "SWISH": lambda x: x * _sigmoid(x)}
DERIVATIVES: dict[str, Callable[[Term], Term]] = {
    "SIGMOID": lambda y: either(y * (1 - y), y - y * y),
    "RELU": lambda y: y > 0,
    "TANH": lambda y: 1 - y * y,
    "GELU": _gelu_derivative,
    "GELU_ERF": _gelu_erf_derivative,
    "SWISH": _swish_derivative,
}
# The highest power of its input that a derivative's parts may hold before they meet a zero.
_POWERS = {"SIGMOID": 1, "TANH": 1, "GELU": 3, "GELU_ERF": 1, "SWISH": 1}


@dataclass(frozen=True)
class NonLinearityFormula:
    kind: str
    format: Format
    output: str

    def forward(self, data: Term) -> dict[str, Term]:
        return {self.output: FUNCTIONS[self.kind](data).named(f"{self.kind}(data)")}

    def gradient(self, out: Term, outGrad: Term) -> dict[str, Any]:
        derivative = DERIVATIVES[self.kind](out).named(f"{self.kind}′(out)")
        product = outGrad * rounded(derivative, self.format)
        if self.kind == "RELU":  # a selection drops the NaN that a product with 0 keeps
            return {"inGrad": either(product, where(derivative, outGrad, 0))}
        # Automatic differentiation multiplies outGrad into the parts, where an infinity can become ∞·0.
        largest_part = np.maximum(abs(outGrad.value), 1) * (1 + abs(out.value)) ** _POWERS[self.kind]
        nothing = np.full(product.shape, np.nan)
        overflow = Interval(nothing, nothing, np.array(False)).freed(largest_part > FLOAT.largest)
        return {"inGrad": either(product, Enclosed(nothing, overflow, ""))}
