"""Hypothesis strategies over variants, sizes, placements, scalars and data. All derive from the fields."""

import re
from collections.abc import Iterable, Sequence
from random import Random
from typing import Any

from hypothesis import reject
from hypothesis import strategies as st

from vertex_tests.discover import registry
from vertex_tests.generate import crossing, patterns, preconditions
from vertex_tests.generate import sizes as matrix_sizes
from vertex_tests.generate.inputs import domain_of, step_of
from vertex_tests.generate.matrix import Fixed, cut_to_fit
from vertex_tests.generate.scalars import in_domain, interesting, scope_of_scalars, values_of
from vertex_tests.spec.cases import VertexCase
from vertex_tests.spec.variant import Variant
from vertices import arguments
from vertices.errors import UsageError
from vertices.machine.placement import STYLES, Placement
from vertices.model import names
from vertices.model.call import Size
from vertices.model.formats import HALF, Format, format_of
from vertices.model.hardware import OVER_READ
from vertices.model.signature import Signature

_MOST_SPELLED_OUT = 12  # up to this many elements are drawn one by one, and shrink one by one


def variants(regex: str = "", among: Iterable[Variant] | None = None) -> st.SearchStrategy[Variant]:
    """The built-in type combinations whose names match, or those `among` a family's `.values()`."""
    candidates = registry.built_in_variants().values() if among is None else among
    listed: list[Any] = list(candidates) if isinstance(candidates, Iterable) else [candidates]
    if not all(isinstance(each, Variant) for each in listed):
        raise arguments.refusal("among", "variants, such as a family's .values()", among)
    try:
        pattern = re.compile(regex if isinstance(regex, re.Pattern) else arguments.text("regex", regex))
    except re.error as error:
        raise UsageError(f"bad regular expression {regex!r}: {error}") from None
    matching = [variant for variant in listed if names.selects(pattern, variant.name)]
    if not matching:
        raise UsageError(f"no variant matches {regex!r}")
    return st.sampled_from(matching)


def sizes(variant: Variant | str) -> st.SearchStrategy[Size]:
    """A value of each dimension, or the lengths of the rows. Mostly short, but up to the field's limit."""
    variant = registry.resolved(variant)
    signature = variant.signature
    if variant.listing:
        return st.sampled_from(sorted(set(variant.listing.sizes), key=sum))
    if crossing.applies(signature):
        return st.tuples(*map(_among, signature.dimensions.values()))
    limit = signature.size_limit
    near_power_of_two = st.builds(lambda power, step: 2**power + step, st.integers(2, 16), st.integers(-3, 3))
    length = st.one_of(
        st.integers(0, 8), st.integers(0, 100), st.integers(0, 100), near_power_of_two, st.integers(0, limit)
    )
    length = length.map(lambda n: min(n, limit))
    if not signature.has_rows:
        return _beginning(signature, length)
    beside = st.tuples(*(_among(signature.dimensions[name]) for name in signature.beside_rows))
    rows = st.lists(length, min_size=1, max_size=8)
    return st.builds(lambda beside, rows: matrix_sizes.legal_rows(signature, (*beside, *rows)), beside, rows)


@st.composite
def _beginning(draw: st.DrawFn, signature: Signature, first: st.SearchStrategy[int]) -> Size:
    return crossing.completed(signature, (draw(first),), {}, lambda values: draw(st.sampled_from(values)))


def placements() -> st.SearchStrategy[Placement]:
    return st.builds(Placement, st.sampled_from(list(STYLES)), st.booleans(), st.integers(0, 99))


def elements(type: Any, low: float | None = None, high: float | None = None) -> st.SearchStrategy[float]:
    """Any value of an element type; without limits, infinities and NaN too."""
    format = format_of(type)
    unlimited = low is None and high is None
    low = format.lowest if low is None else max(_limit("low", low), format.lowest)
    high = format.largest if high is None else min(_limit("high", high), format.largest)
    if not format.is_float:
        return st.integers(int(low), int(max(low, high)))
    if unlimited and format.has_infinity:
        return st.floats(width=16 if format is HALF else 32)
    return st.floats(patterns.inside(low, high, format), patterns.inside(high, low, format))


@st.composite
def scalars(draw: st.DrawFn, variant: Variant | str, size: Size = (1,)) -> dict[str, Any]:
    """A value for each scale and other single number of the variant."""
    variant = registry.resolved(variant)
    size = crossing.completed(variant.signature, size, {}, min)
    at_a_corner = variant.corners and draw(st.integers(0, 3)) == 3
    chosen = dict(draw(st.sampled_from(variant.corners))) if at_a_corner else {}
    for name, field in variant.signature.scalars.items():
        scope = scope_of_scalars(variant.signature, size, chosen)
        if name in chosen:
            continue
        if field.values is not None:
            chosen[name] = draw(st.sampled_from(values_of(name, scope)))
        elif field.domain is not None:
            low, high = domain_of(name, scope)
            value, step = draw(elements(field.format, low, high)), step_of(name, scope)
            chosen[name] = value - (value - low) % step if step > 1 else value
        else:
            chosen[name] = draw(_scale(field.format) | st.sampled_from(interesting(field)))
    return chosen


@st.composite
def cases(
    draw: st.DrawFn, variant: Variant | str | st.SearchStrategy[Variant], over_read: int = OVER_READ
) -> VertexCase:
    """Whole cases, for `vertex_tests.check(case, kernel)`."""
    chosen = draw(variant) if isinstance(variant, st.SearchStrategy) else registry.resolved(variant)
    signature = chosen.signature
    wanted = draw(sizes(chosen))
    drawn, placement, rng = draw(scalars(chosen, wanted)), draw(placements()), Random(0)
    near = preconditions.sizes_near(signature, wanted, rng)
    found = (
        preconditions.nearest(signature, near, lambda size: in_domain(signature, size, drawn), (), rng)
        if signature.requires
        else (wanted, drawn)
    )
    case = found and cut_to_fit(VertexCase(chosen, *found, placement=placement), Fixed(over_read=over_read))
    if not case:
        reject()
    size, values = case.size, dict(case.values)
    pattern = draw(st.sampled_from([pattern for pattern in patterns.PATTERNS if pattern not in ("every", "ramp")]))
    if signature.declares_lengths and sum(size) <= _MOST_SPELLED_OUT and draw(st.booleans()):
        scope = scope_of_scalars(signature, size, values)
        for name, operand in signature.operands.items():
            length = sum(scope.lengths(name))
            is_free = operand.domain is None and not (
                operand.generate or operand.derive or operand.scalar or operand.unit > 1
            )
            if operand.reads and is_free and name not in chosen.tailor and length <= 4 * _MOST_SPELLED_OUT:
                values[name] = tuple(draw(st.lists(elements(operand.format), min_size=length, max_size=length)))
    order = tuple(draw(st.permutations(range(signature.workers))))
    return VertexCase(chosen, size, values, pattern, placement, order, draw(st.integers(1, 1000)))


def _limit(name: str, value: Any) -> float:
    return value if isinstance(value, int) and abs(value) < 2**128 else arguments.number(name, value)


def _among(legal: Sequence[int]) -> st.SearchStrategy[int]:
    return st.one_of(*(st.integers(0, min(most, len(legal) - 1)) for most in (8, 30, 100, len(legal)))).map(
        legal.__getitem__
    )


def _scale(format: Format) -> st.SearchStrategy[float]:
    return elements(format, -16, 16) | elements(format, format.lowest, format.largest)
