"""The other usual evaluation of a formula: as it is written, with each step rounded to the narrowest type."""

import numpy as np

from vertex_tests.numerics import operators
from vertex_tests.numerics.expression import Node
from vertex_tests.numerics.intervals import Arithmetic, nearest
from vertex_tests.numerics.terms import Leaf
from vertices.model.formats import Array, Format

_STEPS = {operators.ADD: np.add, operators.SUBTRACT: np.subtract, operators.MULTIPLY: np.multiply}


def matches(term: Node, values: Array, format: Format, arithmetic: Arithmetic) -> Array:
    """Where the values equal it, and so need no interval. Only if no order of its steps can overflow."""
    narrowest = arithmetic.narrowest
    if arithmetic.slack or arithmetic.stochastic or narrowest is not format or not _reach(term) < narrowest.largest / 2:
        return np.array(False)
    return np.ravel(_evaluated(term, narrowest)) == values


def _reach(node: Node) -> float:
    """NaN for a formula of anything but sums and products, or with a NaN among its operands."""
    if isinstance(node, Leaf):
        return float(np.maximum(node.value.max(initial=1), -node.value.min(initial=0)))
    reaches = [_reach(operand) for operand in node.operands] if node.operator.exact else [np.nan]
    if node.operator in _STEPS:
        return float(np.prod(reaches) if node.operator is operators.MULTIPLY else sum(reaches))
    return float(np.max(reaches)) if node.operator.stands_for_first else np.nan


def _evaluated(node: Node, format: Format) -> Array:
    if isinstance(node, Leaf):
        return node.value
    if node.operator.stands_for_first:
        return _evaluated(node.operands[0], format)
    return nearest(_STEPS[node.operator](*(_evaluated(operand, format) for operand in node.operands)), format)
