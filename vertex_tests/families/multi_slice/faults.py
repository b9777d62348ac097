"""Faulty multi-slice and multi-update kernels. Most run on worker 0 alone."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from vertex_tests.families.multi_slice.plans import case_for
from vertex_tests.families.multi_slice.variants import VARIANTS
from vertex_tests.poplibs.multi_slice import ROWS_AND_LOOKUPS
from vertex_tests.spec.faults import Catalogue
from vertex_tests.spec.jobs import Case
from vertex_tests.spec.variant import Variant
from vertices.model.formats import Array


def poplibs_calls(variant: Variant) -> Iterable[Case]:
    """Its usual shapes: 16 columns, and for ADD also one."""
    columns = 1 if variant.signature.arguments.get("subwordWrites") else 8 if "half,false" in variant.name else 16
    for rows, lookups in ROWS_AND_LOOKUPS:
        yield case_for(variant.name, (1, rows, columns, lookups), (1, 1, 1, 4, 1), "random", 1, 1, False)


CATALOGUE = Catalogue(VARIANTS, poplibs_calls)
fault = CATALOGUE.fault


def lookups(v: Any, worker: int, extra_rows: int = 0, index_type: Any = np.int64) -> tuple[Array, Array]:
    """The cells of the slices and of the base, for each index that this tile holds."""
    count = len(v.offsets) if worker == 0 else 0
    rows = (v.offsets[:count].astype(np.int64) - v.baseOffset).astype(index_type)
    held = np.flatnonzero((rows >= 0) & (rows < v.numBaseElements + extra_rows))
    columns = np.arange(v.regionSize)
    return held[:, None] * v.regionSize + columns, rows[held, None].astype(np.int64) * v.regionSize + columns


@fault("mismatch", "MultiUpdate<float>")
def first_duplicate_wins(v: Any, worker: int) -> None:
    """the indices are walked backwards"""
    slices, base = lookups(v, worker)
    v.baseT[base[::-1]] = v.subT[slices[::-1]]


@fault("overrun", "MultiUpdate<int>")
def next_tiles_row(v: Any, worker: int) -> None:
    """the range test lets the row after the last through"""
    slices, base = lookups(v, worker, extra_rows=1)
    v.baseT[base] = v.subT[slices]


@fault("mismatch", "MultiSlice<float>")
def sixteen_bit_index(v: Any, worker: int) -> None:
    """indices are compared in 16 bits, so a far tile's row passes for this one's"""
    slices, base = lookups(v, worker, index_type=np.uint16)
    v.subT[slices] = v.baseT[base]


@fault("unwritten", "MultiSlice<half>")
def whole_words_only(v: Any, worker: int) -> None:
    """the last half of an odd row is not copied"""
    slices, base = (cells[:, : v.regionSize & ~1] for cells in lookups(v, worker))
    v.subT[slices] = v.baseT[base]


@fault("mismatch", "MultiSlice<int>")
def foreign_rows_zeroed(v: Any, worker: int) -> None:
    """rows that belong to other tiles are cleared"""
    slices, base = lookups(v, worker)
    v.subT[: len(v.subT) if worker == 0 else 0] = 0
    v.subT[slices] = v.baseT[base]


@fault("race", "MultiUpdate<half>")
def rows_share_a_word(v: Any, worker: int) -> None:
    """the workers' shares are not rounded up to whole words (a23cc9c7)"""
    slices, base = lookups(v, 0)
    mine = base[:, 0] // v.regionSize // -(-v.numBaseElements // 6) == worker
    v.baseT[base[mine]] = v.subT[slices[mine]]


@fault("unwritten", "MultiSlice<unsigned>")
def search_skips_duplicates(v: Any, worker: int) -> None:
    """the binary search lands on the last copy of the first row"""
    slices, base = lookups(v, worker)
    start = max(np.count_nonzero(base[:, 0] == 0) - 1, 0) * v.indicesAreSorted
    v.subT[slices[start:]] = v.baseT[base[start:]]


@fault("mismatch", "ScaledMultiUpdateOp<float,float,false,ADD>")
def duplicates_added_once(v: Any, worker: int) -> None:
    """all loads come before all stores"""
    slices, base = lookups(v, worker)
    v.baseT[base] += v.scale[0] * v.subT[slices]


@fault("mismatch", "ScaledMultiUpdateOp<half,float,true,ADD>")
def float_scale_narrowed(v: Any, worker: int) -> None:
    """a float scale is rounded to half"""
    for slices, base in zip(*lookups(v, worker), strict=True):
        v.baseT[base] += np.float16(v.scale[0]) * v.subT[slices]


@fault("mismatch", "MultiUpdateOp<unsigned,false,MAX>")
def signed_maximum(v: Any, worker: int) -> None:
    """unsigned values are compared as signed"""
    for slices, base in zip(*lookups(v, worker), strict=True):
        v.baseT[base] = np.maximum(v.baseT.cast(np.int32)[base], v.subT.cast(np.int32)[slices])
