"""The findings that a run expects: those of `--xfail`, of a waiver, or of the baseline."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from vertex_tests.options.declaration import Options
from vertex_tests.options.groups import History, Reporting, Running
from vertex_tests.results.baselines.known import Known, meets
from vertex_tests.spec.findings import KINDS, Finding, Outcome
from vertex_tests.spec.jobs import Case
from vertices.errors import UsageError
from vertices.model import names


@dataclass(frozen=True)
class Rule:
    text: str
    pattern: re.Pattern[str]
    kind: str
    reason: str = "expected by --xfail"
    origin: str = ""  # of a waiver: where the settings state it
    when: str | None = None  # the calls in which it expects that

    @staticmethod
    def parse(text: str) -> "Rule":
        regex, colon, kind = text.rpartition(":")
        if not colon:
            raise UsageError(f"--xfail takes REGEX:KIND, not {text!r}")
        if kind.strip().lower() not in KINDS:
            raise UsageError(f"--xfail: unknown kind {kind!r}; choose from {', '.join(KINDS)}")
        try:
            return Rule(text, re.compile(regex), kind.strip().lower())
        except re.error as error:
            raise UsageError(f"--xfail: bad regular expression {regex!r}: {error}") from None

    @property
    def when_unmet(self) -> str:
        if self.origin:
            return f"xfail {self.kind} for {self.origin} matched no finding; if the fault is fixed, remove the waiver"
        return f"--xfail {self.text!r} matched no finding; if the fault is fixed, remove the rule"

    def names(self, variant: str) -> bool:
        return names.selects(self.pattern, variant)


@dataclass(frozen=True)
class Rules:
    rules: Sequence[Rule] = ()
    fails_fast: bool = False
    wants_every_case: bool = False  # even after a failure, since a baseline may know that one
    known: Mapping[str, Known] = field(default_factory=dict)  # by variant

    @staticmethod
    def of(given: Options, waivers: Iterable[Rule] = ()) -> "Rules":
        rules, history = [*map(Rule.parse, given.of(Reporting).xfail), *waivers], given.of(History)
        return Rules(rules, given.of(Running).fail_fast, bool(history.baseline or history.save_baseline))

    def waiving(self, case: Case, outcome: Outcome, finding: Finding) -> list[str]:
        """The rules that expect a finding, of the case's variant or of a vertex that the case ran."""
        return [
            rule.text
            for rule in self.rules
            if rule.kind == finding.kind and (rule.names(case.vertex) or rule.names(finding.vertex or case.vertex))
            if meets(rule.when, case, outcome)
        ]

    def expects(self, case: Case, outcome: Outcome, finding: Finding) -> bool:
        """Where the baseline knows the calls, it has the last word, so that a waiver hides nothing new."""
        if known := self.known.get(case.vertex):
            return known.has(case, outcome, finding)
        return bool(self.waiving(case, outcome, finding))

    def has_passed(self, case: Case) -> bool:
        """As far as the baseline tells. No budget may leave such a call out, or a new fault could hide in it."""
        return case.vertex in self.known and self.known[case.vertex].has_passed(case)

    def unexpected(self, case: Case, outcome: Outcome) -> list[Finding]:
        return [each for each in outcome.findings if not self.expects(case, outcome, each)]

    def status(self, case: Case, outcome: Outcome) -> str:
        if not outcome.findings:
            return "passed"
        return "failed" if self.unexpected(case, outcome) else "xfailed"

    def ends_the_job(self, case: Case, outcome: Outcome) -> bool:
        """After a hang that only the clock has ended, each further one would take as long again."""
        if self.fails_fast and self.unexpected(case, outcome):
            return True
        if any(each.is_fatal and each.kind == "timeout" for each in outcome.findings):
            return True
        return not self.wants_every_case and any(each.is_fatal for each in self.unexpected(case, outcome))

    def why_expected(self, met: Collection[str]) -> str:
        rules = [rule for rule in self.rules if rule.text in met]
        kinds, reasons = dict.fromkeys(each.kind for each in rules), dict.fromkeys(each.reason for each in rules)
        return f"{', '.join(kinds)}: {'; '.join(reasons)}"

    def to_be_met(self, due: Collection[str], elsewhere: Collection[str]) -> dict[str, tuple[str, list[str]]]:
        """For each rule that this run can judge, what to say if it is not met, and the variants that it names."""
        return {
            rule.text: (rule.when_unmet, list(filter(rule.names, due)))
            for rule in self.rules
            if not any(map(rule.names, elsewhere))
        }
