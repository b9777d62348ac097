"""How the device narrows a result to an element type."""

import ctypes
from pathlib import Path
from typing import Any

import numpy as np

from vertices.formats import FLOAT, HALF, Array, Format

_WORTH_A_CALL = 1024  # elements
_compiled: list[ctypes.CDLL] = []


def use_compiled_conversions() -> None:
    """For a sweep, where NumPy's half conversions would take most of the time. The results are the same."""
    from vertices.native.build import helper

    library = None if _compiled else helper(Path(__file__).parent / "native" / "f16c.cpp")
    if library and hasattr(library, "narrow_to_half"):
        _compiled.append(library)


def widen(values: Array) -> Array:
    """To float."""
    if values.size >= _WORTH_A_CALL and _compiled and values.dtype == np.float16:
        return _converted(_compiled[0].widen_to_float, values, np.float32, False)
    return values.astype(np.float32, copy=False)


def narrow(values: Any, format: Format, *, saturate: bool = False) -> Array:
    """Round to nearest even; integers wrap. A format without infinity always saturates."""
    wide = np.asarray(values)
    if wide.dtype == format.dtype:
        return wide
    if format is HALF and wide.dtype == np.float32 and wide.size >= _WORTH_A_CALL and _compiled:
        return _converted(_compiled[0].narrow_to_half, wide, np.float16, saturate)
    if format.is_float and (saturate or not format.has_infinity):
        wide = _saturated(wide, format)
    if format.is_float and format not in (HALF, FLOAT):
        wide = _to_float_rounding_to_odd(wide)
    return wide.astype(format.dtype)


def narrow_stochastically(values: Any, format: Format, rng: np.random.Generator, *, saturate: bool) -> Array:
    """Round to either neighbour, each as likely as it is near."""
    exact = np.asarray(values, np.float64)
    nearest = narrow(exact, format, saturate=saturate)
    error = exact - nearest.astype(np.float64)
    other = np.nextafter(nearest, np.copysign(format.largest, error).astype(format.dtype))
    step = other.astype(np.float64) - nearest.astype(np.float64)
    return np.where((step != 0) & (rng.random(exact.shape) * abs(step) < abs(error)), other, nearest)


def _converted(function: Any, values: Array, dtype: Any, saturate: bool) -> Array:
    source, result = np.ascontiguousarray(values), np.empty(values.shape, dtype)
    function(ctypes.c_void_p(source.ctypes.data), ctypes.c_void_p(result.ctypes.data), source.size, saturate)
    return result


def _saturated(wide: Array, format: Format) -> Array:
    if wide.dtype.itemsize < 4 or wide.dtype.kind != "f":
        wide = wide.astype(np.float64)
    if not np.count_nonzero(abs(wide) > format.largest):
        return wide
    clipped = np.clip(wide, -format.largest, format.largest)
    return np.where(np.isinf(wide), wide, clipped) if format.has_infinity else clipped


def _to_float_rounding_to_odd(wide: Array) -> Array:
    """ml_dtypes converts by way of float. An odd last bit keeps that from rounding twice."""
    single = wide.astype(np.float32)
    bits = single.view(np.uint32)
    toward_zero = bits - (abs(single) > abs(wide))
    return np.where(np.isfinite(single) & (single != wide), toward_zero | 1, bits).view(np.float32)
