"""The values that a scalar field is tested with."""

import math
from collections.abc import Mapping
from random import Random
from typing import Any

import numpy as np

from vertex_tests.generate.inputs import as_stored, domain_of
from vertices.model.call import Scope, Size
from vertices.model.fields import Field, Operand
from vertices.model.formats import FLOAT, HALF, Format
from vertices.model.signature import Signature


def scope_of_scalars(signature: Signature, size: Size, values: Mapping[str, Any]) -> Scope:
    """Enough of a call to work out its operands' lengths, with no data generated."""

    def supply(name: str, scope: Scope) -> Any:
        field = signature.fields[name]
        if name in values:
            return as_stored(values[name], field)
        return np.zeros(sum(scope.lengths(name))) if isinstance(field, Operand) and not field.derive else None

    return Scope(signature, size, supply)


def completed(signature: Signature, size: Size, values: Mapping[str, Any], rng: Random) -> dict[str, Any]:
    """The values, and an ordinary one for every scalar that they leave out."""
    chosen = dict(values)
    for name, field in signature.scalars.items():
        if name in chosen:
            continue
        if field.values is None and field.domain is None:
            chosen[name] = _ordinary(field.format, rng)
            continue
        scope = scope_of_scalars(signature, size, chosen)
        if field.values is not None:
            chosen[name] = rng.choice(scope.ask(field.values))
        else:
            low, high = domain_of(field, scope)
            chosen[name] = _between(low, high, field.format, rng)
    return chosen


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
    return [
        *{repr(value): value for value in values}.values(),
        *[math.nan] * (format.is_float and field.domain is None),
    ]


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
