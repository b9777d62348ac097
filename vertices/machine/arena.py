"""Where a tile lies while native code runs on it, and the buffers in which that code keeps the log."""

import ctypes
import mmap
import os
from collections.abc import Callable
from functools import cache

import numpy as np

from vertices.errors import UsageError
from vertices.machine.log import MOST_RECORDS, SCATTERED, Columns
from vertices.machine.padding import BACKGROUND
from vertices.machine.tile import Tile, Trap
from vertices.model.formats import Array
from vertices.model.hardware import BASE_ADDRESS, TILE_BYTES

MOST_ENTRIES = 2**24
REACH = 2**36 + 2**32  # further than a wrapped 32-bit index can take a pointer
STACK, STACK_BYTES = 0x1B0000, 260 * 1024  # of compiled code, as in `services.hpp`
_MAP_FIXED_NOREPLACE = 0x100000


def numbers(names: str) -> tuple[tuple[str, type], ...]:
    """The fields of a native structure that has nothing but `long`s and pointers."""
    return tuple((name, ctypes.c_long) for name in names.split())


class NativeLog(ctypes.Structure):
    """`tile::Log` in `log.hpp`."""

    _fields_ = numbers(
        "borders owners regions records entries most_records most_entries trap_record trap_address "
        "record_count entry_count"
    )


class Arena:
    """The tile lies at its true address, so that a native pointer is a tile address and fits 32 bits.

    It lies there again every 4 GiB, so that an unsigned index wraps as it does on the device.
    """

    def __init__(self) -> None:
        libc = ctypes.CDLL(None, use_errno=True)
        libc.mmap.restype = ctypes.c_void_p
        libc.mmap.argtypes = (ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int, ctypes.c_int, ctypes.c_int, ctypes.c_long)
        with open(os.memfd_create("tile"), "wb") as pages:
            pages.truncate(TILE_BYTES)
            for address in range(BASE_ADDRESS, REACH, 2**32):
                access, flags = mmap.PROT_READ | mmap.PROT_WRITE, mmap.MAP_SHARED | _MAP_FIXED_NOREPLACE
                if libc.mmap(address, TILE_BYTES, access, flags, pages.fileno(), 0) != address:
                    raise UsageError(f"cannot map the tile at {address:#x}: {os.strerror(ctypes.get_errno())}")
        flags = mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS | _MAP_FIXED_NOREPLACE
        if libc.mmap(STACK, STACK_BYTES, access, flags, -1, 0) != STACK:
            raise UsageError(f"cannot map a stack at {STACK:#x}: {os.strerror(ctypes.get_errno())}")
        self.memory: Array = np.ctypeslib.as_array((ctypes.c_uint8 * TILE_BYTES).from_address(BASE_ADDRESS))
        self.memory[:] = BACKGROUND
        self.records: Array = np.empty((MOST_RECORDS, len(Columns._fields)), np.int64)
        self._entries = np.empty(MOST_ENTRIES, np.int64)
        self._buffers = (self.records.ctypes.data, self._entries.ctypes.data, MOST_RECORDS, MOST_ENTRIES)

    def open_log(self, tile: Tile) -> NativeLog:
        borders, owners = tile.borders
        return NativeLog(
            borders.ctypes.data, owners.ctypes.data, len(owners), *self._buffers, *(tile.trap or Trap())[:2]
        )

    def close_log(self, tile: Tile, log: NativeLog, finish: Callable[..., object]) -> None:
        """`finish` calls `Log::finish`."""
        room = np.empty(log.entry_count + log.record_count, np.int64)
        address = room.ctypes.data
        finish(ctypes.byref(log), ctypes.c_void_p(address), ctypes.c_void_p(address + 8 * log.entry_count))
        tile.log.fill(self.records[: log.record_count].copy(), {})
        if log.entry_count:
            columns = tile.log.columns
            records = np.flatnonzero(columns.stride == SCATTERED)
            cells = np.split(room, np.cumsum(columns.accesses[records]))
            tile.log.scattered.update(zip(records.tolist(), cells, strict=False))


@cache
def arena() -> Arena:
    """The process has one."""
    return Arena()
