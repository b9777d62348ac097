"""One call of a vertex: a size, and a typed value for every field."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from vertices.errors import NoCase, UsageError, unknown
from vertices.model import declared, dimensions
from vertices.model.fields import Count, Field, Operand, Value
from vertices.model.formats import Array
from vertices.model.narrowing import narrow
from vertices.model.signature import MOST_ROWS, Signature

Size = tuple[int, ...]  # the value of each dimension, such as (n,); and the length of each ragged row


@dataclass(frozen=True)
class Call:
    signature: Signature
    size: Size
    values: Mapping[str, Any]  # a number for a Value; an operand's elements, with its rows end to end
    lengths: Mapping[str, Size]  # of each operand's rows
    masks: Mapping[str, Array] | None = None  # the elements of pure outputs to store, if a twin has shown them
    spare: Mapping[str, int] | None = None  # for some outputs, the element from which on anything may be stored

    @property
    def elements(self) -> int:
        return sum(map(sum, self.lengths.values()))


class Scope:
    """Answers the names that a declaration's functions ask for, working out each field on demand."""

    def __init__(
        self, signature: Signature, size: Size, supply: Callable[[str, "Scope"], Any], lengths: Mapping[str, Size] = {}
    ) -> None:
        self.signature = signature
        self.size = size
        self._supply = supply
        self.dims = dims = signature.named(size)
        self.n = dims.get(signature.main_dimension, 0)
        self._known = {**dims, "rows": signature.rows_of(size), **signature.arguments}
        for name in self._known.keys() & signature.fields.keys():
            del self._known[name]
        self._lengths = dict(lengths)
        self._being_worked_out: list[str] = []

    def __getitem__(self, name: str) -> Any:
        if name not in self._known:
            if name in (cycle := self._being_worked_out):
                raise self.signature.mistake(
                    name, f"depends on itself: {' → '.join([*cycle[cycle.index(name) :], name])}"
                )
            cycle.append(name)
            self._known[name] = self._work_out(name)
            cycle.pop()
        return self._known[name]

    def ask(
        self, function: Any, convert: Callable[[str, Any], Any] | None = None, /, about: str = "", **extra: Any
    ) -> Any:
        """A declared constant, or what a declared function returns. `about` names it in an error."""
        if not callable(function):
            return function
        what = f"{self.signature.name}: {about or 'the function'}"
        return declared.call(function, self.arguments_for(function, convert, what, extra), what)

    def arguments_for(self, function: Any, convert: Any, what: str, extra: Mapping[str, Any]) -> dict[str, Any]:
        arguments, fields = {}, self.signature.fields
        for parameter in declared.parameters(function):
            name = parameter if parameter in fields else parameter.removesuffix("_")
            if not (name in fields or name in self._known or name in extra or name in self.signature.shared):
                known = [*fields, *self._known, *extra, *self.signature.shared]
                raise UsageError(f"{what} at {declared.place_of(function)} takes an {unknown('name', name, known)}")
            value = extra[name] if name in extra else self.shaped(name, self[name])
            arguments[parameter] = convert(name, value) if convert else value
        return arguments

    def shaped(self, name: str, value: Any) -> Any:
        """A field's flat elements, as its declaration sees them."""
        operand = self.signature.operands.get(name)
        if operand and operand.struct is not None:
            value = np.ascontiguousarray(value).view(operand.struct)
        return value.reshape(self.shape(name)) if operand and operand.extents else value

    def shape(self, name: str) -> tuple[int, ...]:
        if self.signature.operands[name].shape is ...:
            return (-1,)
        return tuple(self._extent(name, extent) for extent in self.signature.operands[name].extents)

    def lengths(self, name: str) -> Size:
        if name not in self._lengths:
            self._lengths[name] = self._lengths_of(name)
        return self._lengths[name]

    def _lengths_of(self, name: str) -> Size:
        operand = self.signature.operands[name]
        if operand.scalar:
            return (1,)
        if not self.signature.declares_lengths:
            raise NoCase(f"{self.signature.name}: only the process that has its code can tell its lengths")
        if operand.shape is ...:
            return self._as_derived(name)[0]
        if operand.extents:
            shape = self.shape(name)
            lengths: Size = (math.prod(shape[1:]),) * shape[0] if operand.rows else (math.prod(shape),)
        elif operand.length is None:
            lengths = self.signature.rows_of(self.size) if operand.rows else (self.n,)
        elif operand.rows:
            lengths = tuple(self._extent(name, operand.length, n=row) for row in self.signature.rows_of(self.size))
        else:
            lengths = (self._extent(name, operand.length),)
        return lengths if operand.unit == 1 else tuple(length * operand.unit for length in lengths)

    def _as_derived(self, name: str) -> tuple[Size, Any]:
        """The lengths and the elements of an operand whose `derive` decides both."""
        operand = self.signature.operands[name]
        made = self.ask(operand.derive, about=f"`derive` of {name}")
        try:
            rows = [typed(name, operand, row) for row in (made if operand.rows else [made])]
        except (UsageError, TypeError) as error:
            raise self.signature.mistake(name, f"is made wrongly: {error}") from None
        return tuple(map(len, rows)), np.concatenate([np.empty(0, operand.format.dtype), *rows])

    def _extent(self, name: str, extent: Any, **row: int) -> int:
        if isinstance(extent, str):
            return (self.dims | row)[extent]
        length = self.ask(extent, about=f"the length of {name}", **row)
        if not (isinstance(length, int | float | np.number) and 0 <= length < 2**63):
            raise self.signature.mistake(name, f"has the length {length!r} at {spelled_dims(self.dims | row)}")
        return int(length)

    def is_allowed(self) -> bool:
        if not (requires := self.signature.requires):
            return True
        answer = declared.call(requires, self._required(), what := f"{self.signature.name}: `requires`")
        if not isinstance(answer, int | np.bool_ | np.integer):
            raise UsageError(f"{what} at {declared.place_of(requires)} must return True or False, not {answer!r:.80}")
        return bool(answer)

    def _required(self) -> dict[str, Any]:
        def plain(name: str, value: Any) -> Any:
            if not isinstance(value, np.ndarray):
                return value
            return float(value[0]) if self.signature.fields[name].format.is_float else value[0].item()

        return self.arguments_for(self.signature.requires, plain, f"{self.signature.name}: `requires`", {})

    def call(self) -> Call:
        signature = self.signature
        if not self.is_allowed():
            given = (f"{name}={value}" for name, value in self._required().items())
            where = declared.place_of(signature.requires)
            raise UsageError(f"{signature.name}: `requires` at {where} excludes {', '.join(given)[:200]}")
        values = {name: self[name] for name in signature.fields}
        if signature.objection and (complaint := self.ask(signature.objection)):
            raise UsageError(f"{signature.name}: {complaint}")
        return Call(signature, self.size, values, {name: self.lengths(name) for name in signature.operands})

    def _work_out(self, name: str) -> Any:
        if name in self.signature.shared:
            return _shared(self.signature, name, self.size)
        field = self.signature.fields.get(name)
        if field is None:
            raise unknown(f"name in {self.signature.name}:", name, [*self.signature.fields, *self._known])
        if isinstance(field, Count):
            return self.dims[field.of or self.signature.main_dimension]
        value = self._supply(name, self)
        if value is None and field.derive and not self.signature.declares_lengths:  # it is ours, and takes the scope
            value = field.derive(self)
        elif value is None and getattr(field, "shape", None) is ...:
            self._lengths[name], value = self._as_derived(name)
        elif value is None and field.derive:
            value = self.ask(field.derive, about=f"`derive` of {name}")
        try:
            elements = typed(name, field, value)
        except UsageError as error:
            is_made = field.derive or getattr(field, "generate", None)
            raise self.signature.mistake(name, f"is made wrongly: {error}") if is_made else error from None
        expected = sum(self.lengths(name)) if isinstance(field, Operand) else 1
        if len(elements) != expected:
            unit = getattr(field, "unit", 1)
            where = f"   ({field.origin})" if field.origin else ""
            raise UsageError(
                f"{self.signature.name}: {name} has {len(elements) // unit} elements, not {expected // unit}{where}"
            )
        if isinstance(field, Value):
            return float(elements[0]) if field.format.is_float else elements[0].item()
        return elements


