"""Moves a case to the nearest that its family's `requires` allows. To drop it instead would thin the matrix out."""

import itertools
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import lru_cache
from random import Random
from typing import Any

from vertex_tests.generate import scalars
from vertex_tests.generate.crossing import with_value
from vertex_tests.generate.sizes import legal_rows
from vertex_tests.options import conditions
from vertices.errors import UsageError, unknown
from vertices.model import declared
from vertices.model.call import Call, Size
from vertices.model.dimensions import at_most
from vertices.model.signature import LONGEST_ROW, Signature

STEPS, DRAWS = 48, 200  # to each side of a size; and at random

Values = Mapping[str, Any]


def allows(signature: Signature, size: Size, values: Values) -> bool:
    if not signature.requires:
        return True
    if not _scalars_taken(signature):
        return _allows_size(signature, size)
    return scalars.scope_of_scalars(signature, size, values).is_allowed()


def nearest(
    signature: Signature,
    sizes: Iterator[Size],
    complete: Callable[[Size], Values],
    kept: Collection[str],
    rng: Random,
) -> tuple[Size, Values] | None:
    """The first of these sizes that is allowed, with the scalars that `complete` gives or else with others."""
    taken = _scalars_taken(signature)
    free = [name for name in taken if name not in kept]
    if not _takes_the_size(signature):
        sizes = itertools.islice(sizes, 1)
    for position, size in enumerate(sizes):
        if not taken:
            if _allows_size(signature, size):
                return size, complete(size)
            continue
        values = complete(size)
        tries = 0 if not free else DRAWS if not _takes_the_size(signature) else 1 if position else 12
        others = (_redrawn(signature, size, values, free, rng) for _ in range(tries))
        for tried in itertools.chain([values], others):
            if allows(signature, size, tried):
                return size, tried
    return None


def sizes_near(signature: Signature, size: Size, rng: Random) -> Iterator[Size]:
    """Itself first, and each just once."""
    seen = set[Size]()
    legals = [
        signature.dimensions[name] for name in (signature.beside_rows if signature.has_rows else signature.dimensions)
    ]
    moved = _near_rows(signature, size, legals, rng) if signature.has_rows else _near(size, legals, rng)
    for each in itertools.chain([size], moved):
        if each not in seen:
            seen.add(each)
            yield each


