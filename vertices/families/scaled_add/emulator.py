"""The ScaledAdd emulators: the assembly on a simulator, the C++ on every other device."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from vertices.families.scaled_add.forms import Form
from vertices.families.walks import by_element, in_chunks
from vertices.machine.rounding import widen
from vertices.machine.tile import RUNNING, Tile
from vertices.model.formats import FLOAT, HALF, Array, Format
from vertices.model.hardware import WORKERS

Arithmetic = Callable[[Array, Array], Array]  # elements of A and B to new elements of A


@dataclass(frozen=True, eq=False)
class Emulator:
    form: Form
    a_type: Format
    b_type: Format
    scale_type: Format
    rows: bool

    def __call__(self, v: Any, worker: int) -> None:
        tile = RUNNING.get()
        compute = self.arithmetic(v, tile)
        walk = in_chunks if tile.device.simulator and self.a_type.is_float else by_element
        if self.rows:
            for a_row, b_row in zip(v.A, v.B, strict=True):
                walk(a_row, (a_row, b_row), len(a_row), compute, worker=0, workers=1)
        else:
            walk(v.A, (v.A, v.B), v.size, compute, worker, WORKERS)

    def arithmetic(self, v: Any, tile: Tile) -> Arithmetic:
        scales = b"".join([v[name][0].data for name in self.form.scales])
        return _arithmetic(self, scales, tile)

    def at_scales(self, scales: Array, tile: Tile) -> Arithmetic:
        assembly = tile.device.simulator
        if not self.a_type.is_float:
            return self._formula(scales, _unrounded)

        scales = scales.astype(np.float32)
        all_half = self.a_type is self.b_type is self.scale_type is HALF
        switches = self.a_type is self.b_type is HALF and self.scale_type is FLOAT
        if switches and all(self._accurate(scale, tile.call.values["tolerance"], assembly) for scale in scales):
            scales, all_half = scales.astype(np.float16).astype(np.float32), True

        def to_a_type(values: Array) -> Array:
            return widen(tile.round(values, self.a_type))

        formula = self._formula(scales, to_a_type if not assembly and (all_half or len(scales) == 1) else _unrounded)
        if not assembly and self.form is Form.X_MINUS_BY and self.b_type is not self.a_type:
            return lambda x, y: tile.round(formula(widen(x), to_a_type(widen(y))), self.a_type)
        return lambda x, y: tile.round(formula(widen(x), widen(y)), self.a_type)

    def _formula(self, scales: Array, step: Callable[[Array], Array]) -> Arithmetic:
        """With `step` applied to every result but the last."""
        a, b = scales[0, ...], scales[-1, ...]  # NumPy takes arrays far sooner than scalars
        join = np.subtract if self.form.subtracts else np.add
        if self.form is Form.X_MINUS_AX_PLUS_BY:
            return lambda x, y: step(x - step(a * x)) + step(b * y)
        if len(scales) == 2:
            return lambda x, y: join(step(a * x), step(b * y))
        return lambda x, y: join(x, step(b * y))

    def _accurate(self, scale: np.float32, tolerance: float, assembly: bool) -> bool:
        error, allowed = abs(np.float32(np.float16(scale)) - scale), abs(scale) * np.float32(tolerance)
        accepts_equality = assembly and not self.rows and len(self.form.scales) == 1
        return bool(error <= allowed if accepts_equality else error < allowed)


@lru_cache(maxsize=1)
def _arithmetic(emulator: Emulator, scales: bytes, tile: Tile) -> Arithmetic:
    """Each worker loads the scales for itself, and all come to the same."""
    return emulator.at_scales(np.frombuffer(scales, emulator.scale_type.dtype), tile)


def _unrounded(values: Array) -> Array:
    return values
