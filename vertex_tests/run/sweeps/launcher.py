"""Runs a kernel on one block of inputs after another, on one tile and without the sanitizer."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace

import numpy as np

from vertex_tests.generate import sizes
from vertex_tests.generate.inputs import call_of
from vertex_tests.judge.checker import crash_finding
from vertex_tests.run.sweeps.scores import Score
from vertex_tests.spec.cases import VertexCase
from vertex_tests.spec.findings import Outcome
from vertices.errors import Unrunnable
from vertices.machine.log import Rubbish, Stopped
from vertices.machine.placement import Placement
from vertices.machine.tile import Tile
from vertices.model.call import Size
from vertices.model.formats import Array

BLOCK = 2**15  # elements; 2¹⁶ is one more than a size field holds

Launch = Callable[[dict[str, Array]], dict[str, Array]]


class KernelFailed(Exception):
    """Carries the outcome of a launch that did not finish."""


@contextmanager
def launcher(score: Score) -> Iterator[Launch]:
    bench, variant = score.bench, score.variant
    signature, kernel = variant.signature, bench.kernel_for(variant).untraced()
    size = _largest_size(score)
    case = VertexCase(variant, size, score.scalars, order=tuple(range(signature.workers)))
    trial = bench.stage(variant, call_of(case), case.placement, case.order)
    tile = Tile(trial.call, trial.addresses, bench.device_for(kernel), bench.settings.over_read)

    step, unwritten = sum(size), {name: trial.call.values[name] for name in signature.outputs}

    def launch(operands: dict[str, Array]) -> dict[str, Array]:
        length = len(next(iter(operands.values())))
        results = {name: np.empty(length, each.dtype) for name, each in unwritten.items()}
        for at in range(0, length, step):
            launch_once({name: each[at : at + step] for name, each in operands.items()})
            for name, result in results.items():
                tile.read_into(name, result[at : at + step])
        return results

    def launch_once(operands: dict[str, Array]) -> None:
        for name, elements in {**unwritten, **operands}.items():
            tile.write(name, elements)
        try:
            with bench.watch(variant.name):
                repeat(trial.order, Rubbish())
        except (KeyboardInterrupt, Unrunnable):
            raise
        except Stopped:  # the sanitizer can say where
            call = replace(trial.call, values={**trial.call.values, **operands})
            raise KernelFailed(bench.check(replace(trial, call=call))[0]) from None
        except BaseException as error:
            raise KernelFailed(Outcome([crash_finding(error, tile.worker)])) from None

    with kernel.holding(tile):
        repeat = kernel.repeater(tile)
        yield launch


def _largest_size(score: Score) -> Size:
    """A power of two of elements, so that whole launches make up a block."""
    bench, signature = score.bench, score.variant.signature
    demands = bench.inventory.demands_of(score.variant)
    wanted = (1024,) * (BLOCK // 1024) if signature.has_rows else (BLOCK,)
    size = sizes.fitted(signature, wanted, score.scalars, Placement(), bench.settings.over_read, demands) or (1,)
    return size[: 1 << len(size).bit_length() - 1] if signature.has_rows else (1 << size[0].bit_length() - 1,)
