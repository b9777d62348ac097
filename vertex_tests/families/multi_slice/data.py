"""Indices that reach the edges, and slices that keep a check meaningful under many duplicates."""

import numpy as np

from vertices.model.formats import HALF, Array, Format

INDEX_PATTERNS = ("random", "equal", "sorted", "ends")


def indices(rng: np.random.Generator, pattern: str, count: int, first: int, rows: int) -> Array:
    """Among the rows from `first`. Random ones include the first row, the last, and a run of one row."""
    if pattern == "equal":
        return np.full(count, first + rng.integers(rows))
    if pattern == "ends":
        return rng.choice([first, first + rows - 1], count)
    chosen = rng.integers(first, first + rows, count)
    if count >= 8:
        chosen[rng.integers(count - 3) + np.arange(3)] = chosen[0]
        chosen[rng.choice(count, 2, replace=False)] = first, first + rows - 1
    return np.sort(chosen) if pattern == "sorted" else chosen


def vertex_offsets(
    rng: np.random.Generator, elements: Array, baseOffset: int, numBaseElements: int, indicesAreSorted: bool
) -> Array:
    """Some belong to other tiles: the neighbours', and rows that a 16-bit index would take for this tile's."""
    pattern = rng.choice(INDEX_PATTERNS, p=(0.8, 0.05, 0.05, 0.1))
    offsets = indices(rng, pattern, len(elements), baseOffset, numBaseElements)
    strangers = [0, max(baseOffset - 1, 0), baseOffset + numBaseElements, baseOffset + 2**16, 2**31 - 1]
    is_stranger = rng.random(len(offsets)) < rng.choice([0, 0.2, 0.2, 0.6])
    offsets[is_stranger] = rng.choice(strangers, is_stranger.sum())
    return np.sort(offsets) if indicesAreSorted else offsets


def vertex_slices(
    rng: np.random.Generator, elements: Array, offsets: Array, regionSize: int, T: Format, op: str
) -> Array:
    return tamed(rng, elements.reshape(len(offsets), regionSize), offsets, T, op)


def tamed(rng: np.random.Generator, slices: Array, rows: Array, format: Format, op: str) -> Array:
    """Only so many duplicates of each element keep their values; the rest become 0, or ±1 in a product.

    A longer sum's rounding errors could hide a whole term, and a longer product would overflow.
    """
    if op == "MUL" and not format.is_float:
        return slices | 1  # 32 even factors would leave nothing but 0
    if op not in ("ADD", "MUL") or not format.is_float:
        return slices
    most = {"ADD": 12 if format is HALF else 400, "MUL": 4 if format is HALF else 40}[op]
    _, row_of, duplicates = np.unique(rows, return_inverse=True, return_counts=True)
    if duplicates.max(initial=0) <= most:
        return slices
    kept = rng.random(slices.shape) * duplicates[row_of, None] < most
    return np.where(kept, slices, np.copysign(op == "MUL", slices).astype(slices.dtype))
