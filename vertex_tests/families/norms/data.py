"""A norm's inputs: generated, or read from `.npy` files."""

import math
from zlib import crc32

import numpy as np

from vertex_tests.families.norms.reference import Inputs, statistic_of_each_element
from vertex_tests.poplibs import norms as poplibs
from vertices.errors import UsageError
from vertices.model.formats import HALF, Array
from vertices.ops.norms import Norm

PATTERNS = ("varied", "offset", "constant", "poplibs")


def generated(norm: Norm, pattern: str, seed: int) -> Inputs:
    rng = np.random.default_rng(crc32(f"{norm.shape} {pattern} {seed}".encode()))
    shape, channels = (*norm.shape[:2], math.prod(norm.shape[2:])), norm.shape[1]
    x, y_grad, gamma, beta = (
        rng.normal(size=shape),
        rng.normal(0.3, 1, shape),
        rng.normal(size=channels),
        rng.normal(size=channels),
    )
    if pattern == "varied":  # each channel has a mean and a spread of its own, so that a wrong grouping shows
        x = x * rng.uniform(0.05, 2, (channels, 1)) + rng.uniform(-2, 2, (channels, 1))
    elif pattern == "offset":  # a large mean and a small variance
        x = 100 + x / 2 if norm.format is HALF else 1000 + x / 8
    elif pattern == "constant":
        x = rng.uniform(-5, 5, norm.statistics)[statistic_of_each_element(norm)]
    else:
        x, y_grad, gamma, beta = poplibs.data(rng, shape)
    if seed == 0:
        x = (np.arange(x.size).reshape(shape) % 301).astype(np.float64)
    return Inputs(*(each.astype(norm.format.dtype) for each in (x, y_grad, gamma, beta)))


def load(path: str) -> Array:
    """Mapped, so that a file too large for the tiles is refused without being read."""
    try:
        array = np.lib.format.open_memmap(path, mode="r")
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from None
    except Exception as error:  # NumPy's header parser raises many kinds
        raise UsageError(f"{path} is not a readable .npy file: {error}") from None
    if array.dtype.name not in ("float16", "float32"):
        raise UsageError(f"{path} holds {array.dtype.name}; save it as float16 or float32")
    return array
