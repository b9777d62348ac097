"""The non-linearity emulators. On every device they follow the C++, which evaluates in float."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from vertices.backends.python.running import PythonLaunch
from vertices.families.elementwise import Compute, Split, in_chunks
from vertices.machine.rounding import widen
from vertices.model.formats import Array, Format

_ALPHA, _BETA = np.float32(0.7978845608), np.float32(0.044715)


def _sigmoid(x: Array) -> Array:
    return 1 / (1 + np.exp(-x))


def _gelu_tanh(x: Array) -> Array:
    return np.tanh(x * _ALPHA * (1 + _BETA * x * x))


def _gelu_derivative(x: Array) -> Array:
    t = _gelu_tanh(x)
    return 0.5 * (1 + t + (1 - t * t) * x * (_ALPHA + 3 * x * x * _ALPHA * _BETA))


def _gelu_erf_derivative(x: Array) -> Array:
    y = x * np.float32(math.sqrt(0.5))
    one_plus_erf = np.fromiter(map(math.erfc, (-y).tolist()), np.float32, len(y))
    return 0.5 * (one_plus_erf + y * np.float32(2 / math.sqrt(math.pi)) * np.exp(-y * y))


def _swish_derivative(x: Array) -> Array:
    sigmoid = _sigmoid(x)
    return sigmoid * (1 + x * (1 - sigmoid))


FUNCTIONS: dict[str, Callable[[Array], Array]] = {
    "GELU": lambda x: 0.5 * x * (1 + _gelu_tanh(x)),
    "SWISH": lambda x: x * _sigmoid(x),
}
DERIVATIVES: dict[str, Callable[[Array], Array]] = {
    "SIGMOID": lambda y: y * (1 - y),
    "RELU": lambda y: (y > 0).astype(np.float32),
    "TANH": lambda y: 1 - y * y,
    "GELU": _gelu_derivative,
    "GELU_ERF": _gelu_erf_derivative,
    "SWISH": _swish_derivative,
}


@dataclass(frozen=True)
class NonLinearityEmulator:
    kind: str
    format: Format
    output: str
    inputs: tuple[str, ...]

    @property
    def operands(self) -> tuple[str, Sequence[str], Sequence[str]]:
        return self.output, self.inputs, ()

    def split(self, running: PythonLaunch) -> Split:
        return in_chunks

    def arithmetic(self, running: PythonLaunch, scales: Array) -> Compute:
        return partial(self._gradient if self.output == "inGrad" else self._forward, running)

    def _forward(self, running: PythonLaunch, x: Array) -> Array:
        return running.round(FUNCTIONS[self.kind](widen(x)), self.format)

    def _gradient(self, running: PythonLaunch, out: Array, out_grad: Array) -> Array:
        derivative = running.round(DERIVATIVES[self.kind](widen(out)), self.format)
        return running.round(widen(out_grad) * widen(derivative), self.format)
