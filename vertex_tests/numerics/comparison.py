"""Holds an array of results against what was expected: bit for bit, or within a formula's bound."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any

import numpy as np

from vertex_tests.numerics import bias, exactness, intervals, latitude
from vertex_tests.numerics.expression import enclose
from vertex_tests.numerics.intervals import Arithmetic, Interval
from vertex_tests.numerics.operators import MAX, MAXIMUM, MIN, MINIMUM, MULTIPLY, SORT, SUM
from vertex_tests.numerics.terms import Enclosed, Leaf, Term
from vertices.model.formats import FLOAT, Array, Format

_NONE = np.empty(0, np.intp)
_FREED_BY_NAN = (MAX, MIN, SORT, MAXIMUM, MINIMUM)


@dataclass(frozen=True)
class Comparison:
    wrong: Array  # flat indices
    explain: Callable[[int], str]  # what the element at one of them should have been
    unconstrained: int = 0
    bias: "bias.Bias | None" = None  # under stochastic rounding
    names_the_value: bool = False  # its explanation does, as that of a struct's member must
    open_at: Array = field(default_factory=lambda: _NONE)  # of a bound: the indices of the unconstrained
    excess: float = math.inf  # how many ULPs the furthest wrong element lies outside its bound
    hint: str = ""  # what would explain the wrong ones


class Converted(np.ndarray[Any, Any]):
    """Integers made of other numbers, which may be out of their range or may have a tolerance."""

    source: Array
    atol: float

    @staticmethod
    def of(whole: Any, source: Array, atol: float = 0) -> "Converted":
        converted: Converted = whole.view(Converted)
        converted.source, converted.atol = source.astype(np.longdouble), atol
        return converted


def arithmetic_for(declared: Arithmetic | None, format: Format, stochastic: bool) -> Arithmetic:
    """As declared, or else with intermediates as narrow as the result."""
    return _in_mode(declared or Arithmetic(format), stochastic)


@cache
def _in_mode(arithmetic: Arithmetic, stochastic: bool) -> Arithmetic:
    return replace(arithmetic, stochastic=stochastic)


def differ(a: Array, b: Array, format: Format) -> Array:
    """Bit for bit, except that a NaN's sign and payload are the host processor's business."""
    different = a.view(format.bits) != b.view(format.bits)
    if format.is_float and np.count_nonzero(different):
        different &= ~(np.isnan(a) & np.isnan(b))
    return different


def exactly(expected: Array, actual: Array, format: Format, source: str = "expected") -> Comparison:
    wrong = np.flatnonzero(differ(expected, actual, format))
    if isinstance(expected, Converted):  # such a cast may saturate, and NaN may give anything
        floats, ends = expected.source, np.array([format.lowest, format.largest], format.dtype)
        saturated = np.where(floats >= format.largest, ends[1], np.where(floats <= format.lowest, ends[0], expected))
        wrong = wrong[(saturated[wrong] != actual[wrong]) & ~np.isnan(floats[wrong])]
        wrong = wrong[abs(actual[wrong] - floats[wrong]) > expected.atol]
        room = f" ± {expected.atol:g}" if expected.atol else ""
        unconstrained = int(np.isnan(floats).sum())
        return Comparison(wrong, lambda index: f"{source} {number(saturated[index])}{room}", unconstrained)
    return Comparison(wrong, lambda index: f"{source} {element(expected, index)}")


def within_bound(
    term: Term, actual: Array, format: Format, arithmetic: Arithmetic, ulps: float = 0, among: Array | None = None
) -> Comparison:
    """`among` marks the elements to judge, if not all. None of them may waver."""
    values = actual.astype(np.float64).reshape(-1)
    reference = np.ravel(term.value)
    # The float64 evaluation is itself legitimate, and most elements equal it: they need no interval.
    doubtful = intervals.nearest(reference, format) != values
    if arithmetic.slack and format is FLOAT:  # and the last operator's slack lies around it
        doubtful &= ~(abs(values - reference) <= abs(reference) * arithmetic.slack * 2.0**-23) | (
            abs(reference) > FLOAT.largest
        )
    doubtful |= _may_be_unconstrained(term, arithmetic)
    doubtful = np.flatnonzero(doubtful if among is None else doubtful & among)
    if not len(doubtful):
        return Comparison(_NONE, str)
    bound = stored_bound(term, format, arithmetic, doubtful, ulps)
    if not ulps and (exact := exactness.where_exact(term, arithmetic)) is not None:
        point = arithmetic.stored(Interval.point(reference[doubtful]), format)
        bound = Interval(*(np.where(exact[doubtful], *ends) for ends in zip(point, bound, strict=True)))

    def explain(index: int) -> str:
        at = int(np.searchsorted(doubtful, index))
        low, high, _ = (np.broadcast_to(end, doubtful.shape)[at] for end in bound)
        allowed = number(low) if low == high or np.isnan(low) else f"{number(low)} to {number(high)}"
        if index in wavering:
            other = number(values[wavering[index]])
            return f"elsewhere such a NaN gives {other}, and it must be kept or dropped alike\n{term}"
        off = abs(values[index] - reference[index]) / _step_between(reference[index], values[index], format)
        decimals = 2 if off < 100 else 0
        distance = f" ({np.ceil(off * 100) / 100:.{decimals}f} ULP off)" if off < 1e9 else ""
        return f"allowed {allowed}{distance}\n{term} = {number(reference[index])}{_operands_at(term, index)}"

    wrong, excess = doubtful[is_wrong := ~bound.holds(values[doubtful])], math.inf
    if len(wrong):
        outside = np.maximum(bound.low - values[doubtful], values[doubtful] - bound.high)[is_wrong]
        excess = float(np.max(outside / intervals.ulp(reference[wrong], format)))
    wavering = {} if len(wrong) or among is not None else latitude.wavering(term, values, bound, doubtful)
    wrong = np.array(sorted(wavering), np.intp) if wavering else wrong
    is_open = bound.unconstrained | latitude.says_nothing(term, bound, doubtful)
    open_at = doubtful[np.broadcast_to(is_open, doubtful.shape)] if np.count_nonzero(is_open) else _NONE
    return Comparison(wrong, explain, len(open_at), open_at=open_at, excess=excess)


def stored_bound(
    term: Term, format: Format, arithmetic: Arithmetic, elements: Array | None = None, ulps: float = 0
) -> Interval:
    bound = arithmetic.stored(enclose(term, arithmetic, elements), format)
    if ulps:
        bound = intervals.hull(bound, arithmetic.stored(intervals.widened(bound, np.floor(ulps), format), format))
    return bound


def number(value: object) -> str:
    return str(int(value)) if isinstance(value, int | np.integer | np.bool_) else f"{float(value):.9g}"  # type: ignore[arg-type]


def element(elements: Array, index: int) -> str:
    """A bool is shown as its byte, which may be neither 0 nor 1."""
    return number((elements.view(np.uint8) if elements.dtype == bool else elements)[index])


def _step_between(reference: Array, value: Array, format: Format) -> Array:
    """The ULP on the value's side of the reference, which differs at a power of two."""
    return intervals.ulp(np.nextafter(reference, value), format)


