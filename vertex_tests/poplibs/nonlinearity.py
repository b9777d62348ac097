"""The data, host model and tolerances of PopLibs' NonLinearity1D test."""

import math

import numpy as np

from vertex_tests.families.nonlinearity.reference import ALPHA, BETA, DERIVATIVES, FUNCTIONS
from vertex_tests.numerics.terms import Leaf
from vertex_tests.poplibs.comparison import is_close
from vertex_tests.spec.variant import Original
from vertices.machine.devices import Device
from vertices.model.call import Call
from vertices.model.formats import HALF, Array


def host_gelu_derivative(x: Array) -> Array:
    """Half of one GELU and half of the other, and so the derivative of neither."""
    return 0.5 * (1 + np.tanh(ALPHA * x * (1 + BETA * x * x))) + x * np.exp(-0.5 * x * x) / math.sqrt(2 * math.pi)


def _compare(call: Call, name: str, actual: Array, device: Device) -> tuple[Array, Array]:
    kind, format = call.signature.arguments["kind"], call.signature.arguments["T"]
    if name == "inGrad":
        x = Leaf(call.values["out"])
        derivative = host_gelu_derivative(x.value) if kind == "GELU" else DERIVATIVES[kind](x).value
        expected = call.values["outGrad"].astype(np.float64) * derivative
    else:
        expected = FUNCTIONS[kind](Leaf(call.values["data"])).value
    return expected, is_close(actual, expected, 0.1, 1e-7 if format is HALF else 1e-20)


ORIGINAL = Original(lambda rng, length: rng.normal(0, 5, length), _compare)
