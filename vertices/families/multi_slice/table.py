"""The combination table: which multi-slice and multi-update vertices exist, and their fields."""

from typing import Any

from vertices.families.multi_slice import emulator
from vertices.model.fields import Count, Field, In, InOut, Out, Value
from vertices.model.formats import BOOL, FLOAT, HALF, INT, QUARTER, UNSIGNED, Array, Format
from vertices.model.hardware import TILE_BYTES, WORD_BYTES, WORKERS
from vertices.model.signature import every
from vertices.model.templates.expansion import declare

MOVED = (FLOAT, HALF, INT, UNSIGNED, QUARTER)
# With subwordWrites, which only half has and an odd regionSize needs.
COMBINED = ((HALF, True), (HALF, False), (FLOAT, False), (INT, False), (UNSIGNED, False))
SCALE_TYPES = {HALF: (HALF, FLOAT), FLOAT: (FLOAT,), INT: (INT,), UNSIGNED: (UNSIGNED,)}

_DIMS = dict.fromkeys(("n", "numBaseElements", "regionSize"), range(TILE_BYTES + 1))
_BASE, _SLICES = ("numBaseElements", "regionSize"), ("n", "regionSize")


def _per_worker(count: int, format: Format) -> int:
    """A sixth, rounded up so that no two workers' rows share a word."""
    grain = max(WORD_BYTES // format.size, 1)
    return -(-count // (WORKERS * grain)) * grain


def _held_rows(offsets: Array, baseOffset: int, numBaseElements: int, regionSize: int) -> Array:
    return ((offsets >= baseOffset) & (offsets < baseOffset + numBaseElements)).repeat(regionSize)


def _region_sizes(n: int) -> tuple[int, ...]:
    return (1, 2, 3, 4, 5, 7, 8, 13, 16, 27, 50, 129) if n < 400 else (1, 2, 3)


def _allowed_region_sizes(n: int, T: Format, subwordWrites: bool) -> list[int]:
    return [size for size in _region_sizes(n) if size % 2 == 0 or subwordWrites or T is not HALF]


def _needs_subword_writes(T: Format, subwordWrites: bool, regionSize: int) -> str | None:
    return "an odd regionSize needs subwordWrites" if T is HALF and regionSize % 2 and not subwordWrites else None


def _fields(base: Field, slices: Field, region_sizes: Any = _region_sizes, **own: Field) -> dict[str, Field]:
    return {
        "offsets": In(UNSIGNED),
        "baseT": base,
        "subT": slices,
        "baseOffset": Value(UNSIGNED, values=lambda: (0, 0, 1, 6, 17, 1000, 70_001), default=0),
        "numBaseElements": Count(
            UNSIGNED,
            of="numBaseElements",
            values=lambda n: (1, 2, 5, 6, 7, 12, 13, 25, 40, 300) if n < 400 else (50, 1001, 9000),
        ),
        "regionSize": Count(of="regionSize", values=region_sizes),
        "indicesAreSorted": Value(BOOL, values=lambda: (0, 0, 1), default=False),
        **own,
    }


# One index is too little to share out, so the workers split its row, if that is whole words.
_SPLIT_SINGLE_REGION = Value(BOOL, derive=lambda n, regionSize, T: n == 1 and regionSize * T.size % WORD_BYTES == 0)

_SLICE = _fields(
    In("T", shape=_BASE, layout="ONE_PTR"),
    Out("T", align=4, shape=_SLICES, layout="ONE_PTR", mask=_held_rows),
    splitSingleRegion=_SPLIT_SINGLE_REGION,
    maxElementsPerWorker=Value(
        UNSIGNED,
        derive=lambda n, regionSize, splitSingleRegion, T: _per_worker(regionSize if splitSingleRegion else n, T),
    ),
)
_UPDATE = _fields(
    InOut("T", align=4, shape=_BASE, layout="ONE_PTR"),
    In("T", shape=_SLICES, layout="ONE_PTR"),
    splitSingleRegion=_SPLIT_SINGLE_REGION,
    maxElementsPerWorker=Value(
        UNSIGNED,
        derive=lambda numBaseElements, regionSize, splitSingleRegion, T: _per_worker(
            regionSize if splitSingleRegion else numBaseElements, T
        ),
    ),
)
_UPDATE_OP = _fields(
    InOut("T", align=8, shape=_BASE, layout="ONE_PTR"),
    In("T", align=8, shape=_SLICES, layout="ONE_PTR"),
    _allowed_region_sizes,
    maxElementsPerWorker=Value(UNSIGNED, derive=lambda numBaseElements, T: _per_worker(numBaseElements, T)),
)

_UPDATE_OP_STATE = (
    *("offsets", "subT", "baseT", "regionSize", "indicesAreSorted"),
    *("baseOffset", "numBaseElements", "maxElementsPerWorker"),
)

SIGNATURES = [
    *declare(
        "MultiSlice<T>", _SLICE, dims=_DIMS, workers=WORKERS, combinations=every(MOVED), emulator=emulator.multi_slice
    ),
    *declare(
        "MultiUpdate<T>",
        _UPDATE,
        dims=_DIMS,
        workers=WORKERS,
        combinations=every(MOVED),
        emulator=emulator.multi_update,
    ),
    *declare(
        "MultiUpdateOp<T,subwordWrites,op>",
        _UPDATE_OP,
        dims=_DIMS,
        workers=WORKERS,
        combinations=[(format, subword, op) for op in ("MAX", "MUL") for format, subword in COMBINED],
        state_order=_UPDATE_OP_STATE,
        objection=_needs_subword_writes,
        emulator=emulator.multi_update_op,
    ),
    *declare(
        "ScaledMultiUpdateOp<T,ScaleT,subwordWrites,op>",
        {**_UPDATE_OP, "scale": In("ScaleT", scalar=True)},
        dims=_DIMS,
        workers=WORKERS,
        combinations=[(format, scale, subword, "ADD") for format, subword in COMBINED for scale in SCALE_TYPES[format]],
        state_order=(*_UPDATE_OP_STATE, "scale"),
        objection=_needs_subword_writes,
        emulator=emulator.multi_update_op,
    ),
]
