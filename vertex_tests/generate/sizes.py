"""The sizes of the default matrix, and which of them fit a tile."""

import bisect
import itertools
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from random import Random
from typing import Any

from vertex_tests.generate import crossing
from vertex_tests.generate.scalars import in_domain, scope_of_scalars
from vertices.errors import UsageError
from vertices.machine.placement import PADDING_AFTER, Demands, Placement, place
from vertices.model.call import Size
from vertices.model.dimensions import at_most
from vertices.model.hardware import WORKERS
from vertices.model.signature import Signature

WIDEST_CHUNK = 8  # elements: 128 bits of half
ROUND = WORKERS * WIDEST_CHUNK


def tails(signature: Signature, rng: Random) -> list[Size]:
    """Nothing at all, and every remainder for every worker in the first and the second round."""
    if crossing.applies(signature):
        return crossing.tails(signature, rng)
    if not signature.has_rows:
        return [(n,) for n in range(2 * WORKERS * WIDEST_CHUNK + 2)]
    single = [(n,) for n in range(4 * WIDEST_CHUNK + 2)]
    with_empty_rows = [(0, 0), (0, 5), (7, 0), (3, 0, 6), (0, 0, 9, 0, 0, 2), (8, 0, 0, 1)]
    # Each remainder before a longer, a shorter and an equal row: state must not leak between rows.
    pairs = [(n, other) for n in range(1, WIDEST_CHUNK + 1) for other in (n + 13, n // 2, n)]
    return [*single, *with_empty_rows, *pairs, *(short(signature, rng) for _ in range(16))]


def short(signature: Signature, rng: Random) -> Size:
    if crossing.applies(signature):
        return crossing.about(signature, rng.randrange(1, 2 * WORKERS * WIDEST_CHUNK), rng)
    if signature.has_rows:
        return tuple(rng.randrange(1, 28) for _ in range(rng.randrange(2, 8)))
    return (rng.randrange(1, 2 * WORKERS * WIDEST_CHUNK),)


def sample(signature: Signature, rng: Random) -> Size:
    """Enough elements for a rare value to turn up, with a ragged end."""
    if crossing.applies(signature):
        return crossing.about(signature, rng.randrange(151, 351), rng)
    if signature.has_rows:
        return (rng.randrange(151, 251, 4), rng.randrange(1, 16))
    return (rng.randrange(151, 351, 4),)


def long(signature: Signature, rng: Random) -> list[Size]:
    """Both sides of each power of two up to the limit, and sizes in between."""
    if crossing.applies(signature):
        return crossing.long(signature, rng)
    limit = signature.size_limit
    edges = [2**power + step for power in range(5, min(limit.bit_length(), 17)) for step in (-1, 0, 1)]
    between = [int(2 ** rng.uniform(6.5, min(limit.bit_length() - 1, 15))) for _ in range(24 if limit > 127 else 0)]
    lengths = [n for n in (*edges, *between, limit - 3, limit - 1, limit) if 0 <= n <= limit]
    # A loop for long operands has its own tails.
    after_a_loop = [n for n in range(1100, 1100 + WORKERS * WIDEST_CHUNK) if n <= limit]
    if not signature.has_rows:
        return [(n,) for n in (*lengths, *after_a_loop)]
    many_rows = [tuple(rng.randrange(12) for _ in range(rows)) for rows in (17, 33, 65, 129, 300)]
    many_rows += [(3,) * 255, (1,) * 256, (5,) * 257, (2,) * 1030, (1,) * 4100, (limit,) * 33, tuple(after_a_loop[:16])]
    return [
        *((n,) if index % 2 else (rng.randrange(9), n, 3) for index, n in enumerate(lengths)),
        *filter(None, many_rows),
    ]


def of_length(signature: Signature, n: int, rng: Random) -> Size:
    """With n in the dimension that has the most room for it, and little in any other."""
    return crossing.with_length(signature, n, rng) if crossing.applies(signature) else (min(n, signature.size_limit),)


def with_lines(signature: Signature, extents: Sequence[Any], n: int, rng: Random) -> Size:
    """With a few lines of about n elements. The extent of a line may be the name of a dimension."""
    if signature.has_rows:
        return tuple(n + rng.randrange(2) for _ in range(rng.randrange(2, 8)))
    if not (
        crossing.applies(signature) and any(each in signature.dimensions for each in extents if isinstance(each, str))
    ):
        return of_length(signature, n, rng)
    return tuple(
        at_most(legal, n if name in extents else rng.randrange(2, 8)) for name, legal in signature.dimensions.items()
    )


def remainders(signature: Signature, rng: Random) -> list[int]:
    """Every remainder of a round in every binade, and the multiples of six by powers of two with their neighbours."""
    limit = (
        max(each[-1] for each in signature.dimensions.values()) if crossing.applies(signature) else signature.size_limit
    )
    lengths = [WORKERS * 2**power + step for power in range(4, 15) for step in (-1, 0, 1)]
    for power in range(7, min(limit.bit_length(), 16)):
        start = rng.randrange(2**power, max(min(2**power * 5 // 4, limit - ROUND), 2**power + 1))
        lengths += range(start, start + ROUND)
    return [n for n in lengths if n <= limit]


def legal(signature: Signature) -> list[Sequence[int]]:
    """The values of each dimension that a sweep of sizes takes."""
    if signature.has_rows:
        return [signature.row_lengths]
    return list(signature.dimensions.values()) if crossing.applies(signature) else [range(signature.size_limit + 1)]


def holding(signature: Signature, elements: int) -> Size:
    """A size with at least this many elements, if the fields allow."""
    if crossing.applies(signature):
        return crossing.about(signature, elements, Random(0))
    limit = signature.size_limit
    return (limit,) * -(-elements // limit) if signature.has_rows and elements > limit else (min(elements, limit),)


def legal_rows(signature: Signature, size: Size) -> Size:
    """With a number of rows and lengths that the family declares."""
    rows, counts = signature.rows_of(size), _row_counts(signature)
    rows = (rows * counts[0])[: at_most(counts, len(rows))]
    if signature.dims:
        rows = tuple(at_most(signature.row_lengths, each) for each in rows)
    return size[: len(signature.beside_rows)] + rows


def _row_counts(signature: Signature) -> Sequence[int]:
    return signature.dimensions["n"][not signature.dimensions["n"][0] :]


def fitted(
    signature: Signature, size: Size, values: Mapping[str, Any], placement: Placement, over_read: int, demands: Demands
) -> Size | None:
    """The size, or else the largest smaller one that fits the tile."""

    def overflows(size: Size) -> bool:
        scope = scope_of_scalars(signature, size, in_domain(signature, size, values))
        lengths = {name: scope.lengths(name) for name in signature.operands}
        try:
            # Another placement may need a little more room than the tightest.
            place(
                signature,
                lengths,
                placement.tightest(),
                demands,
                max(over_read, signature.over_read, PADDING_AFTER) + 16,
            )
        except UsageError:
            return True
        return False

    def largest(values: Sequence[int], size_at: Callable[[int], Size]) -> Size:
        return size_at(values[max(bisect.bisect_left(values, True, key=lambda each: overflows(size_at(each))) - 1, 0)])

    if signature.has_rows:
        size, beside, counts = legal_rows(signature, size), len(signature.beside_rows), _row_counts(signature)
        if overflows(whole := size):
            size = largest(counts[: counts.index(len(size) - beside) + 1], lambda count: whole[: beside + count])
        return None if overflows(size) else size
    legals = list(signature.dimensions.values())
    size = tuple(map(at_most, legals, size))
    # The dimension that is nearest to its limit is cut last, and none to nothing while another can give way.
    axes = (
        sorted(range(len(size)), key=lambda axis: size[axis] / (legals[axis][-1] or 1))
        if crossing.applies(signature)
        else [0]
    )
    for keeps_one, axis in itertools.product((True, False), axes):
        if not overflows(size):
            return size
        lower = legals[axis][keeps_one and size[axis] > 0 == legals[axis][0] : legals[axis].index(size[axis]) + 1]
        size = largest(lower, partial(crossing.with_value, size, axis))
    return None if overflows(size) else size
