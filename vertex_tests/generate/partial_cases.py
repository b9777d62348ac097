"""The rows of the default matrix. A partial case fixes what must meet in a case, and leaves the rest to chance."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from random import Random
from typing import Any

from vertex_tests.generate import patterns, scalars, shapes, sizes
from vertex_tests.generate.elementwise import is_elementwise
from vertex_tests.spec.variant import Variant
from vertices.machine.placement import STYLES
from vertices.model.call import Size
from vertices.model.hardware import WORKERS

DATA_PATTERNS = ("moderate", "small", "large", "wide", "tiny", "huge", "ties", "normal", "special", "cancel")
CLOSE, DISTANT = ("near", "high", "straddle", "next"), ("far", "ends")
_LINE_LENGTHS = (1, 2, 4, 7, 16, 50, 131, 1101)
STARTS = (1, 1105)  # of a round of short sizes, and of long ones


@dataclass(frozen=True)
class PartialCase:
    size: Size
    pattern: str = "plain"
    values: Mapping[str, Any] = field(default_factory=dict)
    styles: Sequence[str] = tuple(STYLES)
    shuffle: int | None = None
    is_dense: bool = False  # one of very many long sizes


def usual(variant: Variant, rng: Random) -> Iterator[PartialCase]:
    """Each kind of fault needs two or three things to meet. Those are crossed; the rest is drawn at random."""
    signature = variant.signature
    paths = itertools.cycle(variant.paths)
    data = itertools.cycle(DATA_PATTERNS)

    # Every tail meets every code path, operands close together and far apart, and the least and ample alignment.
    for size in sizes.tails(signature, rng):
        for path in variant.paths:
            for styles, shuffle in zip((CLOSE, DISTANT), rng.sample((1, 2), 2), strict=True):
                yield PartialCase(size, "plain", path, styles, shuffle)
        yield PartialCase(size, next(data), next(paths))

    long = sizes.long(signature, rng)
    for index, size in enumerate(long):
        yield PartialCase(size, "mixed" if index % 4 == 3 and sum(size) < 5000 else "plain", next(paths))
    for path, styles in itertools.product(variant.paths, (CLOSE, DISTANT)):
        yield PartialCase(max(long, key=max), "plain", path, styles)

    for pattern, path, styles in itertools.product(DATA_PATTERNS, variant.paths, (CLOSE, DISTANT)):
        yield PartialCase(sizes.sample(signature, rng), pattern, path, styles)
    # The end of an operand has code of its own, and few elements: give it many chances at rare values.
    for n, pattern in itertools.product(
        (1, 2, 3, 7), (*["special"] * 12, "tiny", "tiny", "huge", "huge", "ties", "cancel")
    ):
        yield PartialCase(
            (n,) * (6 if signature.has_rows else len(signature.dimensions) - len(signature.drawn_dimensions)),
            pattern,
            next(paths),
        )
    for name, operand in signature.free_vectors.items():
        count = len(patterns.every_value(operand.format)) if operand.format.is_float else 256
        yield PartialCase(sizes.holding(signature, count), f"every:{name}", next(paths))

    for name, scalar in signature.scalars.items():
        for value in scalars.interesting(scalar):
            yield PartialCase(sizes.sample(signature, rng), "cancel", {**next(paths), name: value})
            yield PartialCase(sizes.sample(signature, rng), "mixed", {**next(paths), name: value})
            yield PartialCase(sizes.short(signature, rng), "plain", {**next(paths), name: value})
    if not signature.is_built_in:  # a sum of small integers is judged exactly, however long it is
        yield from (PartialCase(size, "integers") for size in (*sizes.tails(signature, rng)[::2], *long))
    for size, values in variant.extra_cases:
        yield PartialCase(size, "plain", values)
    for corner in variant.corners:
        yield PartialCase(sizes.sample(signature, rng), "cancel", corner)


def guaranteed(variant: Variant, rng: Random) -> Iterator[PartialCase]:
    """What `docs/reference/matrix.md` promises for a user's kernel, on any seed."""
    signature, paths = variant.signature, itertools.cycle(variant.paths)
    free = signature.free_vectors
    floats = [name for name, operand in free.items() if operand.format.is_float]
    if free:
        for cases in [_filled] if is_elementwise(variant) else [_lone, _by_lines]:
            yield from cases(variant, rng)
    for n, shape in itertools.product((13, 101, 1101, signature.size_limit), shapes.SHAPES) if free else ():
        yield PartialCase(sizes.of_length(signature, n, rng), shape, next(paths))
    for path in variant.paths if len(free) > 1 else ():
        yield PartialCase(sizes.holding(signature, len(shapes.CONSTANTS) ** min(len(free), 4)), "meeting", path)
    output = next(iter(signature.results.values())).format
    for name in floats:
        if (format := free[name].format) is not output:
            yield PartialCase(sizes.holding(signature, shapes.boundary_count(format, output)), f"boundaries:{name}")
    for name, scalar in signature.scalars.items():
        if (
            scalar.values is None
            and scalar.domain is not None
            and not (callable(scalar.domain) or scalar.format.is_float)
        ):
            whole = (
                scalar.domain
                if isinstance(scalar.domain, range)
                else range(int(scalar.domain[0]), int(scalar.domain[1]) + 1)
            )
            for value in whole if len(whole[:257]) <= 256 else ():
                yield PartialCase(sizes.sample(signature, rng), "plain", {name: value})
    for n in sizes.remainders(signature, rng):
        yield PartialCase(sizes.of_length(signature, n, rng), "integers", next(paths), is_dense=True)
    for corner in variant.corners:  # on data that cancels, scalars that are all wrong alike would not show
        yield PartialCase(sizes.holding(signature, 24), "wide", corner)


