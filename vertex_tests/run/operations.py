"""Runs an operation with every vertex call checked, and a user's kernels in the built-ins' place."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from random import Random
from typing import Any, TypeVar

import numpy as np

from vertex_tests.numerics.comparison import Comparison, arithmetic_for, number, within_bound
from vertex_tests.numerics.intervals import Arithmetic
from vertex_tests.numerics.terms import Term
from vertex_tests.run.bench import Bench
from vertex_tests.spec.findings import Finding, Outcome
from vertex_tests.spec.variant import Variant
from vertices.families.execute import in_rows
from vertices.machine.placement import STYLES, Placement
from vertices.model.binding import bind
from vertices.model.formats import Array, Format
from vertices.ops.machine import Machine

T = TypeVar("T")


class _Stopped(Exception):
    """What follows a faulty call would only repeat its fault."""


class CheckedRun:
    def __init__(self, bench: Bench, variants: Iterable[Variant]) -> None:
        self.bench = bench
        self.outcome = Outcome()
        self.machine = Machine(self._execute)
        self.is_stochastic = bench.settings.stochastic_rounding is not None
        self._variants = {variant.name: variant for variant in variants}
        self._rng = Random(0)
        self._ran: set[str] = set()

    def of(self, operation: Callable[[Machine], T]) -> T | None:
        """The operation's result, or None if one of its vertex calls has a finding."""
        settings = self.bench.settings
        try:
            # PopLibs looks only at the end result.
            with self.bench.adjusted(ignore_data=settings.ignore_data or settings.reenacts):
                result = operation(self.machine)
        except _Stopped:
            return None
        if self.bench.kernels and self._ran.isdisjoint(self.bench.kernels):
            self.outcome.unchecked += (f"your kernels, in an operation that ran only {', '.join(sorted(self._ran))}",)
        return None if settings.ignore_data else result

    def within_bound(self, term: Term, actual: Array, format: Format, declared: Arithmetic | None = None) -> Comparison:
        return within_bound(
            term, actual, format, arithmetic_for(declared, format, self.is_stochastic), self.bench.settings.ulps
        )

    def judge(self, name: str, actual: Array, verdict: Comparison) -> None:
        """Enter the verdict on one of the operation's own results."""
        self.outcome.elements += actual.size
        self.outcome.unconstrained += verdict.unconstrained
        if len(verdict.wrong):
            first = int(verdict.wrong[0])
            where = ",".join(map(str, np.unravel_index(first, actual.shape)))
            message = f"{name}[{where}] is {number(actual.flat[first])}; {verdict.explain(first)}"
            self.fail(name, f"{message}\n{len(verdict.wrong)} of {actual.size} elements are affected")

    def fail(self, name: str, message: str) -> None:
        self.outcome.findings.append(Finding("mismatch", name, message))

    def _execute(self, name: str, fields: Mapping[str, Any]) -> Mapping[str, Array]:
        variant, rng, total = self._variants[name], self._rng, self.outcome
        call = bind(variant.signature, fields)
        placement = Placement(rng.choice(list(STYLES)), rng.random() < 0.5, rng.randrange(4))
        order = rng.sample(range(variant.signature.workers), variant.signature.workers)
        outcome, outputs = self.bench.check(self.bench.stage(variant, call, placement, order))
        self._ran.add(name)
        total.printed += outcome.printed
        total.timings += outcome.timings
        total.unchecked = tuple(dict.fromkeys(total.unchecked + outcome.unchecked))
        total.measures |= {key: total.measures.get(key, 0) + count for key, count in outcome.measures.items()}
        if outcome.findings:
            step, tile = self.machine.current
            where = f"\nin {name}, on tile {tile}, in the step '{step}'"
            total.findings = [replace(each, message=each.message + where, vertex=name) for each in outcome.findings]
            total.snapshot = outcome.snapshot
            raise _Stopped
        return in_rows(call, outputs)
