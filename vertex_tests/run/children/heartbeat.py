"""A shared file in which a child says what it is running, and since when."""

import mmap
import os
import pickle
import struct
import time
from typing import Any, NamedTuple

_POSITION, _BEAT = struct.Struct("q"), struct.Struct("dq500s")
SIZE = _POSITION.size + _BEAT.size


class Beat(NamedTuple):
    position: int  # of the case, in its piece
    since: float  # on the monotonic clock; 0 while none of the user's code runs
    work: int  # a `Work`
    what: str


class Heartbeat:
    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor
        self._page = mmap.mmap(descriptor, SIZE)

    def move_to(self, position: int) -> None:
        _POSITION.pack_into(self._page, 0, position)

    def start(self, what: str, work: int = 0) -> "Heartbeat":
        _BEAT.pack_into(self._page, _POSITION.size, time.monotonic(), work, what.encode(errors="replace"))
        return self

    def read(self) -> Beat:
        since, work, what = _BEAT.unpack_from(self._page, _POSITION.size)
        return Beat(_POSITION.unpack_from(self._page)[0], since, work, what.rstrip(b"\0").decode(errors="replace"))

    def publish(self, snapshot: object) -> None:
        with open(self._descriptor, "r+b", closefd=False) as file:
            file.seek(SIZE)
            pickle.dump(snapshot, file)

    def last_snapshot(self) -> Any:
        data = os.pread(self._descriptor, os.fstat(self._descriptor).st_size, SIZE)
        return pickle.loads(data) if data else None

    def close(self) -> None:
        self._page.close()

    def __enter__(self) -> None:
        pass

    def __exit__(self, *exception: object) -> None:
        struct.pack_into("d", self._page, _POSITION.size, 0.0)
