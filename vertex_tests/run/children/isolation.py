"""The parent's handle on a child: gives it pieces, and turns its death or silence into a finding."""

import re
import signal
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from vertex_tests.run.children.pickling import Errand, Load, Named, packed, unpacked
from vertex_tests.run.children.process import SECONDS_TO_END, Process
from vertex_tests.run.pieces import Answer, Piece
from vertex_tests.spec.findings import Finding, Outcome
from vertex_tests.spec.request import Inventory
from vertices.backends.protocol import Activity
from vertices.errors import MachineError, TimedOut, Unrunnable, UsageError
from vertices.toolchain.reading import Entry, Reading

POLL_SECONDS = 0.05
LEAST_SECONDS_TO_IMPORT = 20.0  # a file may import a large library, whatever --timeout says
SECONDS_TO_INTERRUPT_ITSELF = 0.5
_FAULT_FRAME = re.compile(r'File "(?P<file>[^"]+)", line (?P<line>\d+) in')


class Death(NamedTuple):
    position: int  # of the case that was running, in its piece
    outcome: Outcome


class Child:
    def __init__(self, named: Named) -> None:
        self._named = named
        self.inventory: Inventory | None = None  # once it has loaded
        self.alive = True
        self._process = Process()
        self._connection = self._process.connection

    @property
    def has_ended(self) -> bool:
        return self._process.status() is not None

    def load(self, request: Load, reading: Reading) -> None:
        self.settings, self.inventory, self._reading = request.settings, None, reading
        self.send(request)

    def send(self, request: Load | Errand | Piece) -> None:
        self._process.heartbeat.move_to(0)
        with suppress(ConnectionError):  # `poll` reports the death
            self._connection.send_bytes(packed(request, self._named))

    def handles(self) -> list[Any]:
        """That are worth waiting on."""
        output = self._process.output
        return [self._connection, output.pipe] if output.is_busy else [self._connection]

    def wait_until_loaded(self, others: Sequence["Child"]) -> Inventory:
        """The others are watched too, because this one may be waiting for a build that one of them is stuck in."""
        while self.inventory is None:
            self._connection.poll(POLL_SECONDS)
            for child in (each for each in (self, *others) if each.inventory is None):
                child.poll()
        return self.inventory

    def result_of(self, errand: Errand) -> Any:
        self.send(errand)
        while not (reply := self.poll()):
            self._connection.poll(POLL_SECONDS)
        if isinstance(reply, Death):
            finding = reply.outcome.findings[0]
            raise TimedOut(finding.message) if finding.kind == "timeout" else Unrunnable(finding.message)
        return reply[0]

    def poll(self) -> Answer | Death | Errand | None:
        """What has become of the last piece, if anything yet."""
        has_ended = self.has_ended
        self._process.output.drain()
        try:
            reply = self._received()
        except (EOFError, ConnectionError):
            return self._died()
        if reply is None:
            return self._died() if has_ended else self._timed_out()
        if isinstance(reply, UsageError):
            self.close()
            raise reply
        if isinstance(reply, Inventory):
            self.inventory = reply
            return None
        return reply if isinstance(reply, Errand) else self._with_output(reply)

    def close(self) -> None:
        if self.alive:
            self.alive = False
            self._process.close()

    def _received(self) -> Any:
        while self._connection.poll():
            if not isinstance(reply := unpacked(self._connection.recv_bytes(), self._named), Entry):
                return reply
            self._reading.note(reply)
        return None

    def _with_output(self, answer: Answer) -> Answer:
        if answer.stops and answer.results[-1][1].is_fatal:
            findings, output = answer.results[-1][1].findings, _headed(self._process.output.of_the_last_case()[0])
            findings[-1] = replace(findings[-1], message=findings[-1].message + output)
        return answer

    def _timed_out(self) -> Answer | Death | None:
        beat, limit = self._process.heartbeat.read(), self.settings.timeout
        limit = max(limit, LEAST_SECONDS_TO_IMPORT) if beat.work == Activity.IMPORT else limit
        # A child interrupts a declared function itself if it can, and then knows the line.
        grace = SECONDS_TO_INTERRUPT_ITSELF if beat.work == Activity.DECLARATION else 0
        if not beat.since or time.monotonic() - beat.since < limit + grace:
            return None
        # To this signal, C++ answers with an outcome and Python with a stack: both say which line was running.
        self._process.interrupt()
        with suppress(EOFError, ConnectionError):
            if isinstance(reply := self._received_soon(), Answer):
                answer = self._with_output(reply)
                self.close()
                return answer
        return self._death("timeout", f"did not finish within {limit:g} s (--timeout)")

    def _received_soon(self) -> Any:
        """It may have to print first."""
        for _ in range(40):
            self._process.output.drain()
            if self._connection.poll(POLL_SECONDS) and (reply := self._received()):
                return reply
        return None

    def _died(self) -> Death:
        status = self._process.status(SECONDS_TO_END) or 0
        if status == -signal.SIGXCPU:
            raise MachineError("this machine stopped the run: CPU time limit exceeded; see `ulimit -t`")
        how = f"exit status {status}"
        if status < 0:
            how = f"signal {signal.Signals(-status).name} ({signal.strsignal(-status)})"
        return self._death("crash", f"ended its process with {how}")

    def _death(self, kind: str, what_happened: str) -> Death:
        beat, snapshot = self._process.heartbeat.read(), self._process.heartbeat.last_snapshot()
        printed, stack = self._process.output.of_the_last_case()
        self.close()
        if beat.since and beat.work != Activity.KERNEL:
            verb = "" if beat.work != Activity.IMPORT else "does not load: it "
            raise UsageError(f"{beat.what} {verb}{what_happened}{_headed(printed)}")
        if self.inventory is None:
            raise MachineError(
                f"cannot start on this machine: a child {what_happened}; see `ulimit -a`\n{printed[-300:]}"
            )
        if not beat.since and kind == "crash":
            raise MachineError(f"a child of vertex-tests {what_happened}, while none of your code was running")
        own = (*self.settings.codelets, *self.settings.family)
        frame = next((each for each in _FAULT_FRAME.finditer(stack) if each["file"] in own), None)
        source = f"{Path(frame['file']).name}:{frame['line']}" if frame else None
        where = f"   ({source})" if source else ""
        message = f"the kernel {what_happened}{where}{_headed(printed)}"
        return Death(beat.position, Outcome([Finding(kind, None, message, source=source)], snapshot=snapshot))


def _headed(printed: str) -> str:
    return f"\nits output:\n{printed}" if printed else ""
