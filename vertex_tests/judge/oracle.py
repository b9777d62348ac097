"""The three judges of an output's values: bound, exact and poplibs."""

from dataclasses import replace

import numpy as np

from vertex_tests.numerics import bias, intervals
from vertex_tests.numerics.intervals import Arithmetic
from vertex_tests.numerics.terms import Term
from vertex_tests.numerics.verdict import Verdict, arithmetic_for, exactly, number, within_bound
from vertex_tests.spec import expectation
from vertex_tests.spec.settings import Settings
from vertex_tests.spec.variant import Variant
from vertices.errors import UsageError
from vertices.families.execute import emulate
from vertices.machine.devices import Device
from vertices.model.call import Call
from vertices.model.formats import Array


def judge(
    variant: Variant, call: Call, outputs: dict[str, Array], device: Device, settings: Settings
) -> dict[str, Verdict]:
    operands = call.signature.outputs
    if settings.oracle == "exact":
        if not call.signature.emulator:
            raise UsageError(f"--oracle exact needs a built-in emulator, and {variant.name} has none")
        emulated = emulate(call, device).outputs()
        return {
            name: exactly(emulated[name], outputs[name], operand.format, f"the {device.name} emulator gives")
            for name, operand in operands.items()
        }
    if settings.reenacts and variant.original:
        return {name: _as_the_original(variant, call, name, outputs[name], device) for name in operands}
    verdicts = {}
    for name, result in expectation.expected(variant, call, stochastic=device.rounding_seed is not None).items():
        format = operands[name].format
        if isinstance(result, Term):
            arithmetic = arithmetic_for(variant.arithmetic, format, device.rounding_seed is not None)
            verdicts[name] = within_bound(result, outputs[name], format, arithmetic, settings.ulps)
            if arithmetic.stochastic and format.size < 4:
                verdicts[name] = replace(verdicts[name], bias=bias.measure(result, outputs[name], format))
            if variant.formula and variant.reference:
                _cross_check(variant, call, name, result, arithmetic)
        else:
            verdicts[name] = exactly(result, outputs[name], format)
    return verdicts


def _as_the_original(variant: Variant, call: Call, name: str, actual: Array, device: Device) -> Verdict:
    assert variant.original
    expected, close = variant.original.compare(call, name, actual, device)
    return Verdict(np.flatnonzero(~close), lambda index: f"PopLibs' test expects {number(expected[index])}")


def _cross_check(variant: Variant, call: Call, name: str, term: Term, arithmetic: Arithmetic) -> None:
    """A family that gives both a formula and a reference has each checked by the other."""
    format = call.signature.outputs[name].format
    reference = expectation.reference(variant, call)[name]
    as_stored = intervals.nearest(reference, format)
    verdict = within_bound(term, as_stored, format, arithmetic, ulps=1)
    mask = expectation.masks(call).get(name)
    for index in verdict.wrong:
        if abs(as_stored[index]) <= format.largest and (mask is None or mask[index]):
            raise UsageError(
                f"{variant.name}: the reference and the formula disagree on {name}[{index}]: the reference "
                f"gives {number(reference[index])}; " + verdict.explain(index).replace("\n", "; ")
            )
