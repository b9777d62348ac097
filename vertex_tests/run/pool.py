"""Threads that each drive one child, and the sessions that they leave for one another."""

import threading
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from queue import SimpleQueue
from typing import Any, TypeVar

from vertex_tests.options.groups import Settings
from vertex_tests.run.session import Session
from vertex_tests.spec.variant import Variant
from vertices.toolchain.reading import Reading

Item = TypeVar("Item")
T = TypeVar("T")


class Sessions:
    def __init__(self, most_idle: int, variants: Mapping[str, Variant]) -> None:
        self._most_idle, self._variants, self._lock = most_idle, variants, threading.Lock()
        self._idle, self._busy = list[Session](), set[Session]()

    @contextmanager
    def lent(self, settings: Settings, reading: Reading | None = None) -> Iterator[Session]:
        with self._lock:
            if session := next((each for each in self._idle if each.settings == settings), None):
                self._idle.remove(session)
            unused = [
                self._idle.pop(0) for _ in range(len(self._idle) + len(self._busy) + 1 - self._most_idle) if self._idle
            ]
        for each in unused:
            each.close()
        if not session:
            session = Session(settings, reading=reading)
            session.adopt({} if session.bench else self._variants)
        self._busy.add(session)
        try:
            yield session
        except BaseException:
            session.close()
            raise
        finally:
            self._busy.discard(session)
        self._idle.append(session)

    def close(self) -> None:
        for session in (*self._idle, *self._busy):
            session.close()


def shared_out(lots: Sequence[Sequence[Item]], work: Callable[[Item], T], threads: int) -> Iterator[T]:
    """As they come. The items of a lot need the same session, so a thread keeps to one while others are unstarted."""
    if threads == 1:
        yield from (work(item) for lot in lots for item in lot)
        return
    queues = sorted(map(deque, lots), key=len, reverse=True)
    unstarted, lock, results = deque(queues), threading.Lock(), SimpleQueue[tuple[Any, BaseException | None]]()

    def take_turns() -> None:
        own = deque[Item]()
        while True:
            with lock:
                own = own or (unstarted.popleft() if unstarted else max(queues, key=len, default=own))
                if not own:
                    return
                item = own.popleft()
            try:
                results.put((work(item), None))
            except BaseException as error:
                return results.put((None, error))

    count = sum(map(len, queues))
    for _ in range(min(threads, count)):
        threading.Thread(target=take_turns, daemon=True).start()
    try:
        for _ in range(count):
            result, error = results.get()
            if error:
                raise error
            yield result
    finally:
        with lock:
            for each in queues:
                each.clear()
