"""Launches a compiled class on a tile."""

import ctypes
import signal
import struct
from collections.abc import Callable, Iterable, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass

import numpy as np

from vertices.backends.cpp.reflection import ClassInfo, Member
from vertices.backends.cpp.runtime import Launch, Runtime, Status
from vertices.backends.protocol import Crash, Traits
from vertices.machine.arena import REACH, arena
from vertices.machine.log import Endless, LeftTheTile
from vertices.machine.tile import Tile
from vertices.model.formats import Array
from vertices.model.hardware import TILE_BYTES

MOST_ACCESSES = 2**24


@dataclass(frozen=True, eq=False)
class CppKernel:
    runtime: Runtime
    info: ClassInfo
    members: Mapping[str, Member]
    traits: Traits
    untraced: Callable[[], "CppKernel"]

    def launch(self, tile: Tile, workers: Iterable[int]) -> None:
        place = arena()
        state, _row_tables = self._state(tile, place.address)
        log = place.open_log(tile)
        seed = -1 if tile.device.rounding_seed is None else tile.device.rounding_seed % 2**62
        launch = Launch(
            place.address, TILE_BYTES, REACH, ctypes.addressof(state), len(state), tile.device.simulator, seed,
            MOST_ACCESSES, ctypes.addressof(log), shared_state_site=-1,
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
                place.close_log(tile, log, self.runtime.end)
        if status is Status.ENDLESS:
            tile.log.clear()
        tile.invalid_operations = launch.invalid_operations
        if launch.shared_state_site >= 0:
            tile.shared_state = self.locate(tile, launch.shared_state_site)
        if status is not Status.FINISHED:
            raise self._error(status, launch)

    def holding(self, tile: Tile) -> AbstractContextManager[object]:
        return tile.moved_to(arena().memory)

    def locate(self, tile: Tile, site: int) -> str:
        return self.runtime.source_line(site)

    def debug(self, tile: Tile, workers: Iterable[int], error: BaseException | None) -> bool:
        if tile.trap:
            print("Trapping at that access; to stop there, run: gdb --args python -m vertex_tests ...", flush=True)
            self.launch(tile, workers)
        return bool(tile.trap)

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
        if status in (Status.RETURNED_FALSE, Status.THREW):
            return Crash("threw an exception" if status is Status.THREW else "returned false from compute()", None)
        source = self.runtime.source_line(launch.last_site)
        if status is Status.ENDLESS:
            return Endless(f"made {launch.accesses:,} accesses without finishing   ({source})")
        if status is Status.INTERRUPTED:
            return Endless(f"did not finish in time (--timeout)   ({source})")
        number = signal.Signals(launch.signal_number)
        return Crash(f"ended with signal {number.name} ({signal.strsignal(number)})   ({source})", source)
