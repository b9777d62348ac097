"""`--xfail`: findings that are known, and strictly expected."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

from vertex_tests.options.declaration import Options
from vertex_tests.options.groups import History, Reporting, Running
from vertex_tests.spec.findings import KINDS, Finding, Outcome
from vertices.errors import UsageError
from vertices.model import names


@dataclass(frozen=True)
class Rule:
    text: str
    pattern: re.Pattern[str]
    kind: str
    reason: str = "expected by --xfail"
    origin: str = ""  # of a waiver: where the settings state it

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
    wants_every_case: bool = False  # the search goes on after a failure, since a baseline may know that one

    @staticmethod
    def of(given: Options, waivers: Iterable[Rule] = ()) -> "Rules":
        rules, history = [*map(Rule.parse, given.of(Reporting).xfail), *waivers], given.of(History)
        return Rules(rules, given.of(Running).fail_fast, bool(history.baseline or history.save_baseline))

    def expecting(self, variant: str, finding: Finding) -> list[str]:
        """The rules that expect a finding, of the case's variant or of a vertex that the case ran."""
        return [
            rule.text
            for rule in self.rules
            if rule.kind == finding.kind and (rule.names(variant) or rule.names(finding.vertex or variant))
        ]

    def status(self, variant: str, outcome: Outcome) -> str:
        if not outcome.findings:
            return "passed"
        return "xfailed" if all(self.expecting(variant, finding) for finding in outcome.findings) else "failed"

    def first_unexpected(self, variant: str, outcome: Outcome) -> Finding:
        return next(finding for finding in outcome.findings if not self.expecting(variant, finding))

    def ends_the_job(self, variant: str, outcome: Outcome) -> bool:
        """After a hang that only the clock has ended, each further one would take as long again."""
        if self.fails_fast and self.status(variant, outcome) == "failed":
            return True
        fatal = [each for each in outcome.findings if each.is_fatal]
        return any(each.kind == "timeout" or not self.expecting(variant, each) for each in fatal)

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
