"""A child's own loop: it loads the user's files, and then answers one piece after another."""

import faulthandler
import gc
import itertools
import os
import pickle
import resource
import sys
from contextlib import suppress
from functools import partial
from multiprocessing.connection import Connection
from random import Random

import numpy as np

from vertex_tests.generate import matrix, sizes
from vertex_tests.generate.inputs import call_of
from vertex_tests.generate.sketches import Sketch
from vertex_tests.run import pieces
from vertex_tests.run.bench import Bench
from vertex_tests.run.children.output import NEXT_CASE
from vertex_tests.run.children.parcels import Load, packed
from vertex_tests.run.children.process import OBJECTS_BETWEEN_COLLECTIONS
from vertex_tests.run.children.pulse import Pulse
from vertex_tests.spec import expectation
from vertex_tests.spec.request import Inventory
from vertex_tests.spec.variant import Variant
from vertices.backends.protocol import Work
from vertices.backends.python import imports
from vertices.errors import UsageError, of_the_machine
from vertices.model import declared

MEMORY_LIMIT = 4 * 2**30  # a kernel that eats memory gets a MemoryError, not the whole machine


def main(requests: int, page: int) -> None:
    faulthandler.enable(all_threads=False)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    soft, hard = resource.getrlimit(resource.RLIMIT_DATA)
    if soft == resource.RLIM_INFINITY:
        resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_LIMIT, hard))
    os.set_inheritable(requests, False)
    connection, server = Connection(requests), _Server(Pulse(page))
    gc.freeze()
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
    try:
        while True:
            request = pickle.loads(connection.recv_bytes())
            connection.send_bytes(packed(server.load(request) if isinstance(request, Load) else server.answer(request)))
    except UsageError as error:
        connection.send(UsageError(str(error)))
    except (OSError, MemoryError) as error:
        connection.send(of_the_machine(error))


class _Server:
    def __init__(self, pulse: Pulse) -> None:
        self._pulse, self._output = pulse, os.dup(1)
        self._bench: Bench

    def load(self, request: Load) -> Inventory:
        sys.path[:] = request.path
        imports.forget()
        settings, signatures = pickle.loads(request.wanted)
        declared.WATCH.set(partial(self._pulse.start, work=Work.DECLARATION))
        self._bench = Bench(settings, signatures, watch=self._pulse.start, publish=self._pulse.publish)
        for variant in self._bench.inventory.variants.values():
            _try_out(variant)
        return self._bench.inventory

    def answer(self, piece: pieces.Piece) -> pieces.Answer:
        return pieces.answered(self._bench, piece, self._announce)

    def _announce(self, position: int) -> None:
        self._pulse.move_to(position)
        os.write(self._output, NEXT_CASE)


def _try_out(variant: Variant) -> None:
    """The parent calls a family's functions too, and could not stop one that hangs inside a single C call."""
    with suppress(UsageError), np.errstate(all="ignore"):  # whoever selects the variant will hear of that
        rng, fixed = Random(0), matrix.Fixed()
        sketch, (choice,) = Sketch(sizes.short(variant.signature, rng)), itertools.product(*fixed.axes())
        if case := matrix.fitted(variant, sketch, fixed, choice, rng):
            expectation.expected(variant, call_of(case))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
