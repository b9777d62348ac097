"""Runs further cases for one block, within a budget. The budget counts work and not time, so runs agree."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from vertex_tests.run.bench import Bench, run_case
from vertex_tests.run.session import Session
from vertex_tests.spec.cases import VertexCase
from vertex_tests.spec.findings import Outcome
from vertices.backends.protocol import HasGlobals
from vertices.errors import UsageError

ROUND_TRIP, A_NEW_PROCESS = 1200, 500_000  # microseconds


class OutOfBudget(Exception):
    pass


@dataclass(frozen=True)
class Probe:
    """A case that is in no report, and that may not even be legal."""

    case: VertexCase
    settings: Mapping[str, Any] = field(default_factory=dict)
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
    try:
        with bench.adjusted(**probe.settings, save_failures=None, print_buffers=False, report=False):
            outcome, _ = bench.check(bench.stage(case.variant, bench.call_of(case), case.placement, case.order))
    except UsageError:
        return Outcome(is_skipped=True)
    finally:
        bench.tells_history = told
    checker = bench.last_checker
    log, is_native = checker.result.log, checker.launcher.kernel.traits.is_native
    launch = 0.03 * int(log.columns.accesses.sum()) + len(log) * (1 if is_native else 15)
    return replace(
        outcome, microseconds=(launch + 0.03 * checker.trial.call.elements + 300) * (3 if outcome.findings else 1)
    )


class Lab:
    def __init__(self, session: Session, block: Collection[str], seconds: float) -> None:
        self._session, self._block, self.left = session, block, seconds * 1e6
        self._outcomes: dict[tuple[str, int], tuple[VertexCase, Outcome]] = {}

    def shows(self, case: VertexCase) -> bool:
        """Whether the case would be one of the block's."""
        outcome, rules = self._outcome(case), self._session.rules
        if rules.status(case.vertex, outcome) != "failed":
            return False
        return rules.first_unexpected(case.vertex, outcome).block in self._block

    def fails(self, case: VertexCase) -> bool | None:
        """None if the case is not legal, or if another fault may hide this one or cause its like."""
        outcome = self._outcome(case)
        if self.shows(case) or any(each.block in self._block and each.kind != "mismatch" for each in outcome.findings):
            return True
        return None if outcome.findings or outcome.is_skipped else False

    def tried(self, verdict: bool) -> list[VertexCase]:
        return [case for case, _ in self._outcomes.values() if self.fails(case) is verdict]

    def cost_of(self, case: VertexCase) -> float:
        return self._outcome(case).microseconds

    def passes_with(self, case: VertexCase, settings: Mapping[str, Any]) -> bool:
        outcome = self._paid_for(Probe(case, settings))
        return not (outcome.findings or outcome.is_skipped)

    def _outcome(self, case: VertexCase) -> Outcome:
        if (key := (f"{case.description} {case.placement.offset}", case.seed)) not in self._outcomes:
            self._outcomes[key] = case, self._paid_for(Probe(case))
        return self._outcomes[key][1]

    def _paid_for(self, probe: Probe) -> Outcome:
        if self.left <= 0:
            raise OutOfBudget
        outcome = self._session.outcome_of(probe)
        has_died = outcome.findings and not outcome.microseconds
        self.left -= ROUND_TRIP + (A_NEW_PROCESS if has_died else outcome.microseconds)
        if any(finding.kind == "timeout" for finding in outcome.findings):
            self.left = 0
        return outcome
