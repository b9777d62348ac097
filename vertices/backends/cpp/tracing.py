"""Launches a compiled class on a tile, and turns the runtime's records into the tile's log."""

import ctypes
import mmap
import signal
import struct
from collections.abc import Iterable, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from typing import Any

import numpy as np

from vertices.backends.cpp.reflection import ClassInfo, Member
from vertices.backends.cpp.runtime import Launch, Runtime, Status
from vertices.backends.python.kernels import Crash, Traits
from vertices.machine.log import MOST_RECORDS, Access, Endless, LeftTheTile, Region
from vertices.machine.padding import BACKGROUND
from vertices.machine.placement import PADDING_BEFORE
from vertices.machine.tile import Tile
from vertices.model.formats import Array
from vertices.model.hardware import TILE_BYTES

MOST_ENTRIES = 2**24
REACH = 2**35  # further than a wrapped 32-bit index can take a pointer


@dataclass(frozen=True)
class _Arena:
    """The process's one native tile, in the middle of address space that nothing else can be given."""

    address: int
    memory: Array
    records: Array
    entries: Array


@cache
def _arena() -> _Arena:
    libc = ctypes.CDLL(None, use_errno=True)
    libc.mmap.restype = ctypes.c_void_p
    libc.mmap.argtypes = (ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int, ctypes.c_int, ctypes.c_int, ctypes.c_long)
    reserved = libc.mmap(None, 2 * REACH + 2**32, 0, mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS, -1, 0)
    address = -(-(reserved + REACH) // 2**32) * 2**32  # the low 32 bits of a pointer are its tile address
    if libc.mprotect(ctypes.c_void_p(address), ctypes.c_size_t(TILE_BYTES), mmap.PROT_READ | mmap.PROT_WRITE):
        raise MemoryError("cannot reserve address space around the tile; raise `ulimit -v`")
    memory = np.ctypeslib.as_array((ctypes.c_uint8 * TILE_BYTES).from_address(address))
    memory[:] = BACKGROUND
    return _Arena(address, memory, np.empty((MOST_RECORDS, 8), np.int64), np.empty(MOST_ENTRIES, np.int64))


@dataclass(frozen=True, eq=False)
class NativeKernel:
    runtime: Runtime
    info: ClassInfo
    members: Mapping[str, Member]
    traits: Traits

    def launch(self, tile: Tile, workers: Iterable[int]) -> None:
        arena = _arena()
        regions = sorted((region for rows in tile.regions.values() for region in rows), key=lambda region: region.start)
        borders = _borders(regions)
        state, _row_tables = self._state(tile, arena.address)
        launch = Launch(
            arena.address, TILE_BYTES, REACH, borders.ctypes.data, len(regions),
            ctypes.addressof(state), len(state), tile.device.simulator,
            -1 if tile.device.rounding_seed is None else tile.device.rounding_seed % 2**62,
            *(tile.trap[:2] if tile.trap else (-1, -1)),
            arena.records.ctypes.data, arena.entries.ctypes.data, MOST_RECORDS, MOST_ENTRIES,
            shared_state_site=-1,
        )  # fmt: skip
        status = Status.FINISHED
        with self.holding(tile):
            self.runtime.begin(launch)
            try:
                for worker in workers:
                    if worker < self.info.workers and status is Status.FINISHED:
                        tile.worker = worker
                        status = self.runtime.run(self.info, worker)
            finally:
                cells = self.runtime.end(launch)
        if status is not Status.ENDLESS:
            tile.log += _accesses(arena.records[: launch.record_count], cells, regions)
        tile.invalid_operations = launch.invalid_operations
        if launch.shared_state_site >= 0:
            tile.shared_state = self.locate(launch.shared_state_site)
        if status is not Status.FINISHED:
            raise self._error(status, launch)

    def holding(self, tile: Tile) -> AbstractContextManager[object]:
        return tile.moved_to(_arena().memory)

    def locate(self, site: Any) -> str:
        return self.runtime.source_line(site)

    def _state(self, tile: Tile, base: int) -> tuple["ctypes.Array[ctypes.c_char]", list[Array]]:
        """The vertex object, and the tables of row pointers that must live as long."""
        state = ctypes.create_string_buffer(self.info.size)
        self.info.construct(state)
        tables = []
        for name, member in self.members.items():
            if member.shape == "value":
                value = np.asarray(tile.call.values[name]).astype(member.format.dtype)
                struct.pack_into(f"{member.size}s", state, member.offset, value.tobytes())
                continue
            spans = [
                (base + region.start, length)
                for region, length in zip(tile.regions[name], tile.call.lengths[name], strict=True)
            ]
            if member.shape == "rows":
                tables.append(np.array([*spans, (0, 0)], np.uint64))
                spans = [(tables[-1].ctypes.data, len(spans))]
            struct.pack_into("QQ", state, member.offset, *spans[0])
        return state, tables

    def _error(self, status: Status, launch: Launch) -> BaseException:
        if status is Status.LEFT_THE_TILE:
            return LeftTheTile()
        if status is Status.ENDLESS:
            source = self.locate(int(_arena().records[launch.record_count - 1, -1]))
            return Endless(f"made {launch.entry_count:,} accesses without finishing   ({source})")
        if status in (Status.RETURNED_FALSE, Status.THREW):
            return Crash("threw an exception" if status is Status.THREW else "returned false from compute()", None)
        source = self.locate(launch.signal_site)
        if status is Status.INTERRUPTED:
            return Endless(f"did not finish in time (--timeout)   ({source})")
        number = signal.Signals(launch.signal_number)
        return Crash(f"ended with signal {number.name} ({signal.strsignal(number)})   ({source})", source)


def _borders(regions: list[Region]) -> Array:
    """C++ pointers do not say where they came from: a gap belongs to the operand before it, but for its end."""
    between = [
        after.start - max(PADDING_BEFORE, (after.start - before.end) // 4) for before, after in pairwise(regions)
    ]
    return np.array([-REACH, *between, REACH], np.int64)


def _accesses(records: Array, cells: Array, regions: list[Region]) -> list[Access]:
    accesses, taken = [], 0
    for worker, store, region, width, low, high, count, site in records.tolist():
        mine = cells[taken : taken + count]
        taken += count
        if low < 0 or high > TILE_BYTES:  # the last, which was not carried out
            mine = np.unique(np.append(mine, [low // width, high // width - 1]))
        accesses.append(Access(worker, bool(store), regions[region], width, low, high, mine, site))
    return accesses
