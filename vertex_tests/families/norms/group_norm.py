"""`vertex-test group-norm`: PopART's GroupNormalization operator and its gradient."""

from vertex_tests.families.norms import choice
from vertex_tests.families.norms.case import OPERATOR, name_of
from vertex_tests.spec.cases import Job
from vertex_tests.spec.request import Request
from vertex_tests.spec.variant import Operation, Variant
from vertices.model.formats import FLOAT, HALF

VARIANTS: list[Variant] = []  # its vertices are those of `norm`
OPERATIONS = [name_of(OPERATOR, format, FLOAT) for format in (HALF, FLOAT)]


def selected(request: Request) -> list[Variant]:
    return VARIANTS


def operations(request: Request) -> list[Operation]:
    return choice.operations(request, [OPERATOR])


def jobs(request: Request) -> list[Job]:
    return choice.jobs(request, [OPERATOR])
