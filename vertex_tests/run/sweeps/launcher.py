"""Runs a kernel on one block of inputs after another, on one tile and without the sanitizer."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace

from vertex_tests.generate import sizes
from vertex_tests.judge.checker import crash_finding
from vertex_tests.run.sweeps.scores import Score
from vertex_tests.spec.cases import VertexCase
from vertex_tests.spec.findings import Outcome
from vertices.machine.log import LeftTheTile
from vertices.machine.tile import Tile
from vertices.model.formats import Array

BLOCK = 2**15  # elements; 2¹⁶ is one more than a size field holds

Launch = Callable[[dict[str, Array]], Array]


class KernelFailed(Exception):
    """Carries the outcome of a launch that did not finish."""


@contextmanager
def launcher(score: Score) -> Iterator[Launch]:
    bench, variant = score.bench, score.variant
    signature, kernel = variant.signature, bench.kernel_for(variant).untraced()
    size = (1024,) * (BLOCK // 1024) if signature.has_rows else sizes.holding(signature, BLOCK)
    case = VertexCase(variant, size, score.scalars, order=tuple(range(signature.workers)))
    trial = bench.stage(variant, case.call(), case.placement, case.order)
    tile = Tile(trial.call, trial.addresses, bench.device_for(kernel), bench.settings.over_read)

    def launch(operands: dict[str, Array]) -> Array:
        for name, elements in {score.output: trial.call.values[score.output], **operands}.items():
            tile.write(name, elements)
        tile.log.clear()
        try:
            with bench.watch(variant.name):
                kernel.launch(tile, trial.order)
        except KeyboardInterrupt:
            raise
        except LeftTheTile:  # the sanitizer can say where
            call = replace(trial.call, values={**trial.call.values, **operands})
            raise KernelFailed(replace(bench.check(replace(trial, call=call))[0], launch=0)) from None
        except BaseException as error:
            raise KernelFailed(Outcome([crash_finding(error, tile.worker)])) from None
        return tile.read(score.output)

    with kernel.holding(tile):
        yield launch
