"""From any numbers to the elements of a format."""

from functools import cache
from typing import Any

import numpy as np

from vertices.model.formats import FLOAT, HALF, Array, Format


def narrow(values: Any, format: Format, *, saturate: bool = False) -> Array:
    """Round to nearest even; integers wrap. A format without infinity always saturates."""
    wide = np.asarray(values)
    if wide.dtype == format.dtype:
        return wide
    if format.is_float and (saturate or not format.has_infinity):
        wide = _saturated(wide, format)
    if format is not HALF and format is not FLOAT and format.is_float:
        wide = _to_float_rounding_to_odd(wide)
    return wide.astype(format.dtype)


def _saturated(wide: Array, format: Format) -> Array:
    if wide.dtype.itemsize < 4 or wide.dtype.kind != "f":
        wide = wide.astype(np.float64)
    if not np.count_nonzero(abs(wide) > _largest(format, wide.dtype)):
        return wide
    clipped = np.clip(wide, -format.largest, format.largest)
    return np.where(np.isinf(wide), wide, clipped) if format.has_infinity else clipped


@cache
def _largest(format: Format, dtype: np.dtype[Any]) -> Array:
    """NumPy compares with an array of its own type far sooner than with a Python number."""
    return np.array(format.largest, dtype)


def _to_float_rounding_to_odd(wide: Array) -> Array:
    """ml_dtypes converts by way of float. An odd last bit keeps that from rounding twice."""
    single = wide.astype(np.float32)
    bits = single.view(np.uint32)
    toward_zero = bits - (abs(single) > abs(wide))
    return np.where(np.isfinite(single) & (single != wide), toward_zero | 1, bits).view(np.float32)
