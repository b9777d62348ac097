"""How the device narrows a result to an element type."""

import ctypes
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from vertices.model.formats import FLOAT, HALF, Array, Format
from vertices.model.narrowing import narrow
from vertices.toolchain.loops import compiled_loop

_WORTH_WIDENING = 512  # elements


@cache
def compiled_conversions() -> ctypes.CDLL | None:
    """The processor's conversions of halves are far faster than NumPy's, and give the same results."""
    library = compiled_loop(Path(__file__).with_name("f16c.cpp"))
    return library if hasattr(library, "narrow_to_half") else None


def widen(values: Array) -> Array:
    """To float."""
    if values.size >= _WORTH_WIDENING and values.dtype == np.float16 and (library := compiled_conversions()):
        return _converted(library.widen_to_float, values, FLOAT.dtype, False)
    return values.astype(FLOAT.dtype, copy=False)


def narrow_quickly(values: Any, format: Format, *, saturate: bool) -> Array:
    """As `narrow`, by the processor where it can."""
    wide = np.asarray(values)
    if format is HALF and wide.dtype == FLOAT.dtype and wide.size and (library := compiled_conversions()):
        return _converted(library.narrow_to_half, wide, HALF.dtype, saturate)
    return narrow(wide, format, saturate=saturate)


def narrow_stochastically(values: Any, format: Format, rng: np.random.Generator, *, saturate: bool) -> Array:
    """Round to either neighbour, each as likely as it is near."""
    exact = np.asarray(values, np.float64)
    nearest = narrow(exact, format, saturate=saturate)
    error = exact - nearest.astype(np.float64)
    other = np.nextafter(nearest, np.copysign(format.largest, error).astype(format.dtype))
    step = other.astype(np.float64) - nearest.astype(np.float64)
    return np.where((step != 0) & (rng.random(exact.shape) * abs(step) < abs(error)), other, nearest)


def _converted(function: Any, values: Array, dtype: Any, saturate: bool) -> Array:
    result: Any = np.empty(values.shape, dtype)
    function(values.tobytes(), ctypes.byref(ctypes.c_char.from_buffer(result)), values.size, saturate)
    return result
