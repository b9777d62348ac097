"""Passes most results of x(A) + y(B) at once, for every half A and one B. The oracle judges the rest.

The two terms' intervals are worked out once. A result passes if some sum of two legitimate terms rounds to it,
which is so if their sums overlap its *cell*: the reals that round to it. So the screen passes nothing that the
bound would not.
"""

import ctypes
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from vertex_tests.numerics.intervals import ulp
from vertices.model.formats import HALF, Array
from vertices.toolchain.loops import compiled_loop

ALL_HALVES = np.arange(2**16, dtype=np.uint16).view(np.float16)


class Screened(NamedTuple):
    doubtful: Array  # indices
    correctly_rounded: int
    unconstrained: int
    worst: float
    worst_at: int


def screen(actual: Array, x: Array, y: Array) -> Screened:
    """`x` has a row for the exact term, then the lower and the upper end of each form; `y` has one number for each."""
    if not (library := _compiled()):
        return in_numpy(actual, x, y)
    doubtful, summary = np.empty(len(actual), np.int64), np.empty(4)
    pointers = [
        ctypes.byref(ctypes.c_char.from_buffer(array.data)) for array in (actual, _cells(), x, y, doubtful, summary)
    ]
    doubts = library.screen(*pointers[:4], ctypes.c_long(len(y) // 2), *pointers[4:])
    correct, unconstrained, worst, worst_at = summary.tolist()
    return Screened(doubtful[:doubts].copy(), int(correct), int(unconstrained), worst, int(worst_at))


def in_numpy(actual: Array, x: Array, y: Array) -> Screened:
    value, low, high = _cells().take(actual.view(np.uint16), axis=0).T
    exact, *ends = x + y[:, None]
    is_correct = ((low <= exact) & (exact <= high)) | (np.isnan(exact) & np.isnan(value))
    is_free = (ends[0] == -np.inf) & (ends[1] == np.inf) & (y[1] == -np.inf or y[2] == np.inf)
    passes = is_correct | is_free
    for lowest, highest in zip(ends[::2], ends[1::2], strict=True):
        passes |= (lowest <= high) & (highest >= low)
    errors = np.where((abs(exact) <= HALF.largest) & np.isfinite(value), abs(value - exact) / ulp(exact, HALF), -1)
    return Screened(
        np.flatnonzero(~passes), int(is_correct.sum()), int(is_free.sum()), float(errors.max()), int(errors.argmax())
    )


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
def _compiled() -> ctypes.CDLL | None:
    return compiled_loop(Path(__file__).with_suffix(".cpp"))
