"""Finds the range to which a precondition confines a float: an `assert`, or `--requires`."""

import ast
import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from random import Random

import numpy as np

from vertex_tests.options import conditions
from vertices.model.formats import Format

Values = Mapping[str, float]  # for each field of floats, the one number that it holds throughout
Domain = tuple[float, float]

ORDINARY = (1.25, -1.25, 3.75, -3.75)  # the ends of plain data
LADDER = (0.5, 2.5, 0.03, 1e-5, 30.0, 500.0, 1e4, -0.5, -2.5, -30.0, 0.0, 1.0)
GUESSES = 300
WIDEST = 1000  # times a legal value: where a range ends that has no end, since data spreads evenly over it


def confined(
    takes: Callable[[Values], bool], formats: Mapping[str, Format], hints: Sequence[float], known: Values
) -> dict[str, Domain]:
    """For each field of which some ordinary value is refused. `known` may be legal values."""
    if not (legal := next(filter(takes, _guesses(formats, hints, known)), None)):
        return {}
    domains = {}
    for name, format in formats.items():

        def allows(value: float, name: str = name) -> bool:
            return takes({**legal, name: value})

        if not all(allows(value) or _depends_on_another(takes, legal, name, value) for value in ORDINARY):
            reach = min(WIDEST * max(abs(legal[name]), 1), format.largest)
            domains[name] = _edge(allows, legal[name], -reach, format), _edge(allows, legal[name], reach, format)
    return domains


def _depends_on_another(takes: Callable[[Values], bool], legal: Values, name: str, value: float) -> bool:
    """As in `low <= high`. A range for each would leave out the calls in which the two meet."""
    others = ((other, value + step) for other in legal if other != name for step in (1, -1))
    return any(takes({**legal, name: value, other: beside}) for other, beside in others)


def numbers_in(requires: Sequence[str]) -> list[float]:
    nodes = (node for text in requires for node in ast.walk(conditions.parsed(text)))
    return [node.value for node in nodes if isinstance(node, ast.Constant) and isinstance(node.value, int | float)]


def _guesses(formats: Mapping[str, Format], hints: Sequence[float], known: Values) -> Iterator[Values]:
    ends = sorted({sign * each for each in hints for sign in (1, -1) if abs(each) < 2**100})
    between = [(low + high) / 2 for low, high in itertools.pairwise(ends)]
    values, rng = [*LADDER, *between, *(each * 1.5 for each in ends), *ends], Random(0)
    yield dict.fromkeys(formats, ORDINARY[0])
    yield {name: known.get(name, LADDER[0]) for name in formats}
    yield from (dict.fromkeys(formats, each) for each in values)
    yield from ({name: rng.choice(values) for name in formats} for _ in range(GUESSES))


def _edge(allows: Callable[[float], bool], inside: float, outside: float, format: Format) -> float:
    """The last number of the format on the way out, by bisection of its bits."""

    def rank_of(value: float) -> int:
        bits = int(np.asarray(abs(value), format.dtype).view(format.bits))
        return -bits if value < 0 else bits

    def value_of(rank: int) -> float:
        magnitude = float(np.asarray(abs(rank), format.bits).view(format.dtype))
        return -magnitude if rank < 0 else magnitude

    good, bad = rank_of(inside), rank_of(outside)
    if allows(value_of(bad)):
        return value_of(bad)
    while abs(good - bad) > 1:
        middle = (good + bad) // 2
        good, bad = (middle, bad) if allows(value_of(middle)) else (good, middle)
    edge = value_of(good)
    return edge if abs(edge) >= format.smallest_normal or not edge else float(np.copysign(format.smallest_normal, edge))
