"""The sizes of the default matrix for declared dimensions: each one's tails and limits, crossed with the others."""

import itertools
from collections.abc import Callable, Sequence
from random import Random
from typing import Any

from vertex_tests.generate.scalars import scope_of_scalars
from vertices.model.call import Size
from vertices.model.dimensions import at_most
from vertices.model.signature import Signature

LONGEST_TAIL = 97  # two rounds of six workers by eight elements, and one more
FEWEST_TAILS = 26  # of a dimension that goes in large steps
MOST_CROSSED = 100
OPEN = -1  # in a size: a dimension that is still to be chosen


def applies(signature: Signature) -> bool:
    """Not where the other dimensions are drawn from lists: the first then gets the sizes of a plain `n`."""
    has_lists = 0 < len(signature.drawn_dimensions) == len(signature.dimensions) - 1
    return signature.is_restricted and not signature.has_rows and not has_lists


def completed(signature: Signature, size: Size, values: dict[str, Any], choose: Callable[[Sequence[int]], int]) -> Size:
    """Chooses the dimensions that are open. A count among the values fixes its dimension, and is taken out."""
    if not signature.dims:
        return size
    if signature.has_rows:
        told = {signature.counts[name]: int(values.pop(name)) for name in signature.counts.keys() & values.keys()}
        beside = [
            told.get(name, choose(_likely(signature.dimensions[name])) if value == OPEN else value)
            for name, value in zip(signature.beside_rows, size, strict=False)
        ]
        return (*beside, *signature.rows_of(size))
    known = {name: value for name, value in zip(signature.dimensions, size, strict=False) if value != OPEN}
    known |= {signature.counts[name]: int(values.pop(name)) for name in signature.counts.keys() & values.keys()}
    for name, legal in signature.dimensions.items():
        if name not in known:
            scope = scope_of_scalars(signature, tuple(known.get(each, 1) for each in signature.dimensions), values)
            known[name] = choose(scope.ask(signature.drawn_dimensions.get(name, _above_zero(legal)[:14])))
    return tuple(known[name] for name in signature.dimensions)


def with_value(size: Size, axis: int, value: int) -> Size:
    return (*size[:axis], value, *size[axis + 1 :])


def tails(signature: Signature, rng: Random) -> list[Size]:
    """All combinations of the first few values; and each short value of one with unequal, small values of the rest."""
    legals = list(signature.dimensions.values())
    few = max(int(MOST_CROSSED ** (1 / len(legals))), 2)
    sizes = list(itertools.product(*(legal[:few] for legal in legals)))
    for axis, legal in enumerate(legals):
        short = [
            value
            for index, value in enumerate(legal[: LONGEST_TAIL + 1])
            if value <= LONGEST_TAIL or index < FEWEST_TAILS
        ]
        sizes += [_beside(legals, axis, value, rng) for value in short]
    return list(dict.fromkeys(sizes))


def long(signature: Signature, rng: Random) -> list[Size]:
    """Each one's limit and both sides of its powers of two, with the rest small and at their least. Then all large."""
    legals = list(signature.dimensions.values())
    least, sizes = tuple(_above_zero(legal)[0] for legal in legals), []
    for axis, legal in enumerate(legals):
        powers = [legal.index(at_most(legal, 2**power)) for power in range(5, min(legal[-1].bit_length(), 17))]
        edges = {legal[index] for at in powers for index in (at - 1, at, at + 1) if 0 <= index < len(legal)}
        between = [at_most(legal, int(legal[-1] ** rng.uniform(0.5, 0.95))) for _ in range(12)]
        sizes += [_beside(legals, axis, value, rng) for value in (*sorted(edges), *between, *legal[-3:])]
        sizes += [with_value(others, axis, legal[-1]) for others in (least, tuple(each[0] for each in legals))]
    if len(legals) > 1:
        sizes += [tuple(rng.choice(legal) for legal in legals) for _ in range(4)]
    return list(dict.fromkeys([*sizes, tuple(legal[-1] for legal in legals)]))


def about(signature: Signature, elements: int, rng: Random) -> Size:
    """Dimensions whose product is near this number, if they allow."""
    legals, size = list(signature.dimensions.values()), []
    for position, legal in enumerate(legals):
        share = elements ** (1 / (len(legals) - position)) * (
            rng.uniform(0.6, 1.6) if position + 1 < len(legals) else 1
        )
        size.append(at_most(_above_zero(legal), round(share)))
        elements = -(-elements // max(size[-1], 1))
    return tuple(size)


def with_length(signature: Signature, n: int, rng: Random) -> Size:
    legals = list(signature.dimensions.values())
    axis = max(range(len(legals)), key=lambda axis: (legals[axis][-1], axis))
    return _beside(
        [legal if index == axis else legal[:4] for index, legal in enumerate(legals)],
        axis,
        at_most(legals[axis], n),
        rng,
    )


def _likely(legal: Sequence[int]) -> list[int]:
    """Mostly small values; but also each tail, both sides of some powers of two, and the limit."""
    edges = [at_most(legal, 2**power + step) for power in range(7, 13) for step in (-1, 0, 1) if 2**power < legal[-1]]
    return [*_above_zero(legal)[:14]] * 20 + [*legal[: LONGEST_TAIL + 1], *edges, *[legal[0], legal[-1]] * 8]


def _above_zero(legal: Sequence[int]) -> Sequence[int]:
    return legal[legal[0] == 0 and len(legal) > 1 :]


def _beside(legals: Sequence[Sequence[int]], axis: int, value: int, rng: Random) -> Size:
    size, most = [value] * len(legals), 14 if len(legals) < 4 else 4
    for other in set(range(len(legals))) - {axis}:
        small = _above_zero(legals[other])[:most]
        size[other] = rng.choice([each for each in small[1:] if each not in size] or small)
    return tuple(size)
