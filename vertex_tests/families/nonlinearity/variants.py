"""The table's variants, each with its formula."""

from vertex_tests.families.nonlinearity.reference import DERIVATIVES, FUNCTIONS, IN_FLOAT, NonLinearityFormula
from vertex_tests.poplibs.nonlinearity import original
from vertex_tests.spec.variant import Variant
from vertices.families.nonlinearity.table import SIGNATURES
from vertices.model.signature import Signature


def _variant(signature: Signature) -> Variant:
    (output,) = signature.outputs
    formula = NonLinearityFormula(signature.arguments["kind"], signature.arguments["T"], output)
    return Variant(
        signature,
        "nonlinearity",
        formula.gradient if output == "inGrad" else formula.forward,
        arithmetic=None if formula.kind == "RELU" else IN_FLOAT,
        swept_at={"outGrad": 1},
        original=original((DERIVATIVES if output == "inGrad" else FUNCTIONS)[formula.kind]),
    )


VARIANTS = [_variant(signature) for signature in SIGNATURES]
