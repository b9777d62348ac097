"""The non-linearities, and what their flags select."""

from vertex_tests.families.nonlinearity.faults import CATALOGUE
from vertex_tests.families.nonlinearity.options import COMMAND, Functions
from vertex_tests.families.nonlinearity.variants import VARIANTS
from vertex_tests.spec.family import Family
from vertex_tests.spec.request import Choice, Request
from vertices.errors import UsageError, unknown
from vertices.families.nonlinearity.table import KINDS
from vertices.model.formats import FLOAT, HALF, format_of


def _choose(request: Request) -> Choice:
    flags = request.given.of(Functions)
    formats = [format_of(name) for name in flags.data_type or (HALF, FLOAT)]
    kinds = [kind.upper().rpartition("::")[2] for kind in flags.nl_type]
    if request.given.command == COMMAND.name and not {HALF, FLOAT}.issuperset(formats):
        raise UsageError("the non-linearities exist for half and float")
    if misspelled := [kind for kind in kinds if kind not in KINDS]:
        raise unknown("non-linearity", misspelled[0], KINDS)
    in_place = flags.fwd_inplace
    forward = [
        variant
        for variant in VARIANTS
        if "data" in variant.signature.fields and in_place in (None, "data" in variant.signature.outputs)
        if flags.test_fwd is not False
    ]
    gradients = [variant for variant in VARIANTS if "inGrad" in variant.signature.fields and flags.test_bwd]

    is_narrowed_otherwise = request.settings.codelets or request.names.vertex or request.names.vertexRE
    if flags.test_fwd or (flags.test_fwd is None and (in_place is not None or not is_narrowed_otherwise)):
        existing = {variant.signature.arguments["kind"] for variant in forward}
        if missing := [kind for kind in kinds if kind not in existing]:
            direction = "out-of-place forward" if in_place is False else "forward"
            raise UsageError(
                f"there is no {direction} {missing[0]} vertex: GELU and SWISH exist in "
                "place, and SWISH out of place. To test the gradient alone, add --test-fwd=false"
            )
    variants = [
        variant
        for variant in (*forward, *gradients)
        if variant.signature.arguments["T"] in formats and variant.signature.arguments["kind"] in (kinds or KINDS)
    ]
    notes = []
    if flags.test_fwd is False and in_place is not None:
        notes.append("--fwd-inplace has no effect with --test-fwd=false")
    return Choice(variants, notes=notes)


FAMILY = Family.of(COMMAND, VARIANTS, choose=_choose, faults=CATALOGUE.faults)
