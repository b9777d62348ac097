"""Which cases a variant gets: the default matrix, or exactly the product of the flags."""

import itertools
import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from random import Random
from typing import Any

from vertex_tests.generate import crossing, partial_cases, patterns, preconditions, scalars, sizes
from vertex_tests.generate.partial_cases import PartialCase
from vertex_tests.options.groups import Settings
from vertex_tests.spec.cases import VertexCase, spelled, weight_of
from vertex_tests.spec.jobs import Case
from vertex_tests.spec.variant import Variant
from vertices.errors import UsageError
from vertices.machine.placement import Demands, Placement
from vertices.model.call import Size
from vertices.model.dimensions import at_most
from vertices.model.hardware import INTERLEAVED_START, MEMORY_ELEMENT_BYTES, OVER_READ, TILE_BYTES
from vertices.model.signature import Signature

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
    is_a_users_kernel: bool = False
    every_size: bool = False

    @staticmethod
    def under(settings: Settings, **choices: Any) -> "Fixed":
        original, stochastic = settings.reenacts, settings.stochastic_rounding is not None
        return Fixed(over_read=settings.padding, original=original, stochastic=stochastic, **choices)

    def axes(self) -> list[Sequence[Any]]:
        choices = [self.patterns, self.placements, self.orders, self.align_starts]
        return [*(choice or [None] for choice in choices), *self.values.values()]

    @property
    def fixes_cases(self) -> bool:
        return bool(self.sizes) or self.offset is not None or any(axis != [None] for axis in self.axes())

    def count(self) -> int:
        return (len(self.sizes) or 1000) * math.prod(map(len, self.axes()))


@dataclass(frozen=True)
class Exploration:
    """It is no case of the report. Its outcome proposes some."""

    variant: Variant
    fixed: Fixed
    description = "the search for more cases"
    weight = 2**17  # so that it is not the case that a block shows

    @property
    def vertex(self) -> str:
        return self.variant.name

    def replay(self) -> list[str]:
        return [self.variant.command, "--vertex", self.vertex, "--random-seed", str(self.fixed.seed)]


def cases(variant: Variant, fixed: Fixed) -> Iterator[Case]:
    yield from vertex_cases(variant, fixed)
    if variant.operation and not (fixed.fixes_cases or fixed.every_size):
        yield from itertools.islice(variant.operation.matrix(fixed.seed), 1 if fixed.brief else None)


def vertex_cases(variant: Variant, fixed: Fixed) -> Iterator[VertexCase]:
    signature = variant.signature
    if fixed.sizes:
        for size, choice in itertools.product(fixed.sizes, itertools.product(*fixed.axes())):
            # Seeded by the case alone, so that it is the same whatever else is selected.
            rng = Random(f"{variant.name} {size} {spelled(choice[4:])} {fixed.seed}")
            if case := _filled_in(variant, PartialCase(size), fixed, choice, rng):
                yield case
        return
    for choice in itertools.product(*fixed.axes()):
        rng = Random(f"{variant.name} {fixed.seed}")
        if fixed.every_size:
            yield from _at_every_size(variant, fixed, choice, rng)
            continue
        if variant.listing:
            listed = sorted(partial_cases.listed(variant, rng), key=lambda each: weight_of(signature, each.size))
            yield from filter(None, (_filled_in(variant, each, fixed, choice, rng) for each in listed))
            continue
        beside = (0,) * len(signature.beside_rows)
        rows = sorted(_rows(variant, fixed, rng), key=lambda partial: weight_of(signature, (*beside, *partial.size)))
        seen = set()
        for partial in rows[:: BRIEF if fixed.brief else 1]:
            case = fitted(variant, partial, fixed, choice, rng)
            if case and (key := (case.data_words, case.placement, case.order)) not in seen:
                seen.add(key)
                yield case
        if not seen and not variant.signature.requires:
            raise UsageError(f"{variant.name}: no size fits the tile with these options")


def _rows(variant: Variant, fixed: Fixed, rng: Random) -> Iterator[PartialCase]:
    is_thorough = fixed.is_a_users_kernel or (variant.is_thorough and not fixed.brief)
    if variant.draw:
        yield from itertools.starmap(PartialCase, variant.draw(rng, is_thorough))
        return
    yield from partial_cases.usual(variant, rng)
    if fixed.stochastic:
        yield from partial_cases.for_bias(variant)
    if is_thorough:
        yield from partial_cases.guaranteed(variant, rng)


def _at_every_size(variant: Variant, fixed: Fixed, choice: tuple[Any, ...], rng: Random) -> Iterator[VertexCase]:
    """That fits the tile. With rows, one row of each length."""
    signature, paths = variant.signature, itertools.cycle(variant.paths)
    *outer, inner = sizes.legal(signature)
    for others in itertools.product(*outer):
        for last in inner:
            case = fitted(variant, PartialCase((*others, last), "integers", next(paths)), fixed, choice, rng)
            if not case or signature.rows_of(case.size)[: len(others) + 1] != (*others, last):
                if signature.requires:
                    continue
                break
            yield case


def fitted(
    variant: Variant, partial: PartialCase, fixed: Fixed, choice: tuple[Any, ...], rng: Random
) -> VertexCase | None:
    signature = variant.signature
    if signature.beside_rows and not variant.listing:
        partial = replace(partial, size=(*[crossing.OPEN] * len(signature.beside_rows), *partial.size))
    if not (case := _filled_in(variant, partial, fixed, choice, rng)):
        return None
    if signature.is_plain and not signature.is_restricted and fixed.offset is None and _has_ample_room(case, fixed):
        return case
    return cut_to_fit(case, fixed)


