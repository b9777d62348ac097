"""Ask a variant's formula or reference what a call should produce."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from vertex_tests.numerics import intervals
from vertex_tests.numerics.intervals import Interval
from vertex_tests.numerics.terms import Enclosed, Leaf, Term
from vertex_tests.spec.variant import Variant
from vertices.errors import UsageError
from vertices.model.call import Call, scope_of
from vertices.model.fields import Operand, Out
from vertices.model.formats import FLOAT, Array, Format


def expected(variant: Variant, call: Call, *, stochastic: bool = False) -> dict[str, Term | Array]:
    """For each output, a term to be bounded or an array to be matched exactly."""
    if variant.formula:
        results = _ask(variant.formula, call, _as_leaf, stochastic=stochastic)
        return {name: _in_output_type(result, call, name) for name, result in results.items()}
    assert variant.reference
    results = reference(variant, call)
    # A kernel may take subnormal float inputs for zero.
    flushed = _ask(variant.reference, call, _as_flushed_float64)
    return {
        name: _within_ulps(result, flushed[name], variant.ulps, operand.format)
        if (operand := call.signature.outputs[name]).format.is_float
        else _in_output_type(result, call, name)
        for name, result in results.items()
    }


def reference(variant: Variant, call: Call) -> dict[str, Array]:
    assert variant.reference
    results = _ask(variant.reference, call, lambda name, elements, format: elements.astype(np.float64))
    return {name: np.ravel(result) for name, result in results.items()}


def masks(call: Call) -> dict[str, Array]:
    """For each pure output that has a mask, the elements to be stored."""
    found = {}
    for name, operand in call.signature.outputs.items():
        if isinstance(operand, Out) and operand.mask:
            found[name] = np.ravel(scope_of(call).ask(operand.mask)).astype(bool)
            _check_length(call, f"the mask of {name}", len(found[name]), name)
    return found


def _ask(function: Any, call: Call, floats: Any, **extra: Any) -> Mapping[str, Any]:
    signature = call.signature

    def convert(name: str, value: Any) -> Any:
        field = signature.fields.get(name)
        if field is None or not (field.format.is_float or isinstance(field, Operand)):
            return value
        single = not isinstance(field, Operand) or field.scalar
        elements = np.asarray(value, field.format.dtype).reshape(() if single else -1)
        return floats(name, elements, field.format) if field.format.is_float else elements.astype(np.int64)

    results = scope_of(call).ask(function, convert, **extra)
    if not isinstance(results, Mapping) or results.keys() != signature.outputs.keys():
        raise UsageError(f"{signature.name}: the expected result must be a dict of {list(signature.outputs)}")
    for name, result in results.items():
        try:
            length = np.size(result.value if isinstance(result, Term) else result)
        except (ValueError, IndexError) as error:  # terms are evaluated late
            raise UsageError(f"{signature.name}: the formula for {name} fails: {error}") from error
        _check_length(call, f"the expected {name}", length, name)
    return results


def _check_length(call: Call, what: str, length: int, name: str) -> None:
    if length != len(call.values[name]):
        raise UsageError(f"{call.signature.name}: {what} has {length} elements, not {len(call.values[name])}")


def _as_leaf(name: str, elements: Array, format: Format) -> Leaf:
    return Leaf(elements, name, format)


def _as_flushed_float64(name: str, elements: Array, format: Format) -> Array:
    wide = elements.astype(np.float64)
    return np.where(abs(wide) < FLOAT.smallest_normal, wide * 0, wide)


def _in_output_type(result: Any, call: Call, name: str) -> Term | Array:
    format = call.signature.outputs[name].format
    if isinstance(result, Leaf) and result.format is format:
        return result.stored.reshape(-1)  # a move leaves no room for rounding
    if not format.is_float:
        return np.ravel(result.value if isinstance(result, Term) else result).astype(format.dtype)
    return result if isinstance(result, Term) else Leaf(np.asarray(result))


def _within_ulps(exact: Array, flushed: Array, ulps: float, format: Format) -> Enclosed:
    exact = exact.astype(np.float64)
    both = intervals.hull(Interval.point(exact), Interval.point(np.ravel(flushed).astype(np.float64)))
    low, high, nan = intervals.widened(both, ulps, format)
    # Inwards to numbers of the format, or the final rounding would add half an ULP.
    low = np.minimum(np.ceil(low / intervals.ulp(low, format)) * intervals.ulp(low, format), both.low)
    high = np.maximum(np.floor(high / intervals.ulp(high, format)) * intervals.ulp(high, format), both.high)
    return Enclosed(exact, Interval(low, high, nan), f"the reference ± {ulps:g} ULP")
