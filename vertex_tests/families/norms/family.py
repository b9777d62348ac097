"""The norms, and PopART's GroupNormalization operator, whose vertices are theirs."""

from dataclasses import replace
from functools import partial

from vertex_tests.families.norms.case import KINDS, OPERATOR, name_of
from vertex_tests.families.norms.choice import TYPES, choose
from vertex_tests.families.norms.faults import CATALOGUE
from vertex_tests.families.norms.options import GROUP_NORM, NORM, Layer
from vertex_tests.families.norms.variants import VARIANTS
from vertex_tests.spec.family import Family
from vertex_tests.spec.request import Choice, Request
from vertices.model.formats import FLOAT, HALF


def _choose_norms(request: Request) -> Choice:
    """The vertices have matrices of their own, unless the flags describe a norm."""
    flags = request.given.of(Layer)
    has_one_norm = flags.dims or flags.fwd_in_file or flags.bwd_in_file
    usual = ["GN" if flags.num_groups else "BN"] if has_one_norm else list(KINDS)
    return replace(choose(request, flags.norm_type or usual), variants=[] if request.given.among(Layer) else VARIANTS)


NORMS = Family.of(
    NORM,
    VARIANTS,
    choose=_choose_norms,
    operation_names=[name_of(kind, format, partials) for kind in KINDS for format, partials in TYPES],
    faults=CATALOGUE.faults,
)
POPART = Family.of(
    GROUP_NORM,
    [],
    choose=partial(choose, kinds=[OPERATOR]),
    operation_names=[name_of(OPERATOR, format, FLOAT) for format in (HALF, FLOAT)],
    faults=CATALOGUE.faults,
)
