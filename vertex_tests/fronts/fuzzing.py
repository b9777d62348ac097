"""Hypothesis draws the cases in this process; a session runs them, wherever it runs kernels."""

import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from random import Random
from typing import Any

import hypothesis
from hypothesis.errors import Flaky, Unsatisfiable

from vertex_tests.discover.families import plan_of
from vertex_tests.discover.plan import Plan
from vertex_tests.fronts import strategies
from vertex_tests.generate.matrix import Fixed, refitted
from vertex_tests.generate.patterns import ORIGINAL
from vertex_tests.run.schedule import Event
from vertex_tests.run.selection import Selection
from vertex_tests.run.session import Session
from vertex_tests.spec.cases import VertexCase
from vertex_tests.spec.findings import Outcome
from vertex_tests.spec.jobs import Case, Job, Operation
from vertex_tests.spec.request import Request
from vertex_tests.spec.variant import Variant
from vertices.errors import UsageError

SECONDS_TO_SHRINK = 20

Result = tuple[Case, Outcome]


class _Failed(Exception):
    pass


class _Enough(BaseException):
    """Passes through Hypothesis, which would otherwise go on shrinking."""


def _cases_of(subject: Variant | Operation, session: Session) -> hypothesis.strategies.SearchStrategy[Case]:
    if isinstance(subject, Operation):
        return subject.strategy()
    settings = session.settings
    fixed = Fixed.under(settings, demands=session.inventory.demands_of(subject))
    alone: Any = strategies.cases(subject, settings.padding).map(lambda case: refitted(case, fixed))
    if settings.reenacts and subject.original:
        alone = alone.map(_with_the_originals_data)
    return alone | subject.operation.strategy() if subject.operation else alone


def _with_the_originals_data(case: VertexCase) -> VertexCase:
    """Its tolerances hold only for its own ranges."""
    signature, original = case.variant.signature, case.variant.original
    assert original
    values = {name: value for name, value in case.values.items() if name in signature.scalars}
    return replace(case, pattern=ORIGINAL, values={**values, **original.scalars(signature, Random(case.seed))})


def plan(request: Request, session: Session, targets: Selection[Variant | Operation], examples: int, seed: int) -> Plan:
    by_name = {each.name: each for each in targets.items}

    def drive(session: Session, jobs: Sequence[Job]) -> Iterator[Event]:
        for index, job in enumerate(jobs):
            for case, outcome in _fuzz(by_name[job.name], session, examples, seed):
                yield Event(index, case, outcome)
            yield Event(index, None, None)
            if session.has_stopped:
                return

    jobs = [Job(name, tuple) for name in by_name]  # whose cases are drawn as they run
    return plan_of(request, session, targets.with_items(jobs), drive=drive)


def _fuzz(subject: Variant | Operation, session: Session, examples: int, seed: int) -> Iterator[Result]:
    """The cases tried up to the first failure, and then that failure at its smallest."""
    passes: dict[str, Result] = {}
    failures: list[Result] = []
    deadline = float("inf")

    @hypothesis.seed(f"{subject.name} {seed}")
    @hypothesis.settings(
        max_examples=examples,
        database=None,
        deadline=None,
        phases=[hypothesis.Phase.generate, hypothesis.Phase.shrink],
        suppress_health_check=list(hypothesis.HealthCheck),
        verbosity=hypothesis.Verbosity.quiet,
    )
    @hypothesis.given(_cases_of(subject, session))
    def passes_every_check(case: Case) -> None:
        nonlocal deadline
        outcome = session.outcome_of(case)
        hangs = any(finding.kind == "timeout" for finding in outcome.findings)
        fails = session.rules.status(case, outcome) == "failed"
        if fails and not (hangs and failures):
            failures.append((case, outcome))
            deadline = min(deadline, time.monotonic() + SECONDS_TO_SHRINK)
        elif not failures:
            passes[str(case.replay())] = (case, outcome)
        if hangs or session.has_stopped or time.monotonic() > deadline:
            raise _Enough
        if fails:
            raise _Failed

    try:
        with suppress(_Failed, _Enough, Flaky):
            passes_every_check()
    except Unsatisfiable:
        raise UsageError(f"{subject.name}: no case fits the tile and meets the family's `requires`") from None
    yield from passes.values()
    if failures:  # of the lightest, the last has been shrunk furthest
        yield min(reversed(failures), key=lambda failure: failure[0].weight)
