"""Shares the pieces of jobs among processes. The events are those that one process would give."""

import itertools
import time
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from multiprocessing.connection import wait
from typing import NamedTuple, Protocol

from vertex_tests.run import pieces
from vertex_tests.run.bench import Bench
from vertex_tests.run.children.isolation import POLL_SECONDS, Child, Death
from vertex_tests.run.children.process import spares
from vertex_tests.run.effort import Effort
from vertex_tests.run.pieces import Answer, Piece
from vertex_tests.spec.findings import Outcome
from vertex_tests.spec.jobs import Case, Job
from vertices.machine.coverage import Coverage, merge

SECONDS_ALONE = 0.2  # after which a single job is worth the start of more processes


class Event(NamedTuple):
    job: int
    case: Case | None  # None: the job is done, and the outcome has its coverage if it is surveyed
    outcome: Outcome | None  # None: skipped


class Staff(Protocol):
    """Who can run cases."""

    bench: Bench | None  # in this process

    def children(self) -> list[Child]: ...

    def hire(self) -> None: ...


@dataclass(eq=False)
class _Task:
    cases: list[Case]
    effort: Effort | None = None  # with which it was given out
    answer: Answer | None = None


@dataclass(eq=False)
class _Progress:
    """A job's pieces may be answered in any order, and count in their own."""

    index: int
    job: Job
    tasks: deque[_Task] = field(default_factory=deque)
    effort: Effort = field(default_factory=Effort)
    coverage: Coverage = field(default_factory=dict)
    is_steady: bool = True  # the last piece left the effort as it was, so the next probably will
    has_findings: bool = False
    searches: int = 0

    def __post_init__(self) -> None:
        self._uncut = pieces.cut(self.job.cases())
        self.look_ahead()

    def look_ahead(self) -> None:
        if not self.next_task() and (cases := next(self._uncut, None)):
            self.tasks.append(_Task(cases))

    def next_task(self) -> _Task | None:
        return next((task for task in self.tasks if task.effort is None), None)

    def note_death(self, task: _Task, death: Death) -> None:
        """The outcomes of the cases before the fatal one have died with the process, so those run again."""
        earlier, task.cases = task.cases[: death.position], task.cases[death.position :]
        task.answer = Answer([death.outcome], self.effort, {})
        if earlier and task in self.tasks:
            self.tasks.insert(self.tasks.index(task), _Task(earlier))

    def events(self) -> Iterator[Event]:
        """Of the pieces whose turn has come."""
        while self.tasks and (answer := self.tasks[0].answer):
            task = self.tasks.popleft()
            if task.effort != self.effort:
                self.tasks.appendleft(_Task(task.cases))
                return
            self.is_steady, self.effort = answer.effort == self.effort, answer.effort
            self.has_findings |= any(outcome.findings for outcome in answer.outcomes)
            merge(self.coverage, answer.coverage)
            yield from (Event(self.index, *each) for each in itertools.zip_longest(task.cases, answer.outcomes))
            if len(answer.outcomes) < len(task.cases) or answer.outcomes[-1].is_fatal:
                left, self.tasks = itertools.chain([each.cases for each in self.tasks], self._uncut), deque()
                yield from (Event(self.index, case, None) for cases in left for case in cases)
                self.has_findings = True
        if not self.tasks:
            self.look_ahead()
        if not self.tasks and self.job.search and not self.has_findings:
            self._uncut = pieces.cut(self.job.search(self.coverage, self.searches))
            self.searches += 1
            self.look_ahead()

    def last_event(self) -> Event:
        return Event(self.index, None, Outcome(coverage=self.coverage) if self.job.is_surveyed else None)


class Schedule:
    def __init__(self, staff: Staff, jobs: Sequence[Job], processes: int) -> None:
        self._staff, self._processes = staff, processes
        self._waiting, self._open = deque(enumerate(jobs)), list[_Progress]()
        self._busy: dict[Child, tuple[_Progress, _Task]] = {}
        self._is_alone, self._started = len(jobs) == 1, time.monotonic()

    def events(self) -> Iterator[Event]:
        """Each job's come in order; those of different jobs may be interleaved."""
        try:
            while self._waiting or self._open:
                self._collect()
                events = self._due()
                self._give_out()  # first, so that the children work while the events are taken
                yield from events
                for progress in self._open:
                    progress.look_ahead()
                if not self._work_here() and not events:
                    self._wait()
        finally:
            for child in self._busy:
                child.close()

    def _due(self) -> list[Event]:
        events: list[Event] = []
        for progress in list(self._open):
            events += progress.events()
            if not progress.tasks:
                events.append(progress.last_event())
                self._open.remove(progress)
        return events

    def _collect(self) -> None:
        for child in self._staff.children():
            reply = child.poll()
            if child not in self._busy:
                continue
            progress, task = self._busy[child]
            if isinstance(reply, Death):
                progress.note_death(task, reply)
            elif reply:
                task.answer = reply
            elif progress not in self._open:  # an earlier piece has ended the job
                child.close()
            if reply or not child.alive:
                del self._busy[child]

    def _give_out(self) -> None:
        for child in self._staff.children():
            if child.inventory and child not in self._busy and (chosen := self._chosen()):
                self._busy[child] = chosen
                child.send(self._taken(*chosen))
        if self._staff.bench and self._processes == 1:
            return
        is_young = self._is_alone and not spares and time.monotonic() < self._started + SECONDS_ALONE
        wanted = len(self._busy) + len(self._waiting) + sum(bool(each.next_task()) for each in self._open)
        for _ in range(
            len(self._staff.children()), min(wanted, not self._staff.bench if is_young else self._processes)
        ):
            self._staff.hire()

    def _work_here(self) -> bool:
        """Alone; or for a single job, until a child is ready to."""
        bench, has_help = self._staff.bench, any(child.inventory for child in self._staff.children())
        if not (bench and (self._processes == 1 or (self._is_alone and not has_help)) and (chosen := self._chosen())):
            return False
        chosen[1].answer = pieces.answered(bench, self._taken(*chosen))
        return True

    def _chosen(self) -> tuple[_Progress, _Task] | None:
        """A job that nobody is running comes before a further piece of one that is running."""
        for progress in self._open:
            if progress.tasks and progress.tasks[0].effort is None:
                return progress, progress.tasks[0]
        while self._waiting:
            self._open.append(progress := _Progress(*self._waiting.popleft()))
            if progress.tasks:
                return progress, progress.tasks[0]
        for progress in self._open:
            progress.look_ahead()
            if progress.is_steady and len(progress.tasks) <= 4 * self._processes and (task := progress.next_task()):
                return progress, task
        return None

    def _taken(self, progress: _Progress, task: _Task) -> Piece:
        task.effort = progress.effort
        return Piece(task.cases, task.effort, progress.job.is_surveyed or bool(progress.job.search))

    def _wait(self) -> None:
        if any(not progress.tasks for progress in self._open):
            return
        if handles := [handle for child in self._staff.children() for handle in child.handles()]:
            wait(handles, POLL_SECONDS)
