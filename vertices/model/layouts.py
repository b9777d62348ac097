"""Vertex state as a Mk2 tile holds it: each field's layout, its limits, and its bytes."""

import struct
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from vertices.errors import UsageError, unknown
from vertices.model.fields import Field, Operand
from vertices.model.formats import BOOL, Format
from vertices.model.hardware import BASE_ADDRESS

LIST = "DELTANELEMENTS"  # the one layout that describes all rows at once
_BYTES = {"ONE_PTR": 4, "SPAN": 8, "SHORT_SPAN": 4, "SCALED_PTR128": 2, LIST: 8}
_MOST = {"SHORT_SPAN": 2**11 - 1, LIST: 2**16 - 1}
_MK1_ONLY = ("SCALED_PTR32", "SCALED_PTR64", "DELTAN")
_NAMES = (*_BYTES, "COMPACT_PTR", "COMPACT_DELTAN")
_TABLE_GAP = 48  # so that a load just past a table finds no other


@dataclass(frozen=True)
class Slot:
    """One member of a vertex's state."""

    name: str
    format: Format
    layout: str | None = None  # of the pointer to an operand, or to each of its rows. None: a plain number.
    table: str | None = None  # of the pointer to the table of rows
    alignment: int = 1
    interleaved: bool = False
    count: int = 1  # of a plain member that is an array
    counted_in: int = 1  # how many elements of the format make one of those that its count means
    unit: int = 0  # the bytes in which a list counts its offsets, if not its alignment

    @property
    def shift(self) -> int:
        return (self.unit or self.alignment).bit_length() - 1

    @cached_property
    def size(self) -> int:
        layout = self.table or self.layout
        return _BYTES[layout] if layout else self.format.size * self.count

    @cached_property
    def most_elements(self) -> int:
        """That it can count, in an operand or a row."""
        return 2 ** (11 + self.shift) - 1 if self.table == LIST else _MOST.get(self.layout or "", 2**32)

    @property
    def entry_size(self) -> int:
        return 4 if self.table == LIST else _BYTES[self.layout or ""]


def slot_for(name: str, field: Field) -> Slot:
    if not isinstance(field, Operand):
        return Slot(name, field.format)
    declared = field.layout or ("ONE_PTR" if field.scalar else "SPAN")
    if not isinstance(declared, str) and (not field.rows or len(declared) != 2):
        raise UsageError(f"the layout of {name} is one name; or, with rows=True, those of the table and of a row")
    table, layout = (declared, declared) if isinstance(declared, str) else declared
    slot = pointer(name, field.format, layout, table if field.rows else None, field.alignment, field.interleaved)
    return replace(slot, counted_in=field.unit)


def pointer(name: str, format: Format, layout: str, table: str | None, alignment: int, interleaved: bool) -> Slot:
    """With the compact layouts resolved, and the alignment that a layout implies."""
    layout, table = _resolved(name, layout), table and _resolved(name, table)
    if LIST in (layout, table) and layout != table:
        raise UsageError(f"{name}: {LIST} is the layout of all rows together, and needs rows=True")
    return Slot(name, format, layout, table, max(alignment, 16 if layout == "SCALED_PTR128" else 1), interleaved)


def check_limits(slots: Sequence[Slot], lengths: Mapping[str, Sequence[int]]) -> None:
    for slot in slots:
        if not (rows := lengths.get(slot.name)):
            continue
        if slot.table in _MOST and len(rows) > _MOST[slot.table]:
            raise UsageError(f"{slot.name} is a {slot.table} of rows, and holds at most {_MOST[slot.table]}")
        if max(rows) // slot.counted_in > (most := slot.most_elements):
            raise UsageError(f"{slot.name} is a {slot.layout}, which counts at most {most} elements")


def offsets(slots: Sequence[Slot]) -> list[int]:
    """Of each member, and then of the end."""
    found, at = [], 0
    for slot in slots:
        at += -at % (min(slot.size, 4) if slot.layout else slot.format.size)
        found.append(at)
        at += slot.size
    return [*found, at]


def table_bytes(slot: Slot, rows: int) -> int:
    """The room that a member's table of rows takes, with a gap behind it."""
    return -(-rows * slot.entry_size // 16) * 16 + _TABLE_GAP if slot.table else 0


def packed(slot: Slot, value: Any, starts: Sequence[int], lengths: Sequence[int], table_at: int) -> tuple[bytes, bytes]:
    """A member's bytes, and those of its table. `starts` and `table_at` count from the tile's first byte."""
    if not slot.layout:
        if type(value) is int and not slot.format.is_float and slot.format is not BOOL:
            return (value % 256**slot.format.size).to_bytes(slot.format.size, "little"), b""
        return np.asarray(value).astype(slot.format.dtype).tobytes(), b""
    if not slot.table and slot.layout == "ONE_PTR":
        return (BASE_ADDRESS + starts[0]).to_bytes(4, "little"), b""
    addresses = [BASE_ADDRESS + start for start in starts]
    lengths = [length // slot.counted_in for length in lengths]
    if not slot.table:
        return _pointers(slot.layout, addresses, lengths), b""
    if slot.table != LIST:
        return _pointers(slot.table, [BASE_ADDRESS + table_at], [len(starts)]), _pointers(
            slot.layout, addresses, lengths
        )
    base, shift, rows = min(addresses, default=BASE_ADDRESS), slot.shift, len(starts)
    entries = [
        (address - base) >> shift | length << 21 - shift for address, length in zip(addresses, lengths, strict=True)
    ]
    words = (base | rows >> 8 << 24, BASE_ADDRESS + table_at | rows % 256 << 24)
    return struct.pack("<2I", *words), struct.pack(f"<{rows}I", *entries)


def _pointers(layout: str, addresses: Sequence[int], counts: Sequence[int]) -> bytes:
    if layout == "SCALED_PTR128":
        return struct.pack(f"<{len(addresses)}H", *[address >> 4 for address in addresses])
    words = addresses
    if layout == "SPAN":
        words = [word for pair in zip(addresses, counts, strict=True) for word in pair]
    elif layout == "SHORT_SPAN":
        words = [address | count << 20 for address, count in zip(addresses, counts, strict=True)]
    return struct.pack(f"<{len(words)}I", *words)


def _resolved(name: str, declared: object) -> str:
    layout = str(declared).upper()
    if layout in _MK1_ONLY:
        raise UsageError(f"{name}: the layout {layout} cannot address a Mk2 tile; use COMPACT_PTR or COMPACT_DELTAN")
    if layout not in _NAMES:
        raise unknown(f"layout of {name}:", layout, _NAMES)
    return {"COMPACT_PTR": "ONE_PTR", "COMPACT_DELTAN": LIST}.get(layout, layout)
