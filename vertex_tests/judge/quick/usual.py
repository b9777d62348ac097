"""Passes the elements of a long result that one of the two usual evaluations gives, in one native call.

One is the formula in float64, and the other has each step rounded to the result's type. Both are legitimate. Only
elements pass whose operands are NaN, or so small that no order of the steps could overflow.
So none is unconstrained.
"""

import ctypes
import math
import struct
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path

import numpy as np

from vertex_tests.numerics import operators
from vertex_tests.numerics.expression import Node
from vertex_tests.numerics.intervals import Arithmetic
from vertex_tests.numerics.terms import Leaf
from vertices.model.formats import FLOAT, HALF, Array, Format
from vertices.toolchain.loops import compiled_loop

MOST_STEPS = 31  # so that the native stack is deep enough
_STEP = struct.Struct("qqd")
_KINDS = {HALF: 0, FLOAT: 1, None: 2, operators.ADD: 3, operators.SUBTRACT: 4, operators.MULTIPLY: 5}


def others(term: Node, actual: Array, format: Format, arithmetic: Arithmetic) -> Array | None:
    """The indices of those that do not pass. None for any other formula than sums and products of halves and floats."""
    largest = min(format.largest, arithmetic.narrowest.largest)
    limit = next((each for each in (largest / 256, largest**0.5 / 16, 4.0) if _reach(term, each) < largest / 2), None)
    if not (limit and format in _KINDS and (sift := _compiled()) and len(steps := list(_postfix(term))) <= MOST_STEPS):
        return None
    found = np.empty(len(actual), np.int64)
    packed = b"".join([*steps, _STEP.pack(_KINDS[format], actual.ctypes.data, 0)])
    may_round = arithmetic.narrowest is format and not arithmetic.slack
    return found[: sift(packed, len(steps), len(actual), may_round, limit, found.ctypes.data)]


def _reach(node: Node, limit: float) -> float:
    """What no partial result exceeds, if no element does the limit. Infinite for what the native loop does not take."""
    if isinstance(node, Leaf):
        if node.stored.ndim:
            return limit if node.format in _KINDS and node.stored.flags.c_contiguous else math.inf
        return max(abs(float(node.value)), 1) if np.isfinite(node.value) else math.inf
    reaches = [_reach(operand, limit) for operand in node.operands]
    if node.operator in _KINDS:
        return math.prod(reaches) if node.operator is operators.MULTIPLY else sum(reaches)
    is_a_liberty = node.operator is operators.EITHER or (
        node.operator is operators.ROUNDED and reaches[0] < node.detail.largest
    )
    return max(reaches) if is_a_liberty else math.inf


def _postfix(node: Node) -> Iterator[bytes]:
    if isinstance(node, Leaf) and node.stored.ndim:
        yield _STEP.pack(_KINDS[node.format], node.stored.ctypes.data, 0)
    elif isinstance(node, Leaf):
        yield _STEP.pack(_KINDS[None], 0, node.value)
    elif node.operator.stands_for_first:
        yield from _postfix(node.operands[0])
    else:
        yield from (step for operand in node.operands for step in _postfix(operand))
        yield _STEP.pack(_KINDS[node.operator], 0, 0)


@cache
def _compiled() -> Callable[..., int] | None:
    if sift := getattr(compiled_loop(Path(__file__).with_suffix(".cpp")), "sift", None):
        sift.restype = ctypes.c_long
        sift.argtypes = (ctypes.c_char_p, ctypes.c_long, ctypes.c_long, ctypes.c_bool, ctypes.c_double, ctypes.c_void_p)
    return sift
