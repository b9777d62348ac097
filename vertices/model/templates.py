"""From the declaration of a template to the signatures of its variants. A declaration's mistakes are refused here."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from numbers import Integral, Real
from typing import Any

import numpy as np

from vertices.errors import UsageError
from vertices.model import dimensions, names, structs
from vertices.model.fields import Count, Field, Operand, State, Value
from vertices.model.formats import SPELLINGS, UCHAR, Format, format_of
from vertices.model.hardware import WORKERS
from vertices.model.layouts import slot_for
from vertices.model.signature import Signature


def declare(
    pattern: str, fields: Mapping[str, Field], *, workers: int, combinations: Iterable[Sequence[Any]], **traits: Any
) -> list[Signature]:
    """The variants of a template such as `Axpy<T,S>`, one for each combination of its arguments."""
    vertex, parameters = names.split(pattern)
    if workers not in (1, WORKERS):
        raise UsageError(f"{pattern}: a vertex has 1 worker or {WORKERS}, not {workers}")
    if not isinstance(fields, Mapping) or not isinstance(declared := traits.pop("dims", None) or {}, Mapping):
        raise UsageError(f"{pattern}: `fields` and `dims` are dicts, by name")
    dims = {name: _legal(f"{pattern}: the dimension {name}", values) for name, values in declared.items()}
    signatures = []
    for combination in combinations:
        if len(combination) != len(parameters):
            raise UsageError(f"{pattern} takes {len(parameters)} template arguments, not {combination}")
        arguments, typed = dict(zip(parameters, map(_template_argument, combination), strict=True)), {}
        for name, field in fields.items():
            if not isinstance(field, Operand | Value):
                raise UsageError(f"{pattern}: field {name} must be an In, Out, InOut, Value, State or Count")
            try:
                typed[name] = _typed(field, arguments)
                _check(name, typed[name], dims)
            except UsageError as error:
                raise UsageError(
                    f"{pattern}: the field {name}{f' at {field.origin}' * bool(field.origin)}: {error}"
                ) from None
        signatures.append(Signature(vertex.rpartition("::")[2], arguments, typed, workers, dims, **traits))
        for name, legal in signatures[-1].dimensions.items():
            if not legal:
                raise UsageError(f"{pattern}: no value of the dimension {name} suits the type and domain of its Count")
    return signatures


def _legal(what: str, declared: Any) -> Sequence[int]:
    try:
        return dimensions.legal(declared)
    except UsageError as error:
        raise UsageError(f"{what} {error}") from None


def _template_argument(argument: Any) -> Any:
    if isinstance(argument, str):
        return SPELLINGS.get(argument.lower().replace(" ", ""), argument)
    return format_of(argument) if isinstance(argument, Format | type | np.dtype) else argument


def _typed(field: Field, arguments: Mapping[str, Any]) -> Field:
    if isinstance(struct := field.type, np.dtype) and struct.names:
        if not isinstance(field, Operand):
            raise UsageError("a struct must be an In, Out or InOut")
        align, length = max(field.align, structs.alignment(struct)), 1 if field.scalar else field.length
        return replace(field, type=UCHAR, struct=struct, align=align, scalar=False, length=length)
    try:
        format = format_of(arguments.get(field.type, field.type))
    except TypeError:
        raise UsageError(f"{field.type!r} is no element type") from None
    if field.finite and format.is_float and field.domain is None:
        return replace(field, type=format, domain=(format.lowest, format.largest))
    return replace(field, type=format)


def _check(name: str, field: Field, dims: Mapping[str, Sequence[int]]) -> None:
    known = list(dims) or ["n"]
    needs_a_name = len(known) > 1 and "n" not in known
    if field.values is not None and not callable(field.values) and not (np.ndim(field.values) and len(field.values)):
        raise UsageError(f"values must be a list of at least one, not {field.values!r}")
    if isinstance(field, Count):
        if field.of not in known and (field.of or needs_a_name):
            raise UsageError(f"`of` must be one of the dimensions {', '.join(known)}")
        if field.domain is not None:
            _legal("its domain", field.domain)
    elif field.domain is not None and not callable(field.domain):
        _check_domain(field.domain, field.format)
    if name in dims and not (isinstance(field, Count) and (field.of or known[0]) == name):
        raise UsageError(f"it has the name of a dimension, and so must be Count(of={name!r})")
    if isinstance(field, State) and field.derive:
        raise UsageError("a State cannot be derived")
    if isinstance(field, Operand):
        _check_operand(field, known, needs_a_name)
        if field.rows and dims and not field.extents:
            raise UsageError("with `dims`, rows need a shape: their number, and then that of a row")
    slot_for(name, field)


def _check_domain(domain: Any, format: Format) -> None:
    is_a_pair = isinstance(domain, tuple | list) and len(domain) == 2 and all(isinstance(end, Real) for end in domain)
    low, high = domain if is_a_pair else (domain[0], domain[-1]) if isinstance(domain, range) and domain else (1, 0)
    if not max(low, format.lowest) <= min(high, format.largest):
        raise UsageError(f"its domain must be a range or (lowest, highest) that holds some {format}, not {domain!r}")


def _check_operand(operand: Operand, known: Sequence[str], needs_a_name: bool) -> None:
    if not isinstance(operand.align, int) or operand.align < 1 or operand.align.bit_count() != 1:
        raise UsageError(f"its alignment must be a power of two, not {operand.align}")
    if operand.extents and (operand.length is not None or operand.scalar):
        raise UsageError("`shape` leaves no use for `length` or `scalar`")
    if needs_a_name and not (operand.extents or operand.scalar or operand.length is not None):
        raise UsageError(f"it needs a shape, from the dimensions {', '.join(known)}")
    for extent in (*operand.extents, *[operand.length] * (operand.length is not None)):
        if not (callable(extent) or extent in known or (isinstance(extent, Integral) and int(extent) >= 0)):
            raise UsageError(f"a length is 0 or more, a function, or one of {', '.join(known)}; not {extent!r}")
