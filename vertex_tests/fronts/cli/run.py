"""The commands that run default matrices: a family's, and `auto`."""

import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from vertex_tests.discover import families, library, registry
from vertex_tests.discover.plan import Plan
from vertex_tests.discover.settings_file import Config
from vertex_tests.fronts.cli import plot, watch
from vertex_tests.fronts.cli.watch import Watcher
from vertex_tests.fronts.commands import Plotting, options_for
from vertex_tests.options.declaration import Options
from vertex_tests.options.groups import Settings, Watching
from vertex_tests.results import outputs
from vertex_tests.results.tally import Tally
from vertex_tests.results.verdict import Verdict
from vertex_tests.results.views.terminal import Terminal
from vertex_tests.run import selection
from vertex_tests.run.schedule import Event
from vertex_tests.runner.runner import Listener, Runner
from vertices.text import printable
from vertices.toolchain.reading import Reading


def main(given: Options) -> int:
    is_watched = given.of(Watching).watch
    if given.command == "auto" and not is_watched:  # the settings file may say so too
        is_watched = Config.of(given, options_for("auto")).given.of(Watching).watch
    if is_watched:
        watch.forever(given, _run)
    return _run(given)


def _run(given: Options, watcher: Watcher | None = None) -> int:
    started = time.monotonic()
    with planned(given, watcher.reading if watcher else None) as plan:
        if watcher:
            return conclude(watcher.adjusted(plan), [watcher], started)
        return conclude(plan, [], started)


@contextmanager
def planned(given: Options, reading: Reading | None = None) -> Iterator[Plan]:
    if given.command == "auto":
        with library.planned(Config.of(given, options_for("auto"), reading), reading) as plan:
            yield plan
        return
    plot.check_can_draw(given)
    with families.opened(given, reading) as (request, session):
        willing = registry.willing(request, given.only)
        jobs = families.this_shard(request, selection.jobs(request, willing))
        yield families.matrix_plan(request, session, willing, jobs)


class _Shown(Listener):
    def __init__(self, terminal: Terminal) -> None:
        self._terminal = terminal

    def case_done(self, name: str, event: Event) -> None:
        if event.case:
            self._terminal.count_cases(event.outcome.cases if event.outcome else 1)

    def cases_done(self, verdict: Verdict, tally: Tally | None) -> None:
        self._terminal.show_variant(verdict, tally.printed() if tally else ())

    def verdict_done(self, verdict: Verdict) -> None:
        self._terminal.show_failure(verdict)


def conclude(plan: Plan, listeners: Sequence[Listener] = (), started: float | None = None) -> int:
    """Runs the plan, shows and writes the results, and returns the exit status."""
    started, runner = started or time.monotonic(), Runner(plan)
    names = [each.name for each in runner.subjects]
    terminal = Terminal(plan.given.of(Settings), names, by_class=plan.is_a_library, cases=plan.cases)
    terminal.show_notes(plan.preface.notes)
    with terminal:
        report = runner.run([_Shown(terminal), *listeners])
    with report:
        terminal.show_report(report, time.monotonic() - started)
        if path := plan.given.of(Plotting).plot:
            plot.draw_first(plan, report, path)
        outputs.write(report, plan.given)
        if report.exit_status == 2:
            print(printable(f"vertex-test: error: {report.why_left_open()}"), file=sys.stderr)
        return report.exit_status
