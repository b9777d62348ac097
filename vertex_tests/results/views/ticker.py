"""Says what is going on, whenever long work has been silent for a while."""

import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress

from vertices.text import printable

FIRST_SECONDS, LATER_SECONDS = 5.0, 10.0


class Ticker:
    def __init__(self, doing: Callable[[], str]) -> None:
        self._doing, self._ended = doing, threading.Event()
        self._started = time.monotonic()
        self._due = self._started + FIRST_SECONDS

    def postpone(self) -> None:
        self._due = time.monotonic() + LATER_SECONDS

    def __enter__(self) -> None:
        threading.Thread(target=self._tick, daemon=True).start()

    def __exit__(self, *exception: object) -> None:
        self._ended.set()

    def _tick(self) -> None:
        while not self._ended.wait(self._due - time.monotonic()):
            if (now := time.monotonic()) >= self._due:
                self.postpone()
                with suppress(OSError, ValueError):  # the stream may have been closed
                    sys.stderr.write(printable(f"working for {now - self._started:.0f} s: {self._doing()}\n"))
