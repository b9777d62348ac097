"""Finds the operand whose pointer went astray. With each operand moved by its own distance, an address moves with it.

Native code does not say where a pointer came from, so the log blames the nearest operand until this corrects it.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from vertex_tests.judge.launcher import Launcher
from vertex_tests.spec.trial import Trial
from vertices.machine.launch import LaunchRequest, Result
from vertices.machine.log import Columns, Log
from vertices.machine.tile import Tile
from vertices.model.hardware import TILE_BYTES

Place = tuple[int, int, int]  # a worker, whether it stores, and a site
Record = Any  # `Columns`, with a number in each


def corrected(launcher: Launcher, trial: Trial, first: Result) -> Result | None:
    """The result with each access blamed on its pointer's operand, or None if all were."""
    tile, demands = launcher.tile, launcher.kernel.traits.demands
    floor = demands.floor(trial.call.signature, trial.call.lengths)
    alignment = max([32, *(slot.alignment for slot in demands.slots_of(trial.call.signature))])
    if not (shifts := _shifts(tile, floor, alignment)):
        return None
    addresses = {name: tuple(at + shifts.get(name, 0) for at in starts) for name, starts in trial.addresses.items()}
    request, other = (
        LaunchRequest(trial.order, logs_everything=True),
        Tile(tile.memory, trial.call, addresses, tile.device),
    )
    here = (launcher.launch(request) if floor else first).log
    moved = launcher._replace(tile=other).launch(request).log
    by_region = np.array([shifts.get(region.field, 0) for region in tile.numbered])
    if len(here) == len(moved):
        distances = moved.columns.low - here.columns.low
        if np.array_equal(
            distances, by_region[here.columns.region] * ((here.columns.low >= floor) | (here.columns.low < 0))
        ):
            return None
    owners = _owners(here, moved, shifts)
    below: list[Record] = list(
        map(Columns._make, here.table[(here.columns.low >= 0) & (here.columns.low < floor)].tolist())
    )
    strays = [
        each._replace(high=each.low + each.width, stride=each.width, accesses=1)
        for each in below
        if _place(each) in owners
    ]
    records = [*(Columns(*row) for row in first.log.table.tolist()), *strays]
    table = np.array([_blamed(each, owners.get(_place(each)), tile) for each in records], np.int64)
    if table.tobytes() == first.log.packed:
        return None
    sites = {each.site for each in strays}
    faults = [each for each in first.faults if each.site not in sites or each.kind == "bank-conflict"]
    log = Log(tile.numbered, table.tobytes(), first.log.listed, first.log.phases)
    return first._replace(
        log=log, faults=faults, unset_reads=[each for each in first.unset_reads if each.site not in sites]
    )


def _blamed(record: Record, owner: str | None, tile: Tile) -> Record:
    if not owner or owner == tile.numbered[record.region].field:
        return record
    nearest = min(tile.regions[owner], key=lambda row: max(row.start - record.low, record.low - row.end))
    return record._replace(region=nearest.number)


def _shifts(tile: Tile, floor: int, step: int) -> dict[str, int]:
    """The operands move towards the largest gap, and those nearest to it furthest. None of them move if it is small."""
    extents = sorted(tile.extents.items(), key=lambda each: each[1])
    edges = [floor, *(edge for _, extent in extents for edge in extent), TILE_BYTES]
    gap, below = max((high - low, index) for index, (low, high) in enumerate(zip(edges[::2], edges[1::2], strict=True)))
    steps = [*range(1, below + 1), *range(below - len(extents), 0)]
    return {name: step * count for (name, _), count in zip(extents, steps, strict=True) if gap >= step * len(extents)}


def _owners(here: Log, moved: Log, shifts: Mapping[str, int]) -> dict[Place, str]:
    """For each place in the code whose accesses all move with one operand."""
    before, after, by_shift = _ranges(here), _ranges(moved), {shift: name for name, shift in shifts.items()}
    distances = {
        place: {b - a for a, b in zip(before[place], after[place], strict=True)}
        for place in before.keys() & after.keys()
    }
    return {place: by_shift[min(each)] for place, each in distances.items() if len(each) == 1 and min(each) in by_shift}


def _ranges(log: Log) -> dict[Place, tuple[int, int]]:
    found: dict[Place, tuple[int, int]] = {}
    for record in map(Columns._make, log.table.tolist()):
        low, high = found.get(place := _place(record), (2**63, -(2**63)))
        found[place] = min(low, int(record.low)), max(high, int(record.high))
    return found


def _place(record: Record) -> Place:
    return record.worker, record.store, record.site
