"""The table's variants, each with its reference and the scales that its faults need."""

import itertools
import math
from collections.abc import Iterator

from vertex_tests.families.scaled_add.reference import ScaledAddFormula, as_half
from vertex_tests.poplibs.scaled_add import original
from vertex_tests.spec.variant import Scalars, Variant
from vertices.families.scaled_add.estimate import estimated_cycles
from vertices.families.scaled_add.table import ROW_OF, SIGNATURES
from vertices.model.formats import FLOAT, HALF
from vertices.model.signature import Signature

FLAGS = {"scaleA": "--scale-a", "scaleB": "--scale-b", "tolerance": "--tolerance"}

# Half holds these badly: next to a tie on either side, at several magnitudes, by a hair, and out of range.
_BADLY_HELD = (
    1 + 2**-11,
    -(1 + 2**-11),
    1 + 2**-11 + 2**-20,
    -(1 + 2**-11 + 2**-20),
    1 + 2**-13,
    1331 / 1024 + 2**-14,
    -1331 / 1024 + 2**-17,
    1331 / 1024 - 2**-20,
    (1 + 2**-11) * 2**-9,
    -(1 + 3 * 2**-11) * 2**9,
    1.5 * 2**-24 - 2**-30,
    -20.4 * 2**-24,
    0.4 * 2**-24,
    -0.4 * 2**-24,
    66000.0,
    -3e5,
)


def _variant(signature: Signature) -> Variant:
    form = ROW_OF[signature.vertex].form
    types = tuple(signature.operands[name].format for name in ("A", "B"))
    formula = ScaledAddFormula(
        form, may_narrow_b=signature.vertex == "ScaledSubtractSupervisor" and types == (HALF, FLOAT)
    )
    switches, two = "tolerance" in signature.fields, len(form.scales) == 2
    plain = formula.with_two_scales if two else formula.with_one_scale
    switched = formula.with_two_switched if two else formula.with_one_switched
    return Variant(
        signature,
        "scaled-add",
        switched if switches else plain,
        paths=[{"tolerance": 1e-3}, {"tolerance": 1e-6}] if switches else [{}],
        corners=[*(_pairs() if two else ()), *(_around_the_tolerance(form.scales) if switches else ())],
        flags=FLAGS,
        swept_at={"scaleA": 0.9, "scaleB": 0.3, "tolerance": 1e-3},
        ramp_starts={"B": 200},
        estimate=estimated_cycles,
        original=original(signature),
        is_thorough=True,
    )


def _pairs() -> Iterator[Scalars]:
    """Scales that invite a shortcut only together."""
    for a, b in [*itertools.product((0, 1, -1), repeat=2), (2.5, 2.5), (2.5, -2.5), (0.5, 0.5)]:
        yield {"scaleA": a, "scaleB": b}


def _around_the_tolerance(scales: tuple[str, ...]) -> Iterator[Scalars]:
    """Each scale is badly held, and then both, by just more and by just less than the tolerance allows."""
    groups = dict.fromkeys([*zip(scales), scales])
    for names, scale in itertools.product(groups, _BADLY_HELD):
        error = abs(as_half(scale) / scale - 1)
        # The other scale is exact, and of a like size so that the two terms can cancel.
        other = -(2.0 ** min(max(round(math.log2(abs(scale))), -24), 15))
        for tolerance in (float(f"{0.98 * error:.3g}"), float(f"{1.02 * error:.3g}"), 0):
            yield {**dict.fromkeys(scales, other), **dict.fromkeys(names, scale), "tolerance": tolerance}


VARIANTS = [_variant(signature) for signature in SIGNATURES]
