"""`vertex-test scaled-add`: the flags of PopLibs' ScaledAddCodeletsTest."""

from typing import Any

from vertex_tests.families.scaled_add.variants import VARIANTS
from vertex_tests.spec.cases import Job
from vertex_tests.spec.request import Request
from vertex_tests.spec.variant import Variant
from vertices.errors import UsageError
from vertices.model.formats import format_of

_TYPE_FLAGS = {"data_a_type": "A", "data_b_type": "B", "scale_type": "scaleB"}
_SCALE_FLAGS = {"scale_a": "scaleA", "scale_b": "scaleB", "tolerance": "tolerance"}
_NO_EFFECT = {
    "group_tests": "every case runs on a tile of its own",
    "num_tiles": "every case runs on a tile of its own; -j sets the number of processes",
    "fp8_scale": "no ScaledAdd vertex takes FP8",
    "fp8_format": "no ScaledAdd vertex takes FP8",
}


def jobs(request: Request) -> list[Job]:
    for option, reason in _NO_EFFECT.items():
        if request.option(option) is not None:
            request.note(f"--{option.replace('_', '-')} has no effect: {reason}")
    if request.option("cycle_threshold") is not None and not request.option("compare_cycles"):
        request.note("--cycle-threshold has no effect without --compare-cycles")
    variants = selected(request)
    for option, field in _SCALE_FLAGS.items():
        if request.option(option) and not any(
            field in variant.signature.fields for variant in request.select(variants)
        ):
            request.note(f"--{option.replace('_', '-')} has no effect: no selected variant has a {field} field")
    return request.jobs(variants, lambda variant: fixed_scalars(request, variant))


def selected(request: Request) -> list[Variant]:
    """The variants that the type flags leave. An empty choice is refused with the nearest that exist."""
    named = [variant for variant in VARIANTS if request.is_named(variant.name)]
    misses = {variant: _misses(request, variant) for variant in named}
    if named and min(misses.values()) > 0:
        nearest = ", ".join(variant.name for variant in sorted(named, key=misses.__getitem__)[:4])
        raise UsageError(f"no implemented combination has these types and flags; the nearest: {nearest}")
    return [variant for variant in named if not misses[variant]]


def fixed_scalars(request: Request, variant: Variant) -> dict[str, Any]:
    # With --size the original multiplies by the tolerances even where a variant has no such field.
    multiplies_anyway = ("tolerance",) if request.option("size") else ()
    return {
        field: request.option(option)
        for option, field in _SCALE_FLAGS.items()
        if request.option(option) and field in (*variant.signature.fields, *multiplies_anyway)
    } | ({"tolerance": [1e-3]} if _takes_default_tolerance(request, variant) else {})


def _takes_default_tolerance(request: Request, variant: Variant) -> bool:
    return bool(request.option("size")) and not request.option("tolerance") and "tolerance" in variant.signature.fields


def _misses(request: Request, variant: Variant) -> int:
    signature = variant.signature
    misses = sum(
        signature.operands[field].format not in map(format_of, request.option(option))
        for option, field in _TYPE_FLAGS.items()
        if request.option(option)
    )
    constrained = request.option("constrainedAB")
    return misses + bool(constrained and signature.arguments["constrainedAB"] not in constrained)
