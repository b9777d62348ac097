"""Which cases a variant gets: the default matrix, or exactly the product of the flags."""

import itertools
import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from random import Random
from typing import Any

from vertex_tests.generate import crossing, patterns, scalars, shapes, sizes
from vertex_tests.spec.cases import VertexCase, spelled, weight_of
from vertex_tests.spec.jobs import Case
from vertex_tests.spec.settings import Settings
from vertex_tests.spec.variant import Variant
from vertices.errors import UsageError
from vertices.machine.placement import STYLES, Demands, Placement
from vertices.model.call import Size
from vertices.model.dimensions import at_most
from vertices.model.hardware import OVER_READ

DATA_PATTERNS = ("moderate", "small", "large", "wide", "tiny", "huge", "ties", "normal", "special", "cancel")
CLOSE, DISTANT = ("near", "high", "straddle", "next"), ("far", "ends")
BRIEF = 12  # a brief run takes one case in this many


@dataclass(frozen=True)
class Fixed:
    """What the flags have decided. An empty choice is left to the matrix."""

    sizes: Sequence[Size] = ()
    values: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    patterns: Sequence[str] = ()
    placements: Sequence[Placement] = ()
    orders: Sequence[tuple[int, ...]] = ()
    align_starts: Sequence[int] = ()
    offset: int | None = None
    seed: int = 1
    over_read: int = OVER_READ
    demands: Demands = field(default_factory=Demands)  # of the kernel
    original: bool = False  # the original's scalars and data
    stochastic: bool = False
    brief: bool = False
    thorough: bool = False  # the kernel is a user's
    every_size: bool = False

    @staticmethod
    def under(settings: Settings, **choices: Any) -> "Fixed":
        original, stochastic = settings.reenacts, settings.stochastic_rounding is not None
        return Fixed(over_read=settings.over_read, original=original, stochastic=stochastic, **choices)

    def axes(self) -> list[Sequence[Any]]:
        choices = [self.patterns, self.placements, self.orders, self.align_starts]
        return [*(choice or [None] for choice in choices), *self.values.values()]

    @property
    def fixes_cases(self) -> bool:
        return bool(self.sizes) or self.offset is not None or any(axis != [None] for axis in self.axes())

    def count(self) -> int:
        return (len(self.sizes) or 1000) * math.prod(map(len, self.axes()))


@dataclass(frozen=True)
class _Sketch:
    size: Size
    pattern: str = "plain"
    values: Mapping[str, Any] = field(default_factory=dict)
    styles: Sequence[str] = tuple(STYLES)
    shuffle: int | None = None
    is_dense: bool = False  # one of very many long sizes


def cases(variant: Variant, fixed: Fixed) -> Iterator[Case]:
    yield from vertex_cases(variant, fixed)
    if variant.operation and not (fixed.fixes_cases or fixed.every_size):
        yield from itertools.islice(variant.operation.matrix(fixed.seed), 1 if fixed.brief else None)


def vertex_cases(variant: Variant, fixed: Fixed) -> Iterator[VertexCase]:
    if fixed.sizes:
        for size, choice in itertools.product(fixed.sizes, itertools.product(*fixed.axes())):
            # Seeded by the case alone, so that it is the same whatever else is selected.
            rng = Random(f"{variant.name} {size} {spelled(choice[4:])} {fixed.seed}")
            yield _filled_in(variant, _Sketch(size), fixed, choice, rng)
        return
    for choice in itertools.product(*fixed.axes()):
        rng = Random(f"{variant.name} {fixed.seed}")
        if fixed.every_size:
            yield from _at_every_size(variant, fixed, choice, rng)
            continue
        sketches = sorted(
            [
                *_sketches(variant, rng),
                *(_for_bias(variant) if fixed.stochastic else ()),
                *(_guaranteed(variant, rng) if fixed.thorough else ()),
            ],
            key=lambda sketch: weight_of(variant.signature, sketch.size),
        )
        seen = set()
        for sketch in sketches[:: BRIEF if fixed.brief else 1]:
            case = _fitted(variant, sketch, fixed, choice, rng)
            if case and case.description not in seen:
                seen.add(case.description)
                yield case
        if not seen:
            raise UsageError(f"{variant.name}: no size fits the tile with these options")


