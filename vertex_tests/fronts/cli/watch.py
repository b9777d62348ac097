"""`--watch`: runs again whenever a file is saved. The last failures come first, and what has not changed stays out."""

import itertools
import sys
import time
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from vertex_tests.discover import registry
from vertex_tests.fronts.cli.run import conclude, events_of, opened, this_shard
from vertex_tests.fronts.commands import children_needed
from vertex_tests.options.declaration import Options
from vertex_tests.options.groups import Reporting, Settings
from vertex_tests.results.report import counted
from vertex_tests.run import selection
from vertex_tests.run.children import process
from vertex_tests.run.schedule import Event
from vertex_tests.spec.jobs import Case, Deferred, Job
from vertex_tests.spec.request import Request
from vertices.backends.digests import digest_of
from vertices.errors import UsageError
from vertices.text import printable
from vertices.toolchain.reading import Reading

POLL_SECONDS = 0.02
FAILURES_FIRST = 8  # cases of each variant


class _Saved(Exception):
    """The run that is under way has become stale."""


def main(given: Options) -> int:
    settings = given.of(Settings)
    if not (files := [*settings.codelets, *settings.family]):
        raise UsageError("--watch needs files to watch; give --codelets or a family's file")
    if settings.debug:
        raise UsageError("--debug stops at one failure, and cannot be combined with --watch")
    watcher = _Watcher(given, files)
    watcher.run()
    while True:
        with process.started_early(children_needed(given) - len(process.spares)):
            announce_and_wait(watcher.reading)
            watcher.run()


def announce_and_wait(reading: Reading) -> None:
    print(f"\nWatching {counted(len(reading.own_files), 'file')}. Ctrl-C stops.", flush=True)
    seen = None
    while (now := [entry.look(entry.path) for entry in reading.changed()]) != seen or not now:
        seen = now  # an editor may save in several steps
        time.sleep(POLL_SECONDS * (1 + len(reading.entries) // 500))
    print(flush=True)


@dataclass
class _Watcher:
    given: Options
    files: list[str]
    reading: Reading = field(default_factory=Reading)
    _passed: dict[str, str] = field(default_factory=dict)  # by variant, the digest with which it did
    _failed: dict[str, set[str]] = field(default_factory=dict)  # by variant, the descriptions of some cases

    def run(self) -> None:
        """A digest tells which variants an edit to a source concerns. Any other change may concern them all."""
        settings, earlier = self.given.of(Settings), self.reading
        wants_all = settings.coverage or self.given.of(Reporting).json
        self.reading = Reading(settings.include_dir)
        self.reading.add_sources(self.files)
        if wants_all or not (earlier.is_complete and all(entry.is_source for entry in earlier.changed())):
            self._passed.clear()
        for entry in earlier.entries.values() if self._passed else ():  # what is left out will not read them again
            if not entry.is_source:
                self.reading.note(entry)
        try:
            self._run({entry.path for entry in earlier.data})
        except _Saved:
            print("\nA file was saved during the run.")
        except UsageError as error:
            print(printable(f"vertex-test: error: {error}"), file=sys.stderr, flush=True)

    def _run(self, known_data: set[str]) -> None:
        with opened(self.given, self.reading) as (request, session):
            whole = this_shard(request, selection.jobs(request, registry.willing(request, self.given.only)))
            if any(entry.path not in known_data for entry in self.reading.data):  # a family has found a new file
                self._passed.clear()
            digests = {job.name: _digest(request, job.name) for job in whole.items}
            due = [
                job for job in whole.items if not digests[job.name] or self._passed.get(job.name) != digests[job.name]
            ]
            jobs = [self._with_failures_first(job) for job in sorted(due, key=lambda job: job.name not in self._failed)]
            unchanged = [job.name for job in whole.items if job not in due]
            notes = [f"not run again: {counted(len(unchanged), 'variant')} that passed, with no change since"]
            selected = replace(
                whole,
                items=jobs,
                notes=[*whole.notes, *notes * bool(unchanged)],
                elsewhere=[*whole.elsewhere, *unchanged],
            )
            events = events_of(request, session, jobs)
            conclude(request, session, selected, self._noted(events, [job.name for job in jobs], digests))

    def _with_failures_first(self, job: Job) -> Job:
        failed = self._failed.get(job.name)
        return replace(job, cases=partial(Deferred, _reordered, job.cases(), set(failed))) if failed else job

    def _noted(self, events: Iterator[Event], names: Sequence[str], digests: dict[str, str]) -> Iterator[Event]:
        failed, next_look = dict[str, set[str]](), 0.0
        for event in events:
            name = names[event.job]
            if event.case and event.outcome and event.outcome.findings and len(failed.get(name, ())) < FAILURES_FIRST:
                self._passed.pop(name, None)
                self._failed[name] = failed.setdefault(name, set())
                failed[name].add(event.case.description)
            elif not event.case and name not in failed:
                self._passed[name] = digests[name]
                self._failed.pop(name, None)
            if time.monotonic() > next_look:
                next_look = time.monotonic() + 5 * POLL_SECONDS
                if self.reading.changed():
                    raise _Saved
            yield event


def _digest(request: Request, name: str) -> str:
    """Empty for a job that depends on more than its own kernel and its family."""
    inventory = request.inventory
    traits = (inventory.defined or {}).get(name)
    known = next((family[name] for family in registry.families(request, request.given.only) if name in family), None)
    if not (known and traits and traits.digest) or known.operation or known.is_held_to_portable:
        return ""
    return digest_of(traits.digest, inventory.family_digests.get(name))


def _reordered(cases: Iterable[Case], first: Collection[str]) -> Iterator[Case]:
    yield from itertools.islice((case for case in cases if case.description in first), len(first))
    yield from (case for case in cases if case.description not in first)
