"""The data, host model and tolerances of PopLibs' NonLinearity1D test."""

import math
from collections.abc import Callable, Iterable
from functools import partial

import numpy as np

from vertex_tests.generate import matrix
from vertex_tests.numerics.terms import Leaf, Term
from vertex_tests.poplibs.comparison import is_close
from vertex_tests.spec.jobs import Case
from vertex_tests.spec.variant import Original, Variant
from vertices.machine.devices import Device
from vertices.machine.placement import Placement
from vertices.model.call import Call
from vertices.model.formats import HALF, Array


def host_gelu_derivative(x: Array) -> Array:
    """Half of one GELU and half of the other, and so the derivative of neither."""
    t = np.tanh(0.7978845608 * x * (1 + 0.044715 * x * x))
    return 0.5 * (1 + t) + x * np.exp(-0.5 * x * x) / math.sqrt(2 * math.pi)


def original(function: Callable[[Term], Term]) -> Original:
    """For a vertex whose function, or whose derivative, is this."""
    return Original(lambda rng, length: rng.normal(0, 5, length), partial(_compare, function))


def _compare(
    function: Callable[[Term], Term], call: Call, name: str, actual: Array, device: Device
) -> tuple[Array, Array]:
    kind, format = call.signature.arguments["kind"], call.signature.arguments["T"]
    if name == "inGrad":
        x = Leaf(call.values["out"])
        derivative = host_gelu_derivative(x.value) if kind == "GELU" else function(x).value
        expected = call.values["outGrad"].astype(np.float64) * derivative
    else:
        expected = function(Leaf(call.values["data"])).value
    return expected, is_close(actual, expected, 0.1, 1e-7 if format is HALF else 1e-20)


def offset_and_length_sweep(variant: Variant) -> Iterable[Case]:
    lengths = [(n,) for n in range(1, 74 if variant.signature.arguments["T"] is HALF else 37)]
    return matrix.cases(variant, matrix.Fixed(lengths, placements=[Placement()], align_starts=(0, 4), original=True))
