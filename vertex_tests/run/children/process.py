"""Starts and ends a child process. This imports nothing heavy, so that a child can start while its parent does."""

import ctypes
import fcntl
import gc
import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from multiprocessing import Pipe

from vertex_tests.run.children import heartbeat
from vertex_tests.run.children.output import Output
from vertices.toolchain import host

# Floating-point flags belong to one thread, and the run has its own way to use more cores.
_ENVIRONMENT = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "PYTHONBREAKPOINT": "0"}
# Each case needs a few arrays the size of a tile. Left to itself, glibc gives them back after each.
_MAPPED_FROM, _TRIMMED_FROM = 2**24, 2**26  # bytes
_ENVIRONMENT |= {"MALLOC_MMAP_THRESHOLD_": str(_MAPPED_FROM), "MALLOC_TRIM_THRESHOLD_": str(_TRIMMED_FROM)}
OBJECTS_BETWEEN_COLLECTIONS = 20_000  # more than a batch keeps alive


def adopt_environment() -> None:
    """For a command that has its process to itself, and may run cases there."""
    if "numpy" not in sys.modules:
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
        for option, value in ((-3, _MAPPED_FROM), (-1, _TRIMMED_FROM)):
            ctypes.CDLL(None).mallopt(option, value)
        gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)


class Process:
    def __init__(self) -> None:
        host.check_system()
        with ExitStack() as resources, ExitStack() as theirs:
            page = resources.enter_context(tempfile.TemporaryFile())
            page.truncate(heartbeat.SIZE)
            self.heartbeat = resources.enter_context(closing(heartbeat.Heartbeat(page.fileno())))
            (self.connection, requests), (printed, printer), (lifeline, held) = Pipe(), Pipe(False), Pipe(False)
            for ours, other in ((self.connection, requests), (printed, printer), (held, lifeline)):
                resources.enter_context(ours)
                theirs.enter_context(other)
            self.output = Output(printed.fileno())
            descriptors = (requests.fileno(), page.fileno())
            self.popen = subprocess.Popen(
                [sys.executable, "-P", "-u", "-m", "vertex_tests.run.children.child", *map(str, descriptors)],
                pass_fds=(*descriptors, lifeline.fileno()),
                stdin=subprocess.DEVNULL,
                stdout=printer.fileno(),
                stderr=printer.fileno(),
                env={**os.environ, **_ENVIRONMENT},
                start_new_session=True,  # Ctrl-C reaches the parent alone, which ends the whole group
            )
            _kill_at_hang_up(lifeline.fileno(), self.popen.pid)
            self._resources = resources.pop_all()

    def close(self) -> None:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self.popen.pid, signal.SIGKILL)
        self.popen.wait()
        self._resources.close()


spares: list[Process] = []


def taken() -> Process:
    try:
        return spares.pop()
    except IndexError:
        return Process()


@contextmanager
def started_early(count: int) -> Iterator[None]:
    """Spares import what they need while this process does something else. Those that nobody takes are ended."""
    try:
        spares.extend(Process() for _ in range(count))
        yield
    finally:
        while spares:
            spares.pop().close()


def _kill_at_hang_up(pipe: int, group: int) -> None:
    """Linux itself ends the group once the pipe's other end closes, however we end and whatever the group is doing."""
    fcntl.fcntl(pipe, fcntl.F_SETOWN, -group)
    fcntl.fcntl(pipe, fcntl.F_SETSIG, signal.SIGKILL)
    fcntl.fcntl(pipe, fcntl.F_SETFL, os.O_ASYNC)
