"""The call that a user's own arrays and numbers make."""

import bisect
import itertools
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from vertices import arguments
from vertices.errors import UsageError, unknown
from vertices.model import declared
from vertices.model.call import Call, Scope, Size, check_size, typed
from vertices.model.fields import Count, Operand, Out, Scratch, Value
from vertices.model.signature import Signature


def bind(signature: Signature, given: Mapping[str, Any]) -> Call:
    """The call that a user's arrays and numbers make. The size follows from their lengths."""
    for name in given:
        if name not in signature.fields and name not in signature.dims:
            raise unknown(f"field of {signature.name}:", name, signature.fields)

    def supply(name: str, scope: Scope) -> Any:
        field = signature.fields[name]
        if name in given and isinstance(field, Operand) and field.rows:
            if tuple(length * field.unit for length in _row_lengths(name, given[name])) != scope.lengths(name):
                raise UsageError(f"{signature.name}: the rows of {name} must be {scope.lengths(name)} long")
            return np.concatenate([np.empty(0, field.format.dtype), *(typed(name, field, row) for row in given[name])])
        if name in given or field.derive:
            return given.get(name)
        if isinstance(field, Out | Scratch):
            return np.zeros(sum(scope.lengths(name)), field.format.dtype)
        if isinstance(field, Value) and field.default is not None:
            return field.default
        raise UsageError(f"{signature.name} needs a value for {name}")

    size = _size_of(signature, given, supply)
    check_size(signature, size)
    return Scope(signature, size, supply).call()


def _size_of(signature: Signature, given: Mapping[str, Any], supply: Callable[[str, Scope], Any]) -> Size:
    if signature.dims and not signature.has_rows:
        return _dimensions_of(signature, given, supply, list(signature.dims))
    beside = _dimensions_of(signature, given, supply, signature.beside_rows) if signature.beside_rows else ()
    return (*beside, *_lengths_of(signature, given, supply, beside))


def _lengths_of(
    signature: Signature, given: Mapping[str, Any], supply: Callable[[str, Scope], Any], beside: Size
) -> Size:
    """`n`, or the length of each ragged row."""
    for name, field in signature.fields.items():
        if isinstance(field, Count) and name in given and not signature.has_rows:
            return (_count(name, field, given[name]),)
    sized = {
        name: operand
        for name, operand in signature.operands.items()
        if name in given and operand.rows == signature.has_rows and not operand.scalar
        if _depends_on(operand, "n") and not (signature.has_rows and operand.extents)
    }
    if not sized:
        needed = [name for name, operand in signature.operands.items() if operand.reads and not operand.derive]
        missing = [name for name in needed if name not in given]
        if missing:
            raise UsageError(f"{signature.name} needs a value for {', '.join(missing)}")
        return (1,)
    name, operand = min(sized.items(), key=lambda item: item[1].length is not None or bool(item[1].extents))
    lengths = _row_lengths(name, given[name]) if operand.rows else (len(typed(name, operand, given[name])),)
    if operand.length is None and not operand.extents:
        return tuple(length // (1 if operand.rows else operand.unit) for length in lengths)

    def length_at(n: int) -> int:
        return Scope(signature, (*beside, n), supply).lengths(name)[0]

    return tuple(bisect.bisect_left(range(signature.size_limit), length, key=length_at) for length in lengths)


def _depends_on(operand: Operand, dimension: str) -> bool:
    extents = operand.extents or ("n" if operand.length is None else operand.length,)
    return any(dimension in declared.parameters(each) if callable(each) else each == dimension for each in extents)


def _dimensions_of(
    signature: Signature, given: Mapping[str, Any], supply: Callable[[str, Scope], Any], wanted_names: list[str]
) -> Size:
    """From the counts, then from the arrays' own axes, and then from their numbers of elements."""

    def length_at(name: str, axis: int | None, dimension: str, value: int) -> int:
        known = found | {dimension: value}
        size = [known.get(each, signature.dimensions[each][-1]) for each in wanted_names]
        rows = [1] * known.get("n", 1) if signature.has_rows else []
        scope = Scope(signature, (*size, *rows), supply)
        return scope.lengths(name)[0] if axis is None else scope.shape(name)[axis]

    found = {
        name: _count(name, Count("unsigned"), given[name])
        for name in signature.dims
        if name in given and name not in signature.fields
    }
    arrays = {name: operand for name, operand in signature.operands.items() if name in given and not operand.scalar}
    for name in [name for name, operand in arrays.items() if operand.rows and not operand.extents]:
        found["n"] = len(_row_lengths(name, given[name]))
        del arrays[name]
    for name, field in signature.fields.items():
        if isinstance(field, Count) and name in given:
            found[field.of or signature.main_dimension] = _count(name, field, given[name])
        elif name in arrays and not arrays[name].extents and arrays[name].length is None:
            found.setdefault(signature.main_dimension, len(typed(name, field, given[name])) // arrays[name].unit)
        elif name in arrays and len(arrays[name].extents) == np.ndim(given[name]):
            pairs = zip(arrays[name].extents, np.shape(given[name]), strict=True)
            found = {extent: length for extent, length in pairs if isinstance(extent, str)} | found
    for _, (name, operand) in itertools.product(signature.dims, arrays.items()):
        for axis, extent in enumerate(operand.extents or [operand.length]):
            is_by_axis = len(operand.extents) == np.ndim(given[name]) > 1
            part = replace(operand, shape=extent) if is_by_axis else operand
            open_ones = [each for each in signature.dims if each not in found and _depends_on(part, each)]
            if len(open_ones) == 1:
                wanted = np.shape(given[name])[axis] if is_by_axis else len(typed(name, operand, given[name]))
                legal, measure = (
                    signature.dimensions[open_ones[0]],
                    partial(length_at, name, axis if is_by_axis else None, open_ones[0]),
                )
                found[open_ones[0]] = legal[min(bisect.bisect_left(legal, wanted, key=measure), len(legal) - 1)]
    if missing := [name for name in wanted_names if name not in found]:
        raise UsageError(f"{signature.name}: the arrays give no legal value of {missing[0]}; pass {missing[0]}=…")
    return tuple(found[name] for name in wanted_names)


def _count(name: str, field: Count, value: Any) -> int:
    if len(elements := typed(name, field, value)) != 1:
        raise arguments.refusal(name, "one whole number", value)
    return int(elements[0])


def _row_lengths(name: str, rows: Any) -> Size:
    try:
        return tuple(len(row) for row in rows)
    except TypeError:
        raise UsageError(f"{name} must be a list of rows") from None
