"""Running families from the command line."""

import os
from argparse import Namespace
from collections.abc import Iterable, Iterator, Sequence

from vertex_tests.fronts import registry
from vertex_tests.fronts.cli import plot as plots
from vertex_tests.report import files
from vertex_tests.report.report import Digest, Report
from vertex_tests.report.tally import Failure, Tally
from vertex_tests.report.terminal import Terminal
from vertex_tests.run import saved
from vertex_tests.run.session import Event, Session
from vertex_tests.spec.request import Request
from vertex_tests.spec.settings import Settings

MOST_PROCESSES_BY_DEFAULT = 8


def main(options: Namespace) -> int:
    with open_session(options) as session:
        is_bare = not (options.command or options.family or options.codelets or options.vertex or options.vertexRE)
        request = Request(options, session.settings, session.inventory, brief=is_bare)
        jobs = request.share(registry.jobs(request, options.command))
        return conclude(request, session, [job.name for job in jobs], session.run(jobs, processes(options)))


def open_session(options: Namespace) -> Session:
    if getattr(options, "json", None):
        files.check_writable(options.json)
    if getattr(options, "plot", None):
        plots.check_can_draw(options.plot)
    if getattr(options, "save_failures", None):
        files.make_directory(options.save_failures)
    return Session(Settings.from_options(options))


def processes(options: Namespace) -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return options.jobs or min(cores, MOST_PROCESSES_BY_DEFAULT)


def conclude(
    request: Request, session: Session, names: Sequence[str], events: Iterable[Event], cases: int | None = None
) -> int:
    """Show and write the results. Returns the exit status. `cases` is their number, if that is known."""
    failures: list[Failure] = []
    with Report(request.unchecked(), request.undefined) as report:
        with Terminal(request, names, cases) as terminal:
            for tally in _tallies(request, names, events, terminal):
                report.add(Digest.of(tally), tally.entries())
                failures += tally.failures()
                terminal.show_job(tally)
        report.unmet_rules = request.rules.unmet(report.variants, report.met_rules, request.elsewhere)
        directory = request.option("save_failures")
        terminal.show_verdict(report, saved.save(session, failures, directory) if directory else [])
        if request.option("plot") and names:
            print(plots.draw(request, session, failures[0].smallest.vertex if failures else names[0]))
        if request.option("json"):
            report.extras = request.extras
            report.write_json(request.options.json)
        return int(report.failed)


def _tallies(request: Request, names: Sequence[str], events: Iterable[Event], terminal: Terminal) -> Iterator[Tally]:
    """In the jobs' order, however their events arrive."""
    tallies: dict[int, Tally] = {}
    finished: set[int] = set()
    due = 0
    for job, case, outcome in events:
        if job not in tallies:
            tallies[job] = Tally(names[job], request.settings, request.rules, keep_entries=bool(request.option("json")))
        if case:
            tallies[job].add(case, outcome)
            terminal.count_case()
        else:
            finished.add(job)
        while due in finished:
            yield tallies.pop(due)
            due += 1
