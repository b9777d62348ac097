"""Finds the elements of a sum that every order gives exactly: small integers, whose partial sums all fit."""

import numpy as np

from vertex_tests.numerics import operators
from vertex_tests.numerics.expression import Node
from vertex_tests.numerics.intervals import Arithmetic
from vertex_tests.numerics.terms import Leaf
from vertices.model.formats import Array

_SUMS = (operators.SUM, operators.CUMSUM)
_GROWING = (operators.ADD, operators.MULTIPLY, operators.ABSOLUTE, operators.REARRANGED, operators.NAMED, *_SUMS)


def where_exact(term: Node, arithmetic: Arithmetic) -> Array | None:
    """None if there is no sum, or it is not of integers, or a division or a function comes into it."""
    if arithmetic.slack or arithmetic.floor or not _has_a_sum(term) or (reach := _reach(term)) is None:
        return None
    return np.ravel(reach <= 2**arithmetic.narrowest.precision)


def _has_a_sum(node: Node) -> bool:
    return node.operator in _SUMS or any(map(_has_a_sum, node.operands))


def _reach(node: Node) -> Array | None:
    """The formula on magnitudes, which no partial result can exceed."""
    if isinstance(node, Leaf):
        return abs(node.value) if np.all(node.value % 1 == 0) else None
    operator = {operators.SUBTRACT: operators.ADD, operators.NEGATIVE: operators.ABSOLUTE}.get(
        node.operator, node.operator
    )
    if operator not in _GROWING:
        return None
    of_magnitudes = Node()
    of_magnitudes.operator, of_magnitudes.detail = operator, node.detail
    for operand in node.operands:
        if (reach := _reach(operand)) is None:
            return None
        of_magnitudes.operands += (Leaf(reach),)
    return abs(of_magnitudes.value)