def _near(size: Size, legals: Sequence[Sequence[int]], rng: Random) -> Iterator[Size]:
    """Only the first axes move, one for each of `legals`."""
    axes, rest = list(enumerate(legals)), size[len(legals) :]

    def all_at(values: Iterator[int]) -> Size:
        return (*map(at_most, legals, values), *rest)

    for step in range(1, STEPS + 1):
        for (axis, legal), sign in itertools.product(axes, (-1, 1)):
            if 0 <= (index := legal.index(size[axis]) + sign * step) < len(legal):
                yield with_value(size, axis, legal[index])
        if step <= 16:
            yield from (
                all_at(each + (-each % step if up else -(each % step)) for each in size) for up in (True, False)
            )
    yield from (all_at(itertools.repeat(value)) for value in sorted(size[: len(legals)]))
    for power, (axis, legal), up in itertools.product(range(6, 18), axes, (False, True)):
        rounded = (size[axis] // 2**power + up) * 2**power or size[axis] >> power - 5
        yield with_value(size, axis, at_most(legal, rounded))
    for halvings in range(1, 18):
        yield all_at(each >> halvings for each in size)
    if not legals:
        return
    for _ in range(DRAWS):
        yield all_at(int(2 ** rng.uniform(0, rng.choice((4, 7, 13)))) for _ in legals)


def _near_rows(signature: Signature, size: Size, legals: Sequence[Sequence[int]], rng: Random) -> Iterator[Size]:
    beside, rows = size[: len(legals)], signature.rows_of(size)
    others = list(itertools.islice(_near(size, legals, rng), 2 * STEPS))
    fewer = dict.fromkeys(rows[:count] for count in (len(rows), 32, 8, 4, 2, 1))
    yield from (legal_rows(signature, (*beside, *each)) for each in _reworked(rows[:256]))
    yield from others
    yield from (legal_rows(signature, (*beside, *each)) for some in fewer for each in _reworked(some[:256]))
    for top in rng.choices((3, 5, 30), k=DRAWS):
        drawn = [rng.choice((1, 1, 2, 4, 8)) * rng.randrange(1, top) for _ in range(rng.randrange(1, 8))]
        yield legal_rows(signature, (*rng.choice([size, *others])[: len(legals)], *drawn))


def _reworked(rows: Size) -> Iterator[Sequence[int]]:
    yield rows
    yield from ([max(each, least) for each in rows] for least in (1, 2, 4, 8))
    for step in (2, 4, 8, 3, 6, 16):
        rounded = [min(each + -each % step, LONGEST_ROW // step * step) for each in rows]
        yield from (rounded, [each or step for each in rounded])
    yield from ([*rows[:-1], abs(sum(rows[-1:]) - less)] for less in range(1, 8))
    yield from ([max(rows, default=1)] * len(rows), sorted(rows), sorted(rows, reverse=True))
    yield from ([min(each, 2**power - less) for each in rows] for power in range(10, 0, -1) for less in (0, 1))
    yield from ([*rows, *(rows * 5)[:more]] for more in range(1, 6))


def at_the_edge(signature: Signature, allowed: Size, refused: Size, values: Values) -> Size:
    """A limit is worth a case. If the two differ in one dimension, an allowed size that lies beside one that is not."""
    differing = [axis for axis, (one, other) in enumerate(zip(allowed, refused, strict=False)) if one != other]
    if signature.has_rows or len(differing) != 1 or _scalars_taken(signature):
        return allowed
    (axis,) = differing
    legal = list(signature.dimensions.values())[axis]
    good, bad = legal.index(allowed[axis]), legal.index(refused[axis])
    while abs(good - bad) > 1:
        middle = (good + bad) // 2
        good, bad = (
            (middle, bad) if allows(signature, with_value(allowed, axis, legal[middle]), values) else (good, middle)
        )
    return with_value(allowed, axis, legal[good])


def _redrawn(signature: Signature, size: Size, values: Values, free: Sequence[str], rng: Random) -> Values:
    dropped = rng.sample(free, rng.randint(1, len(free)))
    drawn = scalars.completed(
        signature, size, {name: each for name, each in values.items() if name not in dropped}, rng
    )
    for name in dropped:
        field, was = signature.fields[name], values[name]
        near = [was + step for step in (-1, 1)] + [
            -was,
            rng.randrange(17),
            2 ** rng.randrange(11),
            rng.choice(size or (1,)),
        ]
        value = rng.choice([*near, rng.choice([was, *scalars.interesting(field)])])
        if (
            field.values is None
            and rng.random() < 0.7
            and scalars.is_legal(name, value, scalars.scope_of_scalars(signature, size, drawn))
        ):
            drawn[name] = value
    return scalars.in_domain(signature, size, drawn)


@lru_cache(maxsize=2**16)
def _allows_size(signature: Signature, size: Size) -> bool:
    return scalars.scope_of_scalars(signature, size, {}).is_allowed()


@lru_cache(maxsize=64)
def _names_taken(signature: Signature) -> list[str]:
    names = declared.parameters(signature.requires) if signature.requires else ()
    return [name if name in signature.fields else name.removesuffix("_") for name in names]


@lru_cache(maxsize=64)
def _scalars_taken(signature: Signature) -> list[str]:
    """A derived field may follow from any of them."""
    names = _names_taken(signature)
    is_derived = any(name in signature.fields and signature.fields[name].derive for name in names)
    return [name for name in signature.scalars if is_derived or name in names]


@lru_cache(maxsize=64)
def _takes_the_size(signature: Signature) -> bool:
    return bool(set(_names_taken(signature)) - signature.scalars.keys() - signature.arguments.keys())


def is_met(text: str, call: Call) -> bool:
    """A precondition that is given as text sees a vector as its elements, and a table as its rows."""
    signature, names = call.signature, dict[str, Any]()
    known = signature.named(call.size) | ({"rows": signature.rows_of(call.size)} if signature.has_rows else {})
    for spelled in conditions.names_in(text):
        name = spelled if spelled in signature.fields or spelled in known else spelled.removesuffix("_")
        if operand := signature.operands.get(name):
            elements, ends = call.values[name].tolist(), [0, *itertools.accumulate(call.lengths[name])]
            rows = [elements[start:end] for start, end in itertools.pairwise(ends)]
            names[spelled] = rows if operand.rows else elements[0] if operand.scalar else elements
        elif name in call.values or name in known:
            names[spelled] = call.values.get(name, known.get(name))
        else:
            raise UsageError(
                f"{signature.name}: `requires` has an {unknown('name', name, [*signature.fields, *known])}"
            )
    return conditions.holds(text, names)
