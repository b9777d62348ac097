"""The bit patterns that fill memory which holds no data."""

from functools import cache

import numpy as np

from vertices.model.formats import BOOL, Format

BACKGROUND = 0xA5  # the bytes far from any operand
ONE_BACKGROUND = bytes([BACKGROUND])


@cache
def guard(format: Format, operand_index: int) -> int:
    """Padding: a signalling NaN where the format has one. Neighbours differ, so that a copy shows."""
    if format.is_float and format.has_infinity:
        payloads = 2 ** (format.precision - 2) - 1
        return bits_of(np.inf, format) | (1 + operand_index % payloads)
    if format.is_float:
        return bits_of(np.nan, format)
    return (0xDEADBEEF + 0x02020202 * operand_index) % 256**format.size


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
