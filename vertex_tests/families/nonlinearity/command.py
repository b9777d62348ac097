"""`vertex-test nonlinearity`: the flags of PopLibs' NonLinearity1D test."""

from vertex_tests.families.nonlinearity.reference import IN_FLOAT, Formula
from vertex_tests.poplibs.nonlinearity import ORIGINAL
from vertex_tests.spec.cases import Job
from vertex_tests.spec.request import Request
from vertex_tests.spec.variant import Variant
from vertices.errors import UsageError, unknown
from vertices.families.nonlinearity.table import KINDS, SIGNATURES
from vertices.model.formats import FLOAT, HALF, format_of
from vertices.model.signature import Signature


def _variant(signature: Signature) -> Variant:
    (output,) = signature.outputs
    formula = Formula(signature.arguments["kind"], signature.arguments["T"], output)
    return Variant(
        signature,
        "nonlinearity",
        formula.gradient if output == "inGrad" else formula.forward,
        arithmetic=None if formula.kind == "RELU" else IN_FLOAT,
        original=ORIGINAL,
    )


VARIANTS = [_variant(signature) for signature in SIGNATURES]


def jobs(request: Request) -> list[Job]:
    return request.jobs(selected(request))


def selected(request: Request) -> list[Variant]:
    formats = [format_of(name) for name in request.option("data_type") or (HALF, FLOAT)]
    kinds = [kind.upper().rpartition("::")[2] for kind in request.option("nl_type") or ()]
    if request.option("command") == "nonlinearity" and not {HALF, FLOAT}.issuperset(formats):
        raise UsageError("the non-linearities exist for half and float")
    for kind in set(kinds) - set(KINDS):
        raise unknown("non-linearity", kind, KINDS)
    in_place = request.option("fwd_inplace")
    forward = [
        variant
        for variant in VARIANTS
        if "data" in variant.signature.fields and in_place in (None, "data" in variant.signature.outputs)
    ]
    gradients = [variant for variant in VARIANTS if "inGrad" in variant.signature.fields]

    if request.option("test_fwd") is False:
        forward = []
        if in_place is not None:
            request.note("--fwd-inplace has no effect with --test-fwd=false")
    elif request.option("test_fwd") or in_place is not None or not _is_narrowed_otherwise(request):
        for kind in set(kinds) - {variant.signature.arguments["kind"] for variant in forward}:
            raise UsageError(
                f"there is no {'out-of-place ' * (in_place is False)}forward {kind} vertex: GELU and SWISH exist in "
                "place, and SWISH out of place. To test the gradient alone, add --test-fwd=false"
            )
    return [
        variant
        for variant in (*forward, *(gradients if request.option("test_bwd") is not False else ()))
        if variant.signature.arguments["T"] in formats and variant.signature.arguments["kind"] in (kinds or KINDS)
    ]


def _is_narrowed_otherwise(request: Request) -> bool:
    return any(map(request.option, ("codelets", "vertex", "vertexRE")))
