"""What a run shows: a line for each variant, a progress bar on a terminal, and then the verdict."""

import sys
import time
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from vertex_tests.options.groups import Settings
from vertex_tests.results.report import Report, counted
from vertex_tests.results.tally import Tally
from vertex_tests.results.ticker import Ticker
from vertices.text import printable

if TYPE_CHECKING:
    from rich.progress import Progress


class Terminal:
    def __init__(self, settings: Settings, notes: Sequence[str], names: Sequence[str], cases: int | None) -> None:
        """Progress is measured in cases if their number is known, and otherwise in variants."""
        self._settings, self._notes = settings, notes
        self._width = max(map(len, names), default=0)
        self._started = time.monotonic()
        self._cases, self._all_cases = 0, cases
        self._ticker = Ticker(self._how_far)
        self._progress = progress_bar(cases or len(names)) if sys.stdout.isatty() and not settings.debug else None

    def __enter__(self) -> "Terminal":
        for note in self._notes:
            print(printable(f"note: {note}"))
        if self._progress:
            self._progress.start()
        elif not self._settings.debug:
            self._ticker.__enter__()
        return self

    def __exit__(self, *exception: object) -> None:
        if self._progress:
            self._progress.stop()
        self._ticker.__exit__()

    def count_cases(self, count: int) -> None:
        self._cases += count
        if self._progress:
            step = bool(self._all_cases)
            self._progress.update(self._progress.task_ids[0], description=counted(self._cases, "case"), advance=step)

    def _how_far(self) -> str:
        if not (self._all_cases and self._cases):
            return f"{counted(self._cases, 'case')} so far"
        left = (time.monotonic() - self._started) * (self._all_cases / self._cases - 1)
        return f"{self._cases / self._all_cases:.0%} done, about {left:.0f} s left"

    def show_job(self, tally: Tally) -> None:
        sys.stdout.writelines(tally.printed())
        statuses = tally.statuses
        verdict = "FAIL" if statuses["failed"] else "xfail" if statuses["xfailed"] else "ok"
        counts = [counted(statuses.total(), "case")]
        counts += [f"{statuses[status]} {status}" for status in ("failed", "skipped", "xfailed") if statuses[status]]
        counts += tally.how_far_it_reads()
        if self._settings.report:
            counts += [f"{count} {measure.replace('_', ' ')}" for measure, count in tally.measures.items()]
        print(printable(f"{verdict:<5} {tally.name:<{self._width}}  {', '.join(counts)}"), flush=True)
        self._ticker.postpone()
        if self._progress and not self._all_cases:
            self._progress.advance(self._progress.task_ids[0])

    def show_verdict(self, report: Report, failures: Sequence[str], saved: Sequence[Path]) -> None:
        for failure in failures:
            print(f"\n{failure}")
        print()
        for line in (*(f"saved {path}" for path in saved), *report.closing_lines()):
            print(printable(line))
        settings, seconds = self._settings, time.monotonic() - self._started
        print(f"{report.summary()} ({settings.device_type}, oracle {settings.oracle}, {seconds:.1f} s)")


def progress_bar(steps: int) -> "Progress":
    from rich.console import Console
    from rich.progress import Progress

    bar = Progress(console=Console(soft_wrap=True), transient=True)
    bar.add_task("", total=steps)
    return bar
