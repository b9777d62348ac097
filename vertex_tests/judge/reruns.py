"""Finds results that depend on bytes they must not, by running again with those bytes refilled."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from vertex_tests.judge.evidence import Evidence
from vertex_tests.judge.footprint import Footprint, workers_in
from vertex_tests.numerics.verdict import differ
from vertices.machine.padding import bits_of, poison
from vertices.machine.tile import Tile
from vertices.model.formats import Array, Format
from vertices.text import TurnedOff

Schedule = Callable[[Tile], Iterable[int]]  # prepares a fresh tile, and gives out the workers in turn
Change = tuple[str, Array]  # an output, and the indices of its elements that came out differently


@cache
def refills(format: Format) -> tuple[int, int, int]:
    """Large positive, large negative and zero. NaN alone would hide a test such as `pad > 0`."""
    return bits_of(format.largest, format), bits_of(format.lowest or 1, format), 0


@dataclass
class Reruns:
    evidence: Evidence
    outputs: dict[str, Array]  # of the first run
    masks: dict[str, Array]
    order: Sequence[int]
    relaunch: Callable[[Schedule], Tile | None]  # None if the kernel did not finish
    unchecked: tuple[str, ...] = ()

    def check_padding(self, loads: list[int]) -> None:
        """`loads` are the records that read padding within the rules."""
        tile = self.evidence.tile
        suspects = {tile.log[record].region.field: record for record in reversed(loads)}
        names = [name for name in tile.extents if name in suspects or name in tile.viewed]
        if not names or self.evidence.has("over-read") or not self._padding_matters(names):
            return
        for name in names:
            if change := self._padding_matters([name]):
                record = suspects.get(name)
                region = tile.regions[name][0] if record is None else tile.log[record].region
                text = f"{name}: {self._element(change)} depends on the padding around {name}"
                self.evidence.add("over-read", region, region.end, record, text)
        if not self.evidence.has("over-read"):  # only the paddings together make a difference
            region = tile.regions[names[0]][0]
            self.evidence.add("over-read", region, region.end, None, "the result depends on the operands' padding")

    def check_exceptions(self) -> None:
        """An honest ∞ − ∞ is invalid too, so compare with runs whose padding is a quiet NaN, and a number."""
        tile = self.evidence.tile
        log = tile.log.columns
        start, end, _ = tile.bounds[:, log.region]
        loads = tile.log.where((log.store == 0) & ((log.low < start) | (log.high > end)))
        outside = {access.region.field: record for record, access in reversed(list(loads))}
        floats = [
            name
            for name in tile.extents
            if (name in outside or name in tile.viewed) and tile.call.signature.operands[name].format.is_float
        ]
        harmless = (poison, lambda format: bits_of(1, format)) if floats else ()
        reruns = (self.relaunch(self._padded(floats, pattern)) for pattern in harmless)
        if any(rerun and rerun.invalid_operations < tile.invalid_operations for rerun in reruns):
            record = outside.get(floats[0])
            region = tile.regions[floats[0]][0] if record is None else tile.log[record].region
            if fault := tile.first_invalid:  # the back end saw the very lane
                text = "computed on padding, which holds signalling NaNs; that traps on the device"
                self.evidence.add_fault(fault._replace(text=text, address=region.end), region)
            else:
                text = f"{region}: arithmetic on the padding, which holds signalling NaNs, traps on the device"
                self.evidence.add("fp-exception", region, region.end, record, text)

    def check_uninitialised(self, name: str, unwritten: Array) -> Array:
        """Returns those of the elements thought `unwritten` that really are."""
        tile = self.evidence.tile
        if name not in tile.viewed and not tile.was_loaded(name):
            return unwritten
        format = tile.call.signature.operands[name].format
        for pattern in refills(format):
            filled = np.full(len(unwritten), pattern, format.bits)
            rerun = self.relaunch(self._after(lambda fresh: fresh.write(name, filled)))  # noqa: B023
            if rerun:
                unwritten = unwritten & (rerun.read(name).view(format.bits) == pattern)
            if change := self._changed(rerun, ignoring={name: unwritten}):
                text = f"depends on what {name} held before it was stored"
                self.evidence.add_elements("uninitialised", *change, text, store=change[0] != name)
                break
        return unwritten

    def check_load_races(self, footprint: Footprint) -> None:
        tile = self.evidence.tile
        if footprint.loads_are_all_stored_back():
            return
        for name, (low, high) in tile.output_extents():
            loaded, stored = footprint.loaded[low:high], footprint.stored[low:high]
            if loaded.tobytes() == stored.tobytes():
                continue
            foreign = np.flatnonzero(((loaded & ~stored) != 0) & (stored != 0))
            if len(foreign) and self.evidence.kernel.traits.supervises:
                return self.check_order()  # nothing can be hidden between the turns of its workers
            patterns = refills(tile.call.signature.operands[name].format) if len(foreign) else ()
            for pattern in patterns:
                if change := self._changed(self.relaunch(self._hiding_stores(name, pattern))):
                    self._load_race(name, foreign + low, change)
                    return

    def check_order(self) -> None:
        """For a mismatch that nothing else explains: state kept outside the tile may be to blame."""
        for order in (self.order[::-1], sorted(self.order), self.order):
            if change := self._changed(self.relaunch(lambda fresh: iter(order))):  # noqa: B023
                self.evidence.add_elements("race", *change, "depends on the order in which the workers run")
                return

    def _padding_matters(self, names: list[str]) -> Change | None:
        for index in range(3):
            schedule = self._padded(names, lambda format: refills(format)[index])  # noqa: B023
            if change := self._changed(self.relaunch(schedule)):
                return change
        return None

    def _padded(self, names: list[str], pattern: Callable[[Format], int]) -> Schedule:
        def pad(fresh: Tile) -> None:
            for name in names:
                fresh.pad(name, pattern(fresh.call.signature.operands[name].format))

        return self._after(pad)

    def _after(self, prepare: Callable[[Tile], None]) -> Schedule:
        def schedule(fresh: Tile) -> Iterable[int]:
            prepare(fresh)
            return self.order

        return schedule

    def _hiding_stores(self, name: str, pattern: int) -> Schedule:
        """While a worker runs, the bytes that other workers store hold the pattern."""
        tile = self.evidence.tile
        extent = slice(*tile.extents[name])
        stored = self.evidence.footprint.stored[extent]
        bits = tile.call.signature.operands[name].format.bits
        filler = np.full(len(stored) // bits.itemsize, pattern, bits).view(np.uint8)

        def schedule(fresh: Tile) -> Iterator[int]:
            for worker in self.order:
                foreign = (stored != 0) & (stored != 1 << worker)
                saved = fresh.memory[extent].copy()
                np.copyto(fresh.memory[extent], filler, where=foreign)
                yield worker
                np.copyto(fresh.memory[extent], saved, where=foreign)

        return schedule

    def _load_race(self, name: str, foreign: Array, change: Change) -> None:
        footprint = self.evidence.footprint
        region, index = footprint.element(change[0], int(change[1][0]))
        affected = region.start + index * region.operand.format.size
        its_readers = foreign[(footprint.loaded[foreign] & footprint.stored[affected]) != 0]
        candidates = its_readers if len(its_readers) else foreign
        address = int(candidates[np.argmin(abs(candidates - affected))])
        readers = footprint.loaded[address] & ~footprint.stored[address]
        reader = workers_in(readers & footprint.stored[affected] or readers)[0]
        region = self.evidence.tile.region_at(address)
        text = (
            f"{region}: worker {reader} loads byte {address - region.start}, which worker "
            f"{workers_in(footprint.stored[address])[0]} stores, and {self._element(change)} depends on such a load"
        )
        self.evidence.add("race", region, address, footprint.last_record(address, store=False, worker=reader), text)

    def _element(self, change: Change) -> str:
        region, index = self.evidence.footprint.element(change[0], int(change[1][0]))
        return f"{change[0]}[{index}]" if region.row is None else f"{change[0]}[{region.row}][{index}]"

    def _changed(self, rerun: Tile | None, ignoring: dict[str, Array] | None = None) -> Change | None:
        change = self._difference(rerun, ignoring or {})
        return change if change and self._is_repeatable else None

    def _difference(self, rerun: Tile | None, ignoring: dict[str, Array]) -> Change | None:
        for name, first in self.outputs.items():
            format = self.evidence.tile.call.signature.operands[name].format
            different = differ(first, rerun.read(name), format) if rerun else np.ones(len(first), bool)
            if name in self.masks:
                different &= self.masks[name]
            if name in ignoring:
                different &= ~ignoring[name]
            if np.count_nonzero(different):
                return name, np.flatnonzero(different)
        return None

    @cached_property
    def _is_repeatable(self) -> bool:
        if not self._difference(self.relaunch(lambda fresh: self.order), {}):
            return True
        self.unchecked = (
            TurnedOff("dependence on padding, unstored outputs and other workers: results differ from run to run"),
        )
        return False
