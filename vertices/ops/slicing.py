"""Carries out a plan for a multi-slice or multi-update, one vertex call after another."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from vertices.errors import UsageError
from vertices.model import names
from vertices.model.formats import HALF, Array, Format, format_of
from vertices.ops.machine import Machine, parts
from vertices.ops.planner import Problem, SlicePlan
from vertices.ops.quarter import Quarter


def variant_for(action: str, format: Format, scale_type: Format, width: int) -> str:
    subword_writes = format is HALF and width % 2 == 1
    if action in ("slice", "update"):
        return names.spell(f"Multi{action.title()}", [format])
    if action == "ADD":
        return names.spell("ScaledMultiUpdateOp", [format, scale_type, subword_writes, action])
    return names.spell("MultiUpdateOp", [format, subword_writes, action])


def checked_indices(indices: Array, rows: int, *, remap: bool = False, padding_index: bool = False) -> Array:
    outside = (indices < 0) | (indices >= rows + padding_index)
    if outside.any() and not (remap and rows):
        raise UsageError(f"the index {indices[outside][0]} is out of range for a base of {rows} rows")
    return np.where(outside, 0, indices).astype(np.uint32)


@dataclass(frozen=True)
class _Block:
    """A piece of the base, and the tiles that share its lookups."""

    group: int
    rows: slice
    columns: slice
    tiles: range


@dataclass(frozen=True)
class Slicer:
    """Bases are [G, D, E], indices [G, N] and slices [G, N, E]. Moving data between tiles is the host's work."""

    machine: Machine
    problem: Problem
    plan: SlicePlan

    def multi_slice(self, base: Any, indices: Array) -> Any:
        if isinstance(base, Quarter):
            return replace(base, codes=self.multi_slice(base.codes, indices))
        result = np.zeros((*indices.shape, base.shape[2]), base.dtype)  # the padding index has no owner
        for block in self._blocks():
            held = base[block.group, block.rows, block.columns]
            for tile, steps in zip(block.tiles, self._lookups(), strict=True):
                copy = held.flatten() if self.plan.precopyBaseWhenSerialSlice else held
                for step in steps:
                    offsets = indices[block.group, step]
                    fields = self._fields(offsets, block.rows.start, *held.shape)
                    variant = variant_for("slice", self.problem.format, self.problem.format, held.shape[1])
                    slices = self.machine.run("slice", tile, variant, baseT=copy, **fields)["subT"]
                    owned = _owned(offsets, block)
                    result[block.group, step, block.columns][owned] = slices.reshape(len(offsets), -1)[owned]
        return result

    def multi_update(self, base: Any, slices: Any, indices: Array, scale: Any) -> Any:
        """`scale`, for an ADD, is a NumPy scalar of the type that the vertices are to take."""
        if isinstance(base, Quarter):
            return replace(base, codes=self.multi_update(base.codes, slices.codes, indices, scale))
        result = base.copy()
        for block in self._blocks():
            held = result[block.group, block.rows, block.columns]
            mine, offsets = slices[block.group, :, block.columns], indices[block.group]
            if len(block.tiles) == 1:
                held[:] = self._updated(block, block.tiles[0], held, mine, offsets, self._lookups()[0], scale)
            else:
                self._update_through_partials(block, held, mine, offsets, scale)
        return result

    def _update_through_partials(self, block: _Block, held: Array, slices: Array, offsets: Array, scale: Any) -> None:
        """Each tile accumulates its lookups from the identity. The first then combines the rows that they touched."""
        action, partials, home = self.problem.action, self.problem.partials, block.tiles[0]
        identity = {"ADD": 0, "MUL": 1, "MAX": -np.inf if partials.is_float else partials.lowest}[action]
        start, one = np.full(held.shape, identity, partials.dtype), partials.dtype.type(1)
        total = start if action == "ADD" else held
        for tile, steps in zip(block.tiles, self._lookups(), strict=True):
            partial = self._updated(block, tile, start, slices, offsets, steps, one)
            rows = _touched(offsets[steps[0].start : steps[-1].stop], block)
            if len(rows):
                total = self._apply("combine partials", home, total, partial[rows], rows, 0, one)
        if action != "ADD":
            held[:] = total
        elif len(rows := _touched(offsets, block)):
            held[rows] = self.machine.scaled_add("scale once", home, held[rows], total[rows], scale)

    def _updated(
        self, block: _Block, tile: int, held: Array, slices: Array, offsets: Array, steps: list[slice], scale: Any
    ) -> Array:
        for step in steps:
            held = self._apply(
                "update", tile, held, slices[step].astype(held.dtype), offsets[step], block.rows.start, scale
            )
        return held

    def _apply(
        self, step: str, tile: int, held: Array, slices: Array, offsets: Array, first_row: int, scale: Any
    ) -> Array:
        action = self.problem.action
        format = format_of(held.dtype) if action == "ADD" else self.problem.format
        fields = self._fields(offsets, first_row, *held.shape) | ({"scale": scale} if action == "ADD" else {})
        variant = variant_for(action, format, format_of(scale.dtype) if action == "ADD" else format, held.shape[1])
        return self.machine.run(step, tile, variant, baseT=held, subT=slices, **fields)["baseT"].reshape(held.shape)

    def _fields(self, offsets: Array, first_row: int, rows: int, width: int) -> dict[str, Any]:
        return {
            "offsets": offsets,
            "baseOffset": first_row,
            "numBaseElements": rows,
            "regionSize": width,
            "indicesAreSorted": self.problem.is_sorted and self.plan.useOrderingInfo,
        }

    def _blocks(self) -> Iterator[_Block]:
        problem, plan = self.problem, self.plan
        if not (problem.rows and problem.columns and problem.lookups):
            return
        pieces = itertools.product(
            parts(problem.groups, plan.groupSplit),
            parts(problem.rows, plan.slicedDimSplit),
            parts(problem.columns, plan.unslicedDimSplit, plan.unslicedGrainSize),
        )
        for index, (groups, rows, columns) in enumerate(pieces):
            tiles = range(index * plan.lookupParallelSplit, (index + 1) * plan.lookupParallelSplit)
            yield from (_Block(group, rows, columns, tiles) for group in range(groups.start, groups.stop))

    def _lookups(self) -> list[list[slice]]:
        """For each of a block's tiles, the lookups of each serial step."""
        shares = parts(self.problem.lookups, self.plan.lookupParallelSplit)
        return [parts(share.stop - share.start, self.plan.lookupSerialSplit, start=share.start) for share in shares]


def _owned(offsets: Array, block: _Block) -> Array:
    return (offsets >= block.rows.start) & (offsets < block.rows.stop)


def _touched(offsets: Array, block: _Block) -> Array:
    return np.unique(offsets[_owned(offsets, block)]) - block.rows.start
