"""Runs cases in batches, for the shortcut for values. The outcomes are those of one case at a time."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import islice, tee
from typing import TypeGuard

from vertex_tests.generate.inputs import call_of
from vertex_tests.judge.checker import Checker
from vertex_tests.judge.shortcuts import values
from vertex_tests.results.expected_failures import Rules
from vertex_tests.run.bench import SMALL, Bench
from vertex_tests.spec.cases import VertexCase
from vertex_tests.spec.findings import Outcome
from vertex_tests.spec.jobs import Case
from vertex_tests.spec.trial import Trial
from vertices.errors import UsageError

BATCH = 256  # cases
AHEAD = 32

Announce = Callable[[int], object]  # is told the position of a case before its kernel may run


def outcomes(
    bench: Bench, cases: Iterable[Case], announce: Announce = lambda position: None, rules: Rules | None = None
) -> Iterator[Outcome]:
    """One for each case, up to the first that hangs, or crashes when no rule expects it."""
    cases, again = tee(cases)
    for outcome, case in zip(_outcomes(bench, cases, announce), again, strict=False):
        yield outcome
        if bench.has_debugged or (outcome.findings and (rules or Rules()).ends_the_job(case, outcome)):
            return


def _outcomes(bench: Bench, cases: Iterable[Case], announce: Announce) -> Iterator[Outcome]:
    waiting: dict[int, Checker] = {}

    def finished() -> Iterator[Outcome]:
        sound = {position: (each.trial, each.result.outputs) for position, each in waiting.items() if each.can_wait}
        counts = dict(zip(sound, values.passed(list(sound.values()), bench.settings.ulps), strict=True))
        for position in list(waiting):
            announce(position)
            yield bench.finish(waiting.pop(position), counts.get(position))

    for position, (case, trial) in enumerate(_staged_ahead(bench, iter(() if bench.has_debugged else cases))):
        if (not trial or bench.workload.may_cut_short) and _is_batched(case, bench):
            trial = bench.trial_of(case)
        if not isinstance(trial, Trial):
            yield from finished() if waiting else ()
            announce(position)
            yield trial or bench.outcome_of(case)
            continue
        announce(position)
        waiting[position] = checker = bench.start(trial)
        if len(waiting) == BATCH or not checker.can_wait:
            yield from finished()
    yield from finished()


def _is_batched(case: Case, bench: Bench) -> TypeGuard[VertexCase]:
    return isinstance(case, VertexCase) and values.applies(case.variant, bench.settings)


def _staged_ahead(bench: Bench, cases: Iterator[Case]) -> Iterator[tuple[Case, Trial | Outcome | None]]:
    """Small cases take each step side by side, which keeps its code in the processor's caches."""
    while group := list(islice(cases, AHEAD)):
        trials: dict[int, Trial] = {}
        with suppress(UsageError):  # it comes again, in its own case's turn
            small = {at: each for at, each in enumerate(group) if _is_batched(each, bench) and each.weight <= SMALL}
            calls = [(at, each, call_of(each)) for at, each in small.items()]
            trials = {at: bench.stage_case(each, call) for at, each, call in calls}
        yield from ((case, trials.get(at)) for at, case in enumerate(group))
