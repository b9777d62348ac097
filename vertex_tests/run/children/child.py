"""A child's own loop: it loads the user's files, and then answers one piece after another."""

import faulthandler
import gc
import os
import resource
import sys
import threading
from contextlib import suppress
from dataclasses import replace
from functools import partial
from multiprocessing.connection import Connection
from random import Random

import numpy as np

from vertex_tests.generate import matrix, sizes
from vertex_tests.generate.inputs import call_of
from vertex_tests.generate.partial_cases import PartialCase
from vertex_tests.run import codelets, pieces
from vertex_tests.run.bench import Bench
from vertex_tests.run.children.heartbeat import Heartbeat
from vertex_tests.run.children.output import NEXT_CASE
from vertex_tests.run.children.pickling import Errand, Load, packed, unpacked
from vertex_tests.run.children.process import OBJECTS_BETWEEN_COLLECTIONS
from vertex_tests.spec import expectation
from vertex_tests.spec.request import Inventory
from vertex_tests.spec.variant import Variant
from vertices.backends.protocol import Activity
from vertices.backends.python import reads
from vertices.errors import UsageError, of_our_own, of_the_machine
from vertices.model import declared
from vertices.toolchain.reading import Reading

MEMORY_LIMIT = 4 * 2**30  # a kernel that eats memory gets a MemoryError, not the whole machine


def main(requests: int, page: int) -> None:
    faulthandler.enable(all_threads=False)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    soft, hard = resource.getrlimit(resource.RLIMIT_DATA)
    if soft == resource.RLIM_INFINITY:
        resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_LIMIT, hard))
    os.set_inheritable(requests, False)
    server = _Server(connection := Connection(requests), Heartbeat(page))
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
    try:
        while True:
            server.serve()
    except UsageError as error:
        connection.send(error)
    except (OSError, MemoryError) as error:
        connection.send(of_the_machine(error))
    except Exception as error:  # whatever a user's code raises has been caught where it was called
        connection.send(of_our_own(error))


class _Server:
    def __init__(self, connection: Connection, heartbeat: Heartbeat) -> None:
        self._connection, self._sending, self._named = connection, threading.Lock(), dict[str, Variant]()
        self._heartbeat, self._output = heartbeat, os.dup(1)
        self._bench: Bench

    def serve(self) -> None:
        self._send(self._reply_to(unpacked(self._connection.recv_bytes(), self._named)))

    def _send(self, message: object) -> None:
        """A user's thread may read a file at any time, which is told at once."""
        pickled = packed(message, self._named)
        with self._sending:
            self._connection.send_bytes(pickled)

    def _reply_to(self, request: Load | Errand | pieces.Piece) -> object:
        if isinstance(request, Load):
            return self._load(request)
        self._furthest = -1
        return Errand(request.content(self._bench)) if isinstance(request, Errand) else self._answerer.answer(request)

    def _load(self, request: Load) -> Inventory:
        sys.path[:] = request.path
        reads.record_in(reading := Reading(request.settings.include_dir, self._send))
        codelets.begin_imports(request.settings)
        settings, signatures = request.settings, unpacked(request.signatures, {})
        declared.WATCH.set(partial(self._heartbeat.start, work=Activity.DECLARATION))
        self._bench = Bench(
            settings, signatures, watch=self._heartbeat.start, publish=self._heartbeat.publish, reading=reading
        )
        self._named = self._bench.inventory.variants
        self._answerer = pieces.Answerer(self._bench, self._announce)
        for variant in self._bench.inventory.variants.values():
            _try_out(variant)
        return replace(self._bench.inventory, variants={})

    def _announce(self, position: int) -> None:
        self._heartbeat.move_to(position)
        if position > self._furthest:  # a return to an earlier case must not wipe what a later one printed
            self._furthest = position
            os.write(self._output, NEXT_CASE)


def _try_out(variant: Variant) -> None:
    """The parent calls a family's functions too, and could not stop one that hangs inside a single C call."""
    with suppress(UsageError), np.errstate(all="ignore"):  # whoever selects the variant will hear of that
        if case := matrix.sample(variant, PartialCase(sizes.short(variant.signature, Random(0))), matrix.Fixed()):
            expectation.expected(variant, call_of(case))
