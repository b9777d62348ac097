"""The ScaledAdd family, and what its flags select."""

from typing import Any

from vertex_tests.families.scaled_add.faults import CATALOGUE
from vertex_tests.families.scaled_add.options import COMMAND, Scales, Types, WithoutEffect
from vertex_tests.families.scaled_add.variants import FLAGS, VARIANTS
from vertex_tests.options.declaration import flag_of
from vertex_tests.options.groups import Cases
from vertex_tests.spec.family import Family
from vertex_tests.spec.request import Choice, Request
from vertex_tests.spec.variant import Variant
from vertices.errors import UsageError
from vertices.model.formats import format_of

_WHY_NO_EFFECT = {
    "group_tests": "every case runs on a tile of its own",
    "num_tiles": "every case runs on a tile of its own; -j sets the number of processes",
    "fp8_scale": "no ScaledAdd vertex takes FP8",
    "fp8_format": "no ScaledAdd vertex takes FP8",
}


def _choose(request: Request) -> Choice:
    variants, flags = _of_the_types(request), request.given.of(Scales)
    given = {"scaleA": flags.scale_a, "scaleB": flags.scale_b, "tolerance": flags.tolerance}
    scalars = {field: values for field, values in given.items() if values}
    notes = [f"{flag_of(name)} has no effect: {_WHY_NO_EFFECT[name]}" for name in request.given.among(WithoutEffect)]
    notes += [
        f"{FLAGS[field]} has no effect: no selected variant has a {field} field"
        for field in scalars
        if not any(field in variant.signature.fields for variant in request.select(variants))
    ]
    has_sizes = bool(request.given.of(Cases).size)

    def fixed(variant: Variant) -> dict[str, Any]:
        """With --size, the original has a default tolerance, and multiplies by tolerances even without the field."""
        fields = variant.signature.fields
        own = {
            name: values for name, values in scalars.items() if name in fields or (has_sizes and name == "tolerance")
        }
        return own | ({"tolerance": [1e-3]} if has_sizes and "tolerance" in fields and not flags.tolerance else {})

    return Choice(variants, fixed, notes=notes)


def _of_the_types(request: Request) -> list[Variant]:
    """The variants that the type flags leave. An empty choice is refused with the nearest that exist."""
    named = [variant for variant in VARIANTS if request.is_named(variant.name)]
    misses = {variant: _misses(request.given.of(Types), variant) for variant in named}
    if named and min(misses.values()) > 0:
        nearest = ", ".join(variant.name for variant in sorted(named, key=misses.__getitem__)[:4])
        raise UsageError(f"no implemented combination has these types and flags; the nearest: {nearest}")
    return [variant for variant in named if not misses[variant]]


def _misses(flags: Types, variant: Variant) -> int:
    signature, wanted = variant.signature, {"A": flags.data_a_type, "B": flags.data_b_type, "scaleB": flags.scale_type}
    misses = sum(
        signature.operands[name].format not in map(format_of, types) for name, types in wanted.items() if types
    )
    return misses + bool(flags.constrainedAB and signature.arguments["constrainedAB"] not in flags.constrainedAB)


FAMILY = Family.of(COMMAND, VARIANTS, choose=_choose, faults=CATALOGUE.faults)
