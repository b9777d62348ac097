"""From the declaration of a template to the signatures of its variants."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from vertices.errors import UsageError
from vertices.model import dimensions, names, structs
from vertices.model.fields import METADATA, Field, In, Operand, Value, metadata_of
from vertices.model.formats import QUARTER, SPELLINGS, UCHAR, Array, Format, format_of
from vertices.model.hardware import WORKERS
from vertices.model.signature import LONGEST_ROW, MOST_ROWS, Signature
from vertices.model.templates import vetting


def declare(
    pattern: str, fields: Mapping[str, Field], *, workers: int, combinations: Iterable[Sequence[Any]], **traits: Any
) -> list[Signature]:
    """The variants of a template such as `Axpy<T,S>`, one for each combination of its arguments."""
    vertex, parameters = names.split(pattern)
    if workers not in (1, WORKERS):
        raise UsageError(f"{pattern}: a vertex has 1 worker or {WORKERS}, not {workers}")
    if not isinstance(fields, Mapping) or not isinstance(declared := traits.pop("dims", None) or {}, Mapping):
        raise UsageError(f"{pattern}: `fields` and `dims` are dicts, by name")
    dims = {name: dimensions.legal(values, f"{pattern}: the dimension {name}") for name, values in declared.items()}
    if dims and any(isinstance(each, Operand) and each.rows and not each.extents for each in fields.values()):
        traits["row_lengths"] = dimensions.common(dims.pop("rows", range(LONGEST_ROW + 1)), range(LONGEST_ROW + 1))
        dims = {"n": range(MOST_ROWS + 1)} | dims
        if not traits["row_lengths"]:
            raise UsageError(f"{pattern}: a row is limited to {LONGEST_ROW} elements")
    signatures = []
    for combination in combinations:
        if len(combination) != len(parameters):
            raise UsageError(f"{pattern} takes {len(parameters)} template arguments, not {combination}")
        arguments, typed = dict(zip(parameters, map(_template_argument, combination), strict=True)), {}
        for name, field in fields.items():
            if not isinstance(field, Operand | Value):
                raise UsageError(f"{pattern}: field {name} must be an In, Out, InOut, Scratch, Value, State or Count")
            try:
                typed[name] = _typed(field, arguments)
                vetting.check(name, typed[name], dims)
            except UsageError as error:
                where = f" at {field.origin}" if field.origin else ""
                raise UsageError(f"{pattern}: the field {name}{where}: {error}") from None
        typed = with_metadata(typed)
        notes = tuple(
            f"{pattern}: {name}: {note}" for name, field in typed.items() for note in vetting.notes(field, dims)
        )
        signatures.append(Signature(vertex.rpartition("::")[2], arguments, typed, workers, dims, notes=notes, **traits))
        vetting.check_names(signatures[-1], pattern)
        for name, legal in signatures[-1].dimensions.items():
            if not legal:
                raise UsageError(f"{pattern}: no value of the dimension {name} suits the type and domain of its Count")
    merged = Counter(map(names.merged, {each.class_name for each in signatures}))
    return [replace(each, keeps_chars_apart=True) if merged[each.name] > 1 else each for each in signatures]


def with_metadata(fields: Mapping[str, Field]) -> dict[str, Field]:
    """In the state, the address of a quarter's metadata follows its own. A family may declare that field itself."""
    found = dict[str, Field]()
    for name, field in fields.items():
        found[name] = field
        if getattr(field, "metadata", False):
            usual = In(UCHAR, scalar=True, values=METADATA, origin=field.origin)
            found[metadata_of(name)] = own = fields.get(metadata_of(name), usual)
            if not (isinstance(own, Operand) and own.scalar and own.reads and own.format is UCHAR):
                raise UsageError(f'{metadata_of(name)} must be an In or InOut of "uchar", with scalar=True')
    return found


def _template_argument(argument: Any) -> Any:
    if isinstance(argument, str):
        return SPELLINGS.get(argument.lower().replace(" ", ""), argument)
    return format_of(argument) if isinstance(argument, Format | type | np.dtype) else argument


def _typed(field: Field, arguments: Mapping[str, Any]) -> Field:
    if isinstance(struct := field.type, np.dtype) and struct.names:
        if not isinstance(field, Operand):
            raise UsageError("a struct must be an In, Out, InOut or Scratch")
        align, length = max(field.align, structs.alignment(struct)), 1 if field.scalar else field.length
        return replace(field, type=UCHAR, struct=struct, align=align, scalar=False, length=length)
    try:
        format = format_of(arguments.get(field.type, field.type))
    except TypeError:
        raise UsageError(f"{field.type!r} is no element type") from None
    if isinstance(field, Operand) and field.type in arguments:  # its template may have other types too
        field = replace(field, metadata=field.metadata and format is QUARTER)
    if isinstance(field, Operand) and field.reads and not (field.scalar or field.generate or field.derive):
        listed = np.asarray(field.values)
        if listed.ndim and listed.size:
            return replace(field, type=format, values=None, generate=partial(_drawn_from, listed))
    if field.finite and format.is_float and field.domain is None:
        return replace(field, type=format, domain=(format.lowest, format.largest))
    return replace(field, type=format)


def _drawn_from(values: Array, rng: np.random.Generator, length: int) -> Any:
    return rng.choice(values, length)
