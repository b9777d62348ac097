"""The shapes, data and tolerances of PopLibs' PlannedMultiSliceUpdateTest."""

import numpy as np

from vertex_tests.numerics.comparison import Comparison
from vertex_tests.poplibs.comparison import as_poplibs_judges
from vertices.model.formats import HALF, Array, Format

ROWS_AND_LOOKUPS = ((16, 1024), (16, 2), (1024, 1024), (1024, 2))


def verdict(actual: Array, expected: Array, format: Format) -> Comparison:
    return as_poplibs_judges(actual, expected, *((0.1, 1e-5) if format is HALF else (1e-5, 1e-8)))


def data(rng: np.random.Generator, length: int, format: Format, action: str) -> Array:
    """Small whole numbers; for a product, halves of them and never 0."""
    if action == "MUL":
        return rng.choice([-1.5, -1, -0.5, 0.5, 1, 1.5] if format.is_float else [1, 2, 3, 5, 7], length).astype(
            format.dtype
        )
    return rng.integers(-15 if format.lowest else 0, 16, length).astype(format.dtype)
