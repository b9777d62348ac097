"""Where a tile lies while native code runs on it, and the buffers in which that code keeps the log."""

import ctypes
import mmap
import os
from collections.abc import Callable, Sequence
from functools import cache

import numpy as np

from vertices.errors import MachineError
from vertices.machine.launch import Trap
from vertices.machine.log import MOST_RECORDS, RECORD_BYTES, Log
from vertices.machine.memory import Memory
from vertices.machine.tile import Tile
from vertices.model.formats import Array
from vertices.model.hardware import BASE_ADDRESS, TILE_BYTES

MOST_ENTRIES = 2**24
REACH = 2**36 + 2**32  # further than a wrapped 32-bit index can take a pointer
STACK, STACK_BYTES = 0x1B0000, 260 * 1024  # of compiled code, as in `services.hpp`
_MAP_FIXED_NOREPLACE = 0x100000
_MFD_CLOEXEC = 1
_NO_TRAP = Trap()


def numbers(names: str) -> tuple[tuple[str, type], ...]:
    """The fields of a native structure that has nothing but `long`s and pointers."""
    return tuple((name, ctypes.c_long) for name in names.split())


class NativeLog(ctypes.Structure):
    """`tile::Log` in `log.hpp`."""

    _fields_ = numbers(
        "borders owners regions records entries most_records most_entries trap_record trap_address "
        "record_count entry_count"
    )


class NativeLaunch(ctypes.Structure):
    """`tile::Launch` in `launch.hpp`."""

    _fields_ = (
        *numbers("run log floor rubbish varied one_by_one"),
        *(("hidden", ctypes.c_char_p), ("span_count", ctypes.c_long), ("covers", ctypes.c_char_p)),
        *numbers("path"),
    )


def address_of(buffer: bytearray) -> int:
    return ctypes.addressof(ctypes.c_char.from_buffer(buffer))


class Arena:
    """The tile lies at its true address, so that a native pointer is a tile address and fits 32 bits.

    It lies there again every 4 GiB, so that an unsigned index wraps as it does on the device.
    """

    def __init__(self) -> None:
        libc = ctypes.CDLL(None, use_errno=True)
        libc.mmap.restype = ctypes.c_void_p
        libc.mmap.argtypes = (ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int, ctypes.c_int, ctypes.c_int, ctypes.c_long)
        # Not `os.memfd_create`, which a Python that was built for an old libc lacks.
        if (descriptor := libc.memfd_create(b"tile", _MFD_CLOEXEC)) < 0:
            raise MachineError(f"cannot make the tile's memory: {os.strerror(ctypes.get_errno())}")
        with open(descriptor, "wb") as pages:
            pages.truncate(TILE_BYTES)
            for address in range(BASE_ADDRESS, REACH, 2**32):
                access, flags = mmap.PROT_READ | mmap.PROT_WRITE, mmap.MAP_SHARED | _MAP_FIXED_NOREPLACE
                if libc.mmap(address, TILE_BYTES, access, flags, pages.fileno(), 0) != address:
                    raise MachineError(f"cannot map the tile at {address:#x}: {os.strerror(ctypes.get_errno())}")
        flags = mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS | _MAP_FIXED_NOREPLACE
        if libc.mmap(STACK, STACK_BYTES, access, flags, -1, 0) != STACK:
            raise MachineError(f"cannot map a stack at {STACK:#x}: {os.strerror(ctypes.get_errno())}")
        self.memory = Memory(np.ctypeslib.as_array((ctypes.c_uint8 * TILE_BYTES).from_address(BASE_ADDRESS)))
        self._records = np.empty(MOST_RECORDS * RECORD_BYTES, np.uint8)
        self._entries = np.empty(MOST_ENTRIES, np.int64)
        self._buffers = (self._records.ctypes.data, self._entries.ctypes.data, MOST_RECORDS, MOST_ENTRIES)

    def open_log(self, tile: Tile, trap: Trap | None) -> NativeLog:
        borders, owners = tile.borders
        return NativeLog(borders.buffer_info()[0], *owners.buffer_info(), *self._buffers, *(trap or _NO_TRAP)[:2])

    def close_log(self, tile: Tile, log: NativeLog, finish: Callable[..., object], phases: Sequence[int] = ()) -> Log:
        """`finish` calls `Log::finish`."""
        listed: list[Array] = []
        if log.entry_count:
            room = np.empty(log.entry_count + log.record_count, np.int64)
            finish(ctypes.byref(log), *(ctypes.c_void_p(room.ctypes.data + 8 * at) for at in (0, log.entry_count)))
            listed.append(room[: log.entry_count])
        else:
            finish(ctypes.byref(log), None, None)
        return Log(tile.numbered, self._records.data[: log.record_count * RECORD_BYTES].tobytes(), listed, phases)


@cache
def arena() -> Arena:
    """The process has one."""
    return Arena()
