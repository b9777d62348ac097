"""Launches an assembled vertex on a tile."""

import ctypes
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import dataclass, replace
from functools import cached_property

from vertices.backends.asm.state import VertexState
from vertices.backends.cpp.guest import Guest
from vertices.backends.cpp.runtime import Launch, Runtime, Status
from vertices.backends.protocol import Engine, Repeat, Traits
from vertices.isa import execution, native
from vertices.isa.execution import Execution
from vertices.isa.image import Image
from vertices.isa.native import Cause
from vertices.machine.arena import NativeLog, arena
from vertices.machine.coverage import Coverage
from vertices.machine.log import Endless, Rubbish, Stopped
from vertices.machine.tile import Tile
from vertices.model.hardware import WORKERS
from vertices.text import printable

BUNDLES_SHOWN = 5
MOST_TRACED = 200_000  # bundles
UNTIMED_LAUNCHES = 8  # of an engine, together get the bundles of one that is timed


@dataclass(frozen=True, eq=False)
class AsmKernel:
    image: Image
    entry: int
    words: Sequence[int]  # of the bundles that it can reach
    state: VertexState
    workers: int  # that enter at the symbol, unless a supervisor does
    traits: Traits
    most_bundles: int
    runtime: Runtime | None  # of the C++ that it may call
    guest: Guest | None  # if that C++ uses builtins or assembly
    tells_history: bool = True
    globals = None

    @cached_property
    def engine(self) -> Engine | None:
        if self.traits.has_leftovers:
            return None
        launch, below = execution.launch_of(self.image, self.most_bundles // UNTIMED_LAUNCHES), self.image.below()
        launch.entry, launch.is_supervised = self.entry, self.traits.supervises
        entry = ctypes.cast(native.library().isa_launch, ctypes.c_void_p)
        program = native.Program(entry, ctypes.pointer(launch), *map(bytes, below), len(below.kinds), self.workers)
        return Engine(program, lambda call, addresses: b"".join(self.state.behind_the_image(call, addresses)))

    def launch(self, tile: Tile, workers: Iterable[int]) -> None:
        """Workers that are given as a sequence take turns by bundle. Otherwise each runs to its end."""
        self._launch(tile, workers, [], 0)

    def holding(self, tile: Tile) -> AbstractContextManager[object]:
        return tile.moved_to(arena().memory)

    def repeater(self, tile: Tile) -> Repeat:
        twin = tile.twin()
        twin.counts_lines = False
        run = self._execution(twin, None)

        def repeat(workers: Iterable[int], rubbish: Rubbish) -> int:
            run.launch.rubbish, run.launch.varied = rubbish
            try:
                if not self._run_with_cpp(run, twin, workers, None)[0]:
                    raise Stopped
            finally:
                run.clear_away()
            return run.launch.path

        return repeat

    def locate(self, tile: Tile, site: int) -> str:
        if site < execution.FIRST_SITE and self.runtime:
            return self.runtime.source_line(site)
        return execution.locate(self.image, site)

    def history(self, tile: Tile, workers: Sequence[int]) -> str:
        if not self.tells_history:
            return ""
        done = self._traced(tile, workers, 8 * BUNDLES_SHOWN * (WORKERS + 1))
        last = self.image.sites.get(done.events[-1].site) if done.events else None
        lines = done.trace(tile.worker, BUNDLES_SHOWN)
        return (last.chain if last else "") + "".join(["\nits last bundles:", *(f"\n  {line}" for line in lines)])

    def debug(self, tile: Tile, workers: Iterable[int], error: BaseException | None) -> bool:
        end = "the first offending one" if tile.trap else "the end"
        lines = self._traced(tile, list(workers), MOST_TRACED).trace()
        print(
            f"Every bundle up to {end}, with the registers that it read → wrote:",
            *map(printable, lines),
            sep="\n",
            flush=True,
        )
        return True

    def coverage(self) -> Coverage:
        return self.image.coverage(self.words)

    def untraced(self) -> "AsmKernel":
        return self

    def _traced(self, tile: Tile, workers: Sequence[int], steps: int) -> Execution:
        started: list[Execution] = []
        kernel = self if tile.trap else replace(self, most_bundles=MOST_TRACED)
        with suppress(Exception, Endless, Stopped):
            kernel._launch(tile, workers, started, steps)
        return started[0]

    def _launch(self, tile: Tile, workers: Iterable[int], started: list[Execution], steps: int) -> None:
        with self.holding(tile):
            log = arena().open_log(tile)
            started.append(run := self._execution(tile, log))
            if steps:
                run.keep_steps(steps)
            try:
                is_finished, calls = self._run_with_cpp(run, tile, workers, log)
            finally:
                self.state.read(tile)
                run.end()
        if is_finished:
            return
        if self.runtime and calls and run.events and run.events[-1].cause == Cause.EXTERNAL_FAILED:
            status = run.events[-1].detail
            if status == Status.IN_ASSEMBLY:  # the fault before this one
                run.launch.fault_count -= 1
            raise (self.guest and self.guest.error(status)) or self.runtime.error(status, calls, tile)
        raise run.error()

    def _execution(self, tile: Tile, log: NativeLog | None) -> Execution:
        run = Execution(self.image, tile, self.state.below_the_operands(tile), self.most_bundles, log)
        run.launch.entry, run.launch.is_supervised = self.entry, self.traits.supervises
        run.launch.external = self.runtime.external if self.runtime else 0
        return run

    def _run_with_cpp(
        self, run: Execution, tile: Tile, workers: Iterable[int], log: NativeLog | None
    ) -> tuple[bool, Launch | None]:
        if not self.runtime:
            return self._run(run, workers), None
        with (
            self.runtime.launched(tile, log, run.launch.floor) as calls,
            self.guest.serving(tile, calls, run) if self.guest else nullcontext(),
        ):
            return self._run(run, workers), calls

    def _run(self, run: Execution, workers: Iterable[int]) -> bool:
        run.begin()
        is_listed = not isinstance(workers, Iterator)
        # Without a log, workers that share nothing but the operands need not take turns, and run faster.
        is_interleaved = is_listed and bool(run.launch.log or self.traits.supervises or self.image.has_variables)
        if self.traits.supervises:
            order = list(workers)
            return run.run([*order, *range(len(order), WORKERS)], interleave=is_interleaved)
        if is_listed:
            return run.run([worker for worker in workers if worker < self.workers], interleave=is_interleaved)
        return all(run.run((worker,), interleave=False) for worker in workers if worker < self.workers)
