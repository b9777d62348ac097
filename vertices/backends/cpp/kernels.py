"""Launches a compiled class on a tile."""

import ctypes
import struct
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass

import numpy as np

from vertices.backends.cpp.reflection import ClassInfo, Member, type_name
from vertices.backends.cpp.runtime import Runtime, Status
from vertices.backends.protocol import Traits
from vertices.machine.arena import arena
from vertices.machine.tile import Tile
from vertices.model.formats import Array
from vertices.model.hardware import BASE_ADDRESS


@dataclass(frozen=True, eq=False)
class CppKernel:
    runtime: Runtime
    info: ClassInfo
    members: Mapping[str, Member]
    traits: Traits
    untraced: Callable[[], "CppKernel"]

    @property
    def class_name(self) -> str:
        return type_name(self.info.name)

    def launch(self, tile: Tile, workers: Iterable[int]) -> None:
        state, _row_tables = self._state(tile)
        log, status = arena().open_log(tile), Status.FINISHED
        with self.holding(tile), self.runtime.launched(tile, log, 0) as launch:
            launch.state, launch.state_bytes = ctypes.addressof(state), len(state)
            for worker in workers:
                if worker < self.info.workers and status is Status.FINISHED:
                    tile.worker = worker
                    status = self.runtime.run(self.info, worker)
        if status is not Status.ENDLESS:
            arena().close_log(tile, log, self.runtime.finish)
        if status is not Status.FINISHED:
            raise self.runtime.error(status, launch)

    def holding(self, tile: Tile) -> AbstractContextManager[object]:
        return tile.moved_to(arena().memory)

    def locate(self, tile: Tile, site: int) -> str:
        return self.runtime.source_line(site)

    def history(self, tile: Tile, workers: Sequence[int]) -> str:
        return ""

    def debug(self, tile: Tile, workers: Iterable[int], error: BaseException | None) -> bool:
        if tile.trap:
            print("Trapping at that access; to stop there, run: gdb --args python -m vertex_tests ...", flush=True)
            self.launch(tile, workers)
        return bool(tile.trap)

    def _state(self, tile: Tile) -> tuple["ctypes.Array[ctypes.c_char]", list[Array]]:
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
                (BASE_ADDRESS + region.start, length)
                for region, length in zip(tile.regions[name], tile.call.lengths[name], strict=True)
            ]
            if member.shape == "rows":
                tables.append(np.array([*spans, (0, 0)], np.uint64))
                spans = [(tables[-1].ctypes.data, len(spans))]
            struct.pack_into("QQ", state, member.offset, *spans[0])
        return state, tables
