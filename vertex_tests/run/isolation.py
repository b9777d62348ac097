"""The parent's handle on a child: feeds it cases, and turns its death or silence into a finding."""

import os
import re
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from multiprocessing import Pipe
from pathlib import Path
from typing import Any

from vertex_tests.run import pulse
from vertex_tests.run.child import captured
from vertex_tests.run.parcels import packed
from vertex_tests.spec.findings import Finding, Outcome
from vertex_tests.spec.request import Inventory
from vertex_tests.spec.settings import Settings
from vertices.errors import UsageError
from vertices.model.signature import Signature

POLL_SECONDS = 0.05
LEAST_SECONDS_TO_LOAD = 20.0  # a file may import a large library, whatever --timeout says

# Floating-point flags belong to one thread, and the run has its own way to use more cores.
_ENVIRONMENT = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "PYTHONBREAKPOINT": "0"}
# Each case needs a few arrays the size of a tile. Left to itself, glibc gives them back after each.
_ENVIRONMENT |= {"MALLOC_MMAP_THRESHOLD_": str(2**24), "MALLOC_TRIM_THRESHOLD_": str(2**26)}
_FAULT_FRAME = re.compile(r'File "(?P<file>[^"]+)", line (?P<line>\d+) in')


class Child:
    def __init__(self, settings: Settings, signatures: Sequence[Signature]) -> None:
        self.settings = settings
        self.inventory: Inventory | None = None
        self.alive = True
        self._resources = ExitStack()
        self._output = self._resources.enter_context(tempfile.TemporaryFile("a+b"))  # noqa: SIM115
        page = self._resources.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        page.truncate(pulse.SIZE)
        self._pulse = pulse.Pulse(page.fileno())
        self.connection, theirs = Pipe()
        lifeline, held = Pipe(duplex=False)
        self._resources.enter_context(self.connection)
        self._resources.enter_context(held)
        with theirs, lifeline:
            descriptors = (theirs.fileno(), lifeline.fileno(), page.fileno())
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-u", "-m", "vertex_tests.run.child", *map(str, descriptors)],
                pass_fds=descriptors,
                stdin=subprocess.DEVNULL,
                stdout=self._output,
                stderr=self._output,
                env={**os.environ, **_ENVIRONMENT},
                start_new_session=True,  # Ctrl-C reaches the parent alone, which ends the whole group
            )
        self.send(sys.path)
        self.send((settings, signatures))

    def send(self, request: Any) -> None:
        with suppress(ConnectionError):  # `poll` reports the death
            self.connection.send_bytes(packed(request))

    def wait_until_loaded(self) -> Inventory:
        while self.inventory is None:
            self.connection.poll(POLL_SECONDS)
            self.poll()
        return self.inventory

    def poll(self) -> Outcome | None:
        """The next outcome, if there is one yet."""
        has_ended = self._process.poll() is not None
        if not self.connection.poll():
            return self._died() if has_ended else self._timed_out()
        try:
            reply = self.connection.recv()
        except (EOFError, ConnectionError):
            return self._died()
        if isinstance(reply, UsageError):
            self.close()
            raise reply
        if isinstance(reply, Inventory):
            self.inventory = reply
            return None
        return reply

    def close(self) -> None:
        if self.alive:
            self.alive = False
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._process.pid, signal.SIGKILL)
            self._process.wait()
            self._resources.close()

    def _timed_out(self) -> Outcome | None:
        since = self._pulse.read().since
        limit = self.settings.timeout if self.inventory else max(self.settings.timeout, LEAST_SECONDS_TO_LOAD)
        if not since or time.monotonic() - since < limit:
            return None
        # To this signal, C++ answers with an outcome and Python with a stack: both say which line was running.
        self._process.send_signal(signal.SIGABRT)
        with suppress(EOFError, ConnectionError):
            if self.connection.poll(2) and getattr(outcome := self.connection.recv(), "is_fatal", False):
                self.close()
                return outcome
        return self._last_outcome("timeout", f"did not finish within {limit:g} s (--timeout)")

    def _died(self) -> Outcome:
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(1)
        status = self._process.returncode or 0
        how = (
            f"signal {signal.Signals(-status).name} ({signal.strsignal(-status)})"
            if status < 0
            else f"exit status {status}"
        )
        return self._last_outcome("crash", f"ended its process with {how}")

    def _last_outcome(self, kind: str, what_happened: str) -> Outcome:
        beat, snapshot = self._pulse.read(), self._pulse.last_snapshot()
        output = captured(self._output.fileno())
        self.close()
        output, _, stack = output.partition("Fatal Python error")
        output = output.rstrip().removesuffix("its output:").rstrip()
        if self.inventory is None:
            raise UsageError(f"{beat.what or 'a codelet file'} does not load: it {what_happened}{output}")
        frames = [
            frame
            for frame in _FAULT_FRAME.finditer(stack)
            if frame["file"] in self.settings.codelets or frame["file"] == self.settings.family
        ]
        source = f"{Path(frames[0]['file']).name}:{frames[0]['line']}" if frames else None
        message = f"the kernel {what_happened}" + (f"   ({source})" if source else "") + output
        return Outcome([Finding(kind, None, message, source=source)], snapshot=snapshot)
