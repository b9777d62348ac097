"""`--watch`: runs again whenever a file is saved. The last failures come first, and what has not changed stays out."""

import itertools
import sys
import tempfile
import time
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NoReturn

from vertex_tests.discover.plan import Plan, Prepared, Subject
from vertex_tests.options.declaration import Options
from vertex_tests.options.groups import History, Settings
from vertex_tests.results.outputs import OUTPUTS
from vertex_tests.results.verdict import Verdict
from vertex_tests.run.schedule import Event
from vertex_tests.run.session import Session
from vertex_tests.run.store import Store
from vertex_tests.runner.runner import Listener
from vertex_tests.spec.jobs import Case, Deferred
from vertex_tests.spec.reasons import Untestable
from vertices.errors import UsageError
from vertices.text import counted, printable
from vertices.toolchain.reading import Reading

POLL_SECONDS = 0.02
FAILURES_FIRST = 8  # cases of each variant


class _Saved(Exception):
    """The run that is under way has become stale."""


def forever(given: Options, run: Callable[[Options, "Watcher"], object]) -> NoReturn:
    settings = given.of(Settings)
    if not (settings.codelets or settings.family or given.command == "auto"):
        raise UsageError("--watch needs files to watch; give --codelets or a family's file")
    if settings.debug:
        raise UsageError("--debug stops at one failure, and cannot be combined with --watch")
    with tempfile.TemporaryDirectory() as folder:
        watcher = Watcher(given, Path(folder))
        watcher.run(run)
        while True:
            watcher.wait()
            watcher.run(run)


class Watcher(Listener):
    def __init__(self, given: Options, folder: Path) -> None:
        """A family's passes are remembered in the folder. A library has its own store."""
        self._given, self._folder, self.reading = given, folder, Reading()
        self._failed: dict[str, set[str]] = {}  # by variant, the descriptions of some cases
        self._failing: dict[str, set[str]] = {}  # in the run that is under way
        self._epoch = 0  # counts the changes that may concern every variant
        self._next_look = 0.0

    def run(self, run: Callable[[Options, "Watcher"], object]) -> None:
        settings, earlier = self._given.of(Settings), self.reading
        self.reading, self._failing = Reading(settings.include_dir), {}
        if self._given.command != "auto":
            self.reading.add_sources([*settings.codelets, *settings.family])
        if not all(entry.is_source for entry in earlier.changed()):
            self._epoch += 1
        try:
            run(self._given, self)
        except _Saved:
            print("\nA file was saved during the run.")
        except UsageError as error:
            print(printable(f"vertex-test: error: {error}"), file=sys.stderr, flush=True)

    def wait(self) -> None:
        reading, seen = self.reading, None
        print(f"\nWatching {counted(len(reading.own_files), 'file')}. Ctrl-C stops.", flush=True)
        while (now := [entry.look(entry.path) for entry in reading.changed()]) != seen or not now:
            seen = now  # an editor may save in several steps
            time.sleep(POLL_SECONDS * (1 + len(reading.entries) // 500))
        print(flush=True)

    def adjusted(self, plan: Plan) -> Plan:
        if not plan.store:  # the files that a run writes must tell of every variant
            is_fresh = plan.given.of(History).fresh or bool(plan.given.values.keys() & OUTPUTS)
            plan = replace(plan, store=Store(self._folder, str(self._epoch), is_fresh=is_fresh))
        self._store = plan.store
        subjects = sorted(plan.subjects, key=lambda each: each.name not in self._failed)
        return replace(plan, subjects=list(map(self._with_failures_first, subjects)))

    def case_done(self, name: str, event: Event) -> None:
        failing = self._failing.setdefault(name, set())
        if event.case and event.outcome and event.outcome.findings and len(failing) < FAILURES_FIRST:
            failing.add(event.case.description)
            self._failed[name] = failing
        if time.monotonic() > self._next_look:
            self._next_look = time.monotonic() + 5 * POLL_SECONDS * (1 + len(self.reading.entries) // 500)
            if self.reading.changed():
                raise _Saved

    def verdict_done(self, verdict: Verdict) -> None:
        if not verdict.fails:
            self._failed.pop(verdict.vertex, None)
        if self._store:  # what is remembered has not read its files again
            self.reading.add_all_data(self._store.seen.keys() - self.reading.paths)

    def _with_failures_first(self, subject: Subject) -> Subject:
        prepare, failed = subject.prepare, set(self._failed.get(subject.name, ()))
        if isinstance(prepare, Untestable) or not failed:
            return subject

        def reordered(session: Session) -> Prepared:
            prepared = prepare(session)
            cases = partial(Deferred, _reordered, prepared.job.cases(), failed)
            return prepared._replace(job=replace(prepared.job, cases=cases))

        return replace(subject, prepare=reordered)


def _reordered(cases: Iterable[Case], first: Collection[str]) -> Iterator[Case]:
    yield from itertools.islice((case for case in cases if case.description in first), len(first))
    yield from (case for case in cases if case.description not in first)
