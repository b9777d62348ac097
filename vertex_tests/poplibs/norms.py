"""The calls, data and tolerances of PopLibs' norm_layer test."""

from typing import Any

import numpy as np

from vertex_tests.numerics.comparison import Comparison
from vertex_tests.poplibs.comparison import as_poplibs_judges
from vertices.model.formats import HALF, Array, Format

STAGES_SEEN = ("mean", "invStdDev", "y", "inference", "xGrad", "gamma", "beta")

GROUP_NORM_CALLS: list[dict[str, Any]] = [
    {"shape": (2, 32, 28, 28), "groups": 2, "eps": 1e-5, "unbiased": True, "strided": True, "tiles": 16},
    {"shape": (16, 8, 7, 7), "groups": 4, "eps": 1e-3, "unbiased": True, "tiles": 16},
    {"shape": (8, 256), "groups": 16, "eps": 1e-2, "tiles": 16},
]


def data(rng: np.random.Generator, shape: tuple[int, ...]) -> tuple[Array, Array, Array, Array]:
    """x, the incoming gradient, γ and β."""
    return (
        rng.uniform(-1, 5, shape),
        rng.uniform(0, 4, shape),
        rng.uniform(0, 6, shape[1]),
        rng.uniform(-1, 5, shape[1]),
    )


def verdict(actual: Array, expected: Array, format: Format) -> Comparison:
    return as_poplibs_judges(actual, expected, *((0.2, 7e-2) if format is HALF else (0.1, 1e-5)))
