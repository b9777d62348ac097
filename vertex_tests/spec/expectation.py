"""Ask a variant's formula or reference what a call should produce."""

from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any

import numpy as np

from vertex_tests.numerics import intervals, quarters
from vertex_tests.numerics.comparison import Converted
from vertex_tests.numerics.intervals import Interval
from vertex_tests.numerics.terms import Enclosed, Leaf, Term, as_term
from vertex_tests.spec.variant import Tolerance, Variant
from vertices.errors import UsageError
from vertices.model import declared, structs
from vertices.model.call import Call, scope_of
from vertices.model.fields import Operand, metadata_of
from vertices.model.formats import BOOL, FLOAT, ULONGLONG, Array, Format
from vertices.model.narrowing import narrow

Expected = Term | Array | dict[tuple[str, ...], Any]  # to be bounded; to be matched exactly; or a struct's members
Floats = Callable[[str, Array, Format], Any]

_CORRECTLY_ROUNDED = Tolerance(ulps=0.5)


def expected(variant: Variant, call: Call, *, stochastic: bool = False) -> dict[str, Any]:
    """An `Expected` for each result that the variant has a formula or a reference for."""
    if variant.formula:
        results = _ask(variant, variant.formula, call, _as_leaf, stochastic=stochastic)
        return {name: _by_member(call, name, _in_type, result) for name, result in results.items()}
    if not variant.reference:
        return {}
    # A kernel may take subnormal float inputs for zero.
    results, flushed = (_ask(variant, variant.reference, call, floats) for floats in (_as_float64, _as_flushed_float64))
    tolerance = variant.tolerance or _CORRECTLY_ROUNDED
    return {
        name: near(call, name, tolerance, "the reference", result, flushed[name]) for name, result in results.items()
    }


def terms(variant: Variant, call: Call) -> Any:
    """What the formula returns, neither evaluated nor vetted."""
    assert variant.formula
    if not (plan := _leaves_for(variant)):
        return scope_of(call).ask(variant.formula, _converter(call, _as_leaf), about="the formula", stochastic=False)
    values = call.values
    leaves = {
        name: Leaf(np.asarray(values[name], format.dtype).reshape(()) if is_single else values[name], name, format)
        for name, format, is_single in plan
    }
    return declared.call(variant.formula, leaves, f"{variant.name}: the formula")


@lru_cache(maxsize=64)
def _leaves_for(variant: Variant) -> list[tuple[str, Format, bool]]:
    """The formula's parameters, and which are single numbers, if all are plain floats. Those need no scope."""
    assert variant.formula
    fields, names = variant.signature.fields, declared.parameters(variant.formula)
    plan = [
        (name, each.format, not isinstance(each, Operand) or each.scalar)
        for name in names
        if (each := fields.get(name)) and each.format.is_float and not getattr(each, "extents", None)
    ]
    return plan if len(plan) == len(names) else []


def near(call: Call, name: str, tolerance: Tolerance, source: str, *answers: Any) -> Expected:
    """Within the tolerance of the first answer, or of the last."""

    def around(format: Format, *values: Any) -> Term | Array:
        if not format.is_float:
            whole = _in_type(format, values[0])
            return (
                Converted.of(whole, np.ravel(values[0]), tolerance.atol)
                if tolerance.atol and format is not BOOL
                else whole
            )
        exact, other = (np.ravel(each).astype(np.float64) for each in (values[0], values[-1]))
        both = intervals.hull(Interval.point(exact), Interval.point(other))
        # Below a power of two, an ULP is half as large.
        low = both.low - tolerance.ulps * intervals.ulp(np.nextafter(both.low, -np.inf), format)
        high = both.high + tolerance.ulps * intervals.ulp(np.nextafter(both.high, np.inf), format)
        room = np.where(np.isfinite(exact), tolerance.atol + tolerance.rtol * abs(exact), 0)
        low, high = low - room, high + room
        # Inwards to numbers of the format, or the final rounding would add half an ULP.
        low = np.minimum(np.ceil(low / intervals.ulp(low, format)) * intervals.ulp(low, format), both.low)
        high = np.maximum(np.floor(high / intervals.ulp(high, format)) * intervals.ulp(high, format), both.high)
        words = f"with {tolerance}" if tolerance.rtol or tolerance.atol else f"± {tolerance.ulps:g} ULP"
        return Enclosed(exact, Interval(low, high, both.nan), f"{source} {words}")

    return _by_member(call, name, around, *answers)


