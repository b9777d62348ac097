"""What a sweep has found so far."""

from dataclasses import dataclass, field

import numpy as np

from vertex_tests.numerics.comparison import arithmetic_for, exactly, within_bound
from vertex_tests.numerics.intervals import Arithmetic
from vertex_tests.numerics.terms import Term
from vertex_tests.run.bench import Bench
from vertex_tests.run.sweeps.space import Space
from vertex_tests.spec import expectation
from vertex_tests.spec.variant import Scalars, Variant
from vertices.model.call import Call
from vertices.model.formats import Array, Format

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
        self.space = Space(self.variant, self.scalars)
        self.failed_output = next(iter(self.variant.signature.outputs))

    def arithmetic(self, format: Format) -> Arithmetic:
        return arithmetic_for(self.variant.arithmetic, format, self.bench.settings.stochastic_rounding is not None)

    def expected(self, operands: dict[str, Array]) -> dict[str, Term | Array]:
        """For any number of elements, whatever a tile could hold."""
        signature, length = self.variant.signature, len(next(iter(operands.values())))
        scalars = {name: np.asarray(value, signature.fields[name].format.dtype) for name, value in self.scalars.items()}
        outputs = {name: np.empty(length, operand.format.dtype) for name, operand in signature.outputs.items()}
        return expectation.expected(self.variant, Call(signature, (length,), {**outputs, **scalars, **operands}, {}))

    def judge(self, operands: dict[str, Array], expected: dict[str, Term | Array], results: dict[str, Array]) -> None:
        wrong = np.empty(0, np.intp)
        for name, operand in self.variant.signature.outputs.items():
            format, wanted = operand.format, expected[name]
            if isinstance(wanted, Term):
                verdict = within_bound(wanted, results[name], format, self.arithmetic(format), self.bench.settings.ulps)
            else:
                verdict = exactly(wanted, results[name], format)
            self.unconstrained += verdict.unconstrained
            if len(verdict.wrong):
                self.failed_output, wrong = name, np.union1d(wrong, verdict.wrong)
        self.failing += len(wrong)
        for index in wrong[: FAILURES_KEPT - len(self.failures)]:
            self.failures.append({name: float(elements[index]) for name, elements in operands.items()})

    def note_error(self, ulps: float, point: Point) -> None:
        if ulps > self.worst:
            self.worst, self.worst_at = ulps, point
