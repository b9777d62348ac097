"""Passes most results of x(A) + y(B) at once, for every half A and one B. The oracle judges the rest.

The two terms' intervals are worked out once. A result passes if some sum of two legitimate terms rounds to it,
which is so if their sums overlap its *cell*: the reals that round to it. So this passes nothing that the
bound would not.
"""

import ctypes
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from vertices.model.formats import Array
from vertices.toolchain.loops import compiled_loop

ALL_HALVES = np.arange(2**16, dtype=np.uint16).view(np.float16)


class Sifted(NamedTuple):
    doubtful: Array  # indices
    correctly_rounded: int
    worst: float
    worst_at: int


def sift(actual: Array, x: Array, y: Array) -> Sifted:
    """`x` has a row for the exact term, then the lower and the upper end of each form; `y` has one number for each."""
    library = compiled()
    assert library
    doubtful, summary = np.empty(len(actual), np.int64), np.empty(3)
    pointers = [
        ctypes.byref(ctypes.c_char.from_buffer(array.data)) for array in (actual, _cells(), x, y, doubtful, summary)
    ]
    doubts = library.sift(*pointers[:4], ctypes.c_long(len(y) // 2), *pointers[4:])
    correct, worst, worst_at = summary.tolist()
    return Sifted(doubtful[:doubts].copy(), int(correct), worst, int(worst_at))


@cache
def _cells() -> Array:
    """For each bit pattern: its value, and the lowest and highest real that round to it."""
    positive = ALL_HALVES[:0x7C00].astype(np.float64)
    midpoints = (positive + np.append(positive[1:], 2.0**16)) / 2
    is_odd = np.arange(len(positive)) % 2 == 1  # a tie goes to the even neighbour
    low, high = np.append(-midpoints[0], midpoints[:-1]), midpoints
    low, high = np.where(is_odd, np.nextafter(low, np.inf), low), np.where(is_odd, np.nextafter(high, 0), high)
    high[-1] = np.inf  # an overflow may saturate
    cells = np.full((2**15, 3), np.nan)
    cells[:0x7C00], cells[0x7C00] = np.column_stack([positive, low, high]), (np.inf, midpoints[-1], np.inf)
    return np.ascontiguousarray(np.concatenate([cells, -cells[:, [0, 2, 1]]]))


@cache
def compiled() -> ctypes.CDLL | None:
    return compiled_loop(Path(__file__).with_suffix(".cpp"))
