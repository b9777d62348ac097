"""One call's operands in a tile's memory, with padding around each."""

from array import array
from bisect import bisect_right
from collections.abc import Mapping
from functools import cached_property, lru_cache
from itertools import pairwise

import numpy as np

from vertices.machine import padding
from vertices.machine.devices import Device
from vertices.machine.log import Region
from vertices.machine.memory import ALL_BACKGROUND, Memory
from vertices.machine.placement import PADDING_AFTER, PADDING_BEFORE, Addresses
from vertices.model.call import Call
from vertices.model.formats import Array
from vertices.model.hardware import TILE_BYTES
from vertices.model.signature import Signature

_FAR = 2**62


class Tile:
    """Many may share one memory, which holds the one that was laid last."""

    def __init__(self, memory: Memory, call: Call, addresses: Addresses, device: Device, over_read: int = 0) -> None:
        self.memory, self.call, self.addresses, self.device = memory, call, addresses, device
        self.over_read = over_read
        self.regions: dict[str, list[Region]] = {}  # each operand's rows
        self.numbered: list[Region] = []
        self.extents: dict[str, tuple[int, int]] = {}  # each operand's bytes, from padding to padding
        self.guards = _guards_of(call.signature)  # each operand's usual padding, to be `padding.repeated`
        for name, operand in call.signature.operands.items():
            size, starts, number = operand.format.size, addresses[name], len(self.numbered)
            self.regions[name] = rows = [
                Region(name, row if operand.rows else None, start, start + length * size, operand, number + row)
                for row, (start, length) in enumerate(zip(starts, call.lengths[name], strict=True))
            ]
            if rows:
                self.numbered += rows
                high = max([row.end for row in rows]) + max(PADDING_AFTER, over_read, call.signature.over_read)
                self.extents[name] = max(min(starts) - PADDING_BEFORE, 0), min(high + -high % size, TILE_BYTES)
        if not self.numbered:  # no operand has a row, and a stray access must still be blamed on one
            self.numbered = [Region(name, None, 0, 0, each, 0) for name, each in call.signature.operands.items()][:1]
        self._spans = list(self.extents.values())
        self._images = {name: self.image(name) for name in self.extents}

    def image(self, name: str, pattern: int | None = None, elements: bytes | None = None) -> bytearray:
        """An operand's extent: a pattern or else its usual padding, around these elements or else the call's."""
        (low, high), values, taken = self.extents[name], self.call.values[name], 0
        filler = self.guards[name] if pattern is None else pattern.to_bytes(values.itemsize, "little")
        image, data = bytearray(padding.repeated(filler, low, high)), elements or values.tobytes()
        for _, _, start, end, _, _ in self.regions[name]:
            image[start - low : end - low] = data[taken : (taken := taken + end - start)]
        return image

    def lay(self, images: Mapping[str, bytearray] | None = None) -> None:
        """Makes the memory ready for a launch. The images take the place of the usual ones."""
        memory = self.memory
        if memory.used is not self._spans:
            memory.clear()
        memory.used = None
        for name, image in ({**self._images, **images} if images else self._images).items():
            low, high = self.extents[name]
            memory.bytes[low:high] = image

    def vouch(self) -> None:
        """The last launch is known to have stored nothing beyond the padding, so less needs clearing."""
        self.memory.used = self._spans

    def write(self, name: str, elements: Array) -> None:
        data, taken = np.ascontiguousarray(elements).view(np.uint8).data, 0
        for _, _, start, end, _, _ in self.regions[name]:
            self.memory.bytes[start:end] = data[taken : (taken := taken + end - start)]

    def outputs(self) -> dict[str, Array]:
        """Read-only copies, with the rows end to end."""
        memory, found = self.memory.bytes, {}
        for name, operand in self.call.signature.outputs.items():
            stored = b"".join([memory[start:end] for _, _, start, end, _, _ in self.regions[name]])
            found[name] = np.frombuffer(stored, operand.format.dtype)
        return found

    def strays(self, outputs: Mapping[str, Array]) -> Array:
        """The addresses of the bytes that have changed since the tile was laid, but for these outputs' elements."""
        whole, margin = self.memory.with_margins, self.memory.margin
        edges = [-margin, *sorted(edge for span in self._spans for edge in span), TILE_BYTES + margin]
        expected = [(low, ALL_BACKGROUND[: high - low]) for low, high in zip(edges[::2], edges[1::2], strict=True)]
        for name, (low, _) in self.extents.items():
            image = self.image(name, None, outputs[name].tobytes()) if name in outputs else self._images[name]
            expected.append((low, memoryview(image)))
        found = [
            np.flatnonzero(actual != np.frombuffer(content, np.uint8)) + low
            for low, content in expected
            if not content.obj.startswith((actual := whole[margin + low :][: len(content)]).data)  # type: ignore[attr-defined]
        ]
        return np.sort(np.concatenate(found)) if found else np.empty(0, np.intp)

    def output_extents(self) -> list[tuple[str, tuple[int, int]]]:
        return [(name, extent) for name, extent in self.extents.items() if name in self.call.signature.outputs]

    @cached_property
    def bounds(self) -> Array:
        """Three rows, by the regions' numbers: their starts, their ends, and whether they are outputs."""
        numbers = [number for each in self.numbered for number in (each.start, each.end, each.operand.writes)]
        return np.fromiter(numbers, np.int64, len(numbers)).reshape(-1, 3).T

    @cached_property
    def borders(self) -> tuple["array[int]", "array[int]"]:
        """The addresses at which the blame for an access passes from one region to the next, and those regions.

        A native pointer does not say which operand it came from. A gap belongs to the operand before it, because
        most stray accesses go past an end. Only its last quarter belongs to the operand after it.
        """
        regions, borders = sorted(self.numbered, key=lambda region: region.start), [-_FAR]
        for before, after in pairwise(regions):
            gap = after.start - before.end
            borders.append(after.start - max(PADDING_BEFORE, min(gap // 4, gap - self.over_read)))
        return array("q", [*borders, _FAR]), array("q", [region.number for region in regions])

    def region_at(self, address: int) -> Region:
        borders, owners = self.borders
        return self.numbered[owners[bisect_right(borders, address) - 1]]


@lru_cache(maxsize=64)
def _guards_of(signature: Signature) -> dict[str, bytes]:
    operands = enumerate(signature.operands.items())
    return {name: padding.guard(operand.format, position) for position, (name, operand) in operands}
