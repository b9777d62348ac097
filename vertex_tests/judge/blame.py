"""Finds the operand whose pointer went astray. With each operand moved by its own distance, an address moves with it.

Native code does not say where a pointer came from, so the log blames the nearest operand until this corrects it.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from vertex_tests.judge.launcher import Launcher
from vertex_tests.spec.trial import Trial
from vertices.machine.launch import LaunchRequest, Result
from vertices.machine.log import Columns, Log, Region
from vertices.machine.tile import Tile
from vertices.model.formats import Array
from vertices.model.hardware import TILE_BYTES

Place = int  # stands for a worker, whether it stores, and a site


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
    below = (here.columns.low >= 0) & (here.columns.low < floor)
    strays = here.table[below & np.isin(_places(here.columns), list(owners))]
    first_access = Columns(*strays.T)
    first_access.high[:] = first_access.low + first_access.width
    first_access.stride[:], first_access.accesses[:] = first_access.width, 1
    table = np.concatenate([first.log.table, strays])
    for name in set(owners.values()):
        _blame(Columns(*table.T), [place for place, owner in owners.items() if owner == name], tile.regions[name])
    if table.tobytes() == first.log.packed:
        return None
    sites = set(first_access.site.tolist())
    faults = [each for each in first.faults if each.site not in sites or each.kind == "bank-conflict"]
    log = Log(tile.numbered, table.tobytes(), first.log.listed, first.log.phases)
    return first._replace(
        log=log, faults=faults, unset_reads=[each for each in first.unset_reads if each.site not in sites]
    )


def _blame(log: Columns, places: Sequence[Place], rows: Sequence[Region]) -> None:
    """The records of these places that name another operand get the nearest of these rows."""
    records = np.flatnonzero(np.isin(_places(log), places) & ~np.isin(log.region, [row.number for row in rows]))
    low, nearest = log.low[records], np.full(len(records), np.inf)
    for row in rows if len(records) else ():
        distance = np.maximum(row.start - low, low - row.end)
        log.region[records[distance < nearest]] = row.number
        nearest = np.minimum(nearest, distance)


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
    order = np.argsort(places := _places(log.columns))
    places, firsts = np.unique(places[order], return_index=True)
    lows = np.minimum.reduceat(log.columns.low[order], firsts)
    highs = np.maximum.reduceat(log.columns.high[order], firsts)
    return dict(zip(places.tolist(), zip(lows.tolist(), highs.tolist(), strict=True), strict=True))


def _places(log: Columns) -> Array:
    return (log.site * 2 + log.store) * 8 + log.worker
