"""The legal values of a named size."""

import bisect
import math
import operator
from collections.abc import Sequence
from typing import Any

from vertices.errors import UsageError
from vertices.model.hardware import TILE_BYTES


def legal(declared: Any, what: str = "a domain") -> Sequence[int]:
    """In ascending order, from a range, `(lowest, highest)`, a list or one number."""
    try:
        if isinstance(declared, tuple) and len(declared) == 2:
            declared = range(declared[0], declared[1] + 1)
        if isinstance(declared, range):
            values: Sequence[int] = declared[:: 1 if declared.step > 0 else -1]
        else:
            values = sorted({*map(operator.index, [declared] if isinstance(declared, int) else declared)})
    except TypeError:
        raise UsageError(f"{what} must be a range or a list of whole numbers, not {declared!r}") from None
    if not values or values[0] < 0:
        raise UsageError(f"{what} must have some values and none below zero, not {declared!r}")
    return common(values, range(8 * TILE_BYTES)) if isinstance(values, range) else values


def common(a: Sequence[int], b: Sequence[int]) -> Sequence[int]:
    if isinstance(a, range) and isinstance(b, range) and a and b:
        step, stop = math.lcm(a.step, b.step), min(a.stop, b.stop)
        start = max(a.start, b.start)
        return range(next((each for each in range(start, start + step) if each in a and each in b), stop), stop, step)
    few, many = sorted((a, b), key=len)
    return [each for each in few if each in many]


def at_most(values: Sequence[int], wanted: int) -> int:
    """The largest that does not exceed it, or else the first."""
    return values[max(bisect.bisect_right(values, wanted) - 1, 0)]


def described(values: Sequence[int]) -> str:
    return ", ".join(map(str, values if len(values) <= 6 else [*values[:3], "…", values[-1]]))
