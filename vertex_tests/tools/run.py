"""Running families from the command line."""

import os
from argparse import Namespace
from collections.abc import Iterable, Sequence

from vertex_tests import registry
from vertex_tests.core import files
from vertex_tests.core.report import Digest, Report
from vertex_tests.core.request import Request
from vertex_tests.core.session import Event, Session
from vertex_tests.core.settings import Settings
from vertex_tests.core.tally import Tally
from vertex_tests.tools.terminal import Terminal

MOST_PROCESSES_BY_DEFAULT = 8


def main(options: Namespace) -> int:
    with open_session(options) as session:
        is_bare = not (options.command or options.family or options.codelets or options.vertex or options.vertexRE)
        request = Request(options, session.settings, session.inventory, brief=is_bare)
        jobs = registry.jobs(request, options.command)
        return conclude(request, [job.name for job in jobs], session.run(jobs, processes(options)))


def open_session(options: Namespace) -> Session:
    if getattr(options, "json", None):
        files.check_writable(options.json)
    return Session(Settings.from_options(options))


def processes(options: Namespace) -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return options.jobs or min(cores, MOST_PROCESSES_BY_DEFAULT)


def conclude(request: Request, names: Sequence[str], events: Iterable[Event]) -> int:
    """Show the jobs' results in the jobs' order, however they arrive. Returns the exit status."""
    report = Report(request.unchecked(), request.undefined)
    tallies: dict[int, Tally] = {}
    finished: set[int] = set()
    shown = 0
    with Terminal(request, names) as terminal:
        for job, case, outcome in events:
            if job not in tallies:
                tallies[job] = Tally(names[job], request.settings, keep_entries=bool(request.option("json")))
            if case:
                tallies[job].add(case, outcome)
                terminal.count_case()
                continue
            finished.add(job)
            while shown in finished:
                tally = tallies.pop(shown)
                report.add(Digest.of(tally), tally.entries())
                terminal.show_job(tally)
                shown += 1
    if request.option("json"):
        report.write_json(request.options.json)
    terminal.show_verdict(report)
    report.close()
    return int(report.failed)
