"""The multi-slice and multi-update emulators. Workers split the indices of a slice, and the rows of an update."""

import bisect
from typing import Any

import numpy as np

from vertices.backends.python.running import RUNNING, PythonLaunch
from vertices.model.formats import HALF, Array, Format

_AT_ONCE = {"ADD": np.add, "MUL": np.multiply, "MAX": np.maximum}
_STEPS: dict[str, Any] = {**_AT_ONCE, "MAX": lambda base, new: np.where(base > new, base, new)}


def multi_slice(v: Any, worker: int) -> None:
    lookups, columns = _share(v, worker, len(v.offsets))
    positions, rows = _matches(v, lookups, range(v.numBaseElements))
    v.subT[_cells(v, positions, columns)] = v.baseT[_cells(v, rows, columns)]


def multi_update(v: Any, worker: int) -> None:
    mine, columns = _share(v, worker, v.numBaseElements)
    positions, rows = _matches(v, range(len(v.offsets)), mine)
    rows, from_the_end = np.unique(rows[::-1], return_index=True)  # of duplicates, the last wins
    v.baseT[_cells(v, rows, columns)] = v.subT[_cells(v, positions[::-1][from_the_end], columns)]


def multi_update_op(v: Any, worker: int) -> None:
    running = RUNNING.get()
    format, op = running.call.signature.arguments["T"], running.call.signature.arguments["op"]
    mine, columns = _share(v, worker, v.numBaseElements)
    positions, rows = _matches(v, range(len(v.offsets)), mine)
    if not len(rows):
        return
    touched, targets = np.unique(rows, return_inverse=True)
    slices = v.subT[_cells(v, positions, columns)]
    if op == "ADD" and format.is_float:
        slices = np.float32(v.scale[0]) * slices.astype(np.float32)
        # The assembly rounds only the sum. Half with sub-word writes has none, and runs as C++.
        if not running.device.simulator or running.call.signature.arguments["subwordWrites"]:
            slices = running.round(slices, format)
    elif op == "ADD":
        slices = v.scale[0] * slices
    cells = _cells(v, touched, columns)
    v.baseT[cells] = _accumulated(v.baseT[cells], targets, slices, op, format, running)


def _share(v: Any, worker: int, count: int) -> tuple[range, range]:
    """The worker's part of `count` indices or rows, and of the columns."""
    mine = slice(worker * v.maxElementsPerWorker, (worker + 1) * v.maxElementsPerWorker)
    if getattr(v, "splitSingleRegion", False):
        return range(count), range(v.regionSize)[mine]
    return range(count)[mine], range(v.regionSize)


def _matches(v: Any, lookups: range, rows: range) -> tuple[Array, Array]:
    """The positions among `lookups` whose index is one of these rows of the tile, and those rows."""
    first, stop = v.baseOffset + rows.start, v.baseOffset + rows.stop
    start, end = lookups.start, lookups.stop if rows else lookups.start
    if v.indicesAreSorted:
        start, end = (bisect.bisect_left(v.offsets, row, start, end, key=int) for row in (first, stop))
    indices = v.offsets[start:end]
    matching = np.flatnonzero((indices >= first) & (indices < stop))
    return matching + start, indices[matching].astype(np.int64) - v.baseOffset


def _cells(v: Any, rows: Array, columns: range) -> Array:
    return rows[:, None] * v.regionSize + np.arange(columns.start, columns.stop)


def _accumulated(base: Array, targets: Array, slices: Array, op: str, format: Format, running: PythonLaunch) -> Array:
    """Apply each slice to its target row in turn, rounding after each."""
    result, width = base.copy(), base.shape[1]
    _AT_ONCE[op].at(result.reshape(-1), (targets[:, None] * width + np.arange(width)).reshape(-1), slices.reshape(-1))
    is_stochastic = format is HALF and running.device.rounding_seed is not None
    if not is_stochastic and np.isfinite(result).all():
        return result
    # NumPy does not saturate, round stochastically or drop a NaN. Take each row's k-th duplicate in round k.
    by_row = np.argsort(targets, kind="stable")
    rank = np.arange(len(targets)) - np.searchsorted(targets[by_row], targets[by_row])
    for in_round in np.split(by_row[np.argsort(rank, kind="stable")], np.cumsum(np.bincount(rank))[:-1]):
        rows = targets[in_round]
        base[rows] = running.round(
            _STEPS[op](base[rows].astype(np.float32), slices[in_round].astype(np.float32)), format
        )
    return base
