"""The log folded into bit masks: for each byte of the outputs, which workers loaded and stored it."""

from functools import cached_property
from itertools import pairwise

import numpy as np

from vertices.machine.log import SCATTERED, Region
from vertices.machine.tile import Tile, cut
from vertices.model.formats import UNSIGNED_OF_WIDTH, Array
from vertices.model.hardware import TILE_BYTES


class Footprint:
    def __init__(self, tile: Tile, records: slice = slice(None)) -> None:
        self.tile = tile
        self._records = records

    def phases(self) -> list["Footprint"]:
        """One for each stretch of the launch in which threads run at once."""
        starts = self.tile.log.phases
        edges = pairwise(sorted({0, *starts, len(self.tile.log)}))
        return [Footprint(self.tile, slice(*ends)) for ends in edges] if starts else [self]

    @cached_property
    def stored(self) -> Array:
        return self._fold(store=True)

    @cached_property
    def loaded(self) -> Array:
        return self._fold(store=False)

    def loads_are_all_stored_back(self) -> bool:
        """A quick yes for an update in place, where a worker stores to just the runs that it loaded."""
        runs: tuple[set[tuple[int, ...]], ...] = (set(), set())
        for worker, store, _, width, low, high, stride, _, _ in self._on_outputs:
            if stride != SCATTERED:
                runs[store].add((worker, width, low, high, stride))
            elif not store:
                return False
        return runs[False] <= runs[True]

    def stored_elements(self, name: str) -> Array:
        format = self.tile.call.signature.operands[name].format
        rows = [self.stored[region.start : region.end].view(format.bits) for region in self.tile.regions[name]]
        return np.concatenate([*rows, np.empty(0, format.bits)]) != 0

    def last_record(self, address: int, *, store: bool, worker: int | None = None) -> int | None:
        """The index in the log of the last such access to a byte."""
        log = self.tile.log.columns
        candidates = (log.store == store) & (log.low <= address) & (address < log.high)
        for record, access in reversed(list(self.tile.log.where(candidates))):
            is_ours = record in range(len(self.tile.log))[self._records] and worker in (None, access.worker)
            if is_ours and len(access.addresses(address, address + 1)):
                return record
        return None

    def element(self, name: str, index: int) -> tuple[Region, int]:
        """The row that holds an element of an operand, and the element's index in it."""
        for region, length in zip(self.tile.regions[name], self.tile.call.lengths[name], strict=True):
            if index < length:
                return region, index
            index -= length
        raise IndexError(index)

    @cached_property
    def _records_on_outputs(self) -> Array:
        is_output = self.tile.bounds[2][self.tile.log.columns.region[self._records]]
        return is_output.nonzero()[0] + (self._records.start or 0)

    @cached_property
    def _on_outputs(self) -> list[list[int]]:
        return self.tile.log.table[self._records_on_outputs].tolist()

    def _fold(self, store: bool) -> Array:
        workers = np.empty(TILE_BYTES, np.uint8)
        for _, (low, high) in self.tile.output_extents():  # the rest is never read
            workers[low:high] = 0
        views: dict[tuple[int, int], tuple[Array, int]] = {}
        for record, row in zip(self._records_on_outputs.tolist(), self._on_outputs, strict=True):
            worker, is_store, _, width, low, high, stride, _, _ = row
            if is_store == store and low >= 0 and high <= TILE_BYTES:
                key = (width, low % width)
                if key not in views:
                    views[key] = _as_cells(workers, *key)
                view, every_byte = views[key]
                view[self.tile.log.cells(record, width, low, high, stride)] |= every_byte << worker
        return workers


def workers_in(mask: int) -> list[int]:
    return [worker for worker in range(8) if mask >> worker & 1]


def _as_cells(workers: Array, width: int, shift: int) -> tuple[Array, int]:
    """The masks cut as the access cut memory, and the number that sets bit 0 in all of a cell's bytes."""
    if width in UNSIGNED_OF_WIDTH:
        return cut(workers, UNSIGNED_OF_WIDTH[width], shift), int.from_bytes(b"\x01" * width)
    return cut(workers, np.dtype((np.uint8, width)), shift), 1
