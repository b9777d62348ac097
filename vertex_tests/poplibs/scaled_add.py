"""The data, host arithmetic and tolerances of PopLibs' ScaledAddCodeletsTest."""

from collections.abc import Iterable
from random import Random
from typing import Any

import numpy as np

from vertex_tests.generate import matrix
from vertex_tests.spec.jobs import Case
from vertex_tests.spec.variant import Original, Variant
from vertices.families.scaled_add.forms import Form
from vertices.families.scaled_add.table import ROW_OF
from vertices.machine.devices import Device
from vertices.machine.placement import Placement
from vertices.model.call import Call
from vertices.model.formats import HALF, INT, UNSIGNED, Array
from vertices.model.signature import Signature

CLIPPED_FROM = 65488.0


def original(signature: Signature) -> Original:
    format = signature.operands["A"].format

    def data(rng: np.random.Generator, length: int) -> Array:
        if format.is_float:
            return rng.uniform(0, 300, length)
        return rng.integers(-300 if format is INT else 0, 300, length, endpoint=True)

    return Original(data, _compare, _scales)


def _scales(signature: Signature, rng: Random) -> dict[str, Any]:
    """With a half involved, signs are chosen so that nothing cancels."""
    form = ROW_OF[signature.vertex].form
    formats = [operand.format for operand in signature.operands.values()]
    ranges: dict[str, tuple[float, float]] = dict.fromkeys(form.scales, (1, 10))
    if HALF not in formats and UNSIGNED not in formats:
        ranges = dict.fromkeys(form.scales, (-10, 10))
    elif form is Form.X_MINUS_AX_PLUS_BY:
        ranges["scaleA"] = (0, 0.5)
    elif form.subtracts and HALF in formats:
        ranges["scaleB"] = (-10, -1)
    return {name: round(rng.uniform(*ends), 4 if formats[0].is_float else 0) for name, ends in ranges.items()}


def _compare(call: Call, name: str, actual: Array, device: Device) -> tuple[Array, Array]:
    form, operands = ROW_OF[call.signature.vertex].form, call.signature.operands
    host = np.float32 if operands["A"].format.is_float else actual.dtype
    x, y, b = (call.values[field].astype(host) for field in ("A", "B", "scaleB"))
    a = call.values["scaleA"].astype(host) if "scaleA" in operands else np.ones(1, host)
    if form is Form.X_MINUS_AX_PLUS_BY:
        a = 1 - a
    expected = x * a - y * b if form.subtracts else x * a + y * b
    if not operands["A"].format.is_float:
        return expected, expected == actual

    has_half = HALF in (operands["A"].format, operands["B"].format)
    wanted, got = expected.astype(np.float64), actual.astype(np.float64)
    close = np.where(wanted == 0, abs(got) < 1e-5, abs(wanted - got) <= abs(wanted) * (0.003 if has_half else 1e-6))
    if has_half:
        clipped = abs(got) >= (HALF.largest if device.simulator else np.inf)
        close = np.where(clipped, wanted * np.sign(got) >= CLIPPED_FROM, close)
    return expected, close


def poplibs_call(variant: Variant) -> Iterable[Case]:
    sizes = [
        *((n,) for n in (1, 2, 3, 4, *range(8, 17), 23, 24, 25)),
        (47, 48, 49) if variant.signature.has_rows else (47,),
    ]
    return matrix.cases(
        variant, matrix.Fixed(sizes, {"tolerance": (1e-5, 1e-3)}, placements=[Placement()], original=True)
    )
