"""The table's variants, each with its reference and its data."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from vertex_tests.families.multi_slice import data, reference
from vertex_tests.spec.variant import Scalars, Variant
from vertices.families.multi_slice.table import SIGNATURES
from vertices.model.call import Size
from vertices.model.signature import Signature

_FORMULAS: dict[str, Any] = {
    "MultiSlice": reference.vertex_slice,
    "MultiUpdate": reference.vertex_update,
    "MultiUpdateOp": partial(reference.vertex_update_op, scale=None),
    "ScaledMultiUpdateOp": reference.vertex_update_op,
}


def _extremes(signature: Signature) -> Iterator[tuple[Size, Scalars]]:
    """A single index with rows of every length, the longest rows, and the most."""
    format = signature.arguments["T"]
    step = 2 if signature.arguments.get("subwordWrites") is False and format.size == 2 else 1
    for width in (*range(step, 30, step), 100, 256, 1000):
        yield (1,), {"regionSize": width}
    yield (2,), {"regionSize": 65535 // max(format.size // 2, 1) // step * step, "numBaseElements": 2}
    yield (3000,), {"regionSize": step, "numBaseElements": 70_000}
    yield (300,), {"regionSize": 300, "numBaseElements": 230}


VARIANTS = [
    Variant(
        signature,
        "multi-slice",
        _FORMULAS[signature.vertex],
        tailor={
            "offsets": data.vertex_offsets,
            **({"subT": data.vertex_slices} if "op" in signature.arguments else {}),
        },
        extra_cases=list(_extremes(signature)),
    )
    for signature in SIGNATURES
]
