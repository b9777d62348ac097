"""A page of shared memory in which a child says what it is running, and since when."""

import mmap
import struct
import time
from typing import NamedTuple

_LAYOUT = struct.Struct("dq1000s")
SIZE = _LAYOUT.size


class Beat(NamedTuple):
    since: float  # on the monotonic clock; 0 while none of the user's code runs
    launch: int
    what: str


class Pulse:
    def __init__(self, descriptor: int) -> None:
        self._page = mmap.mmap(descriptor, SIZE)

    def start(self, what: str, launch: int) -> "Pulse":
        _LAYOUT.pack_into(self._page, 0, time.monotonic(), launch, what.encode(errors="replace"))
        return self

    def read(self) -> Beat:
        since, launch, what = _LAYOUT.unpack_from(self._page)
        return Beat(since, launch, what.rstrip(b"\0").decode(errors="replace"))

    def __enter__(self) -> None:
        pass

    def __exit__(self, *exception: object) -> None:
        struct.pack_into("d", self._page, 0, 0.0)
