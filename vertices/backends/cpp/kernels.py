"""Launches a compiled class on a tile."""

import ctypes
import struct
from array import array
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from vertices.backends.cpp.called_assembly import CalledAssembly
from vertices.backends.cpp.classes import vertex_of
from vertices.backends.cpp.reflection import ClassInfo, Member, type_name
from vertices.backends.cpp.rewriting.outline import Outline
from vertices.backends.cpp.runtime import CppLaunch, Ending, Runtime
from vertices.backends.protocol import HasCoverage, HasFastForm, IsCompiled, Traits
from vertices.isa import execution, native
from vertices.isa.image import FIRST_SITE, SUPERVISOR
from vertices.machine.arena import NativeLog, arena
from vertices.machine.coverage import Coverage
from vertices.machine.launch import Endless, LaunchRequest, Padding, Result, turns
from vertices.machine.log import Log
from vertices.machine.tile import Tile
from vertices.model.fields import metadata_of
from vertices.model.hardware import BASE_ADDRESS

DEFAULT_METADATA = 0x80  # of a quarter whose family gives it none: F143, with a scale of 1


class Ended(NamedTuple):
    status: Ending
    launch: CppLaunch
    log: NativeLog
    of_assembly: execution.Execution | None


@dataclass(frozen=True, eq=False)
class CppKernel(HasCoverage, HasFastForm, IsCompiled):
    runtime: Runtime
    info: ClassInfo
    members: Mapping[str, Member]
    traits: Traits
    rebuilt: Callable[[str], "CppKernel"]  # in a mode of `Recipe`
    called: CalledAssembly | None = None  # if it uses builtins or assembly
    portable: "Callable[[], CppKernel | None]" = lambda: None  # its other side. Raises if that does not build.
    code: str = ""  # a digest, which the two sides share if their files do not differ
    outline: Callable[[], Outline] = Outline  # of its files
    paddings: Sequence[Padding] = ()

    @property
    def class_name(self) -> str:
        return type_name(self.info.name)

    @property
    def opaque(self) -> str:
        """A member of which no values can be drawn, in words."""
        return next((f"{name}, whose type is {each.opaque}" for name, each in self.members.items() if each.opaque), "")

    def runs_the_same_as(self, other: "CppKernel", lines: Collection[tuple[str, int]] = ()) -> bool:
        """Whether the user's code is the same in both, as far as it has these lines or the class can reach it."""
        return self.code == other.code or self.outline().runs_the_same_as(
            other.outline(), vertex_of(self.class_name), lines
        )

    def debug(self, tile: Tile, request: LaunchRequest, error: BaseException | None) -> bool:
        if request.trap:
            print("Trapping at that access; to stop there, run: gdb --args python -m vertex_tests ...", flush=True)
            self.launch(tile, request)
        return bool(request.trap)

    def coverage(self) -> Coverage:
        if not self.called:
            return self.runtime.coverage()
        image = self.called.linked.image
        words = (word for word, site in image.sites.items() if site.bundle and not site.is_padding)
        return self.runtime.coverage() | image.coverage(words)

    def fast_form(self) -> "CppKernel":
        return self.rebuilt("fastest")

    def built(self, mode: str) -> "CppKernel":
        return self.rebuilt(mode)

    def _locate(self, site: int) -> str:
        if self.called and site >= FIRST_SITE:
            return execution.locate(self.called.linked.image, site)
        return self.runtime.source_line(site)

    def run(self, tile: Tile, request: LaunchRequest, state: int, state_bytes: int) -> Ended:
        """With the vertex at this address. Loads from so many bytes there are not logged."""
        log, status = arena().open_log(tile, request.trap), Ending.FINISHED
        run = self.called.execution(tile, request, log) if self.called else None
        with self.runtime.launched(tile, request, log, 0) as launch:
            if self.called and run:
                self.called.serve(launch, run)
            launch.state, launch.state_bytes = state, state_bytes
            alone = (range(each, each + 1) for each in turns(tile, request) if each < self.info.workers)
            together = range(SUPERVISOR, SUPERVISOR + 1) if self.traits.supervises else range(self.info.workers)
            for workers in [together] if request.lockstep or self.traits.supervises else alone:
                if status := self.runtime.run(self.info, workers):
                    break
        return Ended(status, launch, log, run)

    def error(self, status: Ending, launch: CppLaunch) -> BaseException | None:
        return (self.called and self.called.error(status)) or self.runtime.error(status, launch)

    def launch(self, tile: Tile, request: LaunchRequest) -> Result:
        state, _row_tables = self._state(tile, request)
        before = state.raw
        status, launch, log, run = self.run(tile, request, ctypes.addressof(state), len(state))
        worker, error = launch.last_worker, self.error(status, launch)
        states = {
            name: np.frombuffer(state.raw, declared.format.dtype, 1, self.members[name].offset).item()
            for name, declared in tile.call.signature.states.items()
        }
        kept = {"states": states, "left": state.raw, "leaves_traces": state.raw != before and not states}
        kept["paddings"] = self.paddings
        if self.called and run:  # its path and its bundles are only a part of its work
            native.library().isa_sum_up(not error)
            result = run.result(error, self._locate, unchecked=tuple(self.called.doubts), **kept)
            result = result._replace(worker=worker, bundles=(), line_counts=(), matrix_steps=0)
        else:
            is_logged = request.is_logged and not isinstance(error, Endless)
            records = arena().close_log(tile, log, self.runtime.finish) if is_logged else Log(tile.numbered)
            result = Result(tile.outputs(), records, error, worker, self._locate, **kept)  # type: ignore[arg-type]
        return self.runtime.added_to(result, launch, status)

    def _state(self, tile: Tile, request: LaunchRequest) -> tuple["ctypes.Array[ctypes.c_char]", "list[array[int]]"]:
        """The vertex object, and the tables of row pointers that must live as long."""
        state = ctypes.create_string_buffer(self.info.size)
        self.info.construct(state)
        if request.follows:
            state.raw = request.follows.left
        tables = [array("B", bytes([DEFAULT_METADATA]) * len(self.members))]
        for metadata, (name, member) in enumerate(self.members.items(), tables[0].buffer_info()[0]):
            if not member.size or name not in tile.call.values:
                continue
            if metadata_of(name) in tile.call.signature.metadata:
                metadata = BASE_ADDRESS + tile.regions[metadata_of(name)][0].start
            if member.shape == "value" and request.keeps_values and name not in tile.call.signature.states:
                continue  # nothing sets it between two calls of one vertex
            if member.shape in ("value", "block"):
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
