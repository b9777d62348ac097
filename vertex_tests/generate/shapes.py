"""Patterns of a whole operand, which random elements never make."""

import math

import numpy as np

from vertices.machine.rounding import widen
from vertices.model.formats import Array, Format
from vertices.model.narrowing import narrow

CONSTANTS = ("nan", "inf", "minus-inf", "zero", "minus-zero", "subnormal", "highest", "lowest")
OF_INTEGERS = ("zero", "highest", "lowest")
ORDERS = ("sorted", "reversed", "nearly-sorted", "first-peak", "last-peak")
SHAPES = ("zero", "minus-zero", "constant", "negative", "extreme", "offset", *ORDERS)
NAMES = tuple(dict.fromkeys([*CONSTANTS, *SHAPES, "positive", "spike", "boundaries", "meeting"]))
FOR_A_LINE = tuple(dict.fromkeys([*CONSTANTS, *SHAPES]))  # one row or column of a matrix
AT_ONE_PLACE = (*CONSTANTS, "spike", "nearly-sorted")  # that may take an index


def filled(pattern: str, plain: Array, format: Format, output: Format, at: int | None = None) -> Array:
    """From ordinary elements: all of them, or just one. An integer has its nearest value in place of a float's."""
    if pattern in CONSTANTS:
        ends = (format.largest, format.lowest)
        values: tuple[float, ...] = (0, *ends, 0, 0, 1, *ends)
        if format.is_float:
            values = (
                math.nan,
                *((math.inf, -math.inf) if format.has_infinity else ends),
                0.0,
                -0.0,
                format.smallest_subnormal,
                *ends,
            )
        elements = plain.copy()
        elements[slice(None) if at is None else slice(at, at + 1)] = values[CONSTANTS.index(pattern)]
        return elements
    if pattern in ORDERS:
        return plain
    if pattern == "spike":
        elements, place = np.zeros_like(plain), slice(at or 0, (at or 0) + 1)
        elements[place] = np.where(plain[place] == 0, np.ones_like(plain[place]), plain[place])
        return elements
    wide = plain.astype(np.float64) if format.is_float else plain % 7 + 1
    match pattern:
        case "constant":
            return np.repeat(plain[:1], len(plain))
        case "negative" if format.lowest:
            return narrow(-abs(wide), format)
        case "positive" if format.lowest:
            return narrow(abs(wide), format)
        case "extreme":
            return np.array([format.largest, format.lowest], format.dtype)[(plain.view(np.uint8)[:: format.size] & 1)]
        case "offset" if format.largest > 100:  # a large mean, and a small spread
            return narrow(wide + min(format.largest // 2, 2 ** ((format.precision or 24) // 2 + 2)), format)
        case "boundaries" if format.is_float:
            return np.resize(_boundaries(format, output), len(plain))
    return plain


def meeting(plain: Array, format: Format, position: int) -> Array:
    """The special values, changing more slowly in each later operand, so that all their combinations come up."""
    specials = np.concatenate([filled(each, plain[:1], format, format) for each in CONSTANTS])
    return (
        specials[np.arange(len(plain)) // len(CONSTANTS) ** min(position, 3) % len(CONSTANTS)] if len(plain) else plain
    )


def ordered(pattern: str, elements: Array, at: int | None = None) -> Array:
    if pattern not in ORDERS or len(elements) < 2:
        return elements
    # NumPy sorts floats many times faster than halves.
    rising = np.sort(widen(elements)).astype(np.float16) if elements.dtype == np.float16 else np.sort(elements)
    if pattern == "nearly-sorted" and at is not None:
        rising[[at - 1, at] if at else [0, 1]] = rising[[at, at - 1] if at else [1, 0]]
        return rising
    if pattern in ("first-peak", "last-peak"):
        flat = np.repeat(rising[[0, -1]], [len(rising) - 1, 1])
        return flat if pattern == "last-peak" else flat[::-1].copy()
    return rising if pattern == "sorted" else rising[::-1].copy() if pattern == "reversed" else np.roll(rising, -1)


def boundary_count(format: Format, output: Format) -> int:
    return len(_boundaries(format, output))


def _boundaries(format: Format, output: Format) -> Array:
    """In each binade of the output: the ties at both its ends, and the input's numbers on either side of each."""
    if output.is_float:
        powers = 2.0 ** np.arange(output.min_exponent + 1 - output.precision, math.frexp(output.largest)[1] + 1)
        steps = np.maximum(powers, output.smallest_normal) * 2.0**-output.precision
    else:
        powers, steps = 2.0 ** np.arange(-1, 8 * output.size + 1), np.array(0.5)
    ties = narrow(
        np.concatenate([powers, powers + steps, powers + 3 * steps, powers - steps / 2, powers - steps]),
        format,
        saturate=True,
    )
    bits = ties.view(format.bits)
    near = np.concatenate([bits - (bits > 0), bits, bits + 1]).view(format.dtype)
    return np.concatenate([near, -near])
