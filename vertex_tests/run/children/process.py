"""Starts and ends a child process. This imports nothing heavy, so that a child can start while its parent does."""

import ctypes
import gc
import os
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import weakref
from contextlib import ExitStack, closing, suppress
from functools import lru_cache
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
SECONDS_TO_END = 1.0


def adopt_environment() -> None:
    """For a command that has its process to itself, and may run cases there."""
    if "numpy" not in sys.modules:
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
        for option, value in ((-3, _MAPPED_FROM), (-1, _TRIMMED_FROM)):
            ctypes.CDLL(None).mallopt(option, value)
        gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)


def environment() -> frozenset[tuple[bytes, bytes]]:
    """As far as it may matter to a child."""
    return frozenset(each for each in os.environb.items() if each[0] != b"PYTEST_CURRENT_TEST")


class ForkServer:
    """The handle on one. It ends when nothing refers to it any more."""

    def __init__(self) -> None:
        host.check_system()
        self.control, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        printed, printer = Pipe(False)
        with theirs, printer:
            self.popen = subprocess.Popen(
                [sys.executable, "-P", "-u", "-m", "vertex_tests.run.children.fork_server"],
                stdin=theirs.fileno(),
                stdout=printer.fileno(),
                stderr=printer.fileno(),
                env={**os.environ, **_ENVIRONMENT},
                start_new_session=True,  # Ctrl-C reaches the parent alone, which ends the others
            )
        self.output = Output(printed.fileno())
        resources = ExitStack()
        for each in (self.control, printed, self.popen):
            resources.enter_context(each)
        resources.callback(self.popen.kill)
        weakref.finalize(self, resources.close)


_starting = threading.Lock()


def fork_server() -> ForkServer:
    """Call it early, and the server imports what it needs while this process does something else."""
    with _starting:
        if _server_for(os.getpid(), environment()).popen.poll() is not None:
            _server_for.cache_clear()
        return _server_for(os.getpid(), environment())


@lru_cache(maxsize=1)
def _server_for(*surroundings: object) -> ForkServer:
    return ForkServer()


class Process:
    """The server tells its pid once it has started, and its exit status once it has ended."""

    def __init__(self) -> None:
        self._server, self._listening = fork_server(), threading.Lock()
        self._pid: int | None = None
        self._status: int | None = None
        with ExitStack() as resources, ExitStack() as theirs:
            page = resources.enter_context(tempfile.TemporaryFile())
            page.truncate(heartbeat.SIZE)
            self.heartbeat = resources.enter_context(closing(heartbeat.Heartbeat(page.fileno())))
            (self.connection, requests), (printed, printer) = Pipe(), Pipe(False)
            (self._news, teller), (lifeline, held) = Pipe(False), Pipe(False)
            for ours, other in (
                (self.connection, requests),
                (printed, printer),
                (self._news, teller),
                (held, lifeline),
            ):
                resources.enter_context(ours)
                theirs.enter_context(other)
            self.output = Output(printed.fileno())
            descriptors = [each.fileno() for each in (teller, requests, page, printer, lifeline)]
            with suppress(ConnectionError):  # `status` reports the server's end
                socket.send_fds(self._server.control, [os.getcwdb()], descriptors)
            self._resources = resources.pop_all()

    def status(self, seconds: float = 0) -> int | None:
        """None if it has not ended within that time."""
        with self._listening:
            while self._status is None and self._news.poll(seconds):
                try:
                    if self._pid is None:
                        self._pid = self._news.recv()
                    else:
                        self._status = self._news.recv()
                except EOFError:
                    self.output = self._server.output
                    return self._server.popen.wait()
        return self._status

    def interrupt(self) -> None:
        if self.status() is None and self._pid:
            with suppress(ProcessLookupError):
                os.kill(self._pid, signal.SIGABRT)

    def close(self) -> None:
        """One that has not started yet will find its pipes closed."""
        self.status()
        if self._pid:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._pid, signal.SIGKILL)
            self.status(SECONDS_TO_END)
        self._resources.close()
