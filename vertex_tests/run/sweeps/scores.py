"""What a sweep has found so far."""

from dataclasses import dataclass, field

import numpy as np

from vertex_tests.numerics.terms import Term, as_term
from vertex_tests.numerics.verdict import arithmetic_for, within_bound
from vertex_tests.run.bench import Bench
from vertex_tests.spec import expectation
from vertex_tests.spec.variant import Scalars, Variant
from vertices.model.call import Call
from vertices.model.formats import Array

FAILURES_KEPT = 16  # in each part; all are counted

Point = dict[str, float]  # one element of each swept operand


@dataclass
class Score:
    bench: Bench
    variant: Variant
    scalars: Scalars
    inputs: int = 0
    correctly_rounded: int = 0
    unconstrained: int = 0
    failing: int = 0
    worst: float = -1.0  # in ULPs, among finite results
    worst_at: Point = field(default_factory=dict)
    failures: list[Point] = field(default_factory=list)

    def __post_init__(self) -> None:
        ((self.output, operand),) = self.variant.signature.outputs.items()
        self.format = operand.format
        stochastic = self.bench.settings.stochastic_rounding is not None
        self.arithmetic = arithmetic_for(self.variant.arithmetic, self.format, stochastic)

    def term(self, operands: dict[str, Array]) -> Term:
        """The formula over any number of elements, whatever a tile could hold."""
        signature, length = self.variant.signature, len(next(iter(operands.values())))
        scalars = {name: np.asarray(value, signature.fields[name].format.dtype) for name, value in self.scalars.items()}
        values = {self.output: np.empty(length, self.format.dtype), **scalars, **operands}
        return as_term(expectation.expected(self.variant, Call(signature, (length,), values, {}))[self.output])

    def judge(self, operands: dict[str, Array], term: Term, actual: Array) -> None:
        verdict = within_bound(term, actual, self.format, self.arithmetic, self.bench.settings.ulps)
        self.unconstrained += verdict.unconstrained
        self.failing += len(verdict.wrong)
        for index in verdict.wrong[: FAILURES_KEPT - len(self.failures)]:
            self.failures.append({name: float(elements[index]) for name, elements in operands.items()})

    def note_error(self, ulps: float, **point: float) -> None:
        if ulps > self.worst:
            self.worst, self.worst_at = ulps, point