def sample(variant: Variant, partial: PartialCase, fixed: Fixed) -> VertexCase | None:
    """One case outside the matrix."""
    return fitted(variant, partial, fixed, next(itertools.product(*fixed.axes())), Random(0))


def cut_to_fit(case: VertexCase, fixed: Fixed) -> VertexCase | None:
    """At the largest size up to its own that fits the tile, and that its family allows."""
    signature = case.variant.signature
    if not signature.declares_lengths:  # the bench will say
        return case

    def fitting(each: VertexCase) -> Size | None:
        return sizes.fitted(signature, each.size, each.values, each.placement, fixed.over_read, fixed.demands)

    if (size := fitting(case)) is None or size == case.size or not signature.requires:
        return None if size is None else resized(case, size, keeping=fixed.values)
    near = (resized(case, each, keeping=fixed.values) for each in preconditions.sizes_near(signature, size, Random(0)))
    allowed = (each for each in near if preconditions.allows(signature, each.size, each.values))
    return next((each for each in itertools.islice(allowed, 8) if fitting(each) == each.size), None)


def _has_ample_room(case: VertexCase, fixed: Fixed) -> bool:
    """A quick yes, which saves laying the case out."""
    signature, size = case.variant.signature, case.size
    longest, element_bytes = _limits(signature, fixed.demands)
    needed = sum(size) * element_bytes + len(size) * len(signature.operands) * (
        max(fixed.over_read, signature.over_read) + 256
    )
    room = TILE_BYTES - INTERLEAVED_START - 4 * MEMORY_ELEMENT_BYTES - fixed.demands.reserved
    return max(size, default=0) <= longest and needed < room


@lru_cache(maxsize=8)
def _limits(signature: Signature, demands: Demands) -> tuple[int, int]:
    """The longest operand or row, and the bytes of one element of each operand."""
    longest = min(signature.size_limit, *(slot.most_elements for slot in demands.slots_of(signature)))
    return longest, sum(operand.format.size for operand in signature.operands.values())


def resized(case: VertexCase, size: Size, keeping: Collection[str] = ()) -> VertexCase:
    if size == case.size:
        return case
    signature = case.variant.signature
    moved = scalars.in_domain(signature, size, case.values)
    kept = {name: case.values[name] for name in keeping if name in case.values}
    return replace(case, size=size, values={**moved, **kept})


def _filled_in(
    variant: Variant, partial: PartialCase, fixed: Fixed, choice: tuple[Any, ...], rng: Random
) -> VertexCase | None:
    """None if the family allows nothing like it."""
    signature = variant.signature
    pattern, placement, order, align_start, *fixed_values = choice
    values = dict(partial.values)
    if fixed.original and variant.original:
        values |= variant.original.scalars(signature, rng)
    values |= zip(fixed.values, fixed_values, strict=True)
    if not (chosen := _size_and_scalars(signature, partial, values, fixed, rng)):
        return None

    shuffle = partial.shuffle or rng.choice((0, 1, rng.randrange(2, 100), rng.randrange(2, 100)))
    drawn = Placement(rng.choice(partial.styles), rng.random() < 0.5, shuffle)
    if fixed.offset is not None:
        drawn = Placement()
    placement = placement or drawn
    if align_start is not None or fixed.offset is not None:
        placement = replace(placement, align_start=align_start, offset=fixed.offset)
    drawn_order = tuple(rng.sample(range(signature.workers), signature.workers))
    default_pattern = "ramp" if fixed.seed == 0 else patterns.ORIGINAL if fixed.original else partial.pattern
    return VertexCase(
        variant,
        *chosen,
        pattern or default_pattern,
        placement,
        tuple(sorted(drawn_order)) if variant.lockstep else order if order and signature.workers > 1 else drawn_order,
        fixed.seed,
        is_optional=not fixed.sizes,
        is_dense=partial.is_dense,
    )


def _size_and_scalars(
    signature: Signature, partial: PartialCase, given: Mapping[str, Any], fixed: Fixed, rng: Random
) -> tuple[Size, Mapping[str, Any]] | None:
    values = {name: value for name, value in given.items() if not (signature.dims and name in signature.counts)}

    def drawn_size() -> Size:
        size = crossing.completed(signature, partial.size, dict(given), rng.choice)
        if fixed.sizes or not signature.declares_lengths or not signature.is_restricted:
            return size
        return (
            sizes.legal_rows(signature, size)
            if signature.has_rows
            else tuple(map(at_most, signature.dimensions.values(), size))
        )

    def complete(size: Size) -> Mapping[str, Any]:
        return scalars.completed(signature, size, values, rng, whole=partial.pattern == "integers")

    size = drawn_size()
    if not signature.requires:
        return size, complete(size)
    near: Iterator[Size]
    if fixed.sizes or fixed.every_size:
        redraws = 0 if size == partial.size else preconditions.DRAWS
        near = itertools.chain([size], (drawn_size() for _ in range(redraws)))
    else:
        held = {signature.counts[name] for name in given.keys() - values.keys()}
        near = preconditions.sizes_near(signature, size, rng)
        near = (
            each for each in near if all(signature.named(each)[name] == signature.named(size)[name] for name in held)
        )
    found = preconditions.nearest(signature, near, complete, fixed.values, rng)
    if not found or fixed.sizes or (edge := preconditions.at_the_edge(signature, found[0], size, found[1])) == found[0]:
        return found
    return edge, complete(edge)


def refitted(case: Case, fixed: Fixed) -> Case:
    """A case that was drawn with no kernel in mind, cut to what this one has room for."""
    if not isinstance(case, VertexCase):
        return case
    return cut_to_fit(case, fixed) or case