@lru_cache(maxsize=64)
def _shared(signature: Signature, name: str, size: Size) -> Any:
    """It follows from the size alone, so that a replay has it too."""

    def refuse(field: str, _: Scope) -> Any:
        raise UsageError(
            f"{signature.name}: the shared {name} may take dimensions and `rng`, and not the field {field}"
        )

    function, rng = signature.shared[name], {}
    if "rng" in declared.parameters(function):
        rng["rng"] = np.random.default_rng([abs(each) for each in size])
    return Scope(signature, size, refuse).ask(function, about=f"the shared {name}", **rng)


def spelled_dims(dims: Mapping[str, int]) -> str:
    return ",".join(f"{name}={value}" for name, value in dims.items())


def scope_of(call: Call) -> Scope:
    scope = Scope(call.signature, call.size, lambda name, _: None, call.lengths)
    scope._known.update(call.values)
    return scope


def check_size(signature: Signature, size: Size) -> None:
    if len(size) > MOST_ROWS:
        raise UsageError(f"{signature.name}: {len(size):,} rows do not fit a tile")
    for name, value in signature.named(size).items() if signature.is_restricted else ():
        if value not in (legal := signature.dimensions[name]):
            raise UsageError(f"{signature.name}: {name} may be {dimensions.described(legal)}, and not {value}")
    for length in signature.rows_of(size) if signature.has_rows and signature.dims else ():
        if length not in (legal := signature.row_lengths):
            raise UsageError(f"{signature.name}: a row's length may be {dimensions.described(legal)}, and not {length}")
    if not signature.dims and max(size, default=0) > signature.size_limit:
        what = "a row" if signature.has_rows else "the size"
        raise UsageError(f"{signature.name}: {what} is limited to {signature.size_limit} elements, not {max(size)}")


def typed(name: str, field: Field, value: Any) -> Array:
    """A field's elements, flat and in its own type."""
    format = field.format
    if type(value) is np.ndarray and value.dtype == format.dtype:
        return value if value.ndim == 1 else value.reshape(-1)
    try:
        if isinstance(field, Operand) and field.struct is not None and getattr(value, "dtype", None) != np.uint8:
            value = np.array(value, field.struct).reshape(-1).view(np.uint8)
        elements = np.asarray(
            value, format.dtype if format.size == 8 and isinstance(value, list | int) else None
        ).reshape(-1)
        if elements.dtype == format.dtype:
            return elements
        if elements.dtype.kind in "OSUc":
            raise ValueError
    except (ValueError, TypeError, OverflowError):
        raise UsageError(f"{name} must be made of {format.name} numbers") from None
    if not format.is_float:
        fits = (elements >= format.lowest) & (elements <= format.largest) & (elements == np.floor(elements))
        if not fits.all():
            raise UsageError(f"{name} is {format.name}, which cannot hold {elements[~fits][0]}")
    with np.errstate(all="ignore"):
        return narrow(elements, format)
