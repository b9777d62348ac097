"""Chooses how a multi-slice or multi-update is split over tiles. The manual gives the cost model."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from vertices.errors import UsageError
from vertices.model.formats import HALF, QUARTER, USHORT, Array, Format
from vertices.model.hardware import TILE_BYTES, TILES_PER_IPU, WORKERS
from vertices.ops.machine import USABLE_BYTES

EXCHANGE_BYTES_PER_CYCLE = 4
CYCLES_PER_STEP, CYCLES_PER_TILE, CYCLES_PER_INDEX = 300, 8, 12


@dataclass(frozen=True)
class Problem:
    groups: int
    rows: int
    columns: int
    lookups: int
    format: Format
    action: str  # slice, update, ADD, MAX or MUL
    tiles: int = TILES_PER_IPU
    constraints: Mapping[str, int] = field(default_factory=dict)
    partial_type: Format | None = None
    memory_proportion: float = 0.6
    is_sorted: bool = False
    is_one_point: bool = False  # plan for indices that are all equal
    serves_plain_update: bool = False  # a slice whose plan an update will use too

    @property
    def partials(self) -> Format:
        """Only an ADD on half data has use for a wider type."""
        return self.partial_type if self.partial_type and self.action == "ADD" and self.format is HALF else self.format


@dataclass(frozen=True)
class SlicePlan:
    groupSplit: int
    lookupParallelSplit: int
    lookupSerialSplit: int
    slicedDimSplit: int
    unslicedDimSplit: int
    unslicedGrainSize: int
    precopyBaseWhenSerialSlice: bool
    useOrderingInfo: bool
    cycles: int = field(compare=False)
    tile_bytes: int = field(compare=False)
    temporary_bytes: int = field(compare=False)

    @property
    def tiles(self) -> int:
        return self.groupSplit * self.lookupParallelSplit * self.slicedDimSplit * self.unslicedDimSplit

    def as_constraints(self) -> dict[str, int]:
        return {key: value for key, value in vars(self).items() if key != key.lower()}

    def __str__(self) -> str:
        splits = " ".join(f"{key}={int(value)}" for key, value in self.as_constraints().items())
        return (
            f"plan: {splits}\n{self.tiles} tiles; on each at most {self.tile_bytes} bytes, "
            f"{self.temporary_bytes} of them temporary; {self.cycles} cycles by the planner's model"
        )


def make_plan(problem: Problem) -> SlicePlan:
    """The cheapest plan within the memory proportion or, if there is none, the one with least temporary memory."""
    _check(problem)
    grains = {8 // problem.format.size, 1}
    if "unslicedGrainSize" in problem.constraints:
        grains = {problem.constraints["unslicedGrainSize"]}
    tables = [_costed(problem, _candidates(problem, grain)) for grain in sorted(filter(None, grains), reverse=True)]
    table = {key: np.concatenate([each[key] for each in tables]) for key in tables[0]}
    if not len(table["cycles"]):
        raise UsageError(f"the constraints cannot be met on {problem.tiles} tiles: {_described(problem.constraints)}")
    fitting = np.flatnonzero(table["tile_bytes"] <= USABLE_BYTES)
    if not len(fitting):
        under = f" under the constraints {_described(problem.constraints)}" if problem.constraints else ""
        raise UsageError(
            f"a base of {problem.rows} x {problem.columns} {problem.format} with {problem.lookups} indices does not "
            f"fit {problem.tiles} tiles{under}: a tile would need {table['tile_bytes'].min():,} bytes of "
            f"its {TILE_BYTES:,}"
        )
    excess = np.maximum(table["temporary_bytes"][fitting] - problem.memory_proportion * TILE_BYTES, 0)
    best = fitting[np.lexsort((table["cycles"][fitting], excess))[0]]
    chosen: dict[str, Any] = {key: column[best].item() for key, column in table.items()}
    return SlicePlan(**chosen, useOrderingInfo=bool(problem.constraints.get("useOrderingInfo", problem.is_sorted)))


def _check(problem: Problem) -> None:
    if problem.format is QUARTER and problem.action not in ("slice", "update"):
        raise UsageError(f"{problem.action} does not take quarter, which can only be sliced and updated")
    if (
        max(problem.rows, problem.lookups) >= 2**31
        or math.prod([problem.groups, max(problem.rows, problem.lookups), problem.columns]) > 2**40
    ):
        raise UsageError(f"the operands do not fit {problem.tiles} tiles")
    constraints = problem.constraints
    for key in ("lookupParallelSplit", "lookupSerialSplit"):
        if _keeps_lookups_whole(problem) and constraints.get(key, 1) > 1:
            raise UsageError(f"{key} must be 1 for a plain update, so that the last of duplicate indices wins")
    for key, extent in _extents(problem, constraints.get("unslicedGrainSize", 1)).items():
        if constraints.get(key, 1) > extent:
            raise UsageError(f"the constraint {key}={constraints[key]} cannot be met: there are only {extent} to split")
    if constraints.get("lookupSerialSplit", 1) * constraints.get("lookupParallelSplit", 1) > max(problem.lookups, 1):
        raise UsageError(f"lookupSerialSplit and lookupParallelSplit cannot be met with {problem.lookups} indices")


def _keeps_lookups_whole(problem: Problem) -> bool:
    return problem.action == "update" or problem.serves_plain_update


def _extents(problem: Problem, grain: int) -> dict[str, int]:
    return {
        "groupSplit": max(problem.groups, 1),
        "unslicedDimSplit": max(-(-problem.columns // grain), 1),
        "lookupParallelSplit": 1 if _keeps_lookups_whole(problem) else max(problem.lookups, 1),
        "slicedDimSplit": max(problem.rows, 1),
    }


def _candidates(problem: Problem, grain: int) -> dict[str, Array]:
    """Every combination of parallel splits that the tiles allow: each up to 32, then in steps of 8%, and the most."""
    table = {"unslicedGrainSize": np.array([grain])}
    room = np.array([problem.tiles])
    for key, extent in _extents(problem, grain).items():
        if key in problem.constraints:
            choices = np.broadcast_to(problem.constraints[key], (len(room), 1))
        else:
            steps = np.unique(np.concatenate([np.arange(1, 33), 32 * 1.08 ** np.arange(90)]).astype(np.int64))
            steps = steps[steps < min(extent, problem.tiles)]
            choices = np.column_stack([np.broadcast_to(steps, (len(room), len(steps))), np.minimum(room, extent)])
        row, column = np.nonzero(choices <= np.minimum(room, extent)[:, None])
        table = {name: values[row] for name, values in table.items()} | {key: choices[row, column]}
        room = room[row] // table[key]
    return table


def _costed(problem: Problem, table: dict[str, Array]) -> dict[str, Array]:
    """Add the serial split, and the busiest tile's memory and cycles. Drops what no serial split can serve."""
    size, constraints, slicing = problem.format.size, problem.constraints, problem.action == "slice"
    parallel, grain = table["lookupParallelSplit"], table["unslicedGrainSize"]
    groups, rows = _ceil(problem.groups, table["groupSplit"]), _ceil(problem.rows, table["slicedDimSplit"])
    columns = np.minimum(_ceil(_ceil(problem.columns, grain), table["unslicedDimSplit"]) * grain, problem.columns)
    lookups = np.maximum(_ceil(problem.lookups, parallel), 1)

    block, lookup_bytes = rows * columns * size, 4 + columns * size
    if not slicing:
        lookup_bytes = np.where(parallel > 1, 4 + columns * problem.partials.size, lookup_bytes)
    resident = _ceil(problem.groups * problem.lookups * (4 + problem.columns * size), problem.tiles)
    permanent = _ceil(groups * block, parallel) + resident
    # With the lookups split, a slice needs a copy of the block, and an update two blocks of partials and an index.
    copies = (parallel > 1) * (block if slicing else 2 * rows * columns * problem.partials.size + 4 * rows)
    budget = np.minimum(int(min(problem.memory_proportion, 1) * TILE_BYTES), USABLE_BYTES - permanent) - copies
    serial = _ceil(lookups, np.maximum(budget // lookup_bytes, 1))
    serial = np.minimum(serial, np.maximum(problem.lookups // parallel, 1))
    if _keeps_lookups_whole(problem) or "lookupSerialSplit" in constraints:
        serial = np.full_like(serial, constraints.get("lookupSerialSplit", 1))
    step = _ceil(lookups, serial)
    precopy = (slicing & (parallel > 1) & (serial > 1)) | bool(constraints.get("precopyBaseWhenSerialSlice"))
    precopy &= bool(constraints.get("precopyBaseWhenSerialSlice", True))

    hits = step if problem.is_one_point else _ceil(step, table["slicedDimSplit"])
    ordered = problem.is_sorted and constraints.get("useOrderingInfo", True)
    scanning = (hits if ordered else step) * CYCLES_PER_INDEX // (WORKERS if slicing else 1)
    per_step = (
        CYCLES_PER_STEP + step * lookup_bytes // EXCHANGE_BYTES_PER_CYCLE + scanning + hits * _ceil(columns * size, 4)
    )
    copying = copies * (np.where(precopy, 1, serial) if slicing else parallel) // EXCHANGE_BYTES_PER_CYCLE
    used = table["groupSplit"] * parallel * table["slicedDimSplit"] * table["unslicedDimSplit"]
    temporary = step * lookup_bytes + copies
    table = table | {
        "lookupSerialSplit": serial,
        "precopyBaseWhenSerialSlice": precopy,
        "cycles": groups * (serial * per_step + copying) + used * CYCLES_PER_TILE,
        "tile_bytes": np.where(
            columns > USHORT.largest, np.maximum(permanent + temporary, TILE_BYTES + 1), permanent + temporary
        ),
        "temporary_bytes": temporary,
    }
    return {key: column[serial * parallel <= max(problem.lookups, 1)] for key, column in table.items()}


def _ceil(numerator: Any, denominator: Any) -> Any:
    return -(-numerator // denominator)


def _described(constraints: Mapping[str, int]) -> str:
    return ", ".join(f"{key}={int(value)}" for key, value in constraints.items())
