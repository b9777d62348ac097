"""The comparison that most of PopLibs' tests share."""

import numpy as np

from vertex_tests.numerics.comparison import Comparison, number
from vertices.model.formats import Array


def is_close(actual: Array, expected: Array, relative: float, absolute: float) -> Array:
    """As `checkIsClose`, which also passes any two values that are both below the relative tolerance."""
    actual, expected = actual.astype(np.float64), expected.astype(np.float64)
    error, sizes = abs(actual - expected), (abs(actual), abs(expected))
    return (
        (actual == expected)
        | (np.maximum(*sizes) <= relative)
        | (error <= np.maximum(relative * np.minimum(*sizes), absolute))
    )


def as_poplibs_judges(actual: Array, expected: Array, relative: float, absolute: float) -> Comparison:
    wanted = expected.ravel()
    wrong = np.flatnonzero(~is_close(actual.ravel(), wanted, relative, absolute))
    return Comparison(wrong, lambda index: f"PopLibs' test expects {number(wanted[index])}")
