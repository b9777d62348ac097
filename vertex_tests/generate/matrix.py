"""Which cases a variant gets: the default matrix, or exactly the product of the flags."""

import itertools
import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from random import Random
from typing import Any

from vertex_tests.generate import crossing, partial_cases, patterns, scalars, sizes
from vertex_tests.generate.partial_cases import PartialCase
from vertex_tests.spec.cases import VertexCase, spelled, weight_of
from vertex_tests.spec.jobs import Case
from vertex_tests.spec.settings import Settings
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
        return Fixed(over_read=settings.over_read, original=original, stochastic=stochastic, **choices)

    def axes(self) -> list[Sequence[Any]]:
        choices = [self.patterns, self.placements, self.orders, self.align_starts]
        return [*(choice or [None] for choice in choices), *self.values.values()]

    @property
    def fixes_cases(self) -> bool:
        return bool(self.sizes) or self.offset is not None or any(axis != [None] for axis in self.axes())

    def count(self) -> int:
        return (len(self.sizes) or 1000) * math.prod(map(len, self.axes()))


def cases(variant: Variant, fixed: Fixed) -> Iterator[Case]:
    yield from vertex_cases(variant, fixed)
    if variant.operation and not (fixed.fixes_cases or fixed.every_size):
        yield from itertools.islice(variant.operation.matrix(fixed.seed), 1 if fixed.brief else None)


def vertex_cases(variant: Variant, fixed: Fixed) -> Iterator[VertexCase]:
    if fixed.sizes:
        for size, choice in itertools.product(fixed.sizes, itertools.product(*fixed.axes())):
            # Seeded by the case alone, so that it is the same whatever else is selected.
            rng = Random(f"{variant.name} {size} {spelled(choice[4:])} {fixed.seed}")
            yield _filled_in(variant, PartialCase(size), fixed, choice, rng)
        return
    for choice in itertools.product(*fixed.axes()):
        rng = Random(f"{variant.name} {fixed.seed}")
        if fixed.every_size:
            yield from _at_every_size(variant, fixed, choice, rng)
            continue
        rows = sorted(
            [
                *partial_cases.usual(variant, rng),
                *(partial_cases.for_bias(variant) if fixed.stochastic else ()),
                *(
                    partial_cases.guaranteed(variant, rng)
                    if fixed.is_a_users_kernel or (variant.is_thorough and not fixed.brief)
                    else ()
                ),
            ],
            key=lambda partial: weight_of(variant.signature, partial.size),
        )
        seen = set()
        for partial in rows[:: BRIEF if fixed.brief else 1]:
            case = fitted(variant, partial, fixed, choice, rng)
            if case and (key := (case.data_words, case.placement, case.order)) not in seen:
                seen.add(key)
                yield case
        if not seen:
            raise UsageError(f"{variant.name}: no size fits the tile with these options")


def _at_every_size(variant: Variant, fixed: Fixed, choice: tuple[Any, ...], rng: Random) -> Iterator[VertexCase]:
    """That fits the tile. With rows, one row of each length."""
    signature, paths = variant.signature, itertools.cycle(variant.paths)
    *outer, inner = sizes.legal(signature)
    for others in itertools.product(*outer):
        for last in inner:
            case = fitted(variant, PartialCase((*others, last), "integers", next(paths)), fixed, choice, rng)
            if not case or case.size[: len(others) + 1] != (*others, last):
                break
            yield case


def fitted(
    variant: Variant, partial: PartialCase, fixed: Fixed, choice: tuple[Any, ...], rng: Random
) -> VertexCase | None:
    signature = variant.signature
    case = _filled_in(variant, partial, fixed, choice, rng)
    if signature.is_plain and not signature.is_restricted and fixed.offset is None and _has_ample_room(case, fixed):
        return case
    size = sizes.fitted(signature, case.size, case.values, case.placement, fixed.over_read, fixed.demands)
    return None if size is None else resized(case, size, keeping=fixed.values)


def _has_ample_room(case: VertexCase, fixed: Fixed) -> bool:
    """A quick yes, which saves laying the case out."""
    signature, size = case.variant.signature, case.size
    longest, element_bytes = _limits(signature, fixed.demands)
    needed = sum(size) * element_bytes + len(size) * len(signature.operands) * (fixed.over_read + 256)
    room = TILE_BYTES - INTERLEAVED_START - 4 * MEMORY_ELEMENT_BYTES - fixed.demands.reserved
    return max(size, default=0) <= longest and needed < room


@lru_cache(maxsize=8)
def _limits(signature: Signature, demands: Demands) -> tuple[int, int]:
    """The longest operand or row, and the bytes of one element of each operand."""
    longest = min(signature.size_limit, *(slot.most_elements for slot in demands.slots_of(signature)))
    return longest, sum(operand.format.size for operand in signature.operands.values())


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


def _filled_in(
    variant: Variant, partial: PartialCase, fixed: Fixed, choice: tuple[Any, ...], rng: Random
) -> VertexCase:
    signature = variant.signature
    pattern, placement, order, align_start, *fixed_values = choice
    values = dict(partial.values)
    if fixed.original and variant.original:
        values |= variant.original.scalars(signature, rng)
    values |= zip(fixed.values, fixed_values, strict=True)
    if signature.is_restricted and not signature.has_rows:
        size = crossing.completed(signature, partial.size, values, rng.choice)
        partial = replace(
            partial, size=size if fixed.sizes else tuple(map(at_most, signature.dimensions.values(), size))
        )
    if partial.pattern == "plain" and variant.is_held_to_portable and not variant.tolerance:
        partial = replace(partial, pattern="integers")  # no other data could be compared
    values = scalars.completed(signature, partial.size, values, rng, whole=partial.pattern == "integers")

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
        partial.size,
        values,
        pattern or default_pattern,
        placement,
        order if order and signature.workers > 1 else drawn_order,
        fixed.seed,
        is_optional=not fixed.sizes,
        is_dense=partial.is_dense,
    )


def refitted(case: Case, fixed: Fixed) -> Case:
    """A case that was drawn with no kernel in mind, cut to what this one has room for."""
    if not isinstance(case, VertexCase):
        return case
    size = sizes.fitted(case.variant.signature, case.size, case.values, case.placement, fixed.over_read, fixed.demands)
    return case if size is None else resized(case, size)
