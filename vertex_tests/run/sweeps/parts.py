"""A sweep is cut into parts, each a job of one case, so that cores, shards and pytest's workers can share it."""

import itertools
import math
from dataclasses import dataclass
from functools import partial
from types import ModuleType

import numpy as np

from vertex_tests.families.scaled_add import command as scaled_add
from vertex_tests.fronts import registry
from vertex_tests.generate.inputs import as_stored
from vertex_tests.run.bench import Bench
from vertex_tests.run.sweeps import pairs, singles
from vertex_tests.run.sweeps.launcher import KernelFailed
from vertex_tests.run.sweeps.scores import Point, Score
from vertex_tests.spec.cases import Job, VertexCase, spelled
from vertex_tests.spec.findings import Finding, Outcome
from vertex_tests.spec.request import Request
from vertex_tests.spec.variant import Scalars, Variant

BLOCKS_IN_A_PART = 1024
USUAL_SCALARS = {"scaleA": [0.9], "scaleB": [0.3], "tolerance": [1e-3]}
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

    @property
    def sweep(self) -> str:
        return " ".join(["sweep", *(f"{name}={spelled(value)}" for name, value in self.scalars.items())])

    @property
    def description(self) -> str:
        return f"{self.sweep} part={self.index}"

    def replay(self) -> list[str]:
        scalars = [word for name, value in self.scalars.items() for word in (self.variant.flags[name], spelled(value))]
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

    def run(self, bench: Bench) -> Outcome:
        kind, fields = _kind_of(self.variant), self.variant.signature.fields
        score = Score(
            bench, self.variant, {name: float(as_stored(value, fields[name])) for name, value in self.scalars.items()}
        )
        blocks = range(_blocks(self.variant, self.fraction))[self.index * BLOCKS_IN_A_PART :][:BLOCKS_IN_A_PART]
        try:
            with np.errstate(all="ignore"):
                kind.sweep(score, [block * _STRIDE % kind.blocks_in(self.variant) for block in blocks])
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
            outcome.findings = [Finding("mismatch", score.output, message)]
            alone = [(case, bench.outcome_of(case)) for case in map(self._case_of, score.failures)]
            outcome.follow_ups = [(case, result) for case, result in alone if result.findings]
        return outcome

    def _case_of(self, point: Point) -> VertexCase:
        values = {**self.scalars, **{name: (value,) for name, value in point.items()}}
        return VertexCase(self.variant, (1,), values, order=tuple(range(self.variant.signature.workers)))


def sweep_parts(request: Request, fraction: float, only: str | None = None) -> list[Part]:
    modules = registry.chosen_modules(request, only)
    families = [modules[name] for name in ("scaled-add", "nonlinearity") if name in modules]
    variants = [variant for family in families for variant in family.selected(request) if _can_be_swept(variant)]
    parts = []
    for variant in request.select(variants):
        choices = USUAL_SCALARS | scaled_add.fixed_scalars(request, variant)
        choices = {name: values for name, values in choices.items() if name in variant.signature.fields}
        indices = range(math.ceil(_blocks(variant, fraction) / BLOCKS_IN_A_PART))
        for values, index in itertools.product(itertools.product(*choices.values()), indices):
            if index in (request.option("part") or indices):
                parts.append(Part(variant, dict(zip(choices, values, strict=True)), fraction, index))
    return parts


def sweep_jobs(request: Request, fraction: float) -> list[Job]:
    return [Job(part.vertex, partial(list, [part])) for part in sweep_parts(request, fraction)]


def _can_be_swept(variant: Variant) -> bool:
    """Its inputs come to 32 bits at most."""
    vectors = [operand for operand in variant.signature.operands.values() if operand.reads and not operand.scalar]
    return sum(operand.format.size for operand in vectors) <= 4


def _kind_of(variant: Variant) -> ModuleType:
    return pairs if "B" in variant.signature.fields else singles


def _blocks(variant: Variant, fraction: float) -> int:
    """Every half of one input is so little that it is always swept whole."""
    return max(math.ceil(_kind_of(variant).blocks_in(variant) * fraction), 2)
