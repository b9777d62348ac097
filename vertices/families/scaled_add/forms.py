"""The five things that a ScaledAdd vertex can compute."""

from enum import Enum
from functools import cached_property


class Form(Enum):
    X_PLUS_BY = "A + b·B"
    X_MINUS_BY = "A − b·B"
    AX_PLUS_BY = "a·A + b·B"
    AX_MINUS_BY = "a·A − b·B"
    X_MINUS_AX_PLUS_BY = "A − a·A + b·B"

    @cached_property
    def scales(self) -> tuple[str, ...]:
        return ("scaleB",) if self in (Form.X_PLUS_BY, Form.X_MINUS_BY) else ("scaleA", "scaleB")

    @cached_property
    def subtracts(self) -> bool:
        return self in (Form.X_MINUS_BY, Form.AX_MINUS_BY)
