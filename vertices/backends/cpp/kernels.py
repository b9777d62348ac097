"""Launches a compiled class on a tile."""

import ctypes
import struct
from array import array
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from weakref import WeakKeyDictionary

import numpy as np

from vertices.backends.cpp.guest import Guest
from vertices.backends.cpp.reflection import ClassInfo, Member, type_name
from vertices.backends.cpp.runtime import Launch, Runtime, Status
from vertices.backends.protocol import Repeat, Traits, repeating_in_full
from vertices.errors import Lacking
from vertices.isa import execution
from vertices.machine.arena import arena
from vertices.machine.coverage import Coverage
from vertices.machine.log import Rubbish
from vertices.machine.tile import Tile
from vertices.model.hardware import BASE_ADDRESS
from vertices.text import TurnedOff

DEFAULT_METADATA = 0x80  # of a quarter: F143, with a scale of 1


@dataclass(frozen=True, eq=False)
class CppKernel:
    runtime: Runtime
    info: ClassInfo
    members: Mapping[str, Member]
    traits: Traits
    untraced: Callable[[], "CppKernel"]
    guest: Guest | None = None  # if it uses builtins or assembly
    portable: "Callable[[], CppKernel | None]" = lambda: None  # its other side
    _left_to_the_portable: "WeakKeyDictionary[Tile, CppKernel]" = field(default_factory=WeakKeyDictionary)
    engine = globals = None

    @property
    def class_name(self) -> str:
        return type_name(self.info.name)

    def launch(self, tile: Tile, workers: Iterable[int]) -> None:
        """A case that reaches an instruction which we lack is run on the portable side."""
        if not self.guest:
            return self._launch(tile, workers)
        before = [(slice(*extent), tile.memory[slice(*extent)].copy()) for extent in tile.extents.values()]
        try:
            return self._launch(tile, workers)
        except Lacking as lacking:
            if not (portable := self.portable()):
                raise
            tile.unchecked = (
                TurnedOff(f"the __IPU__ side of {self.class_name}, for which the portable side ran: {lacking}"),
            )
        for extent, content in before:
            tile.memory[extent] = content
        tile.faults, tile.unset_reads, tile.invalid_operations = [], (), 0
        self._left_to_the_portable[tile] = portable
        return portable.launch(tile, workers if isinstance(workers, Sequence) else range(self.info.workers))

    def holding(self, tile: Tile) -> AbstractContextManager[object]:
        return tile.moved_to(arena().memory)

    def repeater(self, tile: Tile) -> Repeat:
        if self.guest:
            return repeating_in_full(self, tile)
        twin = tile.twin()
        (state, row_tables), log = self._state(twin), arena().open_log(twin)  # which also stops a wild pointer
        at_first = state.raw

        def repeat(workers: Iterable[int], rubbish: Rubbish, kept_alive: object = row_tables) -> int:
            state.raw, log.record_count, log.entry_count = at_first, 0, 0
            with self.runtime.launched(twin, log, 0) as launch:
                status = self._run(twin, workers, launch, state)
            if status is not Status.FINISHED:
                raise self.runtime.error(status, launch, twin)
            return 0

        return repeat

    def locate(self, tile: Tile, site: int) -> str:
        if self.guest and site >= execution.FIRST_SITE:
            return execution.locate(self.guest.linked.image, site)
        return self._left_to_the_portable.get(tile, self).runtime.source_line(site)

    def coverage(self) -> Coverage:
        if not self.guest:
            return self.runtime.coverage()
        image = self.guest.linked.image
        words = (word for word, site in image.sites.items() if site.bundle and not site.is_padding)
        return self.runtime.coverage() | image.coverage(words)

    def history(self, tile: Tile, workers: Sequence[int]) -> str:
        return ""

    def debug(self, tile: Tile, workers: Iterable[int], error: BaseException | None) -> bool:
        if tile.trap:
            print("Trapping at that access; to stop there, run: gdb --args python -m vertex_tests ...", flush=True)
            self.launch(tile, workers)
        return bool(tile.trap)

    def _launch(self, tile: Tile, workers: Iterable[int]) -> None:
        state, _row_tables = self._state(tile)
        before = state.raw
        log = arena().open_log(tile)
        with (
            self.holding(tile),
            self.runtime.launched(tile, log, 0) as launch,
            self.guest.launched(tile, launch, log) if self.guest else nullcontext(),
        ):
            status = self._run(tile, workers, launch, state)
        tile.members = state.raw
        tile.leaves_traces |= tile.members != before and not tile.states
        for name, declared in tile.call.signature.states.items():
            tile.states[name] = np.frombuffer(state.raw, declared.format.dtype, 1, self.members[name].offset).item()
        if status is Status.ENDLESS:
            tile.log.clear()
        elif not self.guest:
            arena().close_log(tile, log, self.runtime.finish)
        if status is not Status.FINISHED:
            raise (self.guest and self.guest.error(status)) or self.runtime.error(status, launch, tile)

    def _run(self, tile: Tile, workers: Iterable[int], launch: Launch, state: "ctypes.Array[ctypes.c_char]") -> Status:
        launch.state, launch.state_bytes, status = ctypes.addressof(state), len(state), Status.FINISHED
        for worker in workers:
            if worker < self.info.workers and status is Status.FINISHED:
                tile.worker = worker
                status = self.runtime.run(self.info, worker)
        return status

    def _state(self, tile: Tile) -> tuple["ctypes.Array[ctypes.c_char]", "list[array[int]]"]:
        """The vertex object, and the tables of row pointers that must live as long."""
        state = ctypes.create_string_buffer(self.info.size)
        self.info.construct(state)
        if tile.follows:
            state.raw = tile.follows.members
        tables = [array("B", bytes([DEFAULT_METADATA]) * len(self.members))]
        for metadata, (name, member) in enumerate(self.members.items(), tables[0].buffer_info()[0]):
            if member.shape == "value" and tile.follows and tile.follows.call is tile.call and name not in tile.states:
                continue  # nothing sets it between two calls of one vertex
            if member.shape == "value":
                value = np.asarray(tile.call.values[name]).astype(member.format.dtype)
                struct.pack_into(f"{member.size}s", state, member.offset, value.tobytes())
                continue
            spans = [
                (BASE_ADDRESS + region.start, length // member.counted_in, metadata)
                for region, length in zip(tile.regions[name], tile.call.lengths[name], strict=True)
            ]
            if member.shape == "rows":
                tables.append(array("Q", [number for span in (*spans, (0, 0, 0)) for number in span]))
                spans = [(tables[-1].buffer_info()[0], len(spans), metadata)]
            struct.pack_into("QQQ", state, member.offset, *spans[0])
        return state, tables
