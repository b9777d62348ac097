"""The values that a scalar field is tested with."""

import math
from collections.abc import Mapping, Sequence
from random import Random
from typing import Any

import numpy as np

from vertex_tests.generate.inputs import as_stored, domain_of, spelled_out, step_of
from vertices.model.call import Scope, Size, spelled_dims
from vertices.model.fields import Field, Operand
from vertices.model.formats import FLOAT, HALF, Format
from vertices.model.signature import Signature


def scope_of_scalars(signature: Signature, size: Size, values: Mapping[str, Any]) -> Scope:
    """Enough of a call to work out its operands' lengths, with no data generated."""

    def supply(name: str, scope: Scope) -> Any:
        field = signature.fields[name]
        if name in values:
            return spelled_out(values[name], name, scope)
        return (
            np.zeros(sum(scope.lengths(name)), field.format.dtype)
            if isinstance(field, Operand) and not field.derive
            else None
        )

    return Scope(signature, size, supply)


def completed(
    signature: Signature, size: Size, values: Mapping[str, Any], rng: Random, *, whole: bool = False
) -> dict[str, Any]:
    """The values, and an ordinary one for every scalar that they leave out: if `whole`, a small integer."""
    chosen = dict(values)
    for name, field in signature.scalars.items():
        if name in chosen:
            continue
        if whole and field.values is None and field.domain in (None, (field.format.lowest, field.format.largest)):
            chosen[name] = min(rng.choice((2, 3, -2, -3)[: 4 if field.format.lowest else 2]), field.format.largest)
            continue
        if field.values is None and field.domain is None:
            chosen[name] = _ordinary(field.format, rng)
            continue
        scope = scope_of_scalars(signature, size, chosen)
        if field.values is not None:
            chosen[name] = rng.choice(values_of(name, scope))
        else:
            low, high = domain_of(name, scope)
            chosen[name] = _stepped(_between(low, high, field.format, rng), name, scope)
    return chosen


def values_of(name: str, scope: Scope) -> Sequence[Any]:
    values = scope.ask(scope.signature.fields[name].values, about=f"`values` of {name}")
    if not (np.ndim(values) and len(values)):
        raise scope.signature.mistake(name, f"must have a list of values at {spelled_dims(scope.dims)}, not {values!r}")
    return values


def in_domain(signature: Signature, size: Size, values: Mapping[str, Any]) -> Mapping[str, Any]:
    """Scalars that were chosen for another size, each moved into what it may be at this one."""
    moved = dict(values)
    for name, field in signature.scalars.items() if not signature.is_built_in else ():
        scope = scope_of_scalars(signature, size, moved)
        if name in moved and callable(field.values) and moved[name] not in (allowed := values_of(name, scope)):
            moved[name] = min(allowed, key=lambda each: abs(each - values[name]))
        elif name in moved and callable(field.domain):
            low, high = domain_of(name, scope)
            moved[name] = _stepped(max(low, min(moved[name], high)), name, scope)
    return moved


def _stepped(value: float, name: str, scope: Scope) -> float:
    return value - (value - domain_of(name, scope)[0]) % step_of(name, scope) if step_of(name, scope) > 1 else value


def interesting(field: Field) -> list[Any]:
    """The values to try at least once, while the other scalars are ordinary."""
    if field.values is not None:
        return [] if callable(field.values) else list(field.values)
    if callable(field.domain):
        return []
    format = field.format
    if format.is_float:
        values = [0.0, -0.0, 1.0, -1.0, 2.0, 0.5, -0.25, 3.0, 0.1, -1000.0, 1.001, 0.999, 3e-4]
        values += [format.largest, -format.smallest_normal, 3 * format.smallest_subnormal]
        if format is FLOAT:  # what half holds badly or not at all
            values += [1 + 2.0**-11, -1 - 3 * 2.0**-11, 1.4 * HALF.smallest_subnormal, -1e-9, 70000.0, -1e12, 1e-30]
    else:
        values = [0, 1, -1, 2, 3, -7, 256, 2**15, 2**16 + 1, 2**24 + 1, format.largest, format.lowest]
    low, high = format.lowest, format.largest
    if field.domain is not None:
        low, high = (field.domain[0], field.domain[-1])
        values += [end for end in (low, high) if float(as_stored(end, field)) == end]
    values = [value for value in values if low <= value <= high]
    if isinstance(field.domain, range) and field.domain.step > 1:
        values = [value for value in values if value in field.domain]
    distinct = list({repr(value): value for value in values}.values())
    if format.is_float and field.domain is None:
        distinct.append(math.nan)
    return distinct


def _ordinary(format: Format, rng: Random) -> float:
    """Of either sign and near 1, so that every term of a formula leaves its mark on the result."""
    if format.is_float:
        return (
            rng.choice((-1, 1))
            * rng.randrange(1101, 3999, 2)
            / rng.choice((1000, 10_000) if format.size > 1 else (1000,))
        )
    value = rng.randrange(3, 100, 2) * (rng.choice((-1, 1)) if format.lowest else 1)
    return min(value, format.largest)


def _between(low: float, high: float, format: Format, rng: Random) -> float:
    low, high = max(low, format.lowest), min(high, format.largest)
    if not format.is_float:
        return rng.randint(int(low), int(max(low, high)))
    ordinary = abs(_ordinary(format, rng))
    return (
        ordinary if low < ordinary < high and high - low > 100 else low + (high - low) * rng.randrange(1, 1024) / 1024
    )


def is_legal(name: str, value: float, scope: Scope) -> bool:
    field = scope.signature.fields[name]
    low, high = (-math.inf, math.inf) if field.domain is None else domain_of(name, scope)
    if not max(low, field.format.lowest) <= value <= min(high, field.format.largest):
        return False
    return field.domain is None or (step := step_of(name, scope)) == 1 or (value - low) % step == 0
