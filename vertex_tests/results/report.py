"""A whole run's verdicts: the summary, what was not checked, and the exit status."""

import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from vertex_tests.results.coverage import never_run
from vertex_tests.results.verdict import Status, Verdict
from vertices.machine.coverage import Coverage, Spot, merge
from vertices.text import counted, some_of


@dataclass
class Preface:
    """What is known of a run before it starts, as plain data."""

    notes: list[str] = field(default_factory=list)
    unchecked: list[str] = field(default_factory=list)
    undefined: list[str] = field(default_factory=list)  # variants of the table for which the files have no kernel
    waivers: dict[str, tuple[str, list[str]]] = field(default_factory=dict)  # as `Rules.to_be_met` gives them
    host_code: list[str] = field(default_factory=list)  # a library's files that have no vertex
    is_partial: bool = False  # some of the library's vertices are not selected
    lost: dict[str, bool] = field(default_factory=dict)  # as `baseline.save` takes them

    def join(self, other: "Preface") -> None:
        self.notes = list(dict.fromkeys([*self.notes, *other.notes]))
        self.unchecked = list(dict.fromkeys([*self.unchecked, *other.unchecked]))
        self.undefined = list(dict.fromkeys([*self.undefined, *other.undefined]))
        self.host_code = list(dict.fromkeys([*self.host_code, *other.host_code]))
        self.lost |= other.lost
        self.is_partial |= other.is_partial
        for rule, (words, names) in other.waivers.items():
            self.waivers[rule] = words, sorted({*names, *self.waivers.get(rule, ("", []))[1]})


class Report:
    """Verdicts may come in any order. Their cases wait on disk, so that memory stays flat."""

    def __init__(self, preface: Preface | None = None) -> None:
        self.preface = Preface()
        self.preface.join(preface or Preface())
        self.extras: dict[str, Any] = {}  # more keys for the JSON report
        self._verdicts: dict[int, Verdict] = {}
        self._spool = tempfile.SpooledTemporaryFile(2**18)  # noqa: SIM115
        self._spooled: dict[int, tuple[int, int]] = {}  # by position: where its cases start, and how many they are

    def add(self, position: int, verdict: Verdict) -> None:
        self._verdicts[position] = verdict

    def add_cases(self, position: int, entries: Iterable[str]) -> None:
        """Each is a line of JSON."""
        start, count = self._spool.seek(0, 2), 0
        for entry in entries:
            self._spool.write(f"{entry.rstrip()}\n".encode())
            count += 1
        self._spooled[position] = start, count

    @property
    def verdicts(self) -> list[Verdict]:
        return [self._verdicts[position] for position in sorted(self._verdicts)]

    def cases(self) -> Iterator[str]:
        for _, (start, count) in sorted(self._spooled.items()):
            self._spool.seek(start)
            yield from (self._spool.readline().decode().rstrip() for _ in range(count))

    @property
    def exit_status(self) -> int:
        if any(each.fails for each in self.verdicts) or self.unmet_rules():
            return 1
        return 2 if any(each.is_left_open for each in self.verdicts) else 0

    def why_left_open(self) -> str:
        first, *others = [each for each in self.verdicts if each.is_left_open]
        more = f" So is {counted(len(others), 'other')}." if len(others) == 1 else f" So are {len(others)} others."
        return f"{first.vertex} is untested: {first.why.rstrip('.')}." + (more if others else "")

    def unmet_rules(self) -> list[str]:
        """A rule is judged only if all the variants that it names have been tested."""
        met = {rule for each in self.verdicts for rule in each.met_rules}
        tested = {each.vertex for each in self.verdicts if each.status is not Status.UNTESTED}
        untested = {each.vertex for each in self.verdicts} - tested
        return [
            words
            for rule, (words, names) in self.preface.waivers.items()
            if rule not in met and not tested.isdisjoint(names) and {*names} <= tested | untested
        ]

    def case_counts(self) -> Counter[str]:
        """Of those that were run this time."""
        return sum((Counter(each.cases) for each in self.verdicts if not each.remembered), Counter())

    def coverage(self) -> Coverage:
        whole = Coverage()
        for verdict in self.verdicts:
            merge(whole, {Spot(file, line, way): has_run for file, line, way, has_run in verdict.coverage})
        return whole

    def notes(self) -> list[str]:
        return list(dict.fromkeys([*self.preface.notes, *(note for each in self.verdicts for note in each.notes)]))

    def unchecked(self) -> list[str]:
        own = (line for each in self.verdicts for line in each.unchecked)
        return [*dict.fromkeys([*self.preface.unchecked, *own]), *never_run(self.coverage())]

    def left_out(self) -> list[str]:
        """All that was not checked, with the counts."""
        lines, undefined = self.unchecked(), self.preface.undefined
        if skipped := self.case_counts()["skipped"]:
            lines.append(f"{counted(skipped, 'case')}, skipped for a reason above")
        if unconstrained := sum(each.unconstrained for each in self.verdicts):
            lines.append(
                f"{unconstrained} of {sum(each.elements for each in self.verdicts)} elements are unconstrained, "
                "because they may become NaN or their bound is too wide to say anything"
            )
        if undefined:
            variants = counted(len(undefined), "variant")
            lines.append(f"{variants} of the table, which the files do not define: {some_of(undefined, 3)}")
        return lines

    def summary(self) -> str:
        cases = self.case_counts()
        counts = [f"{cases[status]} {status}" for status in ("passed", "failed")]
        counts += [f"{cases[status]} {status}" for status in ("skipped", "xfailed") if cases[status]]
        variants = {each.vertex for each in self.verdicts if each.cases and not each.remembered}
        return f"{counted(cases.total(), 'case')} of {counted(len(variants), 'variant')}: {', '.join(counts)}"

    def __enter__(self) -> "Report":
        return self

    def __exit__(self, *exception: object) -> None:
        self._spool.close()
