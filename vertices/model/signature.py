"""A variant as the device sees it: a name, typed fields and a number of workers."""

import itertools
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, TypeVar

from vertices.errors import UsageError, unknown
from vertices.model import dimensions, names
from vertices.model.fields import Count, Field, Operand, Out, Scratch, State, Value, metadata_of
from vertices.model.hardware import TILE_BYTES
from vertices.model.layouts import Slot, slot_for

LONGEST_ROW = 2047  # a row's count is packed beside its pointer
MOST_ROWS = 10_000  # more than fit a tile, with their padding

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Signature:
    vertex: str
    arguments: Mapping[str, Any]  # of the template, in order
    fields: Mapping[str, Field]
    workers: int
    dims: Mapping[str, Sequence[int]] = field(default_factory=dict)  # if declared: legal values, in ascending order
    origin: str = ""  # of a user's family
    apart: tuple[tuple[str, str], ...] = ()  # pairs of operands that must lie in different memory elements
    state_order: tuple[str, ...] = ()  # of the fields, if not as they are listed
    list_unit: int = 0  # if its class declares a list with less alignment than the rows get
    requires: Callable[..., Any] | None = None  # of the size and the single numbers: whether a call is allowed
    shared: Mapping[str, Callable[..., Any]] = field(default_factory=dict)  # what fields are derived from together
    objection: Callable[..., str | None] | None = None  # says what is wrong with a call of a built-in, if anything
    over_read: int = 0  # bytes, unless the run allows more
    row_lengths: Sequence[int] = range(LONGEST_ROW + 1)  # that ragged rows may have
    keeps_chars_apart: bool = False  # its family has a variant with `char` in the place of `signed char`
    notes: tuple[str, ...] = ()  # on what its declaration says to no effect
    declares_lengths: bool = True  # or else each call brings its own, because only running code can tell them
    is_ragged: bool | None = None  # whether the lengths of rows are part of the size, if its fields do not say
    emulator: Any = field(default=None, repr=False)  # a Python kernel, or an `Elementwise`

    @cached_property
    def name(self) -> str:
        return self.class_name if self.keeps_chars_apart else names.merged(self.class_name)

    @cached_property
    def class_name(self) -> str:
        return names.spell(self.vertex, self.arguments.values())

    @property
    def is_built_in(self) -> bool:
        return not self.origin

    @cached_property
    def operands(self) -> dict[str, Operand]:
        return {name: field for name, field in self.fields.items() if isinstance(field, Operand)}

    @cached_property
    def outputs(self) -> dict[str, Operand]:
        return {name: operand for name, operand in self.operands.items() if operand.writes}

    @cached_property
    def pure_outputs(self) -> dict[str, Out | Scratch]:
        return {name: operand for name, operand in self.operands.items() if isinstance(operand, Out | Scratch)}

    @cached_property
    def free_vectors(self) -> dict[str, Operand]:
        """The inputs whose elements a caller chooses."""
        operands = self.operands.items()
        return {
            name: each for name, each in operands if each.reads and not (each.scalar or each.generate or each.derive)
        }

    @cached_property
    def metadata(self) -> dict[str, str]:
        """The fields that hold a format and a scale, each with its quarter."""
        return {metadata_of(name): name for name, operand in self.operands.items() if operand.metadata}

    @cached_property
    def states(self) -> dict[str, State]:
        return {name: field for name, field in self.fields.items() if isinstance(field, State)}

    @cached_property
    def results(self) -> dict[str, Field]:
        return {**{name: each for name, each in self.outputs.items() if not isinstance(each, Scratch)}, **self.states}

    @cached_property
    def scalars(self) -> dict[str, Field]:
        """The single numbers that a caller chooses."""
        return {
            name: field
            for name, field in self.fields.items()
            if not (field.derive or isinstance(field, Count))
            and (isinstance(field, Value) or (isinstance(field, Operand) and field.scalar and field.reads))
        }

    @cached_property
    def slots(self) -> tuple[Slot, ...]:
        """The vertex's state, where no C++ class declares it."""
        slots = (slot_for(name, self.fields[name]) for name in self.state_order or self.fields)
        return tuple(replace(slot, unit=self.list_unit) for slot in slots)

    @cached_property
    def has_rows(self) -> bool:
        """Of many lengths, which are then the size. Rows that have a shape do not count."""
        ragged = (operand.rows and not operand.extents for operand in self.operands.values())
        return any(ragged) if self.is_ragged is None else self.is_ragged

    @cached_property
    def dimensions(self) -> dict[str, Sequence[int]]:
        """The legal values of each, as declared and as the counts can express. With rows, `n` is their number."""
        found = dict(self.dims) or {"n": range(1 + (MOST_ROWS if self.has_rows else TILE_BYTES))}
        for count in self.fields.values():
            if isinstance(count, Count):
                name = count.of or self.main_dimension
                found[name] = dimensions.common(found[name], range(int(count.format.largest) + 1))
                if count.domain is not None:
                    found[name] = dimensions.common(found[name], dimensions.legal(count.domain))
        return found

    @cached_property
    def main_dimension(self) -> str:
        """Of an operand or a count that names none."""
        return next(iter(self.dims)) if len(self.dims) == 1 else "n"

    @cached_property
    def is_plain(self) -> bool:
        """Whether each operand is a scalar, or has just the size for its lengths."""
        shaped = (each.length is not None or each.extents or each.unit > 1 for each in self.operands.values())
        return self.declares_lengths and not any(shaped)

    @cached_property
    def is_restricted(self) -> bool:
        """Whether some sizes below the limit are not legal."""
        counts = (field for field in self.fields.values() if isinstance(field, Count))
        return bool(self.dims) or any(count.domain is not None for count in counts)

    @cached_property
    def size_limit(self) -> int:
        """The largest value of the first dimension, or the longest row."""
        return self.row_lengths[-1] if self.has_rows else next(iter(self.dimensions.values()))[-1]

    @cached_property
    def counts(self) -> dict[str, str]:
        """The dimension of each Count."""
        fields = self.fields.items()
        return {name: field.of or self.main_dimension for name, field in fields if isinstance(field, Count)}

    @cached_property
    def drawn_dimensions(self) -> dict[str, Any]:
        """Those whose Count lists the values to try, in place of all its tails and limits."""
        listed = {dimension: self.fields[name].values for name, dimension in self.counts.items()}
        return {name: listed[name] for name in list(self.dimensions)[1:] if listed.get(name) is not None}

    def named(self, size: tuple[int, ...]) -> dict[str, int]:
        if not self.dims:
            return {"n": len(size) if self.has_rows else size[0]}
        if self.has_rows:
            return {"n": len(self.rows_of(size)), **dict(zip(self.beside_rows, size, strict=False))}
        return dict(zip(self.dimensions, size, strict=True))

    @cached_property
    def beside_rows(self) -> list[str]:
        """The other dimensions of a variant with ragged rows. In a size, they come before the rows' lengths."""
        return list(self.dims)[1:] if self.has_rows else []

    def rows_of(self, size: tuple[int, ...]) -> tuple[int, ...]:
        return size[len(self.beside_rows) :]

    def mistake(self, name: str, what: str) -> UsageError:
        """In the declaration of a field."""
        origin = self.fields[name].origin or self.origin
        return UsageError(f"{self.name}: the field {name}{f' at {origin}' if origin else ''} {what}")


def every(*choices: Iterable[Any]) -> list[tuple[Any, ...]]:
    """All combinations of the choices for each template parameter."""
    return list(itertools.product(*choices))


def look_up(name: str, known: Mapping[str, T]) -> T:
    """The entry for a variant, however its name is spelled, or an error with the nearest that exist."""
    if name in known:
        return known[name]
    wanted = names.among(name, known)
    if wanted in known:
        return known[wanted]
    vertex, arguments = names.split(wanted)
    siblings = [candidate for candidate in known if names.split(candidate)[0] == vertex]
    if not siblings:
        raise unknown("vertex", vertex, dict.fromkeys(names.split(candidate)[0] for candidate in known))
    siblings.sort(key=lambda sibling: -sum(map(str.__eq__, names.split(sibling)[1], arguments)))
    raise UsageError(f"{wanted} is not an implemented combination; the nearest: {', '.join(siblings[:4])}")
