"""Shares the pieces of jobs among processes. The events are those that one process would give."""

import itertools
import time
from collections import deque
from collections.abc import Iterable, Iterator, Sequence, Sized
from dataclasses import dataclass
from multiprocessing.connection import wait
from typing import NamedTuple, Protocol

from vertex_tests.results.expected_failures import Rules
from vertex_tests.run import pieces
from vertex_tests.run.children.isolation import POLL_SECONDS, Child, Death
from vertex_tests.run.pieces import Answer, Answerer, Piece
from vertex_tests.run.workload import Workload
from vertex_tests.spec.findings import Outcome
from vertex_tests.spec.jobs import Case, Job
from vertices.errors import UsageError
from vertices.machine.coverage import Coverage, merge

SECONDS_ALONE = 0.2  # after which a single job is worth the start of more processes

_tokens = itertools.count()


class Event(NamedTuple):
    job: int
    case: Case | None  # None: the job is done, and the outcome has its coverage if it is surveyed
    outcome: Outcome | None  # None: skipped


class ProcessPool(Protocol):
    rules: Rules
    here: Answerer | None  # if this process can run cases too

    def children(self) -> list[Child]: ...
    def start_child(self) -> None: ...


@dataclass(eq=False)
class _Task:
    piece: Piece
    is_given: bool = False
    answer: Answer | None = None


class _Progress:
    """A job's pieces may be answered in any order, and count in their own. Only an answer says which is the last."""

    def __init__(self, index: int, job: Job, lists_passes: bool, rules: Rules) -> None:
        self.index, self.job, self._lists_passes, self._rules = index, job, lists_passes, rules
        self.workload, self.coverage = Workload(), Coverage()
        self.is_steady = True  # the last piece left the workload as it was, so the next probably will
        self.is_abandoned = self._has_findings = False
        self._later: list[Case] = [job.search] if job.search else []
        self._begin(job.cases())

    def _begin(self, source: Iterable[Case]) -> None:
        wants_coverage = self.job.is_surveyed and source != [self.job.search]
        first = Piece(
            source, next(_tokens), 0, wants_coverage=wants_coverage, lists_passes=self._lists_passes, rules=self._rules
        )
        self.tasks, self._has_cases = deque([_Task(first)]), False

    def next_task(self) -> _Task | None:
        """The first that has not been given out, even if it may lie past the end."""
        if (task := next((each for each in self.tasks if not each.is_given), None)) or not self.tasks:
            return task
        last = self.tasks[-1].piece
        if isinstance(last.source, Sized) and len(last.source) <= 1:
            return None
        if any(each.answer and each.answer.is_last for each in self.tasks):
            return None
        self.tasks.append(_Task(last._replace(number=last.number + 1, part=slice(0, None))))
        return self.tasks[-1]

    def note_death(self, task: _Task, death: Death) -> None:
        """The outcomes of the cases before the fatal one have died with the process, so those run again."""
        piece = task.piece
        if not (cases := piece.cases()[death.position :]):  # it had none to run
            raise UsageError(f"cannot go on: {death.outcome.findings[0].message}")
        fatal, stops = piece.part.start + death.position, self._rules.ends_the_job(cases[0], death.outcome)
        task.piece = piece._replace(part=slice(fatal, fatal + 1))
        task.answer = Answer([(cases[0], death.outcome)], piece.workload, {}, stops=stops)
        if task in self.tasks:
            self.tasks.insert(self.tasks.index(task) + 1, _Task(piece._replace(part=slice(fatal + 1, piece.part.stop))))
            if death.position:
                self.tasks.insert(self.tasks.index(task), _Task(piece._replace(part=slice(piece.part.start, fatal))))

    def events(self) -> Iterator[Event]:
        """Of the pieces whose turn has come."""
        while self.tasks and (answer := self.tasks[0].answer):
            piece = self.tasks.popleft().piece
            if piece.workload != self.workload:
                self.tasks.appendleft(_Task(piece))
                return
            self.is_steady, self.workload = answer.workload == self.workload, answer.workload
            self._has_findings |= any(self._rules.status(case, outcome) == "failed" for case, outcome in answer.results)
            self._has_cases |= bool(answer.results)
            merge(self.coverage, answer.coverage)
            self._later += [each for _, outcome in answer.results for each in outcome.proposed]
            yield from (Event(self.index, *each) for each in answer.results)
            if answer.stops:
                self.tasks.clear()
                self.is_abandoned = True
                done = piece.part.start + sum(outcome.cases or 1 for _, outcome in answer.results)
                later = itertools.chain.from_iterable(itertools.islice(pieces.cut(piece.source), piece.number, None))
                yield from (Event(self.index, case, None) for case in itertools.islice(later, done, None))
            elif piece.part.stop is not None:
                continue
            elif not answer.is_last:
                if not self.tasks:
                    self.tasks.append(_Task(piece._replace(number=piece.number + 1, part=slice(0, None))))
            elif self._later and self._has_cases and (self._rules.wants_every_case or not self._has_findings):
                self._begin(self._later)
                self._later = []
            else:
                self.tasks.clear()

    def last_event(self) -> Event:
        return Event(self.index, None, Outcome(coverage=self.coverage) if self.job.is_surveyed else None)


