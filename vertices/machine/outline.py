"""Where each region of a call begins and ends, and the padding around each operand, as plain numbers."""

from array import array
from itertools import pairwise

from vertices.machine.placement import PADDING_AFTER, PADDING_BEFORE, Addresses
from vertices.model.call import Call
from vertices.model.hardware import TILE_BYTES

_FAR = 2**62


class Outline:
    def __init__(self, call: Call, addresses: Addresses, over_read: int) -> None:
        self._over_read = over_read
        self.regions: list[tuple[int, int, int]] = []  # for each: its start, its end, and its operand's position
        self.extents: dict[str, tuple[int, int]] = {}  # each operand's bytes, from padding to padding
        after = max(PADDING_AFTER, over_read)
        for position, (name, operand) in enumerate(call.signature.operands.items()):
            size, starts, lengths = operand.format.size, addresses[name], call.lengths[name]
            if len(starts) == 1:
                low, high = starts[0], starts[0] + lengths[0] * size
                self.regions.append((low, high, position))
            elif starts:
                rows = [(start, start + length * size, position) for start, length in zip(starts, lengths, strict=True)]
                low, high = min(starts), max([end for _, end, _ in rows])
                self.regions += rows
            else:
                continue
            low, high = low - PADDING_BEFORE, high + after + -(high + after) % size
            self.extents[name] = (low if low > 0 else 0, high if high < TILE_BYTES else TILE_BYTES)

    def table(self) -> bytes:
        """The regions, end to end."""
        return array("q", [number for region in self.regions for number in region]).tobytes()

    def borders(self) -> tuple["array[int]", "array[int]"]:
        """The addresses at which the blame for an access passes from one region to the next, and those regions.

        A native pointer does not say which operand it came from. A gap belongs to the operand before it, because
        most stray accesses go past an end. Only its last quarter belongs to the operand after it.
        """
        regions, borders = self.regions, [-_FAR]
        owners = sorted(range(len(regions)), key=regions.__getitem__)
        for before, after in pairwise(owners):
            gap = (start := regions[after][0]) - regions[before][1]
            borders.append(start - max(PADDING_BEFORE, min(gap // 4, gap - self._over_read)))
        borders.append(_FAR)
        return array("q", borders), array("q", owners)
