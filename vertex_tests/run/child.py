"""The process in which users' kernels run, so that the run outlives whatever they do."""

import faulthandler
import gc
import os
import pickle
import resource
import signal
import sys
import threading
from dataclasses import replace
from multiprocessing.connection import Connection
from typing import Any

from vertex_tests.run.bench import Bench
from vertex_tests.run.parcels import packed
from vertex_tests.run.pulse import Pulse
from vertex_tests.spec.findings import Outcome
from vertices.errors import UsageError

MEMORY_LIMIT = 4 * 2**30  # a kernel that eats memory gets a MemoryError, not the whole machine
OUTPUT_SHOWN = 2000  # bytes


def main(requests: int, lifeline: int, page: int) -> None:
    threading.Thread(target=_die_with_parent, args=(lifeline,), daemon=True).start()
    faulthandler.enable(all_threads=False)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    soft, hard = resource.getrlimit(resource.RLIMIT_DATA)
    if soft == resource.RLIM_INFINITY:
        resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_LIMIT, hard))
    os.set_inheritable(requests, False)
    connection, pulse = Connection(requests), Pulse(page)

    def receive() -> Any:
        return pickle.loads(connection.recv_bytes())

    try:
        sys.path[:] = receive()
        settings, signatures = receive()
        bench = Bench(settings, signatures, watch=pulse.start, publish=pulse.publish)
        gc.freeze()
        _take_output()
        connection.send_bytes(packed(bench.inventory))
        while True:
            for outcome in bench.run(receive()):
                pack = packed if outcome.follow_ups else pickle.dumps  # only cases need the slower pickler
                connection.send_bytes(pack(_with_output(outcome)))
    except UsageError as error:
        connection.send(UsageError(str(error)))


def captured(descriptor: int) -> str:
    """The end of what has been written to a child's output file."""
    size = os.fstat(descriptor).st_size
    text = os.pread(descriptor, OUTPUT_SHOWN, max(0, size - OUTPUT_SHOWN)).decode(errors="replace").strip()
    return f"\nits output:\n{text}" if text else ""


def _with_output(outcome: Outcome) -> Outcome:
    if (output := _take_output()) and outcome.is_fatal:
        outcome.findings[-1] = replace(outcome.findings[-1], message=outcome.findings[-1].message + output)
    return outcome


def _take_output() -> str:
    if not os.fstat(1).st_size:
        return ""
    output = captured(1)
    os.ftruncate(1, 0)
    return output


def _die_with_parent(lifeline: int) -> None:
    os.read(lifeline, 1)  # returns when the parent's end closes, however the parent ended
    os.killpg(0, signal.SIGKILL)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
