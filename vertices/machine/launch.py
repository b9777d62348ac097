"""What a launch is asked for, and what it gives."""

import ctypes
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from types import MappingProxyType
from typing import Any, NamedTuple

import numpy as np

from vertices.machine.log import Log
from vertices.machine.tile import Tile
from vertices.model.formats import Array


class Fault(NamedTuple):
    """A breach of the device's rules that a back end saw for itself, and that the log would not show."""

    kind: str  # of the finding
    text: str  # what the worker did
    site: int
    worker: int
    address: int | None = None  # in the operand that it concerns
    cause: int = -1  # at which a `Trap` can stop the launch


class UnsetRead(NamedTuple):
    """A read of something that the kernel had not set. It is a fault only if anything depends on it."""

    what: str
    bit: int  # in the mask of `Rubbish`
    site: int
    worker: int
    cause: int


class Padding(NamedTuple):
    """Of a struct that a kernel declares."""

    size: int
    offsets: tuple[int, ...]  # of the bytes that belong to no member


class Rubbish(NamedTuple):
    """What unset registers and stacks hold: those in the mask get the pattern, and the rest the usual rubbish."""

    pattern: int = 0
    mask: int = 0


class Stopped(BaseException):
    """Ends a launch at something that is in the log or among the tile's faults, such as an access outside the tile."""


class Endless(BaseException):
    """Ends a launch that will evidently never end by itself."""

    def __init__(self, message: str, source: str | None = None, *, is_counted: bool = False) -> None:
        super().__init__(f"{message}   ({source})" if source else message)
        self.source = source
        self.is_counted = is_counted  # a limit on its steps has ended it, and a lower one would end it sooner


class Trap(NamedTuple):
    """Where a debugger is to stop: at an access, or at a fault."""

    record: int = -1
    address: int = -1
    cause: int = -1


class Spans(NamedTuple):
    """Columns. In each row are bytes of an output that this worker loads, and another stores."""

    worker: Array
    start: Array
    end: Array
    operand: Array  # its position in the signature

    @staticmethod
    def of(packed: bytes) -> "Spans":
        return Spans(*np.frombuffer(packed, np.int64).reshape(-1, len(Spans._fields)).T)

    def of_worker(self, worker: int) -> tuple[Array, Array]:
        """The address of each byte, and its operand."""
        _, start, end, operand = (column[self.worker == worker] for column in self)
        lengths = end - start
        return np.arange(lengths.sum()) + np.repeat(end - lengths.cumsum(), lengths), np.repeat(operand, lengths)


SPAN_BYTES = 8 * len(Spans._fields)


class Result(NamedTuple):
    outputs: dict[str, Array]
    log: Log
    error: BaseException | None = None  # why it did not finish
    worker: int = 0  # that ran last
    locate: Callable[[int], str] = str  # from a site to its `file:line`
    invalid_operations: int = 0
    path: int = 0  # a digest of every branch and address, or 0
    bundles: Sequence[int] = ()  # that each worker issued, and then the supervisor
    steps: int = 0  # blocks of C++ that ran
    matrix_steps: float = 0  # that all workers took, in units of all four engines
    faults: Sequence[Fault] = ()
    first_invalid: Fault | None = None
    unset_reads: Sequence[UnsetRead] = ()
    unchecked: tuple[str, ...] = ()  # what a verdict on it leaves open
    dropping: Collection[int] = ()  # the sites whose loads go to no register
    viewed: Collection[str] = ()  # fields handed to code whose accesses cannot be logged
    line_counts: Sequence[tuple[str, str, int]] = ()  # each bundle's source and text, and how often it was issued
    states: Mapping[str, Any] = MappingProxyType({})
    is_out_of_range: bool = False  # C++ has overflowed, divided by zero, or cast or shifted further than it may
    paddings: Sequence[Padding] = ()
    divides_by_zero: int | None = None  # the site, for integers in C++
    is_random: bool = False  # has drawn numbers from the device's generator
    leaves_traces: bool = False  # changed a static variable, or a member that is no State
    wants_a_strict_run: bool = False  # its inline assembly does what an optimiser may not expect
    changed_input: str | None = None  # in a strict run: where a change of an input first lasted
    again: ctypes.Structure | None = None  # a `NativeLaunch`, if it can be repeated without Python
    left: bytes = b""  # for a call that follows: the members of C++, or the code and data of assembly


class LaunchRequest(NamedTuple):
    order: Sequence[int]  # of the workers
    is_logged: bool = True
    rubbish: Rubbish = Rubbish()
    one_by_one: bool = False  # each worker runs to its end. Only assembly can otherwise take turns, by bundle.
    hidden: bytes = b""  # `Spans`. While its worker runs, each holds the cover of its operand.
    covers: bytes = b""  # eight for each operand
    trap: Trap | None = None
    counts_lines: bool = False
    stack_rubbish: int | None = None  # of C++, if not the usual
    follows: Result | None = None  # an earlier call, whose static variables and members are kept
    supervisor_leads: bool = False  # one by one: it goes on until it waits, before the workers that it has started
    lockstep: bool = False  # workers of C++ and Python take turns too, by access
    logs_everything: bool = False  # in assembly, its accesses of code, state and stacks too
    keeps_values: bool = False  # and its plain members too, because it was the same call
    rounding: int = 0  # 1 for upwards, and −1 for downwards. At ±1 a half still goes to the nearest, and at ±2 not.
    is_strict: bool = False  # inline assembly gets the worst that its constraints allow
    watches_arrays: bool = False  # for the build that has marked their ends
    most_steps: int = 0  # accesses, blocks of C++ or bundles, if it is to give up early


def turns(tile: Tile, request: LaunchRequest) -> Iterator[int]:
    """The workers, for a back end that runs them one by one."""
    if not request.hidden:
        yield from request.order
        return
    memory, spans, covers = tile.memory.array, Spans.of(request.hidden), np.frombuffer(request.covers, np.uint8)
    for worker in request.order:
        addresses, operands = spans.of_worker(worker)
        content, memory[addresses] = memory[addresses], covers[8 * operands + addresses % 8]
        yield worker
        memory[addresses] = content
