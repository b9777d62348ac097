"""Quarter: 8-bit codes, with a format and a power-of-two scale for the whole tensor."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from vertices import arguments
from vertices.errors import UsageError, unknown
from vertices.model.formats import FORMATS, Array
from vertices.model.narrowing import narrow

_FORMATS = {"F143": FORMATS["float8_e4m3fnuz"], "F152": FORMATS["float8_e5m2fnuz"]}


@dataclass(frozen=True, eq=False)
class Quarter:
    """Each code stands for its value in the format, times 2 to the power `scale`."""

    codes: Array
    format: str = "F143"
    scale: int = 0

    def __post_init__(self) -> None:
        if arguments.text("format", self.format) not in _FORMATS:
            raise unknown("quarter format", self.format, _FORMATS)
        if getattr(self.codes, "dtype", None) != np.uint8 or arguments.number("scale", self.scale) not in range(
            -32, 32
        ):
            raise UsageError("a Quarter has an array of uint8 codes, and a scale from -32 to 31")

    @staticmethod
    def from_values(values: Any, format: str = "F143", scale: int = 0) -> "Quarter":
        """Rounds to nearest even, and saturates."""
        Quarter(np.empty(0, np.uint8), format, scale)  # checks both
        unscaled = np.ldexp(arguments.numbers("values", values).astype(np.float64), -int(scale))
        return Quarter(narrow(unscaled, _FORMATS[format]).view(np.uint8), format, scale)

    def values(self) -> Array:
        return np.ldexp(self.codes.view(_FORMATS[self.format].dtype).astype(np.float32), self.scale)
