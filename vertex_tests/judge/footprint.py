"""The log folded into bit masks: for each byte of the outputs, which workers loaded and stored it."""

from functools import cached_property

import numpy as np

from vertices.machine.log import Region
from vertices.machine.tile import Tile, cut
from vertices.model.formats import UNSIGNED_OF_WIDTH, Array
from vertices.model.hardware import TILE_BYTES


class Footprint:
    def __init__(self, tile: Tile) -> None:
        self.tile = tile

    @cached_property
    def stored(self) -> Array:
        return self._fold(store=True)

    @cached_property
    def loaded(self) -> Array:
        return self._fold(store=False)

    def loads_are_all_stored_back(self) -> bool:
        """A quick yes for an update in place, where a worker stores to just the slices that it loaded."""
        loads: set[tuple[int, ...]] = set()
        stores: set[tuple[int, ...]] = set()
        for worker, store, region, _, low, high, cells, _ in self.tile.log:
            if region.operand.writes and type(cells) is slice:
                (stores if store else loads).add((worker, low, high, cells.start, cells.step))
            elif region.operand.writes and not store:
                return False
        return loads <= stores

    def stored_elements(self, name: str) -> Array:
        format = self.tile.call.signature.operands[name].format
        rows = [self.stored[region.start : region.end].view(format.bits) for region in self.tile.regions[name]]
        return np.concatenate([*rows, np.empty(0, format.bits)]) != 0

    def last_record(self, address: int, *, store: bool, worker: int | None = None) -> int | None:
        """The index in the log of the last such access to a byte."""
        for record in reversed(range(len(self.tile.log))):
            access = self.tile.log[record]
            if access.store != store or not access.low <= address < access.high:
                continue
            if worker in (None, access.worker) and len(access.addresses(address, address + 1)):
                return record
        return None

    def region_near(self, name: str, address: int) -> Region:
        return min(self.tile.regions[name], key=lambda region: max(region.start - address, address - region.end + 1))

    def element(self, name: str, index: int) -> tuple[Region, int]:
        """The row that holds an element of an operand, and the element's index in it."""
        for region, length in zip(self.tile.regions[name], self.tile.call.lengths[name], strict=True):
            if index < length:
                return region, index
            index -= length
        raise IndexError(index)

    def _fold(self, store: bool) -> Array:
        workers = np.empty(TILE_BYTES, np.uint8)
        for _, (low, high) in self.tile.output_extents():  # the rest is never read
            workers[low:high] = 0
        views: dict[tuple[int, int], tuple[Array, int]] = {}
        for worker, is_store, region, width, low, _, cells, _ in self.tile.log:
            if is_store is store and region.operand.writes:
                key = (width, low % width)
                if key not in views:
                    views[key] = _as_cells(workers, *key)
                view, every_byte = views[key]
                view[cells] |= every_byte << worker
        return workers


def workers_in(mask: int) -> list[int]:
    return [worker for worker in range(8) if mask >> worker & 1]


def _as_cells(workers: Array, width: int, shift: int) -> tuple[Array, int]:
    """The masks cut as the access cut memory, and the number that sets bit 0 in all of a cell's bytes."""
    if width in UNSIGNED_OF_WIDTH:
        return cut(workers, UNSIGNED_OF_WIDTH[width], shift), int.from_bytes(b"\x01" * width)
    return cut(workers, np.dtype((np.uint8, width)), shift), 1
