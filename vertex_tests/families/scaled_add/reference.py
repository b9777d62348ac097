"""What each ScaledAdd variant should compute, and the liberties that it may take."""

from dataclasses import dataclass
from typing import Any

from vertex_tests.numerics.intervals import nearest_number
from vertex_tests.numerics.terms import Leaf, either, rounded
from vertices.families.scaled_add.forms import Form
from vertices.model.formats import FLOAT, HALF


@dataclass(frozen=True)
class ScaledAddFormula:
    form: Form
    may_narrow_b: bool

    def with_one_scale(self, A: Any, B: Any, scaleB: Any) -> dict[str, Any]:
        return {"A": self._result(A, B, [scaleB])}

    def with_two_scales(self, A: Any, B: Any, scaleA: Any, scaleB: Any) -> dict[str, Any]:
        return {"A": self._result(A, B, [scaleA, scaleB])}

    def with_one_switched(self, A: Any, B: Any, scaleB: Any, tolerance: Any) -> dict[str, Any]:
        return {"A": self._switched(A, B, [scaleB], float(tolerance.stored))}

    def with_two_switched(self, A: Any, B: Any, scaleA: Any, scaleB: Any, tolerance: Any) -> dict[str, Any]:
        return {"A": self._switched(A, B, [scaleA, scaleB], float(tolerance.stored))}

    def _switched(self, x: Any, y: Any, scales: list[Leaf], tolerance: float) -> Any:
        """Float scales may be narrowed to half, but only if all of them are accurate."""
        may_narrow = all(is_accurate(float(scale.stored), tolerance) for scale in scales)
        return self._result(x, y, [rounded(scale, HALF) if may_narrow else scale for scale in scales])

    def _result(self, x: Any, y: Any, scales: list[Any]) -> Any:
        a, b = scales[0], scales[-1]
        if self.may_narrow_b:
            y = rounded(y, HALF)
        match self.form:
            case Form.X_PLUS_BY:
                return x + b * y
            case Form.X_MINUS_BY:
                return x - b * y
            case Form.AX_PLUS_BY:
                return a * x + b * y
            case Form.AX_MINUS_BY:
                return a * x - b * y
            case Form.X_MINUS_AX_PLUS_BY:
                return either(x - a * x + b * y, (1 - a) * x + b * y)


def as_half(scale: float) -> float:
    return min(max(nearest_number(scale, HALF), -HALF.largest), HALF.largest)


def is_accurate(scale: float, tolerance: float) -> bool:
    """Equality counts, and so does a threshold that the kernel has had to round to float."""
    threshold = abs(scale) * tolerance
    return abs(as_half(scale) - scale) <= max(threshold, nearest_number(threshold, FLOAT))
