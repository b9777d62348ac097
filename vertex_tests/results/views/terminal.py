"""What a run shows: its progress, a line for each variant or class, the failures, and the summary."""

import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from vertex_tests.options.groups import Settings
from vertex_tests.results.report import Report
from vertex_tests.results.verdict import Status, Verdict
from vertex_tests.results.views import failures, ledger
from vertex_tests.results.views.ticker import FIRST_SECONDS, Ticker
from vertices.text import counted, printable

if TYPE_CHECKING:
    from rich.progress import Progress

MOST_LINES = 25  # of what was not checked


class Terminal:
    """A library's variants are shown by class, once all are done. A family's are shown one by one, as they come."""

    def __init__(self, settings: Settings, names: Sequence[str], *, by_class: bool, cases: int | None = None) -> None:
        """Progress is measured in `cases` if their number is known, and otherwise in variants."""
        self._settings, self._by_class, self._width = settings, by_class, max(map(len, names), default=0)
        self._started, self._ticker = time.monotonic(), Ticker(self._how_far)
        self._all_cases, self._steps = cases, cases or len(names)
        self._cases = self._done = 0
        self._shown_notes: Sequence[str] = ()
        self._bar = _progress_bar(self._steps) if sys.stdout.isatty() and not settings.debug else None

    def __enter__(self) -> "Terminal":
        if self._bar:
            self._bar.start()
        elif not self._settings.debug:
            self._ticker.__enter__()
        return self

    def __exit__(self, *exception: object) -> None:
        if self._bar:
            self._bar.stop()
        self._ticker.__exit__()

    def show_notes(self, notes: Sequence[str]) -> None:
        if not self._by_class:
            _show(f"note: {note}" for note in notes)
            self._shown_notes = notes

    def count_cases(self, count: int) -> None:
        self._cases += count
        self._advance(count if self._all_cases else 0)

    def show_variant(self, verdict: Verdict, printed: Iterable[str]) -> None:
        sys.stdout.writelines(printed)
        has_been_run = verdict.case_count and not verdict.remembered
        if not (self._all_cases or has_been_run):  # it says nothing of the time that the others will take
            self._steps -= 1
        self._advance(1 if has_been_run and not self._all_cases else 0)
        if self._by_class or verdict.remembered:
            return
        cases = verdict.cases
        parts = [counted(verdict.case_count, "case")]
        parts += [f"{cases[status]} {status}" for status in ("failed", "skipped", "xfailed") if cases.get(status)]
        parts += verdict.remarks
        if verdict.status in (Status.UNTESTED, Status.PASSED) and verdict.why:
            parts.append(verdict.why)
        _show([f"{ledger.mark_of([verdict]):<5} {verdict.vertex:<{self._width}}  {', '.join(parts)}"])
        self._ticker.postpone()

    def show_failure(self, verdict: Verdict) -> None:
        """As it comes, in a library's run that is long enough for someone to be waiting."""
        if self._by_class and verdict.fails and time.monotonic() - self._started > FIRST_SECONDS:
            print(printable(f"{verdict.vertex} fails: {verdict.why}"), file=sys.stderr, flush=True)

    def show_report(self, report: Report, seconds: float) -> None:
        verdicts, settings = report.verdicts, self._settings
        if self._by_class:
            _show(ledger.by_class(verdicts))
        _show(f"\n{text}" for text in (failures.blocks(verdicts) if self._by_class else failures.every_block(verdicts)))
        _show(["", *(f"saved {path}" for each in verdicts for path in each.saved)])
        _show(f"FAILED {each.vertex}: {each.regression}" for each in verdicts if each.regression)
        _show(f"note: {note}" for note in report.notes() if note not in self._shown_notes)
        if not self._by_class and (remembered := sum(each.remembered for each in verdicts)):
            _show([f"note: not run again: {counted(remembered, 'variant')} that passed, with no change since"])
        _show(closing_lines(report))
        if self._by_class:
            _show(failures.by_cause(verdicts, is_partial=report.preface.is_partial))
            cases = counted(report.case_counts().total(), "case")
            _show([f"{ledger.totals(verdicts)} ({cases}, {settings.device_type}, {seconds:.1f} s)"])
        else:
            _show([f"{summary(report)} ({settings.device_type}, oracle {settings.oracle}, {seconds:.1f} s)"])

    def _advance(self, steps: int) -> None:
        self._done += steps
        if self._bar:
            task, cases = self._bar.task_ids[0], counted(self._cases, "case")
            self._bar.update(task, description=cases, total=self._steps, advance=steps)

    def _how_far(self) -> str:
        if not 0 < self._done < self._steps:
            return f"{counted(self._cases, 'case')} so far"
        left = (time.monotonic() - self._started) * (self._steps / self._done - 1)
        return f"{self._done / self._steps:.0%} done, about {left:.0f} s left"


def closing_lines(report: Report) -> Iterator[str]:
    left_out = report.left_out()
    if len(left_out) > MOST_LINES:
        hidden = len(left_out) + 1 - MOST_LINES
        left_out[:hidden] = [f"{hidden} more things, which --json and --html list"]
    yield from (f"not checked: {line}" for line in left_out)
    yield from (f"FAILED {rule}" for rule in report.unmet_rules())
    if any(each.could_have_values for each in report.verdicts):
        yield "To check values too, write a @vertex_tests.reference, call vertex_tests.load, or give --against HEAD."


def summary(report: Report) -> str:
    """In cases. What a count of cases would hide is added."""
    parts = [report.summary()]
    if lacking := {each.vertex for each in report.verdicts if each.lacks_values}:
        parts.append(f"{counted(len(lacking), 'variant')} passed without values")
    if untested := {each.vertex for each in report.verdicts if each.status is Status.UNTESTED}:
        parts.append(f"{counted(len(untested), 'variant')} untested")
    return "; ".join(parts)


def _show(lines: Iterable[str]) -> None:
    for line in lines:
        print(printable(line))
    sys.stdout.flush()


def _progress_bar(steps: int) -> "Progress":
    from rich.console import Console
    from rich.progress import Progress

    bar = Progress(console=Console(soft_wrap=True), transient=True)
    bar.add_task("", total=steps)
    return bar
