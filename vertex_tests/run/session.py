"""Runs jobs: in this process where that is safe and fast enough, and otherwise in children."""

import os
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import TypeVar

from vertex_tests.options.groups import Cases, Settings
from vertex_tests.results.expected_failures import Rules
from vertex_tests.run import codelets
from vertex_tests.run.bench import Bench, alarm
from vertex_tests.run.children.isolation import Child
from vertex_tests.run.children.pickling import Errand, Load, packed
from vertex_tests.run.pieces import Answerer
from vertex_tests.run.schedule import Event, Schedule
from vertex_tests.run.store import Store
from vertex_tests.spec.findings import Outcome
from vertex_tests.spec.jobs import Case, Job
from vertex_tests.spec.reasons import Reason, Untestable
from vertex_tests.spec.request import Inventory, Request
from vertex_tests.spec.variant import Variant
from vertex_tests.twins.records import inferred_or_resumed
from vertices.backends.protocol import Kernel, unwatched
from vertices.backends.registry import backend_for
from vertices.errors import TimedOut, Unrunnable
from vertices.machine.devices import device_named
from vertices.model import declared
from vertices.toolchain.reading import Reading

T = TypeVar("T")


class Session:
    """Kernels from files run in children. Kernels given as `functions` can only run here."""

    def __init__(
        self,
        settings: Settings,
        variants: Sequence[Variant] = (),
        functions: Mapping[str, Kernel] | None = None,
        *,
        reading: Reading | None = None,
    ) -> None:
        self.settings, self.reading = settings, reading or Reading()
        self.rules = Rules()  # a crash that they expect does not end a job
        self.bench: Bench | None = None
        self.here: Answerer | None = None
        self._children: list[Child] = []
        self._named: dict[str, Variant] = {}  # that the children load too
        self._request: Load | None = None
        self._schedule: Schedule | None = None
        self._is_abandoned = False
        device_named(settings.device_type)
        declared.SECONDS.set(0 if settings.debug else settings.timeout)
        if settings.compare_cycles and settings.compare_cycles.lower() != "estimated":
            device_named(settings.compare_cycles)
        self._stays_here = bool(functions) or settings.debug
        self._variants = list(variants)
        if self._stays_here or not (settings.codelets or settings.family):
            watch = alarm(settings.timeout) if functions and not settings.debug else unwatched
            self.bench = Bench(settings, [each.signature for each in variants], functions, watch)
            self.here = Answerer(self.bench)
            self.inventory: Inventory = self.bench.inventory
        else:
            self.load(variants)

    def load(self, variants: Sequence[Variant]) -> None:
        """Or load again, unless nothing has changed. Python files always run again, because they may have state."""
        changed, files = (
            self.reading.changed() if self._request else [],
            (*self.settings.codelets, *self.settings.family),
        )
        is_built = all(backend_for(Path(file)).is_built for file in files)
        may_be_a_library = any(not (each.is_source or each.path.endswith(".py")) for each in changed)
        try:
            for child in self.children():
                if child.has_ended or may_be_a_library:  # which it could not load again
                    child.close()
            if changed or not (
                is_built and self._request and (self._variants, self._request.path) == (variants, sys.path)
            ):
                self.reading = Reading() if self._request else self.reading
                self._variants, self._request = list(variants), None
                for child in self.children():
                    child.load(self._load_request(), self.reading)
            if not self.children():
                self.start_child()
            self.inventory = self._children[0].wait_until_loaded(self._children[1:])
        except BaseException:
            self.close()
            raise

    def load_too(self, variants: Sequence[Variant]) -> None:
        """With those that it has been asked for before."""
        self.load(list({each.name: each for each in (*self._variants, *variants)}.values()))

    def load_families_here(self) -> None:
        """For a front that selects among the variants which the files declare."""
        if not self.bench:
            self.adopt(codelets.variants_again(self.settings, self.inventory))

    def adopt(self, variants: Mapping[str, Variant]) -> None:
        """Those that the files declare, as this process has loaded them."""
        self.inventory.variants = dict(variants)
        self._named |= variants

    def infer(self, name: str, request: Request, store: Store | None = None) -> Variant:
        """The variant of a class that has no family. Raises `Untestable` if it can have none."""
        needs_no_sizes = request.given.of(Cases).size or request.given.command in ("list", "replay")
        seed = None if needs_no_sizes else request.seed
        key = ("inference", name, seed, self.settings.codelets, self.settings.for_judging())
        try:
            found, record = self.ask(partial(inferred_or_resumed, name, seed, store.recall(key) if store else None))
        except Unrunnable as error:
            reason = Reason.TIMED_OUT if isinstance(error, TimedOut) else Reason.CANNOT_RUN
            raise Untestable(f"its twin cannot run: {error}", reason) from None
        if isinstance(found, Untestable):
            raise found
        if store and record:
            store.keep(key, record)
        return found

    def infer_families(self, request: Request) -> None:
        for name in filter(request.is_named, self.inventory.without_family):
            try:
                self.inventory.variants[name] = self.infer(name, request)
            except Untestable as error:
                self.inventory.untestable[name] = error

    def _load_request(self) -> Load:
        if not self._request:
            self._named |= {
                each.name: each for each in self._variants if os.path.abspath(each.command) in self.settings.family
            }
            whole = [each.signature for each in self._variants if each.name not in self._named]
            self._request = Load(list(sys.path), self.settings, packed(whole))
        return self._request

    def run(self, jobs: Sequence[Job], processes: int = 1, *, lists_passes: bool = True) -> Iterator[Event]:
        """Unless it `lists_passes`, one event may stand for many cases."""
        if self._schedule:  # whoever took its events may have stopped early
            self._schedule.end()
        self._schedule = Schedule(self, jobs, 1 if self._stays_here else processes, lists_passes)
        return self._schedule.events()

    def ask(self, function: Callable[[Bench], T]) -> T:
        """Calls it in a process that has the kernels."""
        if self.bench:
            return function(self.bench)
        if self._schedule:
            self._schedule.end()
        if not self.children():
            self.start_child()
        self._children[0].wait_until_loaded(self._children[1:])
        return self._children[0].result_of(Errand(function))

    @property
    def has_stopped(self) -> bool:
        """After the debugger has had its stop, all further cases are skipped."""
        return bool(self.bench and self.bench.has_debugged)

    def outcome_of(self, case: Case) -> Outcome:
        if self.bench:
            return self.bench.outcome_of(case)
        first, _ = self.run([Job.of(case)])
        assert first.outcome
        return first.outcome

    def children(self) -> list[Child]:
        self._children = [child for child in self._children if child.alive]
        return self._children

    def start_child(self) -> None:
        if self._is_abandoned:
            raise Unrunnable("the run has ended")
        self._children.append(child := Child(self._named))
        child.load(self._load_request(), self.reading)

    def close(self) -> None:
        for child in self._children:
            child.close()

    def abandon(self) -> None:
        """From another thread than the one that is using it, which must then start no new child."""
        self._is_abandoned = True
        self.close()

    def __enter__(self) -> "Session":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
