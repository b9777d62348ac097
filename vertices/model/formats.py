"""Element types, as plain data."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import numpy.typing as npt

from vertices.errors import unknown

Array = npt.NDArray[Any]

UNSIGNED_OF_WIDTH: dict[int, np.dtype[Any]] = {width: np.dtype(f"u{width}") for width in (1, 2, 4, 8)}


@dataclass(frozen=True, eq=False, repr=False)
class Format:
    name: str
    dtype_name: str
    size: int  # bytes
    largest: float
    precision: int = 0  # significant bits, the hidden one included; 0 for an integer
    min_exponent: int = 0  # of the smallest normal number
    has_infinity: bool = False

    @cached_property
    def dtype(self) -> np.dtype[Any]:
        if hasattr(np, self.dtype_name):
            return np.dtype(self.dtype_name)
        import ml_dtypes  # takes over a second, and most runs never need it

        return np.dtype(getattr(ml_dtypes, self.dtype_name))

    @cached_property
    def bits(self) -> np.dtype[Any]:
        """The unsigned type that holds an element's bit pattern."""
        return UNSIGNED_OF_WIDTH[self.size]

    @cached_property
    def is_float(self) -> bool:
        return self.precision > 0

    @cached_property
    def lowest(self) -> float:
        if self.is_float:
            return -self.largest
        return -self.largest - 1 if self.dtype.kind == "i" else 0

    @cached_property
    def smallest_normal(self) -> float:
        return 2.0**self.min_exponent

    @property
    def smallest_subnormal(self) -> float:
        return 2.0 ** (self.min_exponent + 1 - self.precision)

    @cached_property
    def largest_power_of_two(self) -> float:
        return 2.0 ** (math.frexp(self.largest)[1] - 1)

    def __repr__(self) -> str:
        return self.name

    def __reduce__(self) -> tuple[Any, ...]:
        return format_of, (self.name,)  # formats are compared by identity, in every process


HALF = Format("half", "float16", 2, 65504.0, 11, -14, has_infinity=True)
FLOAT = Format("float", "float32", 4, (2 - 2.0**-23) * 2.0**127, 24, -126, has_infinity=True)
BFLOAT16 = Format("bfloat16", "bfloat16", 2, (2 - 2.0**-7) * 2.0**127, 8, -126, has_infinity=True)
INT = Format("int", "int32", 4, 2**31 - 1)
UNSIGNED = Format("unsigned", "uint32", 4, 2**32 - 1)
SHORT = Format("short", "int16", 2, 2**15 - 1)
USHORT = Format("ushort", "uint16", 2, 2**16 - 1)
CHAR = Format("char", "int8", 1, 2**7 - 1)
SIGNED_CHAR = Format("signedchar", "int8", 1, 2**7 - 1)  # C++ tells it from char
UCHAR = Format("uchar", "uint8", 1, 2**8 - 1)
LONGLONG = Format("longlong", "int64", 8, 2**63 - 1)
ULONGLONG = Format("ulonglong", "uint64", 8, 2**64 - 1)
BOOL = Format("bool", "bool", 1, 1)
QUARTER = Format("quarter", "uint8", 1, 2**8 - 1)  # a vertex only moves its codes

FP8 = tuple(
    Format(name, name, 1, largest, precision, min_exponent, has_infinity)
    for name, largest, precision, min_exponent, has_infinity in [
        ("float8_e3m4", 15.5, 5, -2, True),
        ("float8_e4m3", 240.0, 4, -6, True),
        ("float8_e4m3fn", 448.0, 4, -6, False),
        ("float8_e4m3fnuz", 240.0, 4, -7, False),
        ("float8_e4m3b11fnuz", 30.0, 4, -10, False),
        ("float8_e5m2", 57344.0, 3, -14, True),
        ("float8_e5m2fnuz", 57344.0, 3, -15, False),
    ]
)

FORMATS = {
    format.name: format
    for format in (
        HALF,
        FLOAT,
        BFLOAT16,
        INT,
        UNSIGNED,
        SHORT,
        USHORT,
        CHAR,
        SIGNED_CHAR,
        UCHAR,
        LONGLONG,
        ULONGLONG,
        BOOL,
        QUARTER,
        *FP8,
    )
}

# Every spelling of a type, in lower case and without spaces: ours, NumPy's and a C++ compiler's.
SPELLINGS = {
    **{format.dtype_name: format for format in reversed(FORMATS.values())},
    **FORMATS,
    **dict.fromkeys(["_float16", "__fp16"], HALF),
    **dict.fromkeys(["uint", "unsignedint", "unsigned_int"], UNSIGNED),
    **dict.fromkeys(["unsignedshort", "shortunsignedint"], USHORT),
    **dict.fromkeys(["longlongint"], LONGLONG),
    **dict.fromkeys(["unsignedlonglong", "longlongunsignedint"], ULONGLONG),
    "shortint": SHORT,
    "unsignedchar": UCHAR,
}


def format_of(type_: Any) -> Format:
    """The format that a name, a NumPy type or a format stands for."""
    if isinstance(type_, Format):
        return type_
    try:
        name = type_ if isinstance(type_, str) else np.dtype(type_).name
    except (TypeError, ValueError):
        name = repr(type_)
    if format := SPELLINGS.get(name.lower().replace(" ", "")):
        return format
    raise unknown("element type", name, FORMATS)
