"""One call of a vertex: a size, and a typed value for every field."""

import bisect
import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from vertices.errors import UsageError, unknown
from vertices.model.fields import Count, Field, Operand, Out, Value
from vertices.model.formats import Array
from vertices.model.narrowing import narrow
from vertices.model.signature import MOST_ROWS, Signature

Size = tuple[int, ...]  # (n,), or the length of each row


@dataclass(frozen=True)
class Call:
    signature: Signature
    size: Size
    values: Mapping[str, Any]  # a number for a Value; an operand's elements, with its rows end to end
    lengths: Mapping[str, Size]  # of each operand's rows


class Scope:
    """Answers the names that a declaration's functions ask for, working out each field on demand."""

    def __init__(self, signature: Signature, size: Size, supply: Callable[[str, "Scope"], Any]) -> None:
        self.signature = signature
        self.size = size
        self._supply = supply
        given = {"n": len(size) if signature.has_rows else size[0], "rows": size, **signature.arguments}
        self._known = {name: value for name, value in given.items() if name not in signature.fields}
        self.n: int = given["n"]

    def __getitem__(self, name: str) -> Any:
        if name not in self._known:
            self._known[name] = self._work_out(name)
        return self._known[name]

    def ask(self, declared: Any, convert: Callable[[str, Any], Any] | None = None, **extra: Any) -> Any:
        """A declared constant, or what a declared function returns."""
        if not callable(declared):
            return declared
        arguments = {}
        for parameter in _parameters(declared):
            name = parameter if parameter in self.signature.fields else parameter.removesuffix("_")
            value = extra[name] if name in extra else self[name]
            arguments[parameter] = convert(name, value) if convert else value
        try:
            return declared(**arguments)
        except UsageError:
            raise
        except Exception as error:
            raise UsageError(
                f"{self.signature.name}: {_describe(declared)} raised {type(error).__name__}: {error}"
            ) from error

    def lengths(self, name: str) -> Size:
        operand = self.signature.operands[name]
        if operand.scalar:
            return (1,)
        if operand.length is None:
            return self.size if operand.rows else (self.n,)
        if operand.rows:
            return tuple(int(self.ask(operand.length, n=row)) for row in self.size)
        return (int(self.ask(operand.length)),)

    def call(self) -> Call:
        signature = self.signature
        values = {name: self[name] for name in signature.fields}
        if complaint := self.ask(signature.requires):
            raise UsageError(f"{signature.name}: {complaint}")
        return Call(signature, self.size, values, {name: self.lengths(name) for name in signature.operands})

    def _work_out(self, name: str) -> Any:
        field = self.signature.fields.get(name)
        if field is None:
            raise unknown(f"name in {self.signature.name}:", name, [*self.signature.fields, *self._known])
        if isinstance(field, Count):
            return self.n
        value = self._supply(name, self)
        if value is None and field.derive:
            value = self.ask(field.derive)
        elements = typed(name, field, value)
        expected = sum(self.lengths(name)) if isinstance(field, Operand) else 1
        if len(elements) != expected:
            raise UsageError(f"{self.signature.name}: {name} has {len(elements)} elements, not {expected}")
        if isinstance(field, Value):
            return float(elements[0]) if field.format.is_float else elements[0].item()
        return elements


def scope_of(call: Call) -> Scope:
    scope = Scope(call.signature, call.size, lambda name, _: None)
    scope._known.update(call.values)
    return scope


def bind(signature: Signature, given: Mapping[str, Any]) -> Call:
    """The call that a user's arrays and numbers make. The size follows from their lengths."""
    for name in given:
        if name not in signature.fields:
            raise unknown(f"field of {signature.name}:", name, signature.fields)

    def supply(name: str, scope: Scope) -> Any:
        field = signature.fields[name]
        if name in given and isinstance(field, Operand) and field.rows:
            if _row_lengths(name, given[name]) != scope.lengths(name):
                raise UsageError(f"{signature.name}: the rows of {name} must be {scope.lengths(name)} long")
            return np.concatenate([np.empty(0, field.format.dtype), *(typed(name, field, row) for row in given[name])])
        if name in given or field.derive:
            return given.get(name)
        if isinstance(field, Out):
            return np.zeros(sum(scope.lengths(name)), field.format.dtype)
        if isinstance(field, Value) and field.default is not None:
            return field.default
        raise UsageError(f"{signature.name} needs a value for {name}")

    size = _size_of(signature, given, supply)
    check_size(signature, size)
    return Scope(signature, size, supply).call()


def check_size(signature: Signature, size: Size) -> None:
    if len(size) > MOST_ROWS:
        raise UsageError(f"{signature.name}: {len(size):,} rows do not fit a tile")
    if max(size, default=0) > signature.size_limit:
        what = "a row" if signature.has_rows else "the size"
        raise UsageError(f"{signature.name}: {what} is limited to {signature.size_limit} elements, not {max(size)}")


def typed(name: str, field: Field, value: Any) -> Array:
    """A field's elements, flat and in its own type."""
    format = field.format
    try:
        elements = np.asarray(value).reshape(-1)
        if elements.dtype == format.dtype:
            return elements
        if elements.dtype.kind in "OSUc":
            raise ValueError
    except ValueError:
        raise UsageError(f"{name} must be made of {format.name} numbers") from None
    if not format.is_float:
        fits = (elements >= format.lowest) & (elements <= format.largest) & (elements == np.floor(elements))
        if not fits.all():
            raise UsageError(f"{name} is {format.name}, which cannot hold {elements[~fits][0]}")
    with np.errstate(all="ignore"):
        return narrow(elements, format)


def _size_of(signature: Signature, given: Mapping[str, Any], supply: Callable[[str, Scope], Any]) -> Size:
    for name, field in signature.fields.items():
        if isinstance(field, Count) and name in given and not signature.has_rows:
            return (int(typed(name, field, given[name])[0]),)
    sized = {
        name: operand
        for name, operand in signature.operands.items()
        if name in given and operand.rows == signature.has_rows and not operand.scalar
        if operand.length is None or (callable(operand.length) and "n" in _parameters(operand.length))
    }
    if not sized:
        needed = [name for name, operand in signature.operands.items() if operand.reads and not operand.derive]
        missing = [name for name in needed if name not in given]
        if missing:
            raise UsageError(f"{signature.name} needs a value for {', '.join(missing)}")
        return (1,)
    name, operand = min(sized.items(), key=lambda item: item[1].length is not None)
    lengths = _row_lengths(name, given[name]) if operand.rows else (len(typed(name, operand, given[name])),)
    if operand.length is None:
        return lengths

    def length_at(n: int) -> int:
        return Scope(signature, (n,), supply).lengths(name)[0]

    return tuple(bisect.bisect_left(range(signature.size_limit), length, key=length_at) for length in lengths)


def _row_lengths(name: str, rows: Any) -> Size:
    try:
        return tuple(len(row) for row in rows)
    except TypeError:
        raise UsageError(f"{name} must be a list of rows") from None


@lru_cache(maxsize=1024)
def _parameters(function: Callable[..., Any]) -> tuple[str, ...]:
    parameters = inspect.signature(function).parameters.values()
    return tuple(
        parameter.name
        for parameter in parameters
        if parameter.default is parameter.empty and parameter.kind is not parameter.VAR_KEYWORD
    )


def _describe(function: Callable[..., Any]) -> str:
    code = getattr(function, "__code__", None)
    return f"the function at {code.co_filename}:{code.co_firstlineno}" if code else repr(function)
