"""Runs jobs: in this process where that is safe and fast enough, and otherwise in children."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import TypeVar

from vertex_tests.run.bench import Bench, alarm
from vertex_tests.run.children.isolation import Child
from vertex_tests.run.children.pickling import Errand, packed
from vertex_tests.run.children.process import spares
from vertex_tests.run.pieces import Answerer
from vertex_tests.run.schedule import Event, Schedule
from vertex_tests.spec.findings import Outcome
from vertex_tests.spec.jobs import Case, Job
from vertex_tests.spec.request import Inventory
from vertex_tests.spec.settings import Settings
from vertices.backends.protocol import Kernel, unwatched
from vertices.backends.python.imports import make_importable
from vertices.machine.devices import device_named
from vertices.model import declared
from vertices.model.signature import Signature

T = TypeVar("T")


class Session:
    """Kernels from files run in children. Kernels given as `functions` can only run here."""

    def __init__(
        self,
        settings: Settings,
        signatures: Sequence[Signature] = (),
        functions: Mapping[str, Kernel] | None = None,
        *,
        is_isolated: bool = False,
    ) -> None:
        self.settings = settings
        self.bench: Bench | None = None
        self.here: Answerer | None = None
        self._signatures = signatures
        self._children: list[Child] = []
        device_named(settings.device_type)
        declared.SECONDS.set(0 if settings.debug else settings.timeout)
        if settings.compare_cycles and settings.compare_cycles.lower() != "estimated":
            device_named(settings.compare_cycles)
        self._stays_here = bool(functions) or settings.debug
        files = [*settings.codelets, *filter(None, [settings.family])]
        if self._stays_here or not (files or is_isolated):
            watch = alarm(settings.timeout) if functions and not settings.debug else unwatched
            self.bench = Bench(settings, signatures, functions, watch)
            self.here = Answerer(self.bench)
            self.inventory: Inventory = self.bench.inventory
            return
        for file in files:
            make_importable(Path(file).absolute())  # a family's formula comes back to this process
        self.load()

    def load(self, signatures: Sequence[Signature] | None = None) -> None:
        """Or load again, where the files have changed."""
        if signatures is not None and list(signatures) != list(self._signatures):
            self._signatures = signatures
            vars(self).pop("_wanted", None)
        try:
            for child in self.children():
                child.close() if child.has_ended else child.load(self.settings, self._wanted)
            while spares or not self.children():
                self.start_child()
            self.inventory = self._children[0].wait_until_loaded(self._children[1:])
        except BaseException:
            self.close()
            raise

    @cached_property
    def _wanted(self) -> bytes:
        return packed((self.settings, self._signatures))

    def run(self, jobs: Sequence[Job], processes: int = 1, *, lists_passes: bool = True) -> Iterator[Event]:
        """Unless it `lists_passes`, one event may stand for many cases."""
        return Schedule(self, jobs, 1 if self._stays_here else processes, lists_passes).events()

    def ask(self, function: Callable[[Bench], T]) -> T:
        """Calls it in a process that has the kernels."""
        if self.bench:
            return function(self.bench)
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
        self._children.append(child := Child())
        child.load(self.settings, self._wanted)

    def close(self) -> None:
        for child in self._children:
            child.close()

    def __enter__(self) -> "Session":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
