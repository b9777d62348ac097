"""The record of what a kernel loaded and stored."""

from typing import Any, NamedTuple

import numpy as np

from vertices.model.fields import Operand
from vertices.model.formats import Array

MOST_RECORDS = 2_000_000  # many times what any call needs, and still a few hundred megabytes


class Region(NamedTuple):
    """An operand in the tile, or one row of it."""

    field: str
    row: int | None
    start: int
    end: int
    operand: Operand

    def __str__(self) -> str:
        return self.field if self.row is None else f"{self.field} row {self.row}"


class Access(NamedTuple):
    """Loads or stores of one width, made by one worker at one place in the source."""

    worker: int
    store: bool
    region: Region  # the one that the pointer came from
    width: int
    low: int  # the first byte touched
    high: int  # one past the last
    cells: Any  # an index, a slice or an index array, into memory cut into `width`-byte cells at `low`
    site: Any  # only the kernel that made it can turn this into a source line

    @property
    def count(self) -> int:  # type: ignore[override]
        if isinstance(self.cells, slice):
            return len(range(self.cells.start, self.cells.stop, self.cells.step))
        return int(np.size(self.cells))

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


class LeftTheTile(BaseException):
    """Ends a launch at an access that no memory backs. The access is in the log."""


class Endless(BaseException):
    """Ends a launch that will evidently never end by itself."""
