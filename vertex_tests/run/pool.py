"""The one pool of sessions, and the threads that each drive one of them."""

import os
import threading
from collections import deque
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from queue import SimpleQueue
from typing import Any, TypeVar

from vertex_tests.options.groups import Settings
from vertex_tests.run.children.process import environment
from vertex_tests.run.session import Session

Item = TypeVar("Item")
T = TypeVar("T")


class Pool:
    """A session that has been given back serves whoever next asks for the same settings, in the same surroundings."""

    def __init__(self, most: int, reserved: int = 0) -> None:
        """So many more are `reserved` for the sessions that have waited longest, which a later pass will need."""
        self._most, self._reserved, self._lock = most + reserved, reserved, threading.Lock()
        self._idle: list[tuple[Hashable, Session]] = []  # the one that was used last comes last
        self._busy: set[Session] = set()

    @contextmanager
    def lent(
        self,
        settings: Settings,
        start: Callable[[], Session],
        refresh: Callable[[Session], object] = lambda session: None,
    ) -> Iterator[Session]:
        """`start` makes a session if none is idle, and `refresh` brings one that was up to date."""
        key = (settings, os.getcwd(), environment())
        kept = self._taken(key)
        session = kept or start()
        self._busy.add(session)
        try:
            if kept:
                refresh(session)
            yield session
        except BaseException:
            session.close()
            raise
        finally:
            self._busy.discard(session)
        self._idle.append((key, session))

    def close(self) -> None:
        for session in [*self._busy]:
            session.abandon()
        while self._idle:
            self._idle.pop()[1].close()

    def forget(self) -> None:
        """In a forked process, whose parent owns the children."""
        self._idle.clear()

    def _taken(self, key: Hashable) -> Session | None:
        """It also makes room."""
        with self._lock:
            found = next((each for each in self._idle if each[0] == key), None)
            if found:
                self._idle.remove(found)
            unused = []
            while self._idle and len(self._idle) + len(self._busy) >= self._most:
                unused.append(self._idle.pop(min(self._reserved, len(self._idle) - 1))[1])
        for session in unused:
            session.close()
        return found[1] if found else None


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
