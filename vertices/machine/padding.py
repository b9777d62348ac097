"""The bit patterns that fill memory which holds no data."""

from functools import cache

import numpy as np

from vertices.model.formats import BOOL, Format

BACKGROUND = 0xA5  # the bytes far from any operand
ONE_BACKGROUND = bytes([BACKGROUND])


GUARD_BYTES = 512  # after which the padding repeats


@cache
def guard(format: Format, operand_index: int) -> bytes:
    """Padding, from an address of 0: signalling NaNs where the format has them. They differ, so that a copy shows."""
    count = GUARD_BYTES // format.size
    if format.is_float and format.has_infinity:
        payloads = 2 ** (format.precision - 2) - 1
        patterns = [bits_of(np.inf, format) | 1 + (index + 101 * operand_index) % payloads for index in range(count)]
    elif format.is_float:
        patterns = [bits_of(np.nan, format)] * count
    else:
        patterns = [(0xDEADBE80 + (index + 37 * operand_index) % 127) % 256**format.size for index in range(count)]
    return np.array(patterns, format.bits).tobytes()


def repeated(pattern: bytes, low: int, high: int) -> bytes:
    """Between these addresses, if it starts at each multiple of its length."""
    start = low % len(pattern)
    if start + high - low <= len(pattern):
        return pattern[start : start + high - low]
    return (pattern * ((start + high - low) // len(pattern) + 1))[start : start + high - low]


@cache
def poison(format: Format) -> int:
    """What a pure output holds before it is stored."""
    if format.is_float:
        return bits_of(np.nan, format) | int(format.has_infinity)
    return 0xBADC0FFD % 256**format.size


def bits_of(value: float, format: Format) -> int:
    """The pattern of a value, which is taken to be within the format's range."""
    if format is BOOL:
        return int(bool(value))
    return int(np.array(value).astype(format.dtype).view(format.bits))
