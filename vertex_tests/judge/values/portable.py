"""`reference="portable"`: what the class's own plain C++ gives is what its other code must give."""

import numpy as np

from vertex_tests.numerics.verdict import Verdict, exactly
from vertex_tests.spec import expectation
from vertices.model import structs
from vertices.model.call import Call, scope_of
from vertices.model.formats import Array, Format

LARGEST_SMALL_INTEGER = 16

NOT_COMPARED = (
    "values, where the data are not small integers or a sum outgrows its type: "
    "give rtol, atol or ulps to compare those with the portable C++ too"
)


def has_small_integers(call: Call) -> bool:
    """Integer inputs count as such whatever their size, unless a float is made of them."""
    scope, fields = scope_of(call), call.signature.fields
    numbers = [
        (name, member, format)
        for name, value in call.values.items()
        for _, member, format in _members(np.asarray(scope.shaped(name, value)), call, name)
    ]
    makes_floats = any(format.is_float for name, _, format in numbers if name in call.signature.results)
    for name, member, format in numbers:
        is_data = format.is_float or (
            makes_floats and format.size > 1 and name in call.signature.operands and not fields[name].domain
        )
        if is_data and getattr(fields[name], "reads", True):
            wide = member.astype(np.float64)
            if not np.all((abs(wide) <= LARGEST_SMALL_INTEGER) & (wide % 1 == 0)):
                return False
    return True


def bit_for_bit(call: Call, name: str, theirs: Array, ours: Array) -> tuple[Verdict, bool]:
    """And whether some were left out: near the end of the exact integers, a partial sum may have been rounded."""
    format, meaningful = call.signature.fields[name].format, expectation.meaningful(call).get(name, True)
    verdict = exactly(theirs, ours, format, "the portable C++ gives")
    narrowest = min(
        (each.format.precision for each in call.signature.fields.values() if each.format.is_float), default=0
    )
    is_large = np.isfinite(theirs) & (abs(theirs.astype(np.float64)) > 2.0 ** (narrowest - 1)) & format.is_float
    is_compared = ~is_large & meaningful
    return Verdict(verdict.wrong[is_compared[verdict.wrong]], verdict.explain), bool(is_large.any())


def _members(value: Array, call: Call, name: str) -> list[tuple[object, Array, Format]]:
    return list(structs.members(value)) if value.dtype.names else [((), value, call.signature.fields[name].format)]
