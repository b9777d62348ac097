"""Holds results against a standard, such as the plain C++ of their class. `docs/reference/bound.md` gives the reasons.

A standard has no formula from which to derive a bound. So it is run again, in ways that shift its results about as far
as another correct kernel's may lie from them.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from vertex_tests.generate import patterns
from vertex_tests.judge.values.standards import OtherCode, Results, Standard, results_of
from vertex_tests.numerics import intervals
from vertex_tests.numerics.comparison import Comparison, differ, exactly, number
from vertex_tests.spec import expectation
from vertex_tests.spec.variant import Tolerance
from vertices.model import structs
from vertices.model.call import Call
from vertices.model.formats import FLOAT, HALF, Array, Format

FACTOR = 4
JUMP = 8  # times the bound: so far goes a result only if a rounding has taken it across a threshold
SMOOTH = 2.0**-8  # of the largest input: an exact result that a nudge moves further has crossed one
NUDGES, MORE_NUDGES = 3, 12
_IN_HALF = (
    "a sum in half would explain it. If that is meant, sum in half in the plain C++ too, since the bound follows that; "
    "or give a @vertex_tests.reference a tolerance"
)
_ALTERNATE = "every other element"

Path = tuple[str, ...]  # a field, and the member of its struct if it has one
Numbers = dict[Path, Array]


def members_of(call: Call, name: str, elements: Array) -> list[tuple[Path, Array, Format]]:
    field = call.signature.fields[name]
    if (struct := getattr(field, "struct", None)) is None:
        return [((name,), elements, field.format)]
    return list(structs.members(elements.view(struct), (name,)))


class EstimatedBound:
    """In one call. The standard runs again only if some result differs. A stated tolerance replaces the estimate."""

    def __init__(self, standard: Standard, kernel: OtherCode, ulps: float, stated: Tolerance | None) -> None:
        self._standard, self._kernel, self._call = standard, kernel, kernel.trial.call
        self._ulps, self._stated = ulps, stated
        self._theirs = self._numbers(standard.results)

    def verdict(self, path: Path, ours: Array, format: Format) -> Comparison:
        theirs = self._theirs[path]
        if theirs.tobytes() == ours.tobytes():
            return Comparison(np.empty(0, np.intp), str, int(np.count_nonzero(theirs != theirs)))
        exact = exactly(theirs, ours, format, f"{self._standard.name} gives")
        if not len(exact.wrong):
            return replace(exact, unconstrained=int(np.isnan(theirs).sum()) if format.is_float else 0)
        if format.is_float and not self._stated and self._is_a_move(path, format):
            exact = replace(exact, wrong=exact.wrong[(theirs != ours)[exact.wrong]])
        elif format.is_float:
            return self._within_the_bound(path, ours, format)
        is_open = self._swayed(path, self._is_nan, format) | (self._standard.is_out_of_range and not format.is_float)
        if self._float_fields:  # a rounding may decide on which side of a threshold an element falls
            for each in filter(None, self._rounded):
                is_open |= differ(each[path], theirs, format)
            for each in self._kernel_rounded:
                is_open |= differ(ours, theirs, format) & ~differ(each[path], theirs, format)
        is_near = abs(ours.astype(np.float64) - theirs) < (self._stated.atol + 0.5 if self._stated else 0)
        return replace(exact, wrong=exact.wrong[~(is_open | is_near)[exact.wrong]], unconstrained=int(is_open.sum()))

    def _within_the_bound(self, path: Path, ours: Array, format: Format) -> Comparison:
        theirs = self._theirs[path].astype(np.float64)
        off, is_swayed = abs(ours.astype(np.float64) - theirs), self._swayed(path, self._is_extreme, format)
        is_lost = self._lost(path, ours, format)
        for is_thorough in (False, True):
            room = self._room(path, format, is_thorough) + self._ulps * intervals.ulp(theirs, format)
            if format is FLOAT:  # the device may flush
                room += FLOAT.smallest_normal
            is_open = ~np.isfinite(room) | ~(abs(theirs) < format.largest) | self._standard.is_out_of_range | is_swayed
            if not len(wrong := np.flatnonzero(~(off <= room) & ~is_open | is_lost)):
                break

        for each in self._kernel_rounded if len(wrong) else ():
            has_tipped = (off > JUMP * room) & (abs(each[path].astype(np.float64) - theirs) <= room)
            wrong = wrong[~has_tipped[wrong]]

        def explain(index: int) -> str:
            if is_lost[index]:
                return f"{self._standard.name} gives {number(theirs[index])}, although an input is infinite"
            allowance = f"{self._stated} allows" if self._stated else "rounding explains"
            given = f"{self._standard.name} gives {number(theirs[index])}"
            return f"{given}, and {allowance} ±{room[index]:.3g} of a difference"

        excess = np.max(((off - room) / intervals.ulp(theirs, format))[wrong], initial=0)
        hint = _IN_HALF if len(wrong) and self._may_be_summed_in_half(ours[wrong], off[wrong], room[wrong]) else ""
        ulps = float(excess) if excess == excess else math.inf
        return Comparison(wrong, explain, int(is_open.sum()), excess=ulps, hint=hint)

    def _may_be_summed_in_half(self, ours: Array, off: Array, room: Array) -> bool:
        """Wide results that half could hold, and that are off by no more than its roundings could add up to."""
        if ours.dtype != FLOAT.dtype or np.any(ours.astype(HALF.dtype) != ours):
            return False
        roundings = max(self._call.elements / FACTOR, 1)
        return bool(np.all(np.isinf(ours) | (off <= room * roundings * 2.0 ** (FLOAT.precision - HALF.precision))))

    def _room(self, path: Path, format: Format, is_thorough: bool) -> Array:
        if not (stated := self._stated):
            return FACTOR * self._shift(path, format, is_thorough)
        theirs = self._theirs[path].astype(np.float64)
        return stated.atol + stated.rtol * abs(theirs) + stated.ulps * intervals.ulp(theirs, format)

    def _lost(self, path: Path, ours: Array, format: Format) -> Array:
        """The results that are no number, although the twin has made one of the same infinite inputs."""
        is_lost = ~np.isfinite(ours) & (abs(self._theirs[path]) < format.largest)
        if self._standard.is_out_of_range or not is_lost.any():
            return np.zeros_like(is_lost)

        def is_finite_and_extreme(elements: Array, format: Format) -> Array:
            is_huge = abs(elements) >= format.largest**0.5  # its square overflows
            return (self._is_extreme(elements, format) | is_huge) & ~np.isinf(elements)

        if not any(np.isinf(each).any() for each in self._inputs(self._call)):
            return np.zeros_like(is_lost)
        return is_lost & ~self._swayed(path, is_finite_and_extreme, format)

    def _shift(self, path: Path, format: Format, is_thorough: bool) -> Array:
        """How far rounding can move each result. It is infinite where the twin cannot tell."""
        theirs = self._theirs[path].astype(np.float64)
        steps = min(format, self._standard.narrowest or format, key=lambda each: each.precision)

        def furthest(base: Array, *others: Numbers | None) -> Array:
            return np.max([abs(each[path] - base) if each else 0 * base for each in others], axis=0)

        def nudged(results: Numbers | None, precision: int) -> Array:
            """A step of a narrow input is larger than any rounding in a wider type."""
            moved = furthest(theirs, results) * 2.0 ** min(precision - steps.precision, 0)
            return np.where(
                rounded == 0, np.minimum(moved, SMOOTH * np.maximum(abs(theirs), self._largest_input)), moved
            )

        rounded = furthest(theirs, *self._rounded)
        least = min((each.precision for _, each in self._float_fields), default=0)
        at_random = [*self._nudged, *(self._nudged_more if is_thorough else ())]
        shift = intervals.ulp(theirs, steps) + rounded + np.max([nudged(each, least) for _, each in at_random], axis=0)
        shift += sum(nudged(*each) for each in self._grown) if is_thorough else 0
        if not (magnitudes := [*self._on_magnitudes, *(self._on_other_signs if is_thorough else ())]):
            return shift
        # With no cancellation the partial sums are as large as in any order, and so are their roundings.
        sizes = [np.nan_to_num(runs[0][path].astype(np.float64), posinf=np.inf, neginf=np.inf) for runs in magnitudes]
        worst = np.max(
            [np.nan_to_num(furthest(each, *runs[1:])) for each, runs in zip(sizes, magnitudes, strict=True)], axis=0
        )
        largest = np.max(np.abs(sizes), axis=0)
        shift += np.where(largest < format.largest, intervals.ulp(largest, steps) + worst, np.inf)
        is_exact = (rounded == 0) & (worst == 0) & (theirs % 1 == 0) & np.isfinite(shift) & self._has_whole_inputs
        return np.where(is_exact, np.minimum(shift, np.maximum(intervals.ulp(theirs, format), 0.25 / FACTOR)), shift)

    def _is_a_move(self, path: Path, format: Format) -> bool:
        """Whether every result is an input, its negative or a constant, on this data and on other."""
        if any(each and differ(each[path], self._theirs[path], format).any() for each in self._rounded):
            return False
        for call, results in (self._fresh, self._nudged[0]):
            if not results:
                return False
            inputs = np.concatenate([[0], *(abs(each.astype(np.float64)).ravel() for each in self._inputs(call))])
            is_new = ~np.isin(abs(results[path].astype(np.float64)), inputs) & ~np.isnan(results[path])
            if np.any(is_new & (results[path] != self._theirs[path])):
                return False
        fresh = self._fresh[1]
        return bool(fresh and np.any(fresh[path] != self._theirs[path]))

    def _swayed(self, path: Path, is_odd: Callable[[Array, Format], Array], format: Format) -> Array:
        """The results that depend on inputs which correct kernels treat in different ways."""

        def replaced(value: float, elements: Array, format: Format, key: str) -> Array:
            return np.where(is_odd(elements, format), np.array(value, format.dtype), elements)

        theirs = self._theirs[path]
        if not any(is_odd(each, format).any() for each, format in self._typed_inputs(self._call)):
            return np.zeros(len(theirs), bool)
        one, other = (self._run(self._varied(lambda *given, to=to: replaced(to, *given))) for to in (7.5, -6.5))
        if not (one and other):
            return np.ones(len(theirs), bool)
        return differ(one[path], other[path], format) | (differ(one[path], theirs, format) & format.is_float)

    def _is_nan(self, elements: Array, format: Format) -> Array:
        return np.isnan(elements) | ((elements != 0) & (abs(elements) < FLOAT.smallest_normal))

    def _is_extreme(self, elements: Array, format: Format) -> Array:
        """Or so large or small that a reciprocal, or among three inputs a product, may leave the range."""
        count, size = len(self._inputs(self._call)), abs(elements.astype(np.float64))
        limit = math.inf if count < 2 else (0.25 / format.smallest_normal) ** (1 / min(count - 1, 2))
        return self._is_nan(elements, format) | (size >= limit) | ((size != 0) & (size < 1 / limit))

    @cached_property
    def _rounded(self) -> list[Numbers | None]:
        return [self._run(self._call, way) for way in (1, -1)]

    @cached_property
    def _kernel_rounded(self) -> list[Numbers]:
        results = (self._kernel.in_its_own_steps(self._call, way) for way in (1, -1))
        return [self._numbers(results_of(self._call, each)) for each in results if not each.error]

    @cached_property
    def _largest_input(self) -> float:
        sizes = (abs(each[np.isfinite(each)].astype(np.float64)).max(initial=0) for each in self._inputs(self._call))
        return max(sizes, default=0)

    @cached_property
    def _nudged(self) -> list[tuple[Call, Numbers | None]]:
        return list(map(self._nudge, range(NUDGES)))

    @cached_property
    def _nudged_more(self) -> list[tuple[Call, Numbers | None]]:
        return list(map(self._nudge, range(NUDGES, NUDGES + MORE_NUDGES)))

    def _nudge(self, round_: int) -> tuple[Call, Numbers | None]:
        def nudged(elements: Array, format: Format, key: str) -> Array:
            steps = patterns.random_bits(f"{key} {round_}", elements.size, np.uint8).reshape(elements.shape) & 2
            return _moved(elements, format, steps ^ 2 * (round_ == 1) if elements.size == 1 else steps)

        return (call := self._varied(nudged)), self._run(call)

    @cached_property
    def _grown(self) -> list[tuple[Numbers | None, int]]:
        """With each input alone a step larger, which nothing can cancel; and that input's precision."""

        def grown(name: str, elements: Array, format: Format, key: str) -> Array:
            return _moved(elements, format, 2) if key == name else elements

        return [(self._run(self._varied(partial(grown, name))), each.precision) for name, each in self._float_fields]

    @cached_property
    def _fresh(self) -> tuple[Call, Numbers | None]:
        def plain(elements: Array, format: Format, key: str) -> Array:
            return patterns.generate("plain", format, elements.size, f"{key} afresh").reshape(elements.shape)

        return (call := self._varied(plain)), self._run(call)

    @cached_property
    def _on_magnitudes(self) -> list[list[Numbers]]:
        return self._with_signs("")

    @cached_property
    def _on_other_signs(self) -> list[list[Numbers]]:
        """For an input that is subtracted: each in turn is negative, and then every other element."""
        names = [name for name, _ in self._float_fields]
        negatives = [*names, _ALTERNATE] if len(names) > 1 else [_ALTERNATE]
        return [runs for name in negatives for runs in self._with_signs(name)]

    def _with_signs(self, negative: str) -> list[list[Numbers]]:
        """With that input all negative and the rest positive: to nearest, upwards and downwards. Or else nothing."""

        def signed(elements: Array, format: Format, key: str) -> Array:
            is_odd = np.arange(elements.size).reshape(elements.shape) % 2 == 1
            return np.where(is_odd if negative == _ALTERNATE else key == negative, -abs(elements), abs(elements))

        call = self._varied(signed)
        runs = [self._run(call, way) for way in (0, 1, -1)]
        return [[each for each in runs if each]] if all(runs) else []

    @cached_property
    def _float_fields(self) -> list[tuple[str, Format]]:
        members = (
            each for name, array in _readable(self._call).items() for each in members_of(self._call, name, array)
        )
        return [(".".join(path), format) for path, _, format in members if format.is_float]

    @cached_property
    def _has_whole_inputs(self) -> bool:
        return all(np.all(each % 1 == 0) for each in self._inputs(self._call))

    def _inputs(self, call: Call) -> list[Array]:
        return [elements for elements, _ in self._typed_inputs(call)]

    def _typed_inputs(self, call: Call) -> list[tuple[Array, Format]]:
        members = (each for name, array in _readable(call).items() for each in members_of(call, name, array))
        return [(elements, format) for _, elements, format in members if format.is_float]

    def _varied(self, change: Callable[[Array, Format, str], Array]) -> Call:
        """With every float input changed."""
        call, values = self._call, dict[str, Any]()
        for name, array in _readable(call).items():
            for path, elements, format in members_of(call, name, array := array.copy()):
                if format.is_float:
                    elements[...] = change(elements, format, ".".join(path))
            values[name] = array if name in call.signature.operands else array.item()
        return replace(call, values={**call.values, **values})

    def _run(self, call: Call, way: int = 0) -> Numbers | None:
        results = self._standard.run(call, way)
        return self._numbers(results) if results else None

    def _numbers(self, results: Results) -> Numbers:
        masks = expectation.masks(self._call)
        kept = {
            name: np.where(masks[name], each, each.dtype.type(0)) if name in masks else each
            for name, each in results.items()
        }
        return {path: each.ravel() for name in kept for path, each, _ in members_of(self._call, name, kept[name])}


def _moved(elements: Array, format: Format, steps: Any) -> Array:
    """By one ULP: away from zero for a step of 2, and towards it for 0."""
    bits = elements.view(format.bits) + steps - 1
    can_move = (abs(elements) >= format.smallest_normal) & (abs(elements) < format.largest)
    return np.where(can_move, bits.astype(format.bits).view(format.dtype), elements)


def _readable(call: Call) -> Mapping[str, Array]:
    fields = call.signature.fields.items()
    return {
        name: np.asarray(call.values[name], field.format.dtype).reshape(-1)
        for name, field in fields
        if getattr(field, "reads", True)
    }
