"""The values of a case's fields, generated from its pattern and its seed."""

import math
import re
from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache
from typing import Any
from zlib import crc32

import numpy as np

from vertex_tests.generate import patterns, shapes
from vertex_tests.numerics import quarters
from vertex_tests.numerics.terms import Term
from vertex_tests.spec import expectation
from vertex_tests.spec.cases import VertexCase
from vertex_tests.spec.variant import Variant
from vertices.model import structs
from vertices.model.call import Call, Scope, Size
from vertices.model.fields import Field, Operand, metadata_of
from vertices.model.formats import FLOAT, HALF, Array, Format
from vertices.model.narrowing import narrow

_LINE = re.compile(r"@([rc])(-?[0-9]+)")


def call_of(case: VertexCase, lengths: Mapping[str, Size] = {}) -> Call:
    """`pattern:FIELD` applies the pattern to that field alone; `@3` to an element, `@r3` a row, `@c3` a column."""
    variant, given = case.variant, case.values

    def supply(name: str, scope: Scope) -> Any:
        field = variant.signature.fields[name]
        if name in given:
            return spelled_out(given[name], name, scope)
        return None if field.derive else _generated(case, name, scope)

    with np.errstate(all="ignore"):
        is_simple = _is_simple(variant) and not (
            case.pattern.startswith(patterns.ORIGINAL) or _LINE.search(case.pattern)
        )
        call = (is_simple and _simple_call(case)) or Scope(variant.signature, case.size, supply, lengths).call()
        cancels = variant.formula and case.pattern.partition(":")[0] == "cancel"
        return _cancelled(variant, call, given) if cancels else call


@lru_cache(maxsize=64)
def _is_simple(variant: Variant) -> bool:
    """No field depends on another, or on a declared function."""
    signature = variant.signature
    if (
        not signature.is_plain
        or signature.dims
        or signature.requires
        or signature.objection
        or variant.tailor
        or signature.metadata
    ):
        return False
    return not any(field.derive for field in signature.fields.values()) and all(
        each.struct is None and not each.generate and (name in signature.scalars or each.domain is None)
        for name, each in signature.operands.items()
    )


def _simple_call(case: VertexCase) -> Call | None:
    """What a scope gives, at a fraction of its cost. None unless the case gives the scalars and nothing else."""
    signature, size, given = case.variant.signature, case.size, case.values
    if given.keys() != signature.scalars.keys() or tuple in map(type, given.values()):
        return None
    n, values, lengths = len(size) if signature.has_rows else size[0], {}, {}
    for name, field in signature.fields.items():
        if not isinstance(field, Operand):
            values[name] = as_stored(given[name], field).item() if name in given else n
            continue
        lengths[name] = rows = (1,) if field.scalar else size if field.rows else (n,)
        values[name] = as_stored(given[name], field).reshape(1) if name in given else _in_pattern(case, name, sum(rows))
    return Call(signature, size, values, lengths)


