"""Launches an assembled vertex on a tile."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from vertices.backends.asm.state import VertexState
from vertices.backends.cpp.called_assembly import CalledAssembly
from vertices.backends.cpp.runtime import Ending, Runtime
from vertices.backends.protocol import HasCoverage, HasHistory, HasMutants, Kernel, Mutant, Traits
from vertices.isa import execution
from vertices.isa.execution import Execution
from vertices.isa.image import FIRST_SITE, Image
from vertices.isa.mutations import mutations
from vertices.isa.native import Cause
from vertices.machine.arena import arena
from vertices.machine.coverage import Coverage
from vertices.machine.launch import LaunchRequest, Result
from vertices.machine.tile import Tile
from vertices.model.hardware import WORKERS
from vertices.text import printable

BUNDLES_SHOWN = 5
MOST_TRACED = 200_000  # bundles


@dataclass(frozen=True, eq=False)
class AsmKernel(HasCoverage, HasHistory, HasMutants):
    image: Image
    entry: int
    words: Sequence[int]  # of the bundles that it can reach
    state: VertexState
    workers: int  # that enter at the symbol, unless a supervisor does
    traits: Traits
    most_bundles: int
    runtime: Runtime | None  # of the C++ that it may call
    called: CalledAssembly | None  # if that C++ uses builtins or assembly

    def launch(self, tile: Tile, request: LaunchRequest) -> Result:
        return self._launch(tile, request, 0)[0]

    def history(self, tile: Tile, request: LaunchRequest) -> str:
        result, done = self._traced(tile, request, 8 * BUNDLES_SHOWN * (WORKERS + 1))
        last, lines = done.last_site(result.worker), done.trace(result.worker, BUNDLES_SHOWN)
        return (last.chain if last else "") + "".join(["\nits last bundles:", *(f"\n  {line}" for line in lines)])

    def debug(self, tile: Tile, request: LaunchRequest, error: BaseException | None) -> bool:
        end = "the first offending one" if request.trap else "the end"
        print(f"Every bundle up to {end}, with the registers that it read → wrote:")
        print(*map(printable, self._traced(tile, request, MOST_TRACED)[1].trace()), sep="\n", flush=True)
        return True

    def coverage(self) -> Coverage:
        return self.image.coverage(self.words)

    def mutants(self, most_bundles: int) -> Iterator[tuple[Mutant, int, Kernel]]:
        kernel = replace(self, most_bundles=most_bundles)
        for word in self.words:
            site = self.image.sites[word]
            for position, instruction in enumerate(site.bundle):
                source, macros = site.aux_source if position else site.source, " ".join(site.chain.split())
                for change, mutated in mutations(instruction):
                    with self.image.altered(word, [*site.bundle[:position], mutated, *site.bundle[position + 1 :]]):
                        yield Mutant(source, site.text, change, macros), word, kernel

    def bundles_run(self) -> bytes:
        ways = self.image.ways.tobytes()
        self.image.forget_ways()
        return ways

    def _locate(self, site: int) -> str:
        if site < FIRST_SITE and self.runtime:
            return self.runtime.source_line(site)
        return execution.locate(self.image, site)

    def _traced(self, tile: Tile, request: LaunchRequest, steps: int) -> tuple[Result, Execution]:
        return (self if request.trap else replace(self, most_bundles=MOST_TRACED))._launch(tile, request, steps)

    def _launch(self, tile: Tile, request: LaunchRequest, steps: int) -> tuple[Result, Execution]:
        log = arena().open_log(tile, request.trap) if request.is_logged or self.runtime else None
        below = self.state.below_the_operands(tile, request.follows)
        most_bundles = min(request.most_steps or self.most_bundles, self.most_bundles)
        run, supervises = Execution(self.image, tile, request, below, most_bundles, log), self.traits.supervises
        if steps:
            run.keep_steps(steps)
        order = [worker for worker in request.order if supervises or worker < self.workers]
        if supervises:
            order += range(len(order), WORKERS)
        if not self.runtime:
            error = None if run.run(self.entry, order, supervises) else run.error()
            return run.result(error, self._locate, again=run.launch, **self.state.read(tile)), run
        run.launch.external = self.runtime.external
        with self.runtime.launched(tile, request, log, run.launch.floor) as calls:
            if self.called:
                self.called.serve(calls, run)
            error = None if run.run(self.entry, order, supervises) else run.error()
        status = Ending.FINISHED
        if error and run.last_event().cause == Cause.EXTERNAL_FAILED:
            status = Ending(run.last_event().detail)
            error = (self.called and self.called.error(status)) or self.runtime.error(status, calls)
        doubts = tuple(self.called.doubts) if self.called else ()
        result = run.result(error, self._locate, unchecked=doubts, **self.state.read(tile))
        return self.runtime.added_to(result, calls, status), run