def reference(variant: Variant, call: Call) -> Mapping[str, Any]:
    return _ask(variant, variant.reference, call, _as_float64)


def objection(variant: Variant, call: Call, results: Mapping[str, Array]) -> str | None:
    """What `accept` has against the results, if anything."""
    assert variant.accept
    scope, convert, what = scope_of(call), _converter(call, _as_float64), f"{variant.name}: `accept`"
    result = {name: convert(name, scope.shaped(name, value)) for name, value in results.items()}
    arguments = scope.arguments_for(variant.accept, convert, what, {"result": result})
    if "result" in arguments:  # also if a field has that name
        arguments["result"] = result
    try:
        answer = declared.call(variant.accept, arguments, what, passing=AssertionError)
    except AssertionError as error:
        failure = f"`accept` at {declared.place_of(variant.accept, error)} fails an assertion"
        return f"{failure}: {error}" if str(error) else failure
    if not (answer is None or _is_truth(answer)):
        raise UsageError(
            f"{what} at {declared.place_of(variant.accept)} must return a bool, an array of them or None, "
            f"not {answer!r:.80}"
        )
    if answer is None or np.all(np.asarray(answer)):
        return None
    return f"`accept` at {declared.place_of(variant.accept)} says no"


def _is_truth(answer: Any) -> bool:
    """Whole numbers will do if they are 0 or 1, and so will a list that is empty."""
    try:
        array = np.asarray(answer)
    except (ValueError, TypeError):
        return False
    return (
        array.dtype.kind == "b" or not array.size or (array.dtype.kind in "iu" and bool(np.isin(array, (0, 1)).all()))
    )


def metadata_in(call: Call, name: str) -> int:
    return int(call.values[metadata_of(name)][0])


def masks(call: Call) -> dict[str, Array]:
    """For each pure output that has a mask, the elements to be stored."""
    found = dict(call.masks or {})
    for name, operand in call.signature.pure_outputs.items():
        if operand.mask:
            mask = np.ravel(scope_of(call).ask(operand.mask, about=f"the mask of {name}")).astype(bool)
            found[name] = np.repeat(mask, operand.unit)
            if len(found[name]) != (length := len(call.values[name])):
                raise call.signature.mistake(name, f"has a mask of {len(mask)} elements, not {length // operand.unit}")
    return found


def meaningful(call: Call) -> dict[str, Array]:
    """The masks, without scratch space, spare room and the gaps in structs, which may hold anything."""
    found = masks(call)
    for name, operand in call.signature.outputs.items():
        if name not in call.signature.results:
            found[name] = np.zeros(len(call.values[name]), bool)
        elif operand.struct is not None:
            found[name] = np.resize(structs.used_bytes(operand.struct), len(call.values[name])) & found.get(name, True)
    for name, first in (call.spare or {}).items():
        found[name] = (np.arange(len(call.values[name])) < first) & found.get(name, True)
    return found


def plain_converter(call: Call) -> Callable[[str, Any], Any]:
    """To arrays of float64 or int64, and to numbers."""
    convert = _converter(call, _as_float64)

    def plain(name: str, value: Any) -> Any:
        converted = convert(name, value)
        if not isinstance(converted, np.ndarray) or converted.ndim:
            return converted
        return converted[()] if converted.dtype.kind == "f" else converted.item()

    return plain


def stored(format: Format, result: Any) -> Array:
    """As a field of this type holds it."""
    value = _value(result)
    if format.is_float:
        return narrow(value.astype(np.float64), format)
    return (np.asarray(value % 2**64, np.uint64) if value.dtype == object else value).astype(format.dtype)


