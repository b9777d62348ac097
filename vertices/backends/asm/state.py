"""Lays a call's vertex state, and its tables of rows, into the tile behind an image."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from vertices.isa.image import SPARE_BEHIND, Below, Byte, Image, mark
from vertices.machine.launch import Result
from vertices.machine.padding import ONE_BACKGROUND
from vertices.machine.placement import Addresses, Demands
from vertices.machine.tile import Tile
from vertices.model import layouts
from vertices.model.call import Call
from vertices.model.layouts import Slot

_GAP = 64


class VertexState:
    def __init__(self, image: Image, slots: Sequence[Slot]) -> None:
        *offsets, size = layouts.offsets(slots)
        self._members = list(zip(slots, offsets, strict=True))
        self.demands = Demands(tuple(slots), image.state + size + -size % 16 + _GAP)
        kinds = np.zeros(self.demands.reserved - image.state, np.uint8)
        mark(kinds, 0, size, Byte.STATE | Byte.UNSET)  # between members lies rubbish
        for slot, at in self._members:
            kinds[at : at + slot.size] = Byte.STATE
        self._image, self._kinds = image, kinds.tobytes()
        self._last: tuple[object, Below] = None, image.below()

    def below_the_operands(self, tile: Tile, follows: Result | None) -> Below:
        """A tile's reruns find it ready."""
        if self._last[0] is not tile:
            (content, kinds), state = self._image.below(), self._behind_the_image(tile.call, tile.addresses)
            self._last = tile, Below(content + state.content, kinds + state.kinds)
        content, kinds = below = self._last[1]
        return Below(bytearray(follows.left) + content[len(follows.left) :], kinds) if follows else below

    def _behind_the_image(self, call: Call, addresses: Addresses) -> Below:
        """The members, and then their tables."""
        content, kinds = bytearray(ONE_BACKGROUND * len(self._kinds)), bytearray(self._kinds)
        values, lengths, first = call.values, call.lengths, self._image.state
        for slot, at in self._members:
            name, end = slot.name, at + slot.size
            if name not in values:  # a member of the class that the variant does not have
                content[at:end] = bytes(slot.size)
                continue
            starts = addresses.get(name, ())
            content[at:end], table = layouts.packed(
                slot, values[name], starts, lengths.get(name, ()), first + len(kinds)
            )
            if name in call.signature.states:  # a store rewrites the whole word
                at, end = at // 4 * 4, end + -end % 4
                kinds[at:end] = bytes([Byte.DATA]) * (end - at)
            if slot.table:
                room = layouts.table_bytes(slot, len(starts))
                content += table.ljust(room, ONE_BACKGROUND)
                kinds += (bytes([Byte.STATE]) * len(table) + SPARE_BEHIND).ljust(room, bytes([Byte.GAP]))
        return Below(content, kinds)

    def read(self, tile: Tile) -> dict[str, Any]:
        """For a result: what the vertex has left in its variables, and in the members that it may change."""
        found, memory = dict[str, Any](), tile.memory.array
        if self._image.has_variables:
            found["left"] = memory[: len(self._image.content)].tobytes()
            found["leaves_traces"] = found["left"] != self._image.content.tobytes()
        if states := tile.call.signature.states:
            found["states"] = {
                slot.name: memory[self._image.state + at :][: slot.size].view(slot.format.dtype).item()
                for slot, at in self._members
                if slot.name in states
            }
        return found