def _may_be_unconstrained(term: Term, arithmetic: Arithmetic) -> Array:
    """Such elements get their interval even if they match, so that the report can count them."""
    risky: Any = False
    for part in {id(part): part for part in term.aligned_parts()}.values():
        if (
            part.operator is SUM
            and not arithmetic.slack
            and arithmetic.growth(part.operands[0].value.size / max(part.value.size, 1)) > 0.25
        ):
            risky = True
        elif part.operator in _FREED_BY_NAN:
            risky = risky | np.isnan(part.value)
        elif isinstance(part, Enclosed):
            risky = risky | part.interval.unconstrained
        elif part.operator is MULTIPLY and not _peak(part.value) <= arithmetic.narrowest.largest:
            risky = risky | (abs(part.value) > arithmetic.narrowest.largest)
    return np.broadcast_to(risky, term.shape).reshape(-1) if np.count_nonzero(risky) else np.array(False)


def _peak(values: Array) -> float:
    """NaN if any is."""
    return np.maximum.reduce(abs(values), None, initial=0)


def _operands_at(term: Term, index: int) -> str:
    values = {
        part.name: number(np.broadcast_to(part.value, term.shape).flat[index])
        for part in term.aligned_parts()
        if isinstance(part, Leaf) and part.name
    }
    return " with " + ", ".join(f"{name} = {value}" for name, value in values.items()) if values else ""
