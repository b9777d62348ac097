"""Running families from the command line."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any

from vertex_tests.discover import registry
from vertex_tests.explain.explanation import explain
from vertex_tests.fronts import outputs
from vertex_tests.fronts.cli import plot
from vertex_tests.fronts.commands import Plotting, Running
from vertex_tests.options.declaration import Options
from vertex_tests.options.groups import Names, Reporting, Settings
from vertex_tests.results import files
from vertex_tests.results.expected_failures import Rules
from vertex_tests.results.report import Digest, Report
from vertex_tests.results.tally import Tally
from vertex_tests.results.terminal import Terminal
from vertex_tests.results.ticker import Ticker
from vertex_tests.run import saved, selection
from vertex_tests.run.schedule import Event
from vertex_tests.run.selection import Selection
from vertex_tests.run.session import Session
from vertex_tests.spec.jobs import Job
from vertex_tests.spec.request import Request
from vertices.errors import NoFamily
from vertices.text import some_of
from vertices.toolchain.reading import Reading

_INFERRING = ("mutate", "fuzz", "replay")
_STOPPED = "all that would have followed the first failure (--fail-fast)"


def main(given: Options) -> int:
    with opened(given) as (request, session):
        jobs = this_shard(request, selection.jobs(request, registry.willing(request, given.only)))
        return conclude(request, session, jobs, events_of(request, session, jobs.items))


def events_of(request: Request, session: Session, jobs: Sequence[Job]) -> Iterator[Event]:
    """Only the JSON report needs to hear of each pass."""
    session.rules = replace(session.rules, fails_fast=request.given.of(Running).fail_fast)
    return session.run(jobs, request.given.of(Running).processes, lists_passes=bool(request.given.of(Reporting).json))


@contextmanager
def opened(given: Options, reading: Reading | None = None) -> Iterator[tuple[Request, Session]]:
    """Loads the user's files, once all that the run will write is known to be writable."""
    settings = given.of(Settings)
    outputs.check(given)
    if path := given.of(Plotting).plot:
        plot.check_can_draw(path)
    if settings.save_failures:
        files.make_directory(settings.save_failures)
    with loading([*settings.family, *settings.codelets] * (not settings.debug)):
        session = _session(given, reading)
    with session:
        settings = session.settings
        outputs.check(given, session.reading)
        session.rules = Rules.of(given)
        session.load_families_here()
        is_bare = not (given.command or settings.family or settings.codelets or given.among(Names))
        request = Request(given, settings, session.inventory, brief=is_bare)
        if not given.only:
            session.infer_families(request)
        selection.check_names(request, [*registry.families(request, given.only), *registry.built_in(given.only)])
        yield request, session


def _session(given: Options, reading: Reading | None) -> Session:
    """The tools that take up where a run has left off infer what that run may have."""
    try:
        return Session(given.of(Settings), reading=reading)
    except NoFamily:
        if given.command not in _INFERRING or given.only:
            raise
        session = Session(replace(given.of(Settings), infer=True), reading=reading)
        if session.inventory.without_family:
            return session
        session.close()
        raise


def loading(paths: Sequence[str]) -> AbstractContextManager[None]:
    names = some_of([Path(each).name for each in paths], 5)
    return Ticker(lambda: f"compiling and loading {names}") if paths else nullcontext()


def this_shard(request: Request, whole: Selection[selection.Item]) -> Selection[selection.Item]:
    if not whole.items:
        raise selection.nothing_selected(request)
    return whole.share(request.given.of(Reporting).shard)


def conclude(
    request: Request,
    session: Session,
    selected: Selection[Any],
    events: Iterable[Event],
    cases: int | None = None,
    extras: Mapping[str, Any] | None = None,
) -> int:
    """Show and write the results, and return the exit status.

    `cases` is their number, if that is known. `extras` are more keys for the JSON report.
    """
    failed: list[Tally] = []
    settings, rules, names = request.settings, Rules.of(request.given), [item.name for item in selected.items]
    with Report(selected.unchecked, selected.undefined) as report:
        if request.given.of(Running).fail_fast:
            events = _to_the_first_failure(events, rules, report)
        with Terminal(settings, selected.notes, names, cases) as terminal:
            for tally in _tallies(request, names, events, terminal):
                report.add(Digest.of(tally), tally.entries())
                failed += [tally] * bool(tally.blocks)
                terminal.show_job(tally)
        with Ticker(lambda: "looking for the conditions and the least cases of the failures"):
            for tally in failed:
                explain(tally.blocks, request, session)
        failures = [block for tally in failed for block in tally.blocks]
        report.failures = [entry for tally in failed for entry in tally.failure_entries()]
        outputs.check(request.given, session.reading)
        if settings.coverage:
            report.write_lcov(settings.coverage)
        if _STOPPED not in report.unchecked:
            report.unmet_rules = rules.unmet(report.variants, report.met_rules, selected.elsewhere)
        described = [text for tally in failed for text in tally.failure_reports()]
        terminal.show_verdict(
            report, described, saved.save(failures, settings.save_failures) if settings.save_failures else []
        )
        if (path := request.given.of(Plotting).plot) and names:
            print(plot.draw(request, session, failures[0].least.vertex if failures else names[0], path))
        if path := request.given.of(Reporting).json:
            report.write_json(path, extras or {})
        return int(report.failed)


def _to_the_first_failure(events: Iterable[Event], rules: Rules, report: Report) -> Iterator[Event]:
    for event in events:
        yield event
        if event.case and event.outcome and rules.status(event.case.vertex, event.outcome) == "failed":
            report.unchecked[_STOPPED] = None
            return


def _tallies(request: Request, names: Sequence[str], events: Iterable[Event], terminal: Terminal) -> Iterator[Tally]:
    """In the jobs' order, however their events arrive."""
    tallies: dict[int, Tally] = {}
    finished: set[int] = set()
    due = 0
    for job, case, outcome in events:
        if job not in tallies:
            tallies[job] = Tally(names[job], request)
        tallies[job].add(case, outcome)
        if case:
            terminal.count_cases(outcome.cases if outcome else 1)
        else:
            finished.add(job)
        while due in finished:
            yield tallies.pop(due)
            due += 1
    yield from (tally for job, tally in sorted(tallies.items()) if job in finished or tally.statuses["failed"])
