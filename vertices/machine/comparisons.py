"""What native code has compared while someone was looking. `comparisons.hpp` fills the table."""

import ctypes
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import NamedTuple

_ROOM = 512


class Compared(NamedTuple):
    """At one place in the code. Whole numbers are taken to have a sign."""

    bytes: int  # 0 for floats
    least: float  # of the left side less the right
    most: float
    left: float  # where the two came closest
    right: float


class NativeCompared(ctypes.Structure):
    _fields_ = (
        *((name, ctypes.c_long) for name in ("site", "bytes")),
        *((name, ctypes.c_double) for name in ("least", "most", "left", "right")),
    )


class NativeComparisons(ctypes.Structure):
    _fields_ = (("count", ctypes.c_long), ("sites", NativeCompared * _ROOM), ("slots", ctypes.c_uint16 * (2 * _ROOM)))


_open = ctypes.c_long(0)


def address() -> int:
    """Of the table, or 0 if nobody is looking."""
    return _open.value


@contextmanager
def noted() -> Iterator[dict[int, Compared]]:
    """Of all the launches in the block, in the order of first sight. It is filled as the block ends."""
    table, found = _table(), dict[int, Compared]()
    table.count = 0
    ctypes.memset(table.slots, 0, ctypes.sizeof(table.slots))
    _open.value = ctypes.addressof(table)
    try:
        yield found
    finally:
        _open.value = 0
        for each in table.sites[: table.count]:
            found[each.site] = Compared(each.bytes, each.least, each.most, each.left, each.right)


@cache
def _table() -> NativeComparisons:
    return NativeComparisons()
