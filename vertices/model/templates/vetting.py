"""What is wrong with the declaration of a field: its mistakes, which are refused, and what it says to no effect."""

import math
from collections.abc import Iterator, Mapping, Sequence
from numbers import Integral, Real
from typing import Any

import numpy as np

from vertices.errors import UsageError, unknown
from vertices.model import declared, dimensions
from vertices.model.fields import Count, Field, Operand, Out, Scratch, State
from vertices.model.formats import QUARTER, Format
from vertices.model.layouts import slot_for
from vertices.model.signature import Signature


def check(name: str, field: Field, dims: Mapping[str, Sequence[int]]) -> None:
    known = list(dims) or ["n"]
    needs_a_name = len(known) > 1 and "n" not in known
    if field.values is not None and not callable(field.values) and not (np.ndim(field.values) and len(field.values)):
        raise UsageError(f"values must be a list of at least one, not {field.values!r}")
    if isinstance(field, Count):
        if field.of not in known and (field.of or needs_a_name):
            raise UsageError(f"`of` must be one of the dimensions {', '.join(known)}")
        if field.domain is not None:
            dimensions.legal(field.domain, "its domain")
    elif field.domain is not None and not callable(field.domain):
        _check_domain(field.domain, field.format)
    if name in dims and not (isinstance(field, Count) and (field.of or known[0]) == name):
        raise UsageError(f"it has the name of a dimension, and so must be Count(of={name!r})")
    if isinstance(field, State) and field.derive:
        raise UsageError("a State cannot be derived")
    if isinstance(field, Operand):
        _check_operand(field, known, needs_a_name)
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
    if operand.metadata and operand.format is not QUARTER:
        raise UsageError("only a quarter has metadata")
    if operand.shape is ...:
        if not (operand.derive and operand.reads):
            raise UsageError("shape=... needs an input with `derive`, whose result gives the lengths")
        return
    extents = operand.extents if operand.length is None else (operand.length,)
    for extent in extents:
        if not (callable(extent) or extent in known or (isinstance(extent, Integral) and int(extent) >= 0)):
            raise UsageError(f"a length is 0 or more, a function, or one of {', '.join(known)}; not {extent!r}")


def check_names(signature: Signature, pattern: str) -> None:
    """Those that `apart` and `requires` use."""
    if strangers := [name for pair in signature.apart for name in pair if name not in signature.operands]:
        raise UsageError(f"{pattern}: `apart` has an {unknown('operand', strangers[0], signature.operands)}")
    taken = {*signature.fields, *signature.dimensions, *signature.arguments, "rows", "rng"}
    if clashes := [name for name in signature.shared if name in taken]:
        raise UsageError(f"{pattern}: `shared` has the name {clashes[0]}, which is taken")
    for position, (name, function) in enumerate(signature.shared.items()):
        not_yet_made = list(signature.shared)[position:]
        if later := [each for each in declared.parameters(function) if each in not_yet_made]:
            raise UsageError(f"{pattern}: the shared {name} takes {later[0]}, and may take only those before it")
    singles = [
        name
        for name, each in signature.fields.items()
        if getattr(each, "scalar", True) and getattr(each, "reads", True)
    ]
    known = [*signature.dimensions, "rows", *signature.arguments, *singles, *signature.shared]
    for name in declared.parameters(signature.requires) if signature.requires else ():
        if name not in known and name.removesuffix("_") not in known:
            raise UsageError(f"{pattern}: `requires` takes {name}, and may take only {', '.join(dict.fromkeys(known))}")


def notes(field: Field, dims: Mapping[str, Sequence[int]]) -> Iterator[str]:
    idle, why = _idle(field, next(iter(dims), "n"))
    yield from (f"`{word}` has no effect {why}" for word in idle if getattr(field, word, None) is not None)
    if isinstance(field, Operand) and field.generate and field.domain and not (field.scalar or field.finite):
        yield "`domain` does not limit what `generate` or `values` gives"
    format = field.format
    for value in () if callable(field.values) or field.values is None else field.values:
        if isinstance(value, Real) and not _holds(format, value):
            fate = "saturated" if format.is_float else "rounded and wrapped"
            yield f"{format} cannot hold the value {value}, which is {fate}"


def _idle(field: Field, first_dimension: str) -> tuple[list[str], str]:
    """The keywords that such a field ignores, and where."""
    if isinstance(field, Count):
        keywords = ["derive", "values"] if field.of in (None, first_dimension) else ["derive"]
        return keywords, "on this Count; limit it with `domain`"
    if isinstance(field, Out) and not field.mask:
        return ["derive", "domain", "generate", "values"], "on an Out; to limit its results, use `accept`"
    if isinstance(field, Scratch):
        return ["derive", "domain", "generate", "values"], "on a Scratch, which starts as rubbish"
    if field.derive:
        keywords = ["generate", "values"] if field.finite else ["domain", "generate", "values"]
        return keywords, "beside `derive`"
    if isinstance(field, Operand) and not field.scalar:
        return ["values"], "here; give a list, and no `generate`"
    return ["generate", "length"], "on a scalar"


def _holds(format: Format, value: Any) -> bool:
    if format.is_float:
        return not math.isfinite(value) or format.lowest <= value <= format.largest
    return bool(format.lowest <= value <= format.largest and value % 1 == 0)
