"""The ScaledAdd emulators: the assembly on a simulator, the C++ on every other device."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from vertices.families.scaled_add.forms import Form
from vertices.families.walks import by_element, in_chunks
from vertices.machine.rounding import widen
from vertices.machine.tile import RUNNING, Tile
from vertices.model.formats import FLOAT, HALF, Array, Format
from vertices.model.hardware import WORKERS

Arithmetic = Callable[[Array, Array], Array]  # elements of A and B to new elements of A


@dataclass(frozen=True)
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
        assembly = tile.device.simulator
        scales = [v[name][0] for name in self.form.scales]
        if not self.a_type.is_float:
            return lambda x, y: self._combine(scales, x, y, _unrounded)

        scales = [np.float32(scale) for scale in scales]
        all_half = self.a_type is self.b_type is self.scale_type is HALF
        switches = self.a_type is self.b_type is HALF and self.scale_type is FLOAT
        if switches and all(self._accurate(scale, v.tolerance, assembly) for scale in scales):
            scales, all_half = [np.float32(np.float16(scale)) for scale in scales], True

        def to_a_type(values: Array) -> Array:
            return widen(tile.round(values, self.a_type))

        one_scale = len(scales) == 1
        step = to_a_type if not assembly and (all_half or one_scale) else _unrounded
        narrows_b = not assembly and self.form is Form.X_MINUS_BY and self.b_type is not self.a_type

        def compute(x: Array, y: Array) -> Array:
            x, y = widen(x), widen(y)
            return tile.round(self._combine(scales, x, to_a_type(y) if narrows_b else y, step), self.a_type)

        return compute

    def _combine(self, scales: list[Any], x: Array, y: Array, step: Callable[[Array], Array]) -> Array:
        """The formula, with `step` applied to every result but the last."""
        if self.form is Form.X_MINUS_AX_PLUS_BY:
            x = step(x - step(scales[0] * x))
        elif len(scales) == 2:
            x = step(scales[0] * x)
        return x - step(scales[-1] * y) if self.form.subtracts else x + step(scales[-1] * y)

    def _accurate(self, scale: np.float32, tolerance: float, assembly: bool) -> bool:
        error, allowed = abs(np.float32(np.float16(scale)) - scale), abs(scale) * np.float32(tolerance)
        accepts_equality = assembly and not self.rows and len(self.form.scales) == 1
        return bool(error <= allowed if accepts_equality else error < allowed)


def _unrounded(values: Array) -> Array:
    return values
