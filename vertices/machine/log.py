"""The record of what a kernel loaded and stored, as columns of numbers. `log.hpp` fills it from native code."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from vertices.model.fields import Operand
from vertices.model.formats import Array
from vertices.model.hardware import WORKERS

MOST_RECORDS = 2_000_000  # many times what any call needs, and still only a few hundred megabytes
SCATTERED = -1  # the stride of a record whose addresses are listed one by one
_AT_ONCE = 4096  # records that become Python objects, which take several times the room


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
    """`packed` has the records end to end, and `listed` the cells of the scattered ones.

    `phases` are the records at which a supervisor has ordered all before them ahead of all after.
    """

    def __init__(
        self, regions: Sequence[Region], packed: bytes = b"", listed: Sequence[Array] = (), phases: Sequence[int] = ()
    ) -> None:
        self._regions, self.packed, self.listed, self.phases = regions, packed, listed, phases

    @cached_property
    def table(self) -> Array:
        return np.frombuffer(self.packed, np.int64).reshape(-1, len(Columns._fields))

    @cached_property
    def scattered(self) -> dict[int, Array]:
        """By record, its cells."""
        records = np.flatnonzero(self.columns.stride == SCATTERED)
        cells = np.split(np.concatenate(self.listed, None), np.cumsum(self.columns.accesses[records]))
        return dict(zip(records.tolist(), cells, strict=False))

    @cached_property
    def columns(self) -> Columns:
        return Columns(*self.table.T)

    def __len__(self) -> int:
        return len(self.packed) // RECORD_BYTES

    def __getitem__(self, record: int) -> Access:
        return self._access(record, *self.table[record].tolist())

    def where(self, chosen: Array, first: int = 0) -> Iterator[tuple[int, Access]]:
        """The records for which a mask is true, each with its number. The mask starts at the record `first`."""
        records = chosen.nonzero()[0] + first
        for start in range(0, len(records), _AT_ONCE):
            some = records[start : start + _AT_ONCE]
            for record, row in zip(some.tolist(), self.table[some].tolist(), strict=True):
                yield record, self._access(record, *row)

    def _access(self, record: int, worker: int, store: int, region: int, *numbers: int) -> Access:
        width, low, high, stride, _, site = numbers
        cells = (
            self.scattered[record] if stride == SCATTERED else slice(low // width, high // width, stride // width or 1)
        )
        return Access(worker, bool(store), self._regions[region], width, low, high, cells, site)


def thread_name(worker: int) -> str:
    return f"worker {worker}" if worker < WORKERS else "the supervisor"
