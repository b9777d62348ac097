"""The log folded into bit masks: for each byte of the outputs, which workers loaded and stored it."""

from collections.abc import Collection, Iterator
from functools import cached_property
from itertools import pairwise

import numpy as np

from vertices.machine.log import Access, Columns, Log, Region
from vertices.machine.memory import cut
from vertices.machine.tile import Tile
from vertices.model.formats import UNSIGNED_OF_WIDTH, Array
from vertices.model.hardware import TILE_BYTES, WORD_BYTES


class Footprint:
    def __init__(self, tile: Tile, log: Log, dropping: Collection[int], records: range | None = None) -> None:
        self.tile, self.log, self._dropping = tile, log, dropping
        self._records = range(len(log)) if records is None else records

    def phases(self) -> list["Footprint"]:
        """One for each stretch of the launch in which threads run at once."""
        starts = self.log.phases
        edges = pairwise([0, *starts, len(self.log)])
        return [Footprint(self.tile, self.log, self._dropping, range(*ends)) for ends in edges] if starts else [self]

    @cached_property
    def stored(self) -> Array:
        return self._fold(store=True)

    @cached_property
    def loaded(self) -> Array:
        return self._fold(store=False)

    def foreign(self) -> Iterator[bytes]:
        """What each thread loads of other threads' stores, as `Spans`."""
        for name, (low, high) in self.tile.output_extents():
            stored, position = self.stored[low:high], list(self.tile.regions).index(name)
            readers = self.loaded[low:high] & ~stored * (stored != 0)
            for worker in workers_in(np.bitwise_or.reduce(readers)):
                edges = low + np.flatnonzero(np.diff(readers >> worker & 1, prepend=0, append=0))
                yield np.column_stack(np.broadcast_arrays(worker, edges[::2], edges[1::2], position)).tobytes()

    def shared(self, low: int, high: int, unit: int) -> Array:
        """The address of each word or byte here that several workers store to."""
        low += -low % WORD_BYTES
        workers = np.bitwise_or.reduce(self.stored[low : high - high % WORD_BYTES].reshape(-1, unit).T)
        return low + unit * np.flatnonzero(workers & (workers - 1))

    def are_updated(self, units: Array, unit: int) -> Array:
        """For each of these shared words or bytes, whether it is a race whatever values are stored.

        That is so if a worker stores a part of it, or loads it and then stores. A worker may load what it has stored,
        unless anyone stores twice.
        """
        storers, repeats, reloads, updates = np.zeros((4, len(units)), np.uint8)
        log, low, high = self._columns, int(units[0]), int(units[-1]) + unit
        for record, access in self._where((log.low < high) & (log.high > low)):
            parts = (access.addresses(low, high)[:, None] + np.arange(0, access.width, unit)).ravel() // unit * unit
            at = np.searchsorted(units, parts) % len(units)
            at, thread = at[units[at] == parts], np.uint8(1 << access.worker)
            if access.store:
                is_repeated = (
                    len(at) > len(np.unique(at))
                    or access.high - access.low < access.width * self.log.columns.accesses[record]
                )
                repeats[at] |= (storers[at] & thread != 0) | is_repeated
                updates[at] |= access.width < unit or access.low % unit != 0
                storers[at] |= thread
            elif access.site not in self._dropping:
                reloads[at] |= storers[at] & thread
                updates[at] |= ~storers[at] & thread & self.stored[units[at]] != 0
        return (updates != 0) | ((repeats != 0) & (reloads != 0))

    def stored_elements(self, name: str) -> Array:
        format = self.tile.call.signature.operands[name].format
        rows = [self.stored[region.start : region.end].view(format.bits) for region in self.tile.regions[name]]
        return np.concatenate([*rows, np.empty(0, format.bits)]) != 0

    def last_record(self, address: int, *, store: bool, worker: int | None = None) -> int | None:
        """The index in the log of the last such access to a byte."""
        log = self._columns
        candidates = (log.store == store) & (log.low <= address) & (address < log.high)
        for record, access in reversed(list(self._where(candidates))):
            if worker in (None, access.worker) and len(access.addresses(address, address + 1)):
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
    def _columns(self) -> Columns:
        return Columns(*self.log.table[self._records.start : self._records.stop].T)

    def _where(self, chosen: Array) -> Iterator[tuple[int, Access]]:
        return self.log.where(chosen, self._records.start)

    def _fold(self, store: bool) -> Array:
        workers = np.empty(TILE_BYTES, np.uint8)
        for _, (low, high) in self.tile.output_extents():  # the rest is never read
            workers[low:high] = 0
        views: dict[tuple[int, int], tuple[Array, int]] = {}
        log = self._columns
        for _, (worker, _, _, width, low, high, cells, _) in self._where(
            (log.store == store) & (self.tile.bounds[2][log.region] != 0)
        ):
            if low >= 0 and high <= TILE_BYTES:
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
