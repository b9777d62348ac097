"""Runs further cases for one block, within a budget. The budget counts work and not time, so runs agree."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from vertex_tests.results.blocks import Block
from vertex_tests.results.cures import KINDS, Cure
from vertex_tests.run.bench import Bench, run_case
from vertex_tests.run.session import Session
from vertex_tests.spec.cases import VertexCase
from vertex_tests.spec.findings import BEFORE_VALUES, Outcome
from vertices.backends.protocol import HasGlobals
from vertices.errors import UsageError

ROUND_TRIP, A_NEW_PROCESS = 1200, 500_000  # microseconds
STEP, TRACED = 0.01, 0.1  # and those of a step of the kernel, and of an access in a trace of its twin


class OutOfBudget(Exception):
    pass


@dataclass(frozen=True)
class Probe:
    """A case that is in no report, and that may not even be legal."""

    case: VertexCase
    cures: Sequence[Cure] = ()
    may_hang: bool = False  # so it is given up soon
    description = ""
    weight = 0

    @property
    def vertex(self) -> str:
        return self.case.vertex

    def replay(self) -> list[str]:
        return []


@run_case.register
def _run(probe: Probe, bench: Bench) -> Outcome:
    case, told, bench.tells_history = probe.case, bench.tells_history, False
    if isinstance(kernel := bench.kernels.get(case.vertex), HasGlobals) and kernel.globals:
        kernel.globals.restore()  # as in a replay
    if probe.may_hang:
        bench.workload = bench.workload._replace(patience=0)
    changes: dict[str, Any] = {"save_failures": None, "print_buffers": False, "report": False}
    for option, value in probe.cures:
        if option == "align_start":
            case = replace(case, placement=replace(case.placement, align_start=int(value)))
        elif KINDS[option].is_a_list:
            changes[option] = (*changes.get(option, getattr(bench.settings, option)), value)
        else:
            changes[option] = value
    referee = bench.referee_of(case.variant)
    traced = referee.work
    try:
        with bench.adjusted(**changes):
            outcome, _ = bench.check(bench.stage(case.variant, bench.call_of(case), case.placement, case.order))
    except UsageError:
        return Outcome(is_skipped=True, microseconds=TRACED * (referee.work - traced))
    finally:
        bench.tells_history = told
    checker = bench.last_checker
    log, elements = checker.result.log, checker.trial.call.elements
    launch = 0.03 * int(log.columns.accesses.sum()) + len(log) * (1 if checker.launcher.kernel.traits.is_native else 15)
    launch += STEP * (checker.result.steps + sum(checker.result.bundles))
    microseconds = (launch + 0.03 * elements + 300) * (3 if outcome.findings else 1)
    microseconds += TRACED * (referee.work - traced)
    return replace(outcome, microseconds=microseconds, work=elements if log.columns.store.any() else 0)


class Lab:
    def __init__(self, session: Session, block: Block, seconds: float) -> None:
        self._may_hang = "timeout" in block.kinds
        self._precedes_values = block.outcome.findings[0].kind in BEFORE_VALUES
        self._session, self._block, self.left = session, block.names, seconds * 1e6
        self._outcomes: dict[tuple[str, int], tuple[VertexCase, Outcome]] = {}

    def shows(self, case: VertexCase) -> bool:
        """Whether the case would be one of the block's."""
        return any(each.block in self._block for each in self._session.rules.unexpected(case, self._outcome(case))[:1])

    def fails(self, case: VertexCase) -> bool | None:
        """None if the case is not legal, or if another fault may hide this one or cause its like."""
        outcome = self._outcome(case)
        unexpected = self._session.rules.unexpected(case, outcome)
        if self.shows(case) or any(each.block in self._block and each.kind != "mismatch" for each in unexpected):
            return True
        hiding = [each for each in outcome.findings if not (self._precedes_values and each.kind == "mismatch")]
        return None if hiding or outcome.is_skipped else False

    def tried(self, verdict: bool) -> list[VertexCase]:
        return [case for case, _ in self._outcomes.values() if self.fails(case) is verdict]

    def cost_of(self, case: VertexCase) -> float:
        return self._outcome(case).microseconds

    def under(self, case: VertexCase, cures: Sequence[Cure]) -> Outcome:
        """With only the findings that are not expected."""
        outcome = self._paid_for(Probe(case, cures, self._may_hang))
        return replace(outcome, findings=self._session.rules.unexpected(case, outcome))

    def _outcome(self, case: VertexCase) -> Outcome:
        if (key := (f"{case.description} {case.placement.offset}", case.seed)) not in self._outcomes:
            self._outcomes[key] = case, self._paid_for(Probe(case, may_hang=self._may_hang))
        return self._outcomes[key][1]

    def _paid_for(self, probe: Probe) -> Outcome:
        if self.left <= 0:
            raise OutOfBudget
        outcome = self._session.outcome_of(probe)
        has_died = outcome.findings and not outcome.microseconds
        self.left -= ROUND_TRIP + (A_NEW_PROCESS if has_died else outcome.microseconds)
        if any(each.kind == "timeout" and (each.is_fatal or not self._may_hang) for each in outcome.findings):
            self.left = 0
        return outcome
