"""The ScaledAdd emulators: the assembly on a simulator, the C++ on every other device."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from vertices.backends.python.running import PythonLaunch
from vertices.families.elementwise import Split, by_element, in_chunks
from vertices.families.scaled_add.forms import Form
from vertices.machine.rounding import widen
from vertices.model.formats import FLOAT, HALF, Array, Format

Arithmetic = Callable[[Array, Array], Array]  # elements of A and B to new elements of A


@dataclass(frozen=True)
class ScaledAddEmulator:
    form: Form
    a_type: Format
    b_type: Format
    scale_type: Format
    rows: bool

    @property
    def operands(self) -> tuple[str, Sequence[str], Sequence[str]]:
        return "A", ("A", "B"), self.form.scales

    def split(self, running: PythonLaunch) -> Split:
        return in_chunks if running.device.simulator and self.a_type.is_float else by_element

    def arithmetic(self, running: PythonLaunch, scales: Array) -> Arithmetic:
        assembly = running.device.simulator
        if not self.a_type.is_float:
            return self._formula(scales, _unrounded)

        scales = scales.astype(np.float32)
        all_half = self.a_type is self.b_type is self.scale_type is HALF
        switches = self.a_type is self.b_type is HALF and self.scale_type is FLOAT
        if switches and all(self._accurate(scale, running.call.values["tolerance"], assembly) for scale in scales):
            scales, all_half = scales.astype(np.float16).astype(np.float32), True

        def to_a_type(values: Array) -> Array:
            return widen(running.round(values, self.a_type))

        formula = self._formula(scales, to_a_type if not assembly and (all_half or len(scales) == 1) else _unrounded)
        if not assembly and self.form is Form.X_MINUS_BY and self.b_type is not self.a_type:
            return lambda x, y: running.round(formula(widen(x), to_a_type(widen(y))), self.a_type)
        return lambda x, y: running.round(formula(widen(x), widen(y)), self.a_type)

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


def _unrounded(values: Array) -> Array:
    return values
