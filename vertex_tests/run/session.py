"""Runs jobs: in this process where that is safe and fast enough, and otherwise in children."""

import itertools
from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from multiprocessing.connection import wait
from pathlib import Path
from typing import NamedTuple

from vertex_tests.run.bench import Bench, alarm
from vertex_tests.run.isolation import POLL_SECONDS, Child
from vertex_tests.spec.findings import Outcome
from vertex_tests.spec.jobs import Case, Job
from vertex_tests.spec.settings import Settings
from vertices.backends.protocol import Kernel, Watch
from vertices.backends.python.loading import make_importable
from vertices.machine.devices import device_named
from vertices.model import declared
from vertices.model.signature import Signature

BATCH = 1024  # cases sent to a child at once


class Event(NamedTuple):
    job: int
    case: Case | None  # None: the job is done
    outcome: Outcome | None  # None: skipped


class Session:
    """Kernels from files run in children. Kernels given as `functions` can only run here."""

    def __init__(
        self, settings: Settings, signatures: Sequence[Signature] = (), functions: Mapping[str, Kernel] | None = None
    ) -> None:
        self.settings = settings
        self._signatures = signatures
        self._children: list[Child] = []
        device_named(settings.device_type)
        declared.SECONDS.set(0 if settings.debug else settings.timeout)
        if settings.compare_cycles and settings.compare_cycles.lower() != "estimated":
            device_named(settings.compare_cycles)
        self._stays_here = bool(functions) or settings.debug
        self._bench = None
        files = [*settings.codelets, *filter(None, [settings.family])]
        if self._stays_here or not files:
            watch: Watch = (lambda what: alarm(settings.timeout)) if functions and not settings.debug else nullcontext
            self._bench = Bench(settings, signatures, functions, watch)
            self.inventory = self._bench.inventory
            return
        for file in files:
            make_importable(Path(file).absolute())  # a family's formula comes back to this process
        try:
            self.inventory = self._child(0).wait_until_loaded()
        except BaseException:
            self.close()
            raise

    def run(self, jobs: Sequence[Job], processes: int = 1) -> Iterator[Event]:
        """Each job's events come in order; those of different jobs may be interleaved."""
        processes = 1 if self._stays_here else min(processes, len(jobs))
        if self._bench and processes <= 1:
            return self._run_here(self._bench, jobs)
        return self._run_in_children(jobs, processes)

    @property
    def has_stopped(self) -> bool:
        """After the debugger has had its stop, all further cases are skipped."""
        return bool(self._bench and self._bench.has_debugged)

    def outcome_of(self, case: Case) -> Outcome:
        if self._bench:
            return self._bench.outcome_of(case)
        first, _ = self.run([Job.of(case)])
        assert first.outcome
        return first.outcome

    def close(self) -> None:
        for child in self._children:
            child.close()

    def __enter__(self) -> "Session":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _run_here(self, bench: Bench, jobs: Sequence[Job]) -> Iterator[Event]:
        for index, job in enumerate(jobs):
            to_run, to_report = itertools.tee(job.cases())
            outcomes = bench.run(to_run)
            for case in to_report:
                yield Event(index, case, next(outcomes, None))
            yield Event(index, None, None)

    def _run_in_children(self, jobs: Sequence[Job], processes: int) -> Iterator[Event]:
        waiting = deque(enumerate(jobs))
        lanes: dict[int, _Lane] = {}
        try:
            while waiting or lanes:
                for slot in range(processes):
                    if waiting and slot not in lanes:
                        index, job = waiting.popleft()
                        lanes[slot] = _Lane(self._child(slot), index, iter(job.cases()))
                for slot, lane in list(lanes.items()):
                    yield from lane.advance()
                    if lane.done:
                        del lanes[slot]
                if len(lanes) == processes or (lanes and not waiting):
                    wait([lane.child.connection for lane in lanes.values()], POLL_SECONDS)
        finally:
            for lane in lanes.values():  # abandoned in the middle of a batch
                lane.child.close()

    def _child(self, slot: int) -> Child:
        if slot == len(self._children):
            self._children.append(Child(self.settings, self._signatures))
        elif not self._children[slot].alive:
            self._children[slot] = Child(self.settings, self._signatures)
        return self._children[slot]


@dataclass
class _Lane:
    """One job's progress through one child."""

    child: Child
    job: int
    unsent: Iterator[Case]
    sent: deque[Case] = field(default_factory=deque)
    done: bool = False

    def advance(self) -> Iterator[Event]:
        while self.sent and (outcome := self.child.poll()):
            yield Event(self.job, self.sent.popleft(), outcome)
            if outcome.is_fatal:
                yield from self._skip(itertools.chain(list(self.sent), self.unsent))
        if self.sent:
            return
        if self.child.alive and self.child.inventory is None:
            self.child.poll()  # still loading, and not yet reading requests
        elif batch := list(itertools.islice(self.unsent, BATCH)):
            self.child.send(batch)
            self.sent.extend(batch)
        else:
            self.done = True
            yield Event(self.job, None, None)

    def _skip(self, cases: Iterable[Case]) -> Iterator[Event]:
        self.sent.clear()
        for case in cases:
            yield Event(self.job, case, None)
