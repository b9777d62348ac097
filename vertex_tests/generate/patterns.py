"""Test data for any element type, built from random bits and the format's description."""

import math
from functools import cache
from hashlib import shake_128

import numpy as np

from vertex_tests.generate import shapes
from vertices.model.formats import BOOL, HALF, Array, Format
from vertices.model.narrowing import narrow

_ALL = 1000
_PERIOD = 4099  # of long operands of small integers: a prime, so that no stride of a kernel keeps in step
# Random sign and significand, and a binary exponent between these (cut to the format's range).
_EXPONENTS = {
    "plain": (0, 1),
    "moderate": (-7, 6),
    "small": (HALF.min_exponent - 12, HALF.min_exponent + 1),
    "large": (11, 17),
    "wide": (-_ALL, _ALL),
    "cancel": (-10, 15),  # before one operand is solved for
}
ORIGINAL = "poplibs"  # stands for the data of the variant's `original`
PATTERNS = (
    *_EXPONENTS,
    "tiny",
    "huge",
    "ties",
    "grid",
    "normal",
    "special",
    "mixed",
    "every",
    "ramp",
    "integers",
    *shapes.NAMES,
)


def generate(pattern: str, format: Format, length: int, key: str, ramp_start: int = 100) -> Array:
    """The same key gives the same data with any version of NumPy."""
    if pattern == "ramp":
        start = ramp_start if format.largest > 300 else 0
        return narrow((start + np.arange(length)) % (min(format.largest, 300) + 1), format)
    if pattern == "integers":
        return _small_integers(format, length, key)
    if not format.is_float:
        return _integers(pattern, format, length, key)
    if pattern in _EXPONENTS:
        return _floats(format, length, key, *_EXPONENTS[pattern])
    match pattern:
        case "tiny":
            shift = random_bits(key + "shift", length, np.uint8) % format.precision
            tiny = _floats(format, length, key, -_ALL, format.min_exponent + 1).view(format.bits)
            sign = _sign_bit(format)
            return ((tiny & sign) | np.maximum((tiny & ~sign) >> shift, 1)).view(format.dtype)
        case "huge":
            return _floats(format, length, key, _top_exponent(format) - 2, _ALL)
        case "ties":  # short significands, so that results often fall exactly between two numbers
            whole = _floats(format, length, key, -format.precision // 2, format.precision // 2).view(format.bits)
            cut = random_bits(key + "cut", length, np.uint8) % format.precision
            return (whole >> cut << cut).view(format.dtype)
        case "grid":  # quarters, so that a threshold or a tie is met exactly even after some arithmetic
            return narrow((random_bits(key, length, np.uint8) % 65 - 32.0) / 4, format)
        case "normal":
            return narrow((fractions(key, 3 * length).reshape(3, -1).sum(axis=0) - 1.5) * 8, format, saturate=True)
        case "special":
            return _sprinkled(generate("plain", format, length, key), _special_values(format), key)
        case "mixed":
            choices = [generate(each, format, length, key + each) for each in ("plain", "moderate", "wide", "tiny")]
            return np.choose(random_bits(key, length, np.uint8) & 3, [c.view(format.bits) for c in choices]).view(
                format.dtype
            )
    return np.resize(every_value(format), length)


def within(elements: Array, low: float, high: float, format: Format, key: str) -> Array:
    """The elements, with those outside a domain replaced by its ends and by values spread over it."""
    low, high = max(low, format.lowest), min(high, format.largest)
    if low > high:
        return np.zeros_like(elements)
    spread = fractions(key + "within", len(elements))
    if format.is_float:
        low, high = inside(low, high, format), inside(high, low, format)
        spread = low * (1 - spread) + high * spread
    else:
        spread = low + np.floor(spread * (high - low + 1))
    spread = _sprinkled(np.clip(spread, low, high), np.array([low, high]), key + "ends")
    wide = elements.astype(np.float64)
    return np.where((wide >= low) & (wide <= high), elements, narrow(spread, format))


@cache
def every_value(format: Format) -> Array:
    """Every finite value of a narrow format; 32 in each binade of float. Then the special ones."""
    if format.size <= 2:
        values = np.arange(256**format.size, dtype=format.bits).view(format.dtype)
    else:
        steps = np.arange(2**14, dtype=np.uint32)
        values = (steps << 18 | random_bits("every", 2**14, np.uint32) >> 14).view(format.dtype)
    with np.errstate(invalid="ignore"):
        return np.concatenate([values[np.isfinite(values)], _special_values(format)])


def random_bits(key: str, length: int, dtype: "np.typing.DTypeLike") -> Array:
    return np.frombuffer(shake_128(key.encode()).digest(length * np.dtype(dtype).itemsize), dtype)


def fractions(key: str, length: int) -> Array:
    """Uniform in [0, 1)."""
    return random_bits(key, length, np.uint32) * 2.0**-32


def _floats(format: Format, length: int, key: str, lowest: int, highest: int) -> Array:
    raw, (sign, kept, span, first) = random_bits(key, length, format.bits), _masks(format, lowest, highest)
    if span is None:  # the usual case needs no division
        return ((raw & kept) + first).view(format.dtype)
    return (raw & sign | (raw & kept) % span + first).view(format.dtype)


@cache
def _masks(format: Format, lowest: int, highest: int) -> tuple[Array, Array, Array | None, Array]:
    """The sign's bit, the random bits, how many patterns a range of exponents has, and the first of them."""
    bias, sign, binade = 1 - format.min_exponent, 1 << 8 * format.size - 1, 1 << format.precision - 1
    first, last = (min(max(exponent, -bias), _top_exponent(format)) + bias for exponent in (lowest, highest))
    count = min(last - first + 1, 2 ** (8 * format.size - format.precision))
    kept = sign + 2 * binade - 1 if count == 2 else sign - 1
    masks = [np.array(number, format.bits) for number in (sign, kept, count * binade, first * binade)]
    return masks[0], masks[1], None if count == 2 else masks[2], masks[3]


def _small_integers(format: Format, length: int, key: str) -> Array:
    """Their sums and products are exact. In a narrow float, a long operand is mostly zeros so that they stay so."""
    room, values = 2 ** (format.precision or 24), _whole_numbers(format)
    raw = random_bits(key, min(length, _PERIOD), np.uint16)
    choices = (
        raw % 6 + 1 if 9 * length <= room else (raw <= min(int(0.9 * room / length * 2**16), 2**16 - 1)) * (raw % 2 + 1)
    )
    period = values.take(choices)
    return period if length <= _PERIOD else np.concatenate([period] * -(-length // _PERIOD))[:length]


@cache
def _whole_numbers(format: Format) -> Array:
    values = np.array([0, 1, -1, 2, -2, 3, -3])
    return narrow(values if format.lowest else abs(values), format)


def _integers(pattern: str, format: Format, length: int, key: str) -> Array:
    raw = random_bits(key, length, format.bits)
    if format is BOOL:
        return (raw & 1).view(format.dtype)
    if pattern == "every":
        return np.arange(length).astype(format.dtype)
    if pattern in ("small", "tiny", "normal", "grid"):
        return (raw % 32).astype(format.dtype) - (16 if format.lowest else 0)
    ends = (int(format.largest), int(format.lowest))
    edges = np.array([each % 2**64 for each in (0, 1, -1, *ends, 2**15, 2**16, 2**24 + 1, 2**31)], np.uint64)
    return (
        _sprinkled(raw.view(format.dtype), edges.astype(format.dtype), key)
        if pattern == "special"
        else raw.view(format.dtype)
    )


@cache
def _special_values(format: Format) -> Array:
    magnitudes = [0, 1, format.smallest_subnormal, format.smallest_normal, format.largest]
    if format.has_infinity:
        magnitudes.append(math.inf)
    return np.array([math.nan, math.nan, *magnitudes, *(-value for value in magnitudes), -0.0]).astype(format.dtype)


def _sprinkled(elements: Array, extras: Array, key: str) -> Array:
    """One element in three is replaced by one of the extras; of only a few, every other one."""
    choice = random_bits(key + "sprinkle", len(elements), np.uint16) % ((2 if len(elements) < 8 else 3) * len(extras))
    return np.where(choice < len(extras), extras[choice % len(extras)], elements)


def inside(end: float, other_end: float, format: Format) -> float:
    """The number of the format nearest to one end of a domain, on its inside."""
    stored = narrow(end, format)
    if (float(stored) - end) * (other_end - end) < 0:
        stored = np.nextafter(stored, narrow(other_end, format))
    return float(stored)


def _sign_bit(format: Format) -> "np.unsignedinteger":
    return format.bits.type(1 << 8 * format.size - 1)


def _top_exponent(format: Format) -> int:
    return math.frexp(format.largest)[1] - 1
