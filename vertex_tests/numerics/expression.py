"""A formula as a tree of operators, and the walk that finds its interval."""

from collections.abc import Callable, Iterator
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from typing import Any

import numpy as np

from vertex_tests.numerics.intervals import Arithmetic, Interval
from vertices.model.formats import Array


@dataclass(frozen=True, eq=False, repr=False)
class Operator:
    """All that is known of one step of a formula. `operators.py` lists them."""

    name: str
    evaluate: Callable[["Node"], Any]  # in float64
    enclose: Callable[["Node", "Enclosure"], Interval]  # holds every legitimate evaluation
    show: Callable[["Node"], str]
    _: KW_ONLY
    elementwise: bool = True  # each element comes from the operands' elements in the same place
    stands_for_first: bool = False  # its value is that of its first operand; the others are alternatives
    exact: bool = False  # is known to be rounded no more than once, as a sum or a product is

    def __repr__(self) -> str:
        return self.name


class Node:
    operator: Operator
    operands: tuple["Node", ...] = ()
    detail: Any = None  # what the operator needs beside its operands, such as an axis
    _value: Array | None = None

    @property
    def value(self) -> Array:
        """The evaluation in float64."""
        if self._value is None:
            self._value = np.asarray(self.operator.evaluate(self), np.float64)
        return self._value

    @property
    def shape(self) -> tuple[int, ...]:
        return self.value.shape

    def aligned_parts(self) -> Iterator["Node"]:
        """This node, and the parts of it that line up with it element for element."""
        yield self
        for index, operand in enumerate(self.operands if self.operator.elementwise else ()):
            if not (index and self.operator.stands_for_first and operand.operands):
                yield from operand.aligned_parts()

    def __str__(self) -> str:
        return self.operator.show(self)


class Enclosure:
    """Works out each node's interval once, for the elements that `pick` takes from an array."""

    def __init__(self, arithmetic: Arithmetic, pick: Callable[[Array], Array] = lambda array: array) -> None:
        self.arithmetic = arithmetic
        self.pick = pick
        self._known: dict[int, Interval] = {}

    def of(self, node: Node) -> Interval:
        if id(node) not in self._known:
            self._known[id(node)] = node.operator.enclose(node, self)
        return self._known[id(node)]

    @cached_property
    def unpicked(self) -> "Enclosure":
        return Enclosure(self.arithmetic)

    def whole(self, node: Node) -> Interval:
        """For all of a node's elements, whichever are picked."""
        return self.unpicked.of(node).map(lambda end: np.broadcast_to(end, node.shape))


def enclose(node: Node, arithmetic: Arithmetic, elements: Array | None = None) -> Interval:
    """The bound before the final store, for the given flat indices of the node or for all of it."""
    if elements is None:
        return Enclosure(arithmetic).of(node)
    shape = node.shape

    def pick(array: Array) -> Array:
        if np.ndim(array) == 0:
            return array
        return (array if array.shape == shape else np.broadcast_to(array, shape)).reshape(-1)[elements]

    return Enclosure(arithmetic, pick).of(node)
