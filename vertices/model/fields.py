"""What a vertex declares about each of its fields.

Wherever a declaration takes a function, its parameters are filled by name: `n` (the size), a template
parameter, or another field (`in_` for one named `in`).
"""

from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from typing import Any, ClassVar

from vertices.model.formats import USHORT, Format, format_of


@dataclass(frozen=True)
class Field:
    type: Any  # a format, its name, or the name of a template parameter
    _: KW_ONLY
    values: Sequence[Any] | Callable[..., Sequence[Any]] | None = None  # a scalar's values worth testing
    domain: Any = None  # (lowest, highest), a range, or a function that returns either
    derive: Callable[..., Any] | None = None  # computed from the others, and never chosen

    @cached_property
    def format(self) -> Format:
        return format_of(self.type)


@dataclass(frozen=True)
class Value(Field):
    """A number held in the vertex's own state, not behind a pointer."""

    _: KW_ONLY
    default: Any = None


@dataclass(frozen=True)
class Count(Value):
    """The size `n`, as the vertex is told it. Its type limits the size."""

    type: Any = USHORT


@dataclass(frozen=True)
class Operand(Field):
    """Elements in tile memory: `n` of them, unless it says otherwise."""

    reads: ClassVar[bool]
    writes: ClassVar[bool]

    _: KW_ONLY
    align: int = 1  # bytes; never less than an element
    length: int | Callable[..., int] | None = None
    scalar: bool = False
    rows: bool = False  # one pointer for each row; `length` then applies to every row
    layout: str | tuple[str, str] | None = None  # in the vertex's state; with rows, of the table and of a row
    interleaved: bool = False  # must lie in the interleaved region
    generate: Callable[..., Any] | None = None  # makes test data; may take `rng` and `length`

    @cached_property
    def alignment(self) -> int:
        return max(self.align, self.format.size)


@dataclass(frozen=True)
class In(Operand):
    reads = True
    writes = False


@dataclass(frozen=True)
class InOut(Operand):
    reads = True
    writes = True


@dataclass(frozen=True)
class Out(Operand):
    reads = False
    writes = True

    _: KW_ONLY
    mask: Callable[..., Any] | None = None  # the elements to store; the rest must stay unchanged
