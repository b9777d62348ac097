"""The bytes of a tile. They serve one call after another."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from vertices.machine.padding import BACKGROUND
from vertices.model.formats import UNSIGNED_OF_WIDTH, Array
from vertices.model.hardware import TILE_BYTES

MARGIN = 4096  # foreign code that runs off the tile lands here, not in the process's own memory
ALL_BACKGROUND = memoryview(bytes([BACKGROUND]) * (TILE_BYTES + 2 * MARGIN))


class Memory:
    def __init__(self, native: Array | None = None) -> None:
        self.margin = MARGIN if native is None else 0
        self.with_margins: Array = np.empty(TILE_BYTES + 2 * MARGIN, np.uint8) if native is None else native
        self.array = self.with_margins[self.margin :][:TILE_BYTES]
        self.bytes = self.array.data  # small copies cost far less by this
        self.address = self.array.ctypes.data
        self.used: Sequence[tuple[int, int]] | None = None  # all the rest is background. None: that is not known.
        self.unsigned = {
            (width, shift): cut(self.array, dtype, shift)
            for width, dtype in UNSIGNED_OF_WIDTH.items()
            for shift in range(width)
        }
        self._cells: dict[tuple[np.dtype[Any], int], Array] = {}

    def clear(self) -> None:
        if self.used is None:
            self.with_margins.fill(BACKGROUND)
        for low, high in self.used or ():
            self.bytes[low:high] = ALL_BACKGROUND[low:high]

    def cells(self, dtype: np.dtype[Any], shift: int = 0) -> Array:
        """All of it as elements of one type, the first of them at byte `shift`."""
        cells = self._cells.get((dtype, shift))
        if cells is None:
            cells = self._cells[dtype, shift] = cut(self.array, dtype, shift)
        return cells


def cut(memory: Array, dtype: np.dtype[Any], shift: int) -> Array:
    if not (shift or len(memory) % dtype.itemsize or dtype.shape):
        return memory.view(dtype)
    return np.frombuffer(memory, dtype, (len(memory) - shift) // dtype.itemsize, shift)