def _converter(call: Call, floats: Floats) -> Callable[[str, Any], Any]:
    def numbers(name: str, elements: Array, format: Format) -> Any:
        return (
            floats(name, elements, format)
            if format.is_float
            else elements.astype(format.dtype if format is ULONGLONG else np.int64)
        )

    def of_struct(name: str, elements: Array) -> Any:
        if elements.dtype.names:
            return {member: of_struct(f"{name}.{member}", elements[member]) for member in elements.dtype.names}
        ((_, _, format),) = structs.members(elements)
        return numbers(name, elements, format)

    def convert(name: str, value: Any) -> Any:
        field = call.signature.fields.get(name)
        if field is None or isinstance(value, dict) or not (field.format.is_float or isinstance(field, Operand)):
            return value
        if isinstance(field, Operand) and field.struct is not None:
            return of_struct(name, value) if floats is _as_leaf else value.copy()
        elements, format = np.asarray(value, field.format.dtype), field.format
        if getattr(field, "metadata", False):
            elements, format = quarters.decoded(elements, metadata_in(call, name)).astype(np.float32), FLOAT
        return numbers(
            name, elements if isinstance(field, Operand) and not field.scalar else elements.reshape(()), format
        )

    return convert


def _ask(variant: Variant, function: Any, call: Call, floats: Floats, **extra: Any) -> Mapping[str, Any]:
    signature, scope = call.signature, scope_of(call)
    about = "the formula" if function is variant.formula else "the reference"
    results = scope.ask(function, _converter(call, floats), about=about, **extra)

    def mistake(what: str) -> UsageError:
        return UsageError(f"{signature.name}: {about} at {declared.place_of(function)} {what}")

    wanted = signature.results.keys()
    if not isinstance(results, Mapping) or not (
        results.keys() <= wanted if variant.accept else results.keys() == wanted
    ):
        raise mistake(f"is wrong: the expected result must be a dict of {list(wanted)}")
    for name, result in results.items():
        operand = signature.outputs.get(name)
        try:
            if operand and operand.struct is not None:
                for path, member, _ in structs.members(scope.shaped(name, call.values[name])):
                    _value(_member(result, path)).reshape(member.shape)
                continue
            shape = _value(result).shape
        except (ValueError, IndexError, KeyError, TypeError) as error:  # terms are evaluated late
            raise mistake(f"fails for {name}: {error}") from None
        if (size := int(np.prod(shape))) != (length := np.size(call.values[name])):
            raise mistake(f"is wrong: the expected {name} has {size} elements, not {length}")
        if operand and len(shape) == len(operand.extents) > 1 and shape != scope.shape(name):
            raise mistake(f"is wrong: the expected {name} has the shape {shape}, not {scope.shape(name)}")
    return results


def _value(result: Any) -> Array:
    value = result.value if isinstance(result, Term) else np.asarray(result)
    if value.dtype.kind in "SUc" or (value.dtype.kind == "O" and not all(isinstance(each, int) for each in value.flat)):
        raise TypeError("it is not made of numbers")
    return value


def _member(struct: Any, path: tuple[str, ...]) -> Any:
    return _member(struct[path[0]], path[1:]) if path else struct


def _by_member(call: Call, name: str, function: Callable[..., Any], *results: Any) -> Expected:
    field = call.signature.fields[name]
    if getattr(field, "metadata", False):  # it is encoded when it is judged
        return as_term(results[0])
    if not isinstance(field, Operand) or field.struct is None:
        return function(field.format, *results)
    members = structs.members(np.zeros(0, field.struct))
    return {path: function(format, *(_member(each, path) for each in results)) for path, _, format in members}


def _as_leaf(name: str, elements: Array, format: Format) -> Leaf:
    return Leaf(elements, name, format)


def _as_float64(name: str, elements: Array, format: Format) -> Array:
    return elements.astype(np.float64)


def _as_flushed_float64(name: str, elements: Array, format: Format) -> Array:
    wide = elements.astype(np.float64)
    return np.where(abs(wide) < FLOAT.smallest_normal, wide * 0, wide)


def _in_type(format: Format, result: Any) -> Term | Array:
    if isinstance(result, Leaf) and result.format is format:
        return result.stored.reshape(-1)  # a move leaves no room for rounding
    if not format.is_float:
        value = np.ravel(result.value if isinstance(result, Term) else result)
        if (
            value.dtype.kind == "f"
            and format is not BOOL
            and not np.all((value >= format.lowest) & (value < format.largest))
        ):
            return Converted.of(value.astype(format.dtype), value)
        return (np.asarray(value % 2**64, np.uint64) if value.dtype == object else value).astype(format.dtype)
    return result if isinstance(result, Term) else Leaf(np.asarray(result))
