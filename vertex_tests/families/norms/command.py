"""`vertex-test norm`: the flags of PopLibs' norm_layer test."""

from vertex_tests.families.norms import choice
from vertex_tests.families.norms.case import KINDS, name_of
from vertex_tests.families.norms.variants import VARIANTS
from vertex_tests.fronts.commands import BATCH_AND_LAYER, NORMS
from vertex_tests.spec.cases import Job
from vertex_tests.spec.request import Request
from vertex_tests.spec.variant import Operation, Variant

OPERATIONS = [name_of(kind, format, partials) for kind in KINDS for format, partials in choice.TYPES]


def selected(request: Request) -> list[Variant]:
    """The vertices have matrices of their own, unless the flags describe a norm."""
    describes_a_norm = any(request.option(option.name) is not None for option in (*NORMS, *BATCH_AND_LAYER))
    return [] if describes_a_norm else VARIANTS


def operations(request: Request) -> list[Operation]:
    return choice.operations(request, KINDS)


def jobs(request: Request) -> list[Job]:
    has_one_norm = any(map(request.option, ("dims", "fwd_in_file", "bwd_in_file")))
    usual = ["GN" if request.option("num_groups") else "BN"] if has_one_norm else list(KINDS)
    return [*request.jobs(selected(request)), *choice.jobs(request, request.option("norm_type") or usual)]
