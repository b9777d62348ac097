"""A shared file in which a child says what it is running, and since when."""

import mmap
import os
import pickle
import struct
import time
from typing import NamedTuple

from vertex_tests.spec.trial import Snapshot

_LAYOUT = struct.Struct("d1000s")
SIZE = _LAYOUT.size


class Beat(NamedTuple):
    since: float  # on the monotonic clock; 0 while none of the user's code runs
    what: str


class Pulse:
    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor
        self._page = mmap.mmap(descriptor, SIZE)

    def start(self, what: str) -> "Pulse":
        _LAYOUT.pack_into(self._page, 0, time.monotonic(), what.encode(errors="replace"))
        return self

    def read(self) -> Beat:
        since, what = _LAYOUT.unpack_from(self._page)
        return Beat(since, what.rstrip(b"\0").decode(errors="replace"))

    def publish(self, snapshot: Snapshot) -> None:
        os.pwrite(self._descriptor, pickle.dumps(snapshot), SIZE)

    def last_snapshot(self) -> Snapshot | None:
        data = os.pread(self._descriptor, os.fstat(self._descriptor).st_size, SIZE)
        return pickle.loads(data) if data else None

    def __enter__(self) -> None:
        pass

    def __exit__(self, *exception: object) -> None:
        struct.pack_into("d", self._page, 0, 0.0)
