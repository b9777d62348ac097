"""Runs a kernel on one block of inputs after another, on one tile and without the sanitizer."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from vertex_tests.generate import sizes
from vertex_tests.generate.inputs import call_of
from vertex_tests.judge.launcher import crash_finding
from vertex_tests.run.sweeps.scores import Score
from vertex_tests.spec.cases import VertexCase
from vertex_tests.spec.findings import Outcome
from vertices.backends.protocol import HasFastForm
from vertices.machine.launch import LaunchRequest, Stopped
from vertices.machine.placement import Placement
from vertices.model.call import Size
from vertices.model.formats import Array

BLOCK = 2**15  # elements; 2¹⁶ is one more than a size field holds

Launch = Callable[[dict[str, Array]], dict[str, Array]]


class KernelFailed(Exception):
    """Carries the outcome of a launch that did not finish."""


def launcher(score: Score) -> Launch:
    bench, variant = score.bench, score.variant
    signature, kernel, size = variant.signature, bench.kernel_for(variant), _largest_size(score)
    case = VertexCase(variant, size, score.scalars, order=tuple(range(signature.workers)))
    trial = bench.stage(variant, call_of(case), case.placement, case.order)
    fast = bench.launcher(kernel.fast_form() if isinstance(kernel, HasFastForm) else kernel, trial)
    step, unwritten = sum(size), {name: trial.call.values[name] for name in signature.outputs}
    fast.tile.lay()

    def launch(operands: dict[str, Array]) -> dict[str, Array]:
        starts = range(0, len(next(iter(operands.values()))), step)
        parts = [launch_once({name: each[at : at + step] for name, each in operands.items()}) for at in starts]
        return {name: np.concatenate([part[name] for part in parts]) for name in unwritten}

    def launch_once(operands: dict[str, Array]) -> dict[str, Array]:
        for name, elements in {**unwritten, **operands}.items():
            fast.tile.write(name, elements)
        result = fast.launch_as_laid(LaunchRequest(trial.order, False, one_by_one=True))
        if isinstance(result.error, Stopped):  # the sanitizer can say where
            call = replace(trial.call, values={**trial.call.values, **operands})
            raise KernelFailed(bench.check(replace(trial, call=call))[0])
        if result.error:
            raise KernelFailed(Outcome([crash_finding(result.error, result.worker)]))
        return result.outputs

    return launch


def _largest_size(score: Score) -> Size:
    """A power of two of elements, so that whole launches make up a block."""
    bench, signature = score.bench, score.variant.signature
    demands = bench.inventory.demands_of(score.variant)
    wanted = (1024,) * (BLOCK // 1024) if signature.has_rows else (BLOCK,)
    size = sizes.fitted(signature, wanted, score.scalars, Placement(), bench.settings.padding, demands) or (1,)
    return size[: 1 << len(size).bit_length() - 1] if signature.has_rows else (1 << size[0].bit_length() - 1,)
