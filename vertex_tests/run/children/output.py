"""What a child prints. It comes through a pipe and only its end is kept, so endless printing fills nothing."""

import fcntl
import os
from contextlib import suppress

SHOWN = 2000  # characters
NEXT_CASE = b"\0"  # the child prints this before each
_KEPT, _CAPACITY = 2**15, 2**20


class Output:
    def __init__(self, pipe: int) -> None:
        self.pipe, self._end = pipe, b""
        self.is_busy = False  # the child prints so much that it should not have to wait for the next poll
        os.set_blocking(pipe, False)
        with suppress(PermissionError):  # beyond the user's allowance of pipes
            fcntl.fcntl(pipe, fcntl.F_SETPIPE_SZ, _CAPACITY)

    def drain(self) -> None:
        with suppress(BlockingIOError):
            printed = os.read(self.pipe, _CAPACITY)
            self.is_busy = len(printed) > 2**14
            self._end = (self._end + printed).rpartition(NEXT_CASE)[2][-_KEPT:]

    def of_the_last_case(self) -> tuple[str, str]:
        """What was printed, and then the stack that Python gave as it died."""
        self.drain()
        printed, _, stack = self._end.decode(errors="replace").partition("Fatal Python error")
        return printed.strip()[-SHOWN:], stack
