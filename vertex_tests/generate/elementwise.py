"""Whether each of a variant's results depends only on the inputs in the same place."""

from random import Random

import numpy as np

from vertex_tests.generate.inputs import call_of
from vertex_tests.generate.scalars import completed
from vertex_tests.numerics.terms import Term
from vertex_tests.spec import expectation
from vertex_tests.spec.cases import VertexCase
from vertex_tests.spec.variant import Scalars, Variant
from vertices.model.call import Call
from vertices.model.formats import Array

_PROBE = 61  # elements


def is_elementwise(variant: Variant, scalars: Scalars | None = None) -> bool:
    """By its declaration, and by shuffling one call's inputs."""
    signature = variant.signature
    vectors = {name: each for name, each in signature.operands.items() if each.writes or not each.scalar}
    is_plain = all(
        each.length is None
        and each.rows == signature.has_rows
        and not (each.scalar or each.generate or each.derive or each.extents or each.unit > 1)
        and not getattr(each, "mask", None)
        for each in vectors.values()
    )
    if (
        not is_plain
        or signature.is_restricted
        or signature.requires
        or signature.results != signature.outputs
        or variant.accept
    ):
        return False
    size = (min(_PROBE, signature.size_limit),)
    call = call_of(VertexCase(variant, size, completed(signature, size, scalars or {}, Random(0))))
    order = np.random.default_rng(0).integers(size[0] // 2, size=size[0])  # some twice, some not at all
    shuffled = {**call.values, **{name: call.values[name][order] for name in signature.free_vectors}}
    with np.errstate(all="ignore"):
        before, after = (_values(variant, each) for each in (call, Call(signature, size, shuffled, call.lengths)))
    return bool(before) and all(np.array_equal(before[name][order], after[name], equal_nan=True) for name in before)


def _values(variant: Variant, call: Call) -> dict[str, Array]:
    results = expectation.expected(variant, call)
    return {
        name: np.ravel(each.value if isinstance(each, Term) else each).astype(float) for name, each in results.items()
    }
