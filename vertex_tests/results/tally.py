"""One job's results, gathered as they come."""

import json
import tempfile
from collections import Counter
from collections.abc import Iterator
from typing import Any

from vertex_tests.options.groups import Reporting
from vertex_tests.results.blocks import Block, joined
from vertex_tests.results.cycle_table import CycleTables
from vertex_tests.results.expected_failures import Rules
from vertex_tests.spec.cases import VertexCase
from vertex_tests.spec.findings import Finding, Outcome
from vertex_tests.spec.jobs import Case
from vertex_tests.spec.request import Request
from vertices.machine.coverage import Coverage
from vertices.model.call import Size
from vertices.text import command_line, printable

SPOOL_BYTES = 2**18  # beyond this a job's entries wait on disk, so that memory stays flat


class Tally:
    def __init__(self, name: str, request: Request, rules: Rules) -> None:
        self.name = name
        self.statuses: Counter[str] = Counter()
        self.measures: Counter[str] = Counter()
        self.reads_past: Counter[str] = Counter()  # the furthest, for each operand
        self._line_counts: dict[tuple[int, str, str], int] = {}
        self._cycles = CycleTables()
        self.elements = self.unconstrained = 0
        self.unchecked: dict[str, None] = {}
        self.assumes: dict[str, None] = {}
        self.has_stopped = False  # before its last case
        self.is_finished = False  # as it is not if --fail-fast has ended the run
        self._blocks: dict[str, Block] = {}
        self.findings: dict[tuple[str, str | None], Finding] = {}  # the first of each kind and field
        self.met_rules: dict[str, None] = {}
        self.expected: dict[str, None] = {}  # the keys of the findings that were
        self.needs_the_baseline = False  # which alone has expected one
        self.failed_calls, self.unjudged_calls = dict[str, Size | None](), dict[str, Size | None]()  # for a baseline
        self.keys_by_call: dict[str, set[str]] = {}  # of those that have failed, and whose outcome is complete
        self.coverage: Coverage = {}
        self._settings = request.settings
        self._flags = request.settings.flags()
        self._rules = rules
        self._keep_entries = bool(request.given.of(Reporting).json)
        self._entries = tempfile.SpooledTemporaryFile(SPOOL_BYTES, "w+", encoding="utf-8")  # noqa: SIM115
        self._printed = tempfile.SpooledTemporaryFile(SPOOL_BYTES, "w+", encoding="utf-8")  # noqa: SIM115

    def add(self, case: Case | None, outcome: Outcome | None) -> None:
        """A job ends with no case, and perhaps with an outcome that has its coverage."""
        if case is None:
            self.is_finished = True
            self.coverage = outcome.coverage if outcome else {}
            self._blocks = {each.name: each for each in joined(self._blocks.values())}
            return
        if self._rules.wants_every_case and (not outcome or outcome.is_skipped or outcome.findings):
            calls = self.failed_calls if outcome and outcome.findings else self.unjudged_calls
            is_no_case = outcome and not outcome.cases
            calls[case.description] = case.size if isinstance(case, VertexCase) and not is_no_case else None
            if outcome and outcome.is_complete:
                self.keys_by_call[case.description] = {each.key for each in outcome.findings}
        if outcome and not outcome.cases:  # a draw that turned out to be no case
            self.unchecked |= dict.fromkeys(outcome.unchecked)
            if outcome.assumes:
                self.assumes[outcome.assumes] = None
            return
        status = "skipped" if outcome is None else self._absorb(case, outcome)
        if outcome is None:
            self.has_stopped = True
            self.unchecked[f"the cases of {case.vertex} after its first crash, timeout or debugger's stop"] = None
        self.statuses[status] += outcome.cases if outcome else 1
        if self._keep_entries:
            self._entries.write(json.dumps(self._entry(case, status, outcome or Outcome())) + "\n")
        for follow_up in outcome.follow_ups if outcome else ():
            self.add(*follow_up)

    def entries(self) -> Iterator[str]:
        """Each case as a line of JSON. They can be read once."""
        with self._entries as lines:
            lines.seek(0)
            yield from lines

    def printed(self) -> Iterator[str]:
        with self._printed as lines:
            lines.seek(0)
            yield from lines
        yield from (printable(line + "\n") for line in self._cycles.lines())
        if self._line_counts:
            width = max(len(source) for _, source, _ in self._line_counts)
            yield f"{self.name}: how often each bundle was issued, by all threads in all cases\n"
            for (_, source, text), count in self._line_counts.items():
                yield printable(f"{count:>12}  {source:<{width}}  {text}\n")

    def remarks(self) -> list[str]:
        remarks = [f"reads {count} bytes past {name}" for name, count in sorted(self.reads_past.items())]
        if self._settings.report:
            remarks += [f"{count} {measure.replace('_', ' ')}" for measure, count in self.measures.items()]
        return remarks

    @property
    def blocks(self) -> list[Block]:
        """The smallest first."""
        return sorted(self._blocks.values(), key=lambda block: block.least.weight)

    def failure_reports(self) -> list[str]:
        return [block.described(self._replay(block.least)) for block in self.blocks]

    def failure_entries(self) -> list[dict[str, Any]]:
        return [block.entry(self._replay(block.least)) for block in self.blocks]

    def _absorb(self, case: Case, outcome: Outcome) -> str:
        self.elements += outcome.elements
        self.unconstrained += outcome.unconstrained
        if outcome.measures:
            self.measures.update(outcome.measures)
        for name, count in outcome.reads_past.items():
            self.reads_past[name] = max(self.reads_past[name], count)
        for position, (source, text, count) in enumerate(outcome.line_counts):
            self._line_counts[position, source, text] = self._line_counts.get((position, source, text), 0) + count
        for timing in outcome.timings:
            self._cycles.add(timing)
        if outcome.unchecked:
            self.unchecked |= dict.fromkeys(outcome.unchecked)
        if outcome.is_skipped:
            return "skipped"
        if outcome.printed:
            self._printed.write(printable(f"{case.vertex} {case.description}\n{outcome.printed}"))
        for finding in outcome.findings:
            self.findings.setdefault((finding.kind, finding.field), finding)
            self.met_rules |= dict.fromkeys(waiving := self._rules.waiving(case, outcome, finding))
            if self._rules.expects(case, outcome, finding):
                self.expected[finding.key] = None
                self.needs_the_baseline |= not waiving
        if not (unexpected := self._rules.unexpected(case, outcome)):
            return "xfailed" if outcome.findings else "passed"
        name = unexpected[0].block
        self._blocks.setdefault(name, Block(name, case, outcome)).add(case, outcome)
        return "failed"

    def _entry(self, case: Case, status: str, outcome: Outcome) -> dict[str, Any]:
        return {
            "id": f"{case.vertex} {case.description}",
            "vertex": case.vertex,
            "status": status,
            "findings": [self._finding(case, outcome, finding) for finding in outcome.findings],
            "replay": self._replay(case),
            "elements": outcome.elements,
            "unconstrained": outcome.unconstrained,
            **({"reads_past": outcome.reads_past} if outcome.reads_past else {}),
            **outcome.measures,
            **outcome.details,
        }

    def _finding(self, case: Case, outcome: Outcome, finding: Finding) -> dict[str, Any]:
        return {**finding.reported(), "expected": self._rules.expects(case, outcome, finding)}

    def _replay(self, case: Case) -> str:
        if not (words := case.replay()):  # a caller's own arrays
            return ""
        command, *rest = words
        files = list(dict.fromkeys(self._settings.family))
        if files and command.endswith(".py"):  # a file that the user named may only import the family
            command = files.pop(0)
        flags = [flag for flag in self._flags if (command, flag) != ("auto", "--infer")]
        return command_line(
            ["vertex-test", command, *(word for file in files for word in ("--family", file)), *flags, *rest]
        )
