"""Under stochastic rounding: is each result rounded away from zero as often as its position calls for?"""

import math
from dataclasses import dataclass

import numpy as np

from vertex_tests.numerics.expression import Node
from vertex_tests.numerics.intervals import nearest, ulp
from vertex_tests.numerics.terms import Term
from vertices.model.formats import Array, Format

FALSE_ALARM_RATE = 1e-9  # for one case of a sound kernel

# Errors in opposite directions must not cancel, so results are grouped by sign and by position between neighbours.
_EDGES = np.array([1 / 64, 1 / 8, 1 / 2, 7 / 8, 63 / 64])
_GROUPS = 2 * (len(_EDGES) + 1)


@dataclass(frozen=True)
class Bias:
    elements: int  # that could be tested
    complaint: str | None


def measure(term: Term, actual: Array, format: Format) -> Bias:
    exact = np.ravel(term.value)
    steps = abs(exact) / ulp(exact, format)
    chance = steps - np.floor(steps)
    tested = (
        (chance > 0)
        & (abs(exact) < format.largest)
        & np.ravel(np.broadcast_to(_is_rounded_once(term, format), term.shape))
    )
    if format.min_exponent == -126:  # float's subnormals may be flushed
        tested &= abs(exact) >= format.smallest_normal
    exact, chance = exact[tested], chance[tested]
    went_away = abs(actual.astype(np.float64).ravel()[tested]) > abs(exact)
    group = 2 * np.searchsorted(_EDGES, chance) + (exact < 0)
    count, observed, expected, variance = (
        np.bincount(group, weights, _GROUPS) for weights in (None, went_away, chance, chance * (1 - chance))
    )

    # Bernstein's inequality, and room for a sum that was first rounded to float.
    log = math.log(2 * _GROUPS / FALSE_ALARM_RATE)
    allowed = log / 3 + np.sqrt(log**2 / 9 + 2 * variance * log) + count * 2.0 ** (format.precision - 24)
    worst = int(np.argmax(abs(observed - expected) / allowed))
    if abs(observed[worst] - expected[worst]) <= allowed[worst]:
        return Bias(len(exact), None)
    return Bias(
        len(exact),
        f"the rounding is biased: {observed[worst]:.0f} of {count[worst]} like results went away from zero, "
        f"where stochastic rounding gives {expected[worst]:.0f} ± {allowed[worst]:.0f}",
    )


def _is_rounded_once(node: Node, format: Format, is_last: bool = True) -> Array:
    """Where every intermediate result is exact in the format. Elsewhere a sound kernel's odds are not known."""
    if not node.operator.exact:
        return np.array(False)
    passes_through = node.operator.stands_for_first or len(node.operands) == 1
    once = (
        np.array(True)
        if is_last or passes_through
        else (nearest(node.value, format) == node.value) & (abs(node.value) <= format.largest)
    )
    for operand in node.operands[: 1 if passes_through else None]:
        once = once & _is_rounded_once(operand, format, is_last and passes_through)
    return once
