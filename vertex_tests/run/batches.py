"""Runs cases in batches. The outcomes are those that a bench gives for one case at a time."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

from vertex_tests.generate.inputs import call_of
from vertex_tests.judge.checker import has_threads
from vertex_tests.judge.quick.rehearsal import Rehearsal
from vertex_tests.judge.quick.together import Claim, Together
from vertex_tests.run.bench import SMALL, Bench
from vertex_tests.spec.cases import VertexCase
from vertex_tests.spec.findings import Finding, Outcome
from vertex_tests.spec.jobs import Case
from vertex_tests.spec.trial import Trial
from vertices.errors import UsageError

BATCH = 256  # cases whose values are judged together
AHEAD = 32  # cases that are staged together

Announce = Callable[[int], object]  # is told the position of each case before it runs

_rehearsal = lru_cache(maxsize=8)(Rehearsal)


class _Staged(NamedTuple):
    trial: Trial
    claim: Claim | None


def outcomes(bench: Bench, cases: Iterable[Case], announce: Announce = lambda position: None) -> Iterator[Outcome]:
    """One for each case, up to the first that crashes or hangs."""
    together = Together(bench.settings)
    waiting = enumerate(_staged_ahead(bench, iter(cases), together))
    while not bench.has_debugged:
        done = list[tuple[Case, Outcome]]()
        for position, (case, staged) in islice(waiting, BATCH):
            announce(position)
            done.append((case, outcome := _unsettled(bench, case, staged, together)))
            if outcome.findings:  # whoever is waiting may want no more
                break
        doubted = set(map(id, together.doubted()))
        for case, outcome in done:
            yield (settled := _alone(bench, case) if id(outcome) in doubted else outcome)
            if settled.is_fatal:
                return
        if not done:
            return


def _staged_ahead(bench: Bench, cases: Iterator[Case], together: Together) -> Iterator[tuple[Case, _Staged | None]]:
    """Small cases take each step side by side, which keeps its code in the processor's caches."""
    while group := list(islice(cases, AHEAD)):
        small = [case for case in group if isinstance(case, VertexCase) and case.weight <= SMALL]
        staged: dict[int, _Staged] = {}
        with suppress(UsageError):  # it comes again, in its own case's turn
            calls = [(case, call_of(case)) for case in small]
            trials = {id(case): bench.stage(case.variant, call, case.placement, case.order) for case, call in calls}
            staged = {key: _Staged(trial, together.claim(trial)) for key, trial in trials.items()}
        yield from ((case, staged.get(id(case))) for case in group)


def _unsettled(bench: Bench, case: Case, staged: _Staged | None, together: Together) -> Outcome:
    """Its values may be left to `together`."""
    if not isinstance(case, VertexCase):
        return bench.outcome_of(case)
    call = staged.trial.call if staged else call_of(case)
    if skipped := bench.skipped(case, call.elements):
        return skipped
    trial = staged.trial if staged else bench.stage(case.variant, call, case.placement, case.order)
    claim = staged.claim if staged else together.claim(trial)
    return (claim and _rehearsed(bench, trial, claim)) or bench.check(trial, claim)[0]


def _rehearsed(bench: Bench, trial: Trial, claim: Claim) -> Outcome | None:
    settings, signature, kernel = bench.settings, trial.call.signature, bench.kernel_for(trial.variant)
    if not kernel.engine or settings.print_buffers or settings.cycles or settings.report:
        return None
    if not (
        passed := _rehearsal(kernel.engine, signature, settings.over_read, has_threads(signature, kernel)).of(trial)
    ):
        return None
    claim(passed.outputs, outcome := Outcome(reads_past=passed.reads_past))
    bench.effort = bench.effort.after_work(trial.call, *passed.work)
    return outcome


def _alone(bench: Bench, case: Case) -> Outcome:
    """A case with a wrong value runs again by itself, for the message."""
    if not (outcome := bench.outcome_of(case)).findings:
        text = "a result was wrong, and right when the case ran again: the kernel keeps something between calls"
        outcome.findings.append(Finding("uninitialised", None, text))
    return outcome