def _at_every_size(variant: Variant, fixed: Fixed, choice: tuple[Any, ...], rng: Random) -> Iterator[VertexCase]:
    """That fits the tile. With rows, one row of each length."""
    signature, paths = variant.signature, itertools.cycle(variant.paths)
    *outer, inner = sizes.legal(signature)
    for others in itertools.product(*outer):
        for last in inner:
            case = _fitted(variant, _Sketch((*others, last), "integers", next(paths)), fixed, choice, rng)
            if not case or case.size[: len(others) + 1] != (*others, last):
                break
            yield case


def _sketches(variant: Variant, rng: Random) -> Iterator[_Sketch]:
    """Each kind of fault needs two or three things to meet. Those are crossed; the rest is drawn at random."""
    signature = variant.signature
    paths = itertools.cycle(variant.paths)
    data = itertools.cycle(DATA_PATTERNS)

    # Every tail meets every code path, operands close together and far apart, and the least and ample alignment.
    for size in sizes.tails(signature, rng):
        for path in variant.paths:
            for styles, shuffle in zip((CLOSE, DISTANT), rng.sample((1, 2), 2), strict=True):
                yield _Sketch(size, "plain", path, styles, shuffle)
        yield _Sketch(size, next(data), next(paths))

    long = sizes.long(signature, rng)
    for index, size in enumerate(long):
        yield _Sketch(size, "mixed" if index % 4 == 3 and sum(size) < 5000 else "plain", next(paths))
    for path, styles in itertools.product(variant.paths, (CLOSE, DISTANT)):
        yield _Sketch(max(long, key=max), "plain", path, styles)

    for pattern, path, styles in itertools.product(DATA_PATTERNS, variant.paths, (CLOSE, DISTANT)):
        yield _Sketch(sizes.sample(signature, rng), pattern, path, styles)
    # The end of an operand has code of its own, and few elements: give it many chances at rare values.
    for n, pattern in itertools.product(
        (1, 2, 3, 7), (*["special"] * 12, "tiny", "tiny", "huge", "huge", "ties", "cancel")
    ):
        yield _Sketch(
            (n,) * (6 if signature.has_rows else len(signature.dimensions) - len(signature.drawn_dimensions)),
            pattern,
            next(paths),
        )
    for name, operand in signature.operands.items():
        if operand.reads and not operand.scalar and not (operand.generate or operand.derive):
            count = len(patterns.every_value(operand.format)) if operand.format.is_float else 256
            yield _Sketch(sizes.holding(signature, count), f"every:{name}", next(paths))

    for name, scalar in signature.scalars.items():
        for value in scalars.interesting(scalar):
            yield _Sketch(sizes.sample(signature, rng), "cancel", {**next(paths), name: value})
            yield _Sketch(sizes.sample(signature, rng), "mixed", {**next(paths), name: value})
            yield _Sketch(sizes.short(signature, rng), "plain", {**next(paths), name: value})
    if signature.origin:  # a sum of small integers is judged exactly, however long it is
        yield from (_Sketch(size, "integers") for size in (*sizes.tails(signature, rng)[::2], *long))
    for size, values in variant.extra_cases:
        yield _Sketch(size, "plain", values)
    for corner in variant.corners:
        yield _Sketch(sizes.sample(signature, rng), "cancel", corner)