def listed(variant: Variant, rng: Random) -> Iterator[PartialCase]:
    """Each size of its listing, with data of its listing. A long sum shows most if nothing cancels."""
    assert variant.listing
    patterns = variant.listing.patterns
    usual = [each for each in dict.fromkeys(patterns) if each in ("plain", "integers", "positive", "constant")]
    for size in variant.listing.sizes:
        pattern, values = rng.choice(usual if usual and max(size, default=0) > 200 else patterns), {}
        for name, scalar in variant.signature.scalars.items():
            notable = [
                each
                for each in scalars.interesting(scalar)
                if not scalar.format.is_float or each == 0 or 1e-3 < abs(each) <= 1000
            ]
            if pattern == "grid" and scalar.format.is_float and scalar.domain is None:
                values[name] = rng.choice((0.25, 0.5, 1.0, 2.0, 4.0, -0.5, -1.0, -2.0))
            elif pattern != "integers" and notable and rng.random() < (0.25 if scalar.format.is_float else 0.6):
                is_small = scalar.values is None and not scalar.format.is_float and rng.random() < 0.5
                values[name] = rng.randrange(9) if is_small else rng.choice(notable)
        yield PartialCase(size, pattern, values)


def _with_each_constant(variant: Variant) -> Iterator[tuple[str, list[str]]]:
    """And the operands that can hold it."""
    for constant in shapes.CONSTANTS:
        free = variant.signature.free_vectors.items()
        if names := [name for name, each in free if each.format.is_float or constant in shapes.OF_INTEGERS]:
            yield constant, names


def _filled(variant: Variant, rng: Random) -> Iterator[PartialCase]:
    """A constant operand has its special value in every place at once. Operands and paths take turns by worker."""
    for (round_, first), (index, (constant, names)) in itertools.product(
        enumerate(STARTS), enumerate(_with_each_constant(variant))
    ):
        for step in range(sizes.ROUND):
            path, operand = divmod(round_ + step // sizes.WIDEST_CHUNK, len(names))
            size = sizes.of_length(variant.signature, first + step, rng)
            yield PartialCase(size, f"{constant}:{names[operand]}", variant.paths[(path + index) % len(variant.paths)])


def _lone(variant: Variant, rng: Random) -> Iterator[PartialCase]:
    """Where a result has many inputs, one special value could hide another: so each stands alone."""
    chunk, turns = sizes.WIDEST_CHUNK, itertools.count()
    tails = [(length, -back) for length in range(1, chunk + 1) for back in range(1, length + 1)]
    exceptions = [(pattern, list(variant.signature.free_vectors)) for pattern in ("spike", "nearly-sorted")]
    for (round_, first), (pattern, names) in itertools.product(
        enumerate(STARTS), [*_with_each_constant(variant), *exceptions]
    ):
        places = [(first + 2 * sizes.ROUND + rng.randrange(sizes.ROUND), at) for at in range(sizes.ROUND)]
        places += [(first - 1 + chunk * (next(turns) % WORKERS) + length, at) for length, at in tails]
        for index, (n, at) in enumerate(places):
            name = names[(round_ + index + index // chunk) % len(names)]
            yield PartialCase(
                sizes.of_length(variant.signature, n, rng), f"{pattern}@{at}:{name}", rng.choice(variant.paths)
            )


def _by_lines(variant: Variant, rng: Random) -> Iterator[PartialCase]:
    """Where a result comes from a whole vector, row or column, each shape of data fills one, at each kind of length."""
    signature, paths = variant.signature, itertools.cycle(variant.paths)
    for name, operand in signature.free_vectors.items():
        is_a_matrix = operand.rows or len(operand.extents) > 1
        for pattern in shapes.FOR_A_LINE if is_a_matrix else shapes.CONSTANTS:
            if pattern in shapes.CONSTANTS and not (operand.format.is_float or pattern in shapes.OF_INTEGERS):
                continue
            for n in _LINE_LENGTHS if not is_a_matrix else ():
                yield PartialCase(sizes.of_length(signature, n, rng), f"{pattern}:{name}", next(paths))
            for axis, n in itertools.product("rc" if operand.extents else "r", _LINE_LENGTHS) if is_a_matrix else ():
                size = sizes.with_lines(
                    signature, operand.extents[-1:] if axis == "r" else operand.extents[-2:-1], n, rng
                )
                yield PartialCase(size, f"{pattern}@{axis}{rng.randrange(12)}:{name}", next(paths))


def for_bias(variant: Variant) -> Iterator[PartialCase]:
    """Many small updates, with scalars that leave nothing to round but the result."""
    signature = variant.signature
    halves = {
        name: 0.5
        for name, field in signature.scalars.items()
        if field.format.is_float and field.values is None and field.domain is None
    }
    for pattern, path in itertools.product(("moderate", "wide"), variant.paths):
        yield PartialCase(sizes.holding(signature, 60_000), pattern, {**halves, **path})
