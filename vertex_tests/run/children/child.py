"""A child's own loop: it loads the user's files, and then answers one piece after another."""

import faulthandler
import gc
import os
import pickle
import resource
import sys
from collections.abc import Iterator
from multiprocessing.connection import Connection

from vertex_tests.run import pieces
from vertex_tests.run.bench import Bench
from vertex_tests.run.children.output import NEXT_CASE
from vertex_tests.run.children.parcels import Load, packed
from vertex_tests.run.children.pulse import Pulse
from vertex_tests.spec.jobs import Case
from vertices.errors import UsageError

MEMORY_LIMIT = 4 * 2**30  # a kernel that eats memory gets a MemoryError, not the whole machine


def main(requests: int, page: int) -> None:
    faulthandler.enable(all_threads=False)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    soft, hard = resource.getrlimit(resource.RLIMIT_DATA)
    if soft == resource.RLIM_INFINITY:
        resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_LIMIT, hard))
    os.set_inheritable(requests, False)
    connection, server = Connection(requests), _Server(Pulse(page))
    try:
        while True:
            request = pickle.loads(connection.recv_bytes())
            connection.send_bytes(packed(server.load(request) if isinstance(request, Load) else server.answer(request)))
    except UsageError as error:
        connection.send(UsageError(str(error)))


class _Server:
    def __init__(self, pulse: Pulse) -> None:
        self._pulse, self._output = pulse, os.dup(1)

    def load(self, request: Load) -> object:
        sys.path[:] = request.path
        settings, signatures = pickle.loads(request.wanted)
        self._bench = Bench(settings, signatures, watch=self._pulse.start, publish=self._pulse.publish)
        gc.freeze()
        return self._bench.inventory

    def answer(self, piece: pieces.Piece) -> pieces.Answer:
        return pieces.answered(self._bench, piece.cases[0].vertex, self._announced(piece.cases), piece.effort)

    def _announced(self, cases: list[Case]) -> Iterator[Case]:
        for position, case in enumerate(cases):
            self._pulse.move_to(position)
            os.write(self._output, NEXT_CASE)
            yield case


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
