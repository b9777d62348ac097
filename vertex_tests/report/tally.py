"""One job's results, gathered as they come."""

import json
import tempfile
import textwrap
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from vertex_tests.report.expected_failures import Rules
from vertex_tests.spec.findings import Finding, Outcome
from vertex_tests.spec.jobs import Case
from vertex_tests.spec.request import Request
from vertex_tests.spec.settings import Reporting
from vertices.machine.coverage import Coverage
from vertices.text import command_line, printable

SPOOL_BYTES = 2**18  # beyond this a job's entries wait on disk, so that memory stays flat


@dataclass
class Failure:
    """Cases that fail in the same way."""

    smallest: Case
    outcome: Outcome
    count: int = 1


class Tally:
    def __init__(self, name: str, request: Request) -> None:
        self.name = name
        self.statuses: Counter[str] = Counter()
        self.measures: Counter[str] = Counter()
        self.reads_past: Counter[str] = Counter()  # the furthest, for each operand
        self._line_counts: dict[tuple[int, str, str], int] = {}
        self.elements = self.unconstrained = 0
        self.unchecked: dict[str, None] = {}
        self._failures: dict[frozenset[str], Failure] = {}
        self.met_rules: dict[str, None] = {}
        self.coverage: Coverage = {}
        self._settings = request.settings
        self._flags = request.settings.flags()
        self._rules = Rules.of(request.given)
        self._keep_entries = bool(request.given.of(Reporting).json)
        self._entries = tempfile.SpooledTemporaryFile(SPOOL_BYTES, "w+", encoding="utf-8")  # noqa: SIM115
        self._printed = tempfile.SpooledTemporaryFile(SPOOL_BYTES, "w+", encoding="utf-8")  # noqa: SIM115

    def add(self, case: Case | None, outcome: Outcome | None) -> None:
        """A job ends with no case, and perhaps with an outcome that has its coverage."""
        if case is None:
            self.coverage = outcome.coverage if outcome else {}
            return
        status = "skipped" if outcome is None else self._absorb(case, outcome)
        if outcome is None:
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
        if self._line_counts:
            width = max(len(source) for _, source, _ in self._line_counts)
            yield f"{self.name}: how often each bundle was issued, by all threads in all cases\n"
            for (_, source, text), count in self._line_counts.items():
                yield printable(f"{count:>12}  {source:<{width}}  {text}\n")

    def how_far_it_reads(self) -> list[str]:
        return [f"reads {count} bytes past {name}" for name, count in sorted(self.reads_past.items())]

    def failures(self) -> list[Failure]:
        """Smallest first. One fault shows as several mixes of kinds: a mix with no new kind is not shown again."""
        shown: dict[frozenset[str], Failure] = {}
        for kinds, failure in sorted(self._failures.items(), key=lambda item: item[1].smallest.weight):
            if kinds <= frozenset().union(*shown):
                shown[max(shown, key=lambda earlier: len(earlier & kinds))].count += failure.count
            else:
                shown[kinds] = replace(failure)
        return list(shown.values())

    def failure_reports(self) -> list[str]:
        return [self._described(failure) for failure in self.failures()]

    def _absorb(self, case: Case, outcome: Outcome) -> str:
        self.elements += outcome.elements
        self.unconstrained += outcome.unconstrained
        if outcome.measures:
            self.measures.update(outcome.measures)
        for name, count in outcome.reads_past.items():
            self.reads_past[name] = max(self.reads_past[name], count)
        for position, (source, text, count) in enumerate(outcome.line_counts):
            self._line_counts[position, source, text] = self._line_counts.get((position, source, text), 0) + count
        if outcome.unchecked:
            self.unchecked |= dict.fromkeys(outcome.unchecked)
        if outcome.is_skipped:
            return "skipped"
        if outcome.printed:
            self._printed.write(printable(f"{case.vertex} {case.description}\n{outcome.printed}"))
        for finding in outcome.findings:
            self.met_rules |= dict.fromkeys(self._rules.expecting(case.vertex, finding))
        if (status := self._rules.status(case.vertex, outcome)) != "failed":
            return status
        failure = self._failures.setdefault(
            frozenset(finding.kind for finding in outcome.findings), Failure(case, outcome, 0)
        )
        failure.count += 1
        if case.weight < failure.smallest.weight:
            failure.smallest, failure.outcome = case, outcome
        return "failed"

    def _entry(self, case: Case, status: str, outcome: Outcome) -> dict[str, Any]:
        return {
            "id": f"{case.vertex} {case.description}",
            "vertex": case.vertex,
            "status": status,
            "findings": [self._finding(case, finding) for finding in outcome.findings],
            "replay": self._replay(case),
            "elements": outcome.elements,
            "unconstrained": outcome.unconstrained,
            **({"reads_past": outcome.reads_past} if outcome.reads_past else {}),
            **outcome.measures,
            **outcome.details,
        }

    def _finding(self, case: Case, finding: Finding) -> dict[str, Any]:
        return {**vars(finding), "expected": bool(self._rules.expecting(case.vertex, finding))}

    def _replay(self, case: Case) -> str:
        command, *rest = case.replay()
        files = list(dict.fromkeys(self._settings.family))
        if files and command.endswith(".py"):  # a file that the user named may only import the family
            command = files.pop(0)
        return command_line(
            ["vertex-test", command, *(word for file in files for word in ("--family", file)), *self._flags, *rest]
        )

    def _described(self, failure: Failure) -> str:
        case = failure.smallest
        heading = " ".join(word if len(word) < 60 else f"{word[:50]}…" for word in case.description.split())
        rows = [(finding.kind, finding.message) for finding in failure.outcome.findings]
        rows += [("inputs", failure.outcome.inputs)] * bool(failure.outcome.inputs)
        rows.append(("replay", self._replay(case)))
        width = max(len(label) for label, _ in rows) + 2
        lines = [f"FAILED {case.vertex}  {heading}"]
        lines += [f"  {label:<{width}}" + textwrap.indent(text, " " * (width + 2)).lstrip() for label, text in rows]
        if failure.count > 1:
            more = (
                "1 more case of this variant fails"
                if failure.count == 2
                else f"{failure.count - 1} more cases of this variant fail"
            )
            lines.append(f"  and {more} the same way; this is the smallest")
        return printable("\n".join(lines))
