"""Runs the workers of a Python kernel at once. Each has a thread, and they take turns access by access."""

import threading
from collections import deque
from collections.abc import Callable, Iterable
from contextvars import copy_context

from vertices.backends.python.running import PythonLaunch


class _Abandoned(BaseException):
    """Unwinds a worker, once the launch has ended without it."""


class Rotation:
    def __init__(self, running: PythonLaunch, workers: Iterable[int]) -> None:
        self._running, self._waiting = running, deque(workers)  # the first has the turn
        self._turns = {worker: threading.Semaphore(0) for worker in self._waiting}
        self._ended, self._errors = threading.Event(), list[BaseException]()

    def run(self, work: Callable[[int], object]) -> None:
        """Raises what the first worker to fail has raised."""
        self._running.pass_the_turn = self._pass_the_turn
        for worker in self._waiting:
            threading.Thread(target=copy_context().run, args=(self._work, work, worker), daemon=True).start()
        try:
            self._turns[self._waiting[0]].release()
            self._ended.wait()
        finally:
            self._ended.set()
            for turn in self._turns.values():
                turn.release()
        if self._errors:
            raise self._errors[0]

    def _work(self, work: Callable[[int], object], worker: int) -> None:
        try:
            self._wait(worker)
            work(worker)
        except BaseException as error:
            self._errors.append(error)
        if self._errors or len(self._waiting) == 1:
            return self._ended.set()
        self._waiting.popleft()
        self._turns[self._waiting[0]].release()

    def _pass_the_turn(self) -> None:
        worker = self._waiting[0]
        self._waiting.rotate(-1)
        self._turns[self._waiting[0]].release()
        self._wait(worker)

    def _wait(self, worker: int) -> None:
        if self._ended.is_set() or (self._turns[worker].acquire() and self._ended.is_set()):
            raise _Abandoned
        self._running.worker = worker
