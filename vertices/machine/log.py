"""The record of what a kernel loaded and stored, as columns of numbers. `log.hpp` fills it from native code."""

import struct
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from vertices.model.fields import Operand
from vertices.model.formats import Array
from vertices.model.hardware import WORKERS

MOST_RECORDS = 2_000_000  # many times what any call needs, and still only a few hundred megabytes
SCATTERED = -1  # the stride of a record whose addresses are listed one by one


class Region(NamedTuple):
    """An operand in the tile, or one row of it."""

    field: str
    row: int | None
    start: int
    end: int
    operand: Operand
    number: int  # its place among the tile's regions

    def __str__(self) -> str:
        return self.field if self.row is None else f"{self.field} row {self.row}"


class Columns(NamedTuple):
    """A record stands for loads or stores of one width, which one worker made at one place in the source."""

    worker: Array
    store: Array
    region: Array  # the number of the one that the accesses are blamed on
    width: Array
    low: Array  # the first byte touched
    high: Array  # one past the last
    stride: Array  # in bytes
    accesses: Array
    site: Array  # only the kernel that made it can turn this into a source line


RECORD_BYTES = 8 * len(Columns._fields)


class Access(NamedTuple):
    """One record, taken out of the columns."""

    worker: int
    store: bool
    region: Region
    width: int
    low: int
    high: int
    cells: Any  # a slice or an index array, into memory cut into `width`-byte cells at `low`
    site: int

    def addresses(self, low: int, high: int) -> Array:
        """The addresses of those of the accesses that touch a byte from `low` up to `high`."""
        shift = self.low % self.width
        first, stop = (low - shift) // self.width, -((shift - high) // self.width)
        if isinstance(self.cells, slice):
            start, step = self.cells.start, self.cells.step
            start += max(0, -((start - first) // step)) * step
            cells = np.arange(start, max(start, min(stop, self.cells.stop)), step)
        else:
            cells = np.ravel(self.cells)
            cells = cells[(cells >= first) & (cells < stop)]
        return cells * self.width + shift


class Log:
    def __init__(self, regions: Sequence[Region]) -> None:
        self._regions = regions
        self.clear()

    def clear(self) -> None:
        self.pending: list[int] = []  # records end to end, as a Python kernel adds them
        self.listed: list[Array] = []  # the cells of the scattered records, end to end
        self.sites: list[Any] = []  # for a back end whose sites are not numbers: what each number stands for
        self.phases: list[int] = []  # the records at which a supervisor has ordered all before them ahead of all after
        self.fill(b"")

    def fill(self, packed: bytes) -> None:
        """With the records end to end, as native code leaves them."""
        self._packed = packed
        self._table: Array | None = None
        self._columns: Columns | None = None
        self._scattered: dict[int, Array] | None = None

    @property
    def packed(self) -> bytes:
        if 8 * len(self.pending) > len(self._packed):
            self.fill(struct.pack(f"{len(self.pending)}q", *self.pending))
        return self._packed

    @property
    def table(self) -> Array:
        packed = self.packed
        if self._table is None:
            self._table = np.frombuffer(packed, np.int64).reshape(-1, len(Columns._fields))
        return self._table

    @property
    def scattered(self) -> dict[int, Array]:
        """By record, its cells."""
        columns = self.columns
        if self._scattered is None:
            records = np.flatnonzero(columns.stride == SCATTERED)
            cells = np.split(np.concatenate(self.listed, None), np.cumsum(columns.accesses[records]))
            self._scattered = dict(zip(records.tolist(), cells, strict=False))
        return self._scattered

    @property
    def columns(self) -> Columns:
        table = self.table
        if self._columns is None:
            self._columns = Columns(*table.T)
        return self._columns

    def __len__(self) -> int:
        return len(self.packed) // RECORD_BYTES

    def __getitem__(self, record: int) -> Access:
        return self._access(record, *self.table[record].tolist())

    def where(self, chosen: Array) -> Iterator[tuple[int, Access]]:
        """The records for which a mask is true, each with its number."""
        (records,) = chosen.nonzero()
        for record, row in zip(records.tolist(), self.table[records].tolist(), strict=True):
            yield record, self._access(record, *row)

    def cells(self, record: int, width: int, low: int, high: int, stride: int) -> Any:
        if stride == SCATTERED:
            return self.scattered[record]
        return slice(low // width, high // width, stride // width or 1)

    def _access(self, record: int, worker: int, store: int, region: int, *numbers: int) -> Access:
        width, low, high, stride, _, site = numbers
        cells = self.cells(record, width, low, high, stride)
        return Access(worker, bool(store), self._regions[region], width, low, high, cells, site)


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


class Rubbish(NamedTuple):
    """What unset registers and stacks hold: those in the mask get the pattern, and the rest the usual rubbish."""

    pattern: int = 0
    mask: int = 0


class Stopped(BaseException):
    """Ends a launch at something that is in the log or among the tile's faults, such as an access outside the tile."""


class Endless(BaseException):
    """Ends a launch that will evidently never end by itself."""

    def __init__(self, message: str, source: str | None = None) -> None:
        super().__init__(message + f"   ({source})" * bool(source))
        self.source = source


def thread_name(worker: int) -> str:
    return f"worker {worker}" if worker < WORKERS else "the supervisor"