class Schedule:
    def __init__(self, pool: ProcessPool, jobs: Sequence[Job], processes: int, lists_passes: bool) -> None:
        self._pool, self._processes, self._lists_passes = pool, processes, lists_passes
        self._waiting, self._open = deque(enumerate(jobs)), list[_Progress]()
        self._busy: dict[Child, tuple[_Progress, _Task]] = {}
        self._last: dict[Child, _Progress] = {}  # that it has worked for
        self._is_alone, self._started = len(jobs) == 1, time.monotonic()

    def events(self) -> Iterator[Event]:
        """Each job's come in order; those of different jobs may be interleaved."""
        try:
            while self._waiting or self._open or self._busy:
                self._collect()
                open_ones, events = list(self._open), self._due()
                if not (self._pool.rules.fails_fast and any(each.is_abandoned for each in open_ones)):
                    self._give_out()  # first, so that the children work while the events are taken
                yield from events
                if not self._work_here() and not events:
                    self._wait()
        finally:
            self.end()

    def end(self) -> None:
        """Gives up the pieces that are still running."""
        while self._busy:
            self._busy.popitem()[0].close()

    def _due(self) -> list[Event]:
        events: list[Event] = []
        for progress in list(self._open):
            events += progress.events()
            if not progress.tasks:
                events.append(progress.last_event())
                self._open.remove(progress)
        return events

    def _collect(self) -> None:
        for child in self._pool.children():
            reply = child.poll()
            if child not in self._busy:
                continue
            progress, task = self._busy[child]
            if isinstance(reply, Death):
                progress.note_death(task, reply)
            elif isinstance(reply, Answer):
                task.answer = reply
            elif progress.is_abandoned:
                child.close()
            if reply or not child.alive:
                del self._busy[child]

    def _give_out(self) -> None:
        for child in self._pool.children():
            if child.inventory and child not in self._busy and (chosen := self._chosen(self._last.get(child))):
                self._busy[child], self._last[child] = chosen, chosen[0]
                child.send(self._taken(*chosen))
        if self._pool.here and self._processes == 1:
            return
        is_young = self._is_alone and time.monotonic() < self._started + SECONDS_ALONE
        wanted = len(self._busy) + len(self._waiting) + sum(bool(each.next_task()) for each in self._open)
        for _ in range(len(self._pool.children()), min(wanted, not self._pool.here if is_young else self._processes)):
            self._pool.start_child()

    def _work_here(self) -> bool:
        """Alone; or for a single job, until a child is ready to."""
        here, has_help = self._pool.here, any(child.inventory for child in self._pool.children())
        if not (
            here and (self._processes == 1 or (self._is_alone and not has_help)) and (chosen := self._chosen(None))
        ):
            return False
        chosen[1].answer = here.answer(self._taken(*chosen))
        return True

    def _chosen(self, own: _Progress | None) -> tuple[_Progress, _Task] | None:
        """A job that nobody is running comes before a further piece of one that is. A process keeps to its own."""
        for progress in sorted(self._open, key=lambda each: each is not own):
            if progress.tasks and not progress.tasks[0].is_given:
                return progress, progress.tasks[0]
        if self._waiting:
            self._open.append(progress := _Progress(*self._waiting.popleft(), self._lists_passes, self._pool.rules))
            return progress, progress.tasks[0]
        for progress in self._open:
            if progress.is_steady and len(progress.tasks) <= 4 * self._processes and (task := progress.next_task()):
                return progress, task
        return None

    def _taken(self, progress: _Progress, task: _Task) -> Piece:
        task.piece, task.is_given = task.piece._replace(workload=progress.workload), True
        return task.piece

    def _wait(self) -> None:
        if handles := [handle for child in self._pool.children() for handle in child.handles()]:
            wait(handles, POLL_SECONDS)
