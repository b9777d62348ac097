"""Checks on the arguments of the public functions, so that a bad one is named before it can fail deep inside."""

from numbers import Integral, Real
from typing import Any

import numpy as np

from vertices.errors import UsageError


def refusal(name: str, wanted: str, value: object) -> UsageError:
    return UsageError(f"{name} must be {wanted}, not {value!r:.80}")


def text(name: str, value: object) -> str:
    if not isinstance(value, str):
        raise refusal(name, "a string", value)
    return value


def number(name: str, value: Any) -> float:
    """An array of one element will do."""
    single = numbers(name, value)
    if single.size != 1:
        raise refusal(name, "one number", value)
    return float(single.reshape(()))


def numbers(name: str, value: Any) -> "np.ndarray[Any, Any]":
    try:
        array = np.asarray(value)
        if (
            array.dtype.kind in "SUcMm"
            or array.dtype.names
            or (array.dtype == object and not all(isinstance(each, Real) for each in array.flat))
        ):
            raise ValueError
        return array.astype(float) if array.dtype == object else array
    except (ValueError, TypeError, OverflowError):
        raise refusal(name, "made of real numbers, in rows of one length", value) from None


def whole_number(name: str, value: object, least: int = 0) -> int:
    if not isinstance(value, Integral) or int(value) < least:
        raise refusal(name, f"a whole number from {least} up", value)
    return int(value)


def switch(name: str, value: Any) -> bool:
    return value is not None and bool(number(name, value))