def _generated(case: VertexCase, name: str, scope: Scope) -> Any:
    variant, key = case.variant, _key(case, name)
    operand, length = variant.signature.operands[name], sum(scope.lengths(name))
    is_original = case.pattern.partition(":")[0] == patterns.ORIGINAL
    if custom := operand.generate or (variant.original.data if is_original and variant.original else None):
        return scope.ask(custom, about=f"`generate` of {name}", rng=_generator(key), length=length // operand.unit)
    if operand.struct is not None:
        return _structs(_pattern_of(case, name)[0], operand, length // operand.unit, key)
    elements = _in_line(case, name, length, scope)
    if name in variant.tailor and not operand.metadata:
        return scope.ask(variant.tailor[name], rng=_generator(key), elements=elements)
    return elements


def _in_line(case: VertexCase, name: str, length: int, scope: Scope) -> Array:
    """In the case's pattern, which may be that of one row or column among plain data."""
    operand = case.variant.signature.operands[name]
    if (line := _LINE.search(case.pattern)) and _pattern_of(case, name)[1]:
        whole, plain = (replace(case, pattern=each) for each in (case.pattern.replace(line[0], ""), "plain"))
        elements, chosen = np.array(_in_line(plain, name, length, scope)), _line_of(name, scope, line[1], int(line[2]))
        if whole.pattern.startswith(shapes.ORDERS):
            elements[chosen] = shapes.ordered(_pattern_of(whole, name)[0], elements[chosen])
        else:
            elements[chosen] = _in_line(whole, name, length, scope)[chosen]
        return elements
    if operand.metadata:
        return _quarters(case, name, length, scope)
    return _in_pattern(case, name, length, scope if operand.domain is not None else None)


def _line_of(name: str, scope: Scope, axis: str, index: int) -> Array:
    """The indices of an operand's elements in one row (`r`) or one column (`c`)."""
    lengths = scope.lengths(name)
    if len(shape := scope.shape(name)) > 1 and shape[-1]:
        lengths = shape[-1:] * math.prod(shape[:-1])
    rows = np.repeat(np.arange(len(lengths)), lengths)
    along = rows if axis == "r" else np.arange(len(rows)) - np.repeat(np.cumsum(lengths) - lengths, lengths)
    return np.flatnonzero(along == index % (along.max(initial=0) + 1))


def _quarters(case: VertexCase, name: str, length: int, scope: Scope) -> Array:
    """A pattern of halves gives their codes, which the scale then moves."""
    metadata, operand = int(scope[metadata_of(name)][0]), case.variant.signature.fields[name]
    if _pattern_of(case, name)[0] in ("every", "wide"):
        codes = _in_pattern(case, name, length)
    else:
        codes = quarters.encoded(_in_pattern(case, name, length, format=HALF).astype(np.float64), metadata & 0x80)
    if operand.domain is None and not operand.finite:
        return codes
    low, high = (-math.inf, math.inf) if operand.domain is None else domain_of(name, scope)
    values = quarters.decoded(np.arange(256), metadata)
    if not len(legal := np.flatnonzero(is_legal := (low <= values) & (values <= high))):
        raise scope.signature.mistake(name, f"has no value in its domain with the metadata {metadata:#x}")
    return np.where(is_legal[codes], codes, legal[codes.astype(int) % len(legal)]).astype(np.uint8)


def _in_pattern(
    case: VertexCase, name: str, length: int, domain: Scope | None = None, format: Format | None = None
) -> Array:
    """`domain` is the scope in which to ask for the operand's, if it has one."""
    signature, key, (pattern, index) = case.variant.signature, _key(case, name), _pattern_of(case, name)
    format, is_a_shape = format or signature.operands[name].format, pattern in shapes.NAMES
    at = int(index) % max(length, 1) if index else None
    ramp_start = case.variant.ramp_starts.get(name, 100)
    elements = patterns.generate("plain" if is_a_shape else pattern, format, length, key, ramp_start)
    if pattern == "meeting":
        elements = shapes.meeting(elements, format, [*signature.free_vectors, name].index(name))
    elif is_a_shape:
        elements = shapes.filled(pattern, elements, format, next(iter(signature.results.values())).format, at)
    if domain is not None:
        elements = _in_domain(elements, pattern, name, domain, key)
    return shapes.ordered(pattern, elements, at) if is_a_shape else elements


def _pattern_of(case: VertexCase, name: str) -> tuple[str, str]:
    """And the index of the element that it applies to, if just one."""
    pattern, _, only = case.pattern.partition(":")
    return (pattern if only in ("", name) and pattern != patterns.ORIGINAL else "plain").partition("@")[::2]


def _key(case: VertexCase, name: str) -> str:
    return f"{case.variant.signature.name} {case.data_words} {case.seed} {name}"


def next_call(call: Call, states: Mapping[str, Any]) -> Call | None:
    """The same inputs, with the state that the last call left. None if that lies outside what is declared."""
    signature = call.signature

    def supply(name: str, scope: Scope) -> Any:
        return None if signature.fields[name].derive else states.get(name, call.values[name])

    scope = Scope(signature, call.size, supply)
    for name, state in signature.states.items():
        if state.domain is not None and not domain_of(name, scope)[0] <= states[name] <= domain_of(name, scope)[1]:
            return None
    if not scope.is_allowed():
        return None
    return scope.call() if all(scope.lengths(name) == lengths for name, lengths in call.lengths.items()) else None


def as_stored(value: Any, field: Field) -> Array:
    """A number from a flag, as the field holds it: rounded, and wrapped or saturated into range."""
    if field.format.is_float:
        in_range = isinstance(value, float) and abs(value) <= field.format.largest
        if in_range and field.format in (HALF, FLOAT):
            return np.array(value, field.format.dtype)
        return narrow(np.asarray(value, np.float64), field.format, saturate=not in_range)
    if isinstance(value, int):
        return np.asarray(value % 2**64, np.uint64).astype(field.format.dtype)
    if isinstance(value, tuple) and field.format.size == 8:
        return np.array([as_stored(each, field) for each in value], field.format.dtype)
    halves_away_from_zero = np.trunc(value + np.copysign(0.5, value))
    return halves_away_from_zero.astype(np.int64).astype(field.format.dtype)


def spelled_out(value: Any, name: str, scope: Scope) -> Array:
    """The numbers of an operand are repeated, or cut, to its length."""
    field = scope.signature.fields[name]
    if not isinstance(field, Operand) or field.scalar or field.shape is ... or not np.size(value):
        return as_stored(value, field)
    return np.resize(as_stored(value, field), sum(scope.lengths(name)))


def domain_of(name: str, scope: Scope) -> tuple[float, float]:
    domain = scope.ask(scope.signature.fields[name].domain, about=f"the domain of {name}")
    if isinstance(domain, range):
        return domain.start, domain[-1] if domain else domain.stop - 1
    if np.shape(domain) != (2,):
        raise scope.signature.mistake(name, f"must have a range or (lowest, highest) as its domain, not {domain!r}")
    return domain


def step_of(name: str, scope: Scope) -> int:
    return getattr(scope.ask(scope.signature.fields[name].domain), "step", 1)


def _in_domain(elements: Array, pattern: str, name: str, scope: Scope, key: str) -> Array:
    format, (low, high), step = scope.signature.fields[name].format, domain_of(name, scope), step_of(name, scope)
    if pattern == "integers":  # they stay whole, if the domain has any such
        least, most = np.clip((low, high), format.lowest, format.largest)
        elements = narrow(np.clip(elements.astype(np.float64), np.ceil(least), np.floor(most)), format)
    elements = patterns.within(elements, low, high, format, key)
    if step > 1:
        elements = elements - (elements.astype(np.int64) - low) % step
    if pattern == "every" and not format.is_float and len(elements):
        first = max(int(low), int(format.lowest))
        whole = np.arange(first, min(high, format.largest, first + step * len(elements)) + 1, step)
        return np.resize(whole.astype(format.dtype), len(elements)) if len(whole) else elements
    return elements


def _structs(pattern: str, operand: Operand, count: int, key: str) -> Array:
    elements = np.zeros(count, operand.struct)
    for path, member, format in structs.members(elements):
        made = patterns.generate("plain" if pattern in shapes.NAMES else pattern, format, member.size, f"{key} {path}")
        made = shapes.ordered(pattern, shapes.filled(pattern, made, format, format))
        if format.is_float and operand.finite:
            made = patterns.within(made, format.lowest, format.largest, format, key)
        member[...] = made.reshape(member.shape)
    return elements


def _generator(key: str) -> np.random.Generator:
    return np.random.default_rng(crc32(key.encode()))


def _cancelled(variant: Variant, call: Call, given: Mapping[str, Any]) -> Call:
    """Solve for one operand so that the first output all but vanishes: one step of the secant method."""
    signature = call.signature
    output = next(iter(signature.results))
    free = [
        (name, operand)
        for name, operand in signature.operands.items()
        if operand.reads and operand.format.is_float and not operand.scalar and name not in given
        if call.lengths[name] == call.lengths.get(output) and signature.outputs[output].struct is None
        if operand.domain in (None, (operand.format.lowest, operand.format.largest))
        and not operand.generate
        and not operand.derive
    ]
    if not free or any(field.derive for field in signature.fields.values()):
        return call
    name, operand = free[0]
    # A user's formula is vetted before anything is made of it.
    is_ours = signature.is_built_in and signature.outputs[output].format.is_float
    ask = expectation.terms if is_ours else expectation.expected

    def with_operand(elements: Array) -> Call:
        return replace(call, values={**call.values, name: elements})

    def result_at(constant: float) -> Array:
        results = ask(variant, with_operand(np.full_like(call.values[name], constant)))
        result: Any = results.get(output, call.values[name])
        return np.ravel(result.value) if isinstance(result, Term) else result.astype(np.float64)

    at_zero = result_at(0)
    root = at_zero / (at_zero - result_at(1))
    usable = (abs(root) <= operand.format.largest) & (root != 0)
    return with_operand(np.where(usable, narrow(root, operand.format), call.values[name]))
