"""A sweep is cut into parts, each a job of one case, so that cores, shards and pytest's workers can share it."""

import itertools
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from random import Random
from typing import Any

import numpy as np

from vertex_tests.generate.flags import check_settable, fixed_values
from vertex_tests.generate.inputs import as_stored
from vertex_tests.generate.scalars import completed
from vertex_tests.run.bench import Bench, run_case
from vertex_tests.run.selection import Selection, select
from vertex_tests.run.sweeps import enumeration, pairs
from vertex_tests.run.sweeps.launcher import KernelFailed
from vertex_tests.run.sweeps.scores import Point, Score
from vertex_tests.run.sweeps.space import blocks_in, can_be_swept
from vertex_tests.spec.cases import VertexCase, fixing, spelled
from vertex_tests.spec.family import Family
from vertex_tests.spec.findings import Finding, Outcome
from vertex_tests.spec.request import Choice, Request
from vertex_tests.spec.variant import Scalars, Variant

BLOCKS_IN_A_PART = 1024
_STRIDE = 40503  # odd, and near 2¹⁶ over the golden ratio: any first share of the blocks is spread over them all


@dataclass(frozen=True)
class Part:
    variant: Variant
    scalars: Scalars
    fraction: float
    index: int
    weight = 2**32

    @property
    def vertex(self) -> str:
        return self.variant.name

    name = vertex

    @property
    def sweep(self) -> str:
        return " ".join(["sweep", *(f"{name}={spelled(value)}" for name, value in self.scalars.items())])

    @property
    def description(self) -> str:
        return f"{self.sweep} part={self.index}"

    def replay(self) -> list[str]:
        scalars = [word for name, value in self.scalars.items() for word in fixing(self.variant, name, value)]
        return [
            "sweep",
            "--vertex",
            self.vertex,
            *scalars,
            "--fraction",
            spelled(self.fraction),
            "--part",
            str(self.index),
        ]


@run_case.register
def _run(part: Part, bench: Bench) -> Outcome:
    variant, fields = part.variant, part.variant.signature.fields
    score = Score(bench, variant, {name: float(as_stored(value, fields[name])) for name, value in part.scalars.items()})
    numbers = range(_blocks(variant, part.fraction))[part.index * BLOCKS_IN_A_PART :][:BLOCKS_IN_A_PART]
    blocks = [number * _STRIDE % blocks_in(variant) for number in numbers]
    try:
        with np.errstate(all="ignore"):
            (pairs.sweep if pairs.suits(score) else enumeration.sweep)(score, blocks)
    except KernelFailed as failed:
        return failed.args[0]
    outcome = Outcome(elements=score.inputs, unconstrained=score.unconstrained)
    outcome.unchecked = ("accesses to memory, and bias: a sweep judges each value alone",)
    outcome.measures = {"correctly_rounded": score.correctly_rounded, "failing_inputs": score.failing}
    outcome.details = {
        "worst_ulps": max(score.worst, 0),
        "worst_at": {name: spelled(value) for name, value in score.worst_at.items()},
    }
    if score.failing:
        first = ", ".join(f"{name} = {spelled(value)}" for name, value in score.failures[0].items())
        message = f"{score.failing} of {score.inputs} inputs give a result outside the bound; the first is {first}"
        outcome.findings = [Finding("mismatch", score.failed_output, message)]
        alone = [(case, bench.outcome_of(case)) for case in (_case_of(part, point) for point in score.failures)]
        outcome.follow_ups = [(case, result) for case, result in alone if result.findings]
    return outcome


def sweep_parts(request: Request, families: Iterable[Family], fraction: float) -> Selection[Part]:
    def take(choice: Choice) -> tuple[list[Part], list[str]]:
        variants = request.select(choice.variants)
        check_settable(request, variants)
        fixed = {variant: fixed_values(request, choice, variant) for variant in variants}
        return [part for variant in variants for part in _parts_of(variant, fixed[variant], fraction)], []

    return select(request, families, take)


def _parts_of(variant: Variant, fixed: Mapping[str, Sequence[Any]], fraction: float) -> Iterator[Part]:
    signature = variant.signature
    held = {name: value for name, value in variant.swept_at.items() if name in signature.scalars}
    usual = completed(signature, (1,), held, Random(variant.name))
    if can_be_swept(variant, usual):
        choices = {name: fixed.get(name, [value]) for name, value in usual.items()}
        indices = range(math.ceil(_blocks(variant, fraction) / BLOCKS_IN_A_PART))
        for values, index in itertools.product(itertools.product(*choices.values()), indices):
            yield Part(variant, dict(zip(choices, values, strict=True)), fraction, index)


def _blocks(variant: Variant, fraction: float) -> int:
    """Every half of one input is so little that it is always swept whole."""
    return min(max(math.ceil(blocks_in(variant) * fraction), 2), blocks_in(variant))


def _case_of(part: Part, point: Point) -> VertexCase:
    values = {**part.scalars, **{name: (value,) for name, value in point.items()}}
    return VertexCase(part.variant, (1,), values, order=tuple(range(part.variant.signature.workers)))
