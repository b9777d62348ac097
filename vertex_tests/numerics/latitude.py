"""What a bound leaves open: whether it says anything at all, and whether a kernel uses a liberty consistently."""

import numpy as np

from vertex_tests.numerics.expression import Node, enclose
from vertex_tests.numerics.intervals import Arithmetic, Interval
from vertex_tests.numerics.operators import DIVIDE, MAXIMUM, MINIMUM, MULTIPLY, SUM, factors_of
from vertex_tests.numerics.terms import Leaf, Term
from vertices.model.formats import Array


def says_nothing(term: Term, bound: Interval, elements: Array) -> Array:
    """The bound of a long sum may be wider than all its terms together."""
    for part in term.aligned_parts():
        if part.operator is SUM:
            reach = np.broadcast_to(abs(part.operands[0].value).sum(**part.detail), term.shape).reshape(-1)[elements]
            scale = np.fmax(reach, abs(np.ravel(term.value)[elements]))
            return (bound.high - bound.low > scale) & (scale > 0)
    return np.array(False)


def may_drop_a_nan(node: Node, arithmetic: Arithmetic) -> bool:
    """A factor that is one number for all elements may do so, if it may be zero."""
    if node.operator is DIVIDE and not all(operand.shape for operand in node.operands):
        return True
    scales = [factor for factor in factors_of(node) if not factor.shape] if node.operator is MULTIPLY else []
    if len(scales) > 1 or (scales and enclose(scales[0], arithmetic).holds_zero):
        return True
    return any(may_drop_a_nan(operand, arithmetic) for operand in node.operands)


def may_waver(term: Term) -> bool:
    return any(part.operator in (MAXIMUM, MINIMUM) for part in term.aligned_parts())


def wavering(term: Term, values: Array, bound: Interval, doubtful: Array) -> dict[int, int]:
    """Where a maximum or a minimum may keep a NaN or drop it, the elements that do as the first does not."""
    if not may_waver(term):
        return {}
    parts = list(term.aligned_parts())
    nans = [np.broadcast_to(np.isnan(part.value), term.shape).reshape(-1) for part in parts if isinstance(part, Leaf)]
    is_open = np.ones(len(values), bool)
    is_open[doubtful] = bound.nan & ~bound.unconstrained
    kinds, found = sum(each.astype(np.int64) << bit for bit, each in enumerate(nans[:60])) * is_open, dict[int, int]()
    for kind in set(np.unique(kinds).tolist()) - {0}:
        alike = np.flatnonzero(kinds == kind)
        found |= dict.fromkeys(alike[np.isnan(values[alike]) != np.isnan(values[alike[0]])].tolist(), int(alike[0]))
    return found
