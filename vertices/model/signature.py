"""A variant as the device sees it: a name, typed fields and a number of workers."""

import itertools
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from vertices.errors import UsageError, unknown
from vertices.model import names
from vertices.model.fields import Count, Field, Operand, Value
from vertices.model.formats import SPELLINGS, Format, format_of
from vertices.model.hardware import TILE_BYTES, WORKERS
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
    apart: tuple[str, ...] = ()  # operands that must lie in different memory elements
    state_order: tuple[str, ...] = ()  # of the fields, if not as they are listed
    list_unit: int = 0  # if its class declares a list with less alignment than the rows get
    requires: Callable[..., str | None] | None = None  # says what is wrong with a call, if anything
    emulator: Callable[[Any, int], object] | None = field(default=None, repr=False)

    @cached_property
    def name(self) -> str:
        return names.spell(self.vertex, self.arguments.values())

    @cached_property
    def operands(self) -> dict[str, Operand]:
        return {name: field for name, field in self.fields.items() if isinstance(field, Operand)}

    @cached_property
    def outputs(self) -> dict[str, Operand]:
        return {name: operand for name, operand in self.operands.items() if operand.writes}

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
        return any(operand.rows for operand in self.operands.values())

    @cached_property
    def size_limit(self) -> int:
        """The largest `n`, or the longest row, that the fields can express."""
        if self.has_rows:
            return LONGEST_ROW
        counts = [int(field.format.largest) for field in self.fields.values() if isinstance(field, Count)]
        return min([*counts, TILE_BYTES])


def declare(
    pattern: str, fields: Mapping[str, Field], *, workers: int, combinations: Iterable[Sequence[Any]], **traits: Any
) -> list[Signature]:
    """The variants of a template such as `Axpy<T,S>`, one for each combination of its arguments."""
    vertex, parameters = names.split(pattern)
    if workers not in (1, WORKERS):
        raise UsageError(f"{pattern}: a vertex has 1 worker or {WORKERS}, not {workers}")
    signatures = []
    for combination in combinations:
        if len(combination) != len(parameters):
            raise UsageError(f"{pattern} takes {len(parameters)} template arguments, not {combination}")
        arguments = dict(zip(parameters, map(_template_argument, combination), strict=True))
        typed = {name: _typed(pattern, name, field, arguments) for name, field in fields.items()}
        signatures.append(Signature(vertex.rpartition("::")[2], arguments, typed, workers, **traits))
        try:
            signatures[-1].slots  # noqa: B018 (a bad layout is refused here)
        except UsageError as error:
            raise UsageError(f"{pattern}: {error}") from None
    return signatures


def every(*choices: Iterable[Any]) -> list[tuple[Any, ...]]:
    """All combinations of the choices for each template parameter."""
    return list(itertools.product(*choices))


def look_up(name: str, known: Mapping[str, T]) -> T:
    """The entry for a variant, however its name is spelled, or an error with the nearest that exist."""
    if name in known:
        return known[name]
    wanted = names.canonical(name)
    if wanted in known:
        return known[wanted]
    vertex, arguments = names.split(wanted)
    siblings = [candidate for candidate in known if names.split(candidate)[0] == vertex]
    if not siblings:
        raise unknown("vertex", vertex, dict.fromkeys(names.split(candidate)[0] for candidate in known))
    siblings.sort(key=lambda sibling: -sum(map(str.__eq__, names.split(sibling)[1], arguments)))
    raise UsageError(f"{wanted} is not an implemented combination; the nearest: {', '.join(siblings[:4])}")


def _template_argument(argument: Any) -> Any:
    if isinstance(argument, str):
        return SPELLINGS.get(argument.lower().replace(" ", ""), argument)
    return format_of(argument) if isinstance(argument, Format | type | np.dtype) else argument


def _typed(pattern: str, name: str, field: Field, arguments: Mapping[str, Any]) -> Field:
    if not isinstance(field, Operand | Value):
        raise UsageError(f"{pattern}: field {name} must be an In, Out, InOut, Value or Count")
    if isinstance(field, Operand) and (field.align < 1 or field.align.bit_count() != 1):
        raise UsageError(f"{pattern}: the alignment of {name} must be a power of two, not {field.align}")
    return replace(field, type=format_of(arguments.get(field.type, field.type)))
