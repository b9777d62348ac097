"""What a vertex declares about each of its fields.

Wherever a declaration takes a function, its parameters are filled by name: a dimension such as `n`, a template
parameter, or another field (`in_` for one named `in`).
"""

from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property
from typing import Any, ClassVar

from vertices.model import declared
from vertices.model.formats import USHORT, Format, format_of

# In bit 7 the format, with 1 for F143; in bits 0 to 5 a signed power of two.
METADATA = tuple(format << 7 | scale % 64 for scale in (0, 1, -1, 2, -3, 5, -7, 31, -31) for format in (1, 0))


def metadata_of(operand: str) -> str:
    return f"{operand}_metadata"


@dataclass(frozen=True)
class Field:
    type: Any  # a format, its name, or the name of a template parameter
    _: KW_ONLY
    values: Sequence[Any] | Callable[..., Sequence[Any]] | None = None  # a scalar's values worth testing
    domain: Any = None  # (lowest, highest), a range, or a function that returns either
    derive: Callable[..., Any] | None = None  # computed from the others, and never chosen
    finite: bool = False  # holds no NaN or infinity
    origin: str = field(default_factory=declared.origin, compare=False, repr=False)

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
    """A dimension, as the vertex is told it. Its type and its domain limit that dimension."""

    type: Any = USHORT
    _: KW_ONLY
    of: str | None = None  # if not `n`


@dataclass(frozen=True)
class State(Value):
    """A member that the vertex may change, and keeps from call to call."""


@dataclass(frozen=True)
class Operand(Field):
    """Elements in tile memory: `n` of them, unless it says otherwise."""

    reads: ClassVar[bool]
    writes: ClassVar[bool]

    _: KW_ONLY
    align: int = 1  # bytes; never less than an element
    length: int | Callable[..., int] | None = None
    shape: Any = None  # a dimension's name, a number or a function; a tuple of them; or `...` for what `derive` gives
    struct: Any = None  # the structured dtype of its elements, which the tile sees as bytes
    scalar: bool = False
    rows: bool = False  # one pointer for each row; `length` then applies to every row
    layout: str | tuple[str, str] | None = None  # in the vertex's state; with rows, of the table and of a row
    interleaved: bool = False  # must lie in the interleaved region
    metadata: bool = False  # of a quarter: the field NAME_metadata holds its format and its scale
    generate: Callable[..., Any] | None = None  # makes test data; may take `rng` and `length`

    @cached_property
    def alignment(self) -> int:
        return max(self.align, self.format.size)

    @cached_property
    def extents(self) -> tuple[Any, ...]:
        """Its shape, as declared. Empty if it has none."""
        return (
            () if self.shape is None else tuple(self.shape) if isinstance(self.shape, tuple | list) else (self.shape,)
        )

    @cached_property
    def unit(self) -> int:
        """How many of the tile's elements make one of its own."""
        return 1 if self.struct is None else self.struct.itemsize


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


@dataclass(frozen=True)
class Scratch(Operand):
    """Room that the kernel may use as it likes. It starts as rubbish, and is never compared."""

    reads = False
    writes = True
    mask: ClassVar[None] = None
