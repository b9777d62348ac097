"""Lays a call's vertex state, and its tables of rows, into the tile behind an image."""

from collections.abc import Sequence

import numpy as np

from vertices.isa.image import Byte, Image, mark
from vertices.machine.placement import Demands
from vertices.machine.tile import Tile
from vertices.model import layouts
from vertices.model.formats import Array
from vertices.model.layouts import Slot

_GAP = 64


class VertexState:
    def __init__(self, image: Image, slots: Sequence[Slot]) -> None:
        *offsets, size = layouts.offsets(slots)
        self._members = [(slot, image.state + offset) for slot, offset in zip(slots, offsets, strict=True)]
        self.demands = Demands(tuple(slots), image.state + size + -size % 16 + _GAP)
        self._image, self._kinds = image, np.zeros(self.demands.reserved, np.uint8)
        mark(self._kinds, image.state, image.state + size, Byte.STATE | Byte.UNSET)  # between members lies rubbish
        for slot, at in self._members:
            self._kinds[at : at + slot.size] = Byte.STATE

    def write(self, tile: Tile) -> Array:
        """Returns a `Byte` for each byte below the operands."""
        call, memory, table_at = tile.call, tile.memory.data, self.demands.reserved
        kinds = np.zeros(self.demands.floor(call.signature, call.lengths), np.uint8)
        kinds[:table_at], kinds[: self._image.state] = self._kinds, self._image.kinds
        for slot, at in self._members:
            if slot.name not in call.values:  # a member of the class that the variant does not have
                memory[at : at + slot.size] = bytes(slot.size)
                continue
            starts = [region.start for region in tile.regions.get(slot.name, ())]
            member, table = layouts.packed(
                slot, call.values[slot.name], starts, call.lengths.get(slot.name, ()), table_at
            )
            memory[at : at + slot.size] = member
            if slot.name in tile.states:  # a store rewrites the whole word
                kinds[at // 4 * 4 : at + slot.size + -(at + slot.size) % 4] = Byte.DATA
            if slot.table:
                memory[table_at : table_at + len(table)] = table
                mark(kinds, table_at, table_at + len(table), Byte.STATE)
                table_at += layouts.table_bytes(slot, len(starts))
        return kinds

    def read(self, tile: Tile) -> None:
        """What the vertex has left in the members that it may change."""
        for slot, at in self._members if tile.states else ():
            if slot.name in tile.states:
                tile.states[slot.name] = tile.memory[at : at + slot.size].view(slot.format.dtype).item()
