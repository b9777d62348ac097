"""`vertex-test group-norm`: PopART's GroupNormalization operator and its gradient."""

from vertex_tests.core.cases import Job
from vertex_tests.core.request import Request
from vertex_tests.core.variant import Operation, Variant
from vertex_tests.norms import choice
from vertex_tests.norms.case import OPERATOR, name_of
from vertices.model.formats import FLOAT, HALF

VARIANTS: list[Variant] = []  # its vertices are those of `norm`
OPERATIONS = [name_of(OPERATOR, format, FLOAT) for format in (HALF, FLOAT)]


def selected(request: Request) -> list[Variant]:
    return VARIANTS


def operations(request: Request) -> list[Operation]:
    return choice.operations(request, [OPERATOR])


def jobs(request: Request) -> list[Job]:
    return choice.jobs(request, [OPERATOR])
