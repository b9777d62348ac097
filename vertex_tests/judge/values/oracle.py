"""The three judges of an output's values: bound, exact and poplibs."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from vertex_tests.numerics import bias, intervals, quarters
from vertex_tests.numerics.comparison import Comparison, arithmetic_for, exactly, number, within_bound
from vertex_tests.numerics.intervals import Arithmetic
from vertex_tests.numerics.terms import Term
from vertex_tests.options.groups import Settings
from vertex_tests.spec import expectation
from vertex_tests.spec.expectation import Expected
from vertex_tests.spec.variant import Variant
from vertices.errors import UsageError
from vertices.families.execute import emulate
from vertices.machine.devices import Device
from vertices.machine.placement import Addresses
from vertices.model import structs
from vertices.model.call import Call
from vertices.model.formats import HALF, QUARTER, Array, Format


def judge(
    variant: Variant,
    call: Call,
    outputs: dict[str, Array],
    device: Device,
    settings: Settings,
    addresses: Addresses | None = None,
) -> dict[str, Comparison]:
    operands = call.signature.outputs
    if settings.oracle == "exact":
        if not call.signature.emulator:
            raise UsageError(f"--oracle exact needs a built-in emulator, and {variant.name} has none")
        emulated = emulate(call, device, addresses)
        return {
            name: exactly(emulated[name], outputs[name], operand.format, f"the {device.name} emulator gives")
            for name, operand in operands.items()
        }
    if settings.reenacts and variant.original:
        return {name: _as_the_original(variant, call, name, outputs[name], device) for name in operands}
    expected = expectation.expected(variant, call, stochastic=device.rounding_seed is not None)
    return {
        name: held_against(variant, call, name, each, outputs[name], device, settings)
        for name, each in expected.items()
    }


def held_against(
    variant: Variant, call: Call, name: str, expected: Expected, actual: Array, device: Device, settings: Settings
) -> Comparison:
    stated = variant.tolerance.ulps if variant.formula and variant.tolerance else 0

    def verdict_on(expected: Term | Array, actual: Array, format: Format) -> Comparison:
        if not isinstance(expected, Term):
            return exactly(expected, actual, format)
        if format is QUARTER:
            arithmetic = arithmetic_for(variant.arithmetic, HALF, device.rounding_seed is not None)
            return quarters.within_bound(expected, actual, expectation.metadata_in(call, name), arithmetic)
        arithmetic = arithmetic_for(variant.arithmetic, format, device.rounding_seed is not None)
        verdict = within_bound(expected, actual, format, arithmetic, settings.ulps + stated)
        if (
            variant.formula
            and variant.reference
            and name in call.signature.outputs
            and format is call.signature.outputs[name].format
        ):
            _cross_check(variant, call, name, expected, arithmetic)
        if arithmetic.stochastic and format.size < 4 and not variant.has_a_standard:
            return replace(verdict, bias=bias.measure(expected, actual, format))
        return verdict

    if not isinstance(expected, dict):
        return verdict_on(expected, actual, call.signature.fields[name].format)
    return by_member(call, name, actual, lambda path, member, format: verdict_on(expected[path], member, format))


def by_member(
    call: Call, name: str, actual: Array, judge: Callable[[tuple[str, ...], Array, Format], Comparison]
) -> Comparison:
    """One verdict on the bytes of structs, from one on each of their members."""
    if getattr(call.signature.fields[name], "struct", None) is None:
        return judge((), actual, call.signature.fields[name].format)
    found, unconstrained = dict[int, tuple[str, Array, Comparison, int]](), 0
    for path, member, format in structs.members(actual.view(call.signature.outputs[name].struct)):
        verdict = judge(path, member.ravel(), format)
        unconstrained += verdict.unconstrained
        places = np.unravel_index(verdict.wrong, member.shape) if len(verdict.wrong) else [verdict.wrong]
        offsets: Any = member.ctypes.data - actual.ctypes.data + sum(map(np.multiply, places, member.strides))
        found |= {
            int(at): (".".join(path), member, verdict, index) for at, index in zip(offsets, verdict.wrong, strict=True)
        }

    def explain(offset: int) -> str:
        label, member, verdict, index = found[offset]
        return f"wrong in {label}, which is {number(member.flat[index])}; {verdict.explain(index)}"

    return Comparison(np.array(sorted(found), np.intp), explain, unconstrained, names_the_value=True)


def _as_the_original(variant: Variant, call: Call, name: str, actual: Array, device: Device) -> Comparison:
    assert variant.original
    expected, close = variant.original.compare(call, name, actual, device)
    return Comparison(np.flatnonzero(~close), lambda index: f"PopLibs' test expects {number(expected[index])}")


def _cross_check(variant: Variant, call: Call, name: str, term: Term, arithmetic: Arithmetic) -> None:
    """A family that gives both a formula and a reference has each checked by the other."""
    format = call.signature.outputs[name].format
    reference = np.ravel(expectation.reference(variant, call)[name]).astype(np.float64)
    as_stored = intervals.nearest(reference, format)
    verdict = within_bound(term, as_stored, format, arithmetic, ulps=1)
    mask = expectation.masks(call).get(name)
    for index in verdict.wrong:
        if abs(as_stored[index]) <= format.largest and (mask is None or mask[index]):
            raise UsageError(
                f"{variant.name}: the reference and the formula disagree on {name}[{index}]: the reference "
                f"gives {number(reference[index])}; " + verdict.explain(index).replace("\n", "; ")
            )
