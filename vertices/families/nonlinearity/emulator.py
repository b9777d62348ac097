"""The non-linearity emulators. On every device they follow the C++, which evaluates in float."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from vertices.families.walks import in_chunks
from vertices.machine.tile import RUNNING
from vertices.model.formats import Array, Format
from vertices.model.hardware import WORKERS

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
class Emulator:
    kind: str
    format: Format
    output: str
    inputs: tuple[str, ...]
    rows: bool

    def __call__(self, v: Any, worker: int) -> None:
        compute = self._gradient if self.output == "inGrad" else self._forward
        if self.rows:
            for out, *inputs in zip(v[self.output], *(v[name] for name in self.inputs), strict=True):
                in_chunks(out, inputs, len(out), compute, worker=0, workers=1)
        else:
            in_chunks(v[self.output], [v[name] for name in self.inputs], v.n, compute, worker, WORKERS)

    def _forward(self, x: Array) -> Array:
        return RUNNING.get().round(FUNCTIONS[self.kind](x.astype(np.float32)), self.format)

    def _gradient(self, out: Array, out_grad: Array) -> Array:
        tile = RUNNING.get()
        derivative = tile.round(DERIVATIVES[self.kind](out.astype(np.float32)), self.format)
        return tile.round(out_grad.astype(np.float32) * derivative, self.format)
