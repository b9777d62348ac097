"""The values of a case's fields, generated from its pattern and its seed."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any
from zlib import crc32

import numpy as np

from vertex_tests.generate import patterns, shapes
from vertex_tests.numerics.terms import Term
from vertex_tests.spec import expectation
from vertex_tests.spec.cases import VertexCase
from vertex_tests.spec.variant import Variant
from vertices.model import structs
from vertices.model.call import Call, Scope
from vertices.model.fields import Field, Operand
from vertices.model.formats import FLOAT, HALF, Array
from vertices.model.narrowing import narrow


def call_of(case: VertexCase) -> Call:
    """`pattern:FIELD` applies the pattern to that field alone, and `pattern@INDEX` to one of its elements."""
    variant, given = case.variant, case.values

    def supply(name: str, scope: Scope) -> Any:
        field = variant.signature.fields[name]
        if name in given:
            return as_stored(given[name], field)
        return None if field.derive else _generated(case, name, scope)

    with np.errstate(all="ignore"):
        call = Scope(variant.signature, case.size, supply).call()
        cancels = variant.formula and case.pattern.partition(":")[0] == "cancel"
        return _cancelled(variant, call, given) if cancels else call


def _generated(case: VertexCase, name: str, scope: Scope) -> Any:
    variant, key = case.variant, f"{case.vertex} {case.data_words} {case.seed} {name}"
    operand, length = variant.signature.operands[name], sum(scope.lengths(name))
    pattern, _, only = case.pattern.partition(":")
    custom = operand.generate or (variant.original.data if pattern == patterns.ORIGINAL and variant.original else None)
    pattern, _, index = (pattern if only in ("", name) and pattern != patterns.ORIGINAL else "plain").partition("@")
    if custom:
        return scope.ask(custom, about=f"`generate` of {name}", rng=_generator(key), length=length // operand.unit)
    if operand.struct is not None:
        return _structs(pattern, operand, length // operand.unit, key)
    is_a_shape, at = pattern in shapes.NAMES, int(index) % max(length, 1) if index else None
    elements = patterns.generate(
        "plain" if is_a_shape else pattern, operand.format, length, key, variant.ramp_starts.get(name, 100)
    )
    if pattern == "meeting":
        elements = shapes.meeting(elements, operand.format, [*variant.signature.free_vectors, name].index(name))
    elif is_a_shape:
        elements = shapes.filled(
            pattern, elements, operand.format, next(iter(variant.signature.results.values())).format, at
        )
    if operand.domain is not None:
        elements = _in_domain(elements, pattern, name, scope, key)
    if is_a_shape:
        elements = shapes.ordered(pattern, elements, at)
    if name in variant.tailor:
        return scope.ask(variant.tailor[name], rng=_generator(key), elements=elements)
    return elements


def next_call(call: Call, states: Mapping[str, Any]) -> Call | None:
    """The same inputs, with the state that the last call left. None if that lies outside what is declared."""
    signature = call.signature

    def supply(name: str, scope: Scope) -> Any:
        return None if signature.fields[name].derive else states.get(name, call.values[name])

    scope = Scope(signature, call.size, supply)
    for name, state in signature.states.items():
        if state.domain is not None and not domain_of(name, scope)[0] <= states[name] <= domain_of(name, scope)[1]:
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

    def with_operand(elements: Array) -> Call:
        return replace(call, values={**call.values, name: elements})

    def result_at(constant: float) -> Array:
        results = expectation.expected(variant, with_operand(np.full_like(call.values[name], constant)))
        result: Any = results.get(output, call.values[name])
        return np.ravel(result.value) if isinstance(result, Term) else result.astype(np.float64)

    at_zero = result_at(0)
    root = at_zero / (at_zero - result_at(1))
    usable = (abs(root) <= operand.format.largest) & (root != 0)
    return with_operand(np.where(usable, narrow(root, operand.format), call.values[name]))