def _guaranteed(variant: Variant, rng: Random) -> Iterator[_Sketch]:
    """What `docs/matrix.md` promises for a user's kernel, on any seed."""
    signature, paths = variant.signature, itertools.cycle(variant.paths)
    free = {
        name: operand
        for name, operand in signature.operands.items()
        if operand.reads and not (operand.scalar or operand.generate or operand.derive)
    }
    floats = [name for name, operand in free.items() if operand.format.is_float]
    # A constant operand has its special value in every place at once.
    for round_, first in enumerate((1, 1105)) if floats else ():
        for n, constant in itertools.product(range(first, first + sizes.ROUND), shapes.CONSTANTS):
            name = floats[(round_ + n // sizes.WIDEST_CHUNK) % len(floats)]
            yield _Sketch(sizes.of_length(signature, n, rng), f"{constant}:{name}", next(paths))
    for n, shape in itertools.product((13, 101, 1101, signature.size_limit), shapes.SHAPES) if free else ():
        yield _Sketch(sizes.of_length(signature, n, rng), shape, next(paths))
    for path in variant.paths if len(free) > 1 else ():
        yield _Sketch(sizes.holding(signature, len(shapes.CONSTANTS) ** min(len(free), 4)), "meeting", path)
    output = next(iter(signature.results.values())).format
    for name in floats:
        if (format := free[name].format) is not output:
            yield _Sketch(sizes.holding(signature, shapes.boundary_count(format, output)), f"boundaries:{name}")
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
                yield _Sketch(sizes.sample(signature, rng), "plain", {name: value})
    for n in sizes.remainders(signature, rng):
        yield _Sketch(sizes.of_length(signature, n, rng), "integers", next(paths), is_dense=True)


def _for_bias(variant: Variant) -> Iterator[_Sketch]:
    """Many small updates, with scalars that leave nothing to round but the result."""
    signature = variant.signature
    halves = {
        name: 0.5
        for name, field in signature.scalars.items()
        if field.format.is_float and field.values is None and field.domain is None
    }
    for pattern, path in itertools.product(("moderate", "wide"), variant.paths):
        yield _Sketch(sizes.holding(signature, 60_000), pattern, {**halves, **path})


def _fitted(variant: Variant, sketch: _Sketch, fixed: Fixed, choice: tuple[Any, ...], rng: Random) -> VertexCase | None:
    signature = variant.signature
    case = _filled_in(variant, sketch, fixed, choice, rng)
    certainly_fits = case.weight < 1000 and fixed.offset is None and fixed.over_read <= 64
    is_plain = not any(each.length or each.extents or each.unit > 1 for each in signature.operands.values())
    if certainly_fits and is_plain and signature.size_limit >= 1000 and not signature.is_restricted:
        return case
    size = sizes.fitted(signature, case.size, case.values, case.placement, fixed.over_read, fixed.demands)
    return None if size is None else replace(resized(case, size, keeping=fixed.values), is_optional=True)


def resized(case: VertexCase, size: Size, keeping: Collection[str] = ()) -> VertexCase:
    """Operands that were spelled out are generated again, but for those to keep."""
    if size == case.size:
        return case
    signature = case.variant.signature
    moved = scalars.in_domain(signature, size, case.values)
    kept = {
        name: case.values[name] if name in keeping else moved[name]
        for name in case.values
        if name in keeping or name in signature.scalars
    }
    return replace(case, size=size, values=kept)


def _filled_in(variant: Variant, sketch: _Sketch, fixed: Fixed, choice: tuple[Any, ...], rng: Random) -> VertexCase:
    signature = variant.signature
    pattern, placement, order, align_start, *fixed_values = choice
    values = dict(sketch.values)
    if fixed.original and variant.original:
        values |= variant.original.scalars(signature, rng)
    values |= zip(fixed.values, fixed_values, strict=True)
    if signature.is_restricted and not signature.has_rows:
        size = crossing.completed(signature, sketch.size, values, rng.choice)
        sketch = replace(sketch, size=size if fixed.sizes else tuple(map(at_most, signature.dimensions.values(), size)))
    if sketch.pattern == "plain" and variant.is_held_to_portable and not variant.tolerance:
        sketch = replace(sketch, pattern="integers")  # no other data could be compared
    values = scalars.completed(signature, sketch.size, values, rng, whole=sketch.pattern == "integers")

    shuffle = sketch.shuffle or rng.choice((0, 1, rng.randrange(2, 100), rng.randrange(2, 100)))
    drawn = Placement(rng.choice(sketch.styles), rng.random() < 0.5, shuffle)
    if fixed.offset is not None:
        drawn = Placement()
    placement = placement or drawn
    if align_start is not None or fixed.offset is not None:
        placement = replace(placement, align_start=align_start, offset=fixed.offset)
    drawn_order = tuple(rng.sample(range(signature.workers), signature.workers))
    default_pattern = "ramp" if fixed.seed == 0 else patterns.ORIGINAL if fixed.original else sketch.pattern
    return VertexCase(
        variant,
        sketch.size,
        values,
        pattern or default_pattern,
        placement,
        order if order and signature.workers > 1 else drawn_order,
        fixed.seed,
        is_dense=sketch.is_dense,
    )


def refitted(case: Case, fixed: Fixed) -> Case:
    """A case that was drawn with no kernel in mind, cut to what this one has room for."""
    if not isinstance(case, VertexCase):
        return case
    size = sizes.fitted(case.variant.signature, case.size, case.values, case.placement, fixed.over_read, fixed.demands)
    return case if size is None else resized(case, size)
