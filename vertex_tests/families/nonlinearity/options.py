"""The flags of PopLibs' NonLinearity1D test."""

from dataclasses import dataclass

from vertex_tests.options.declaration import Command, option, switch
from vertex_tests.options.groups import Cases, DataType, Texts


@dataclass(frozen=True)
class Functions(DataType):
    nl_type: Texts = option("KIND…", str, "sigmoid, relu, tanh, gelu, gelu_erf or swish")
    test_fwd: bool | None = switch("test the forward vertices (true)", None)
    test_bwd: bool = switch("test the gradient vertices (true)", True)
    fwd_inplace: bool | None = switch("test only the forward vertices that work in place, or only the others", None)


COMMAND = Command(
    "nonlinearity",
    "GELU, SWISH, and six gradients",
    "vertex_tests.families.nonlinearity.family:FAMILY",
    own=(Functions, Cases),
    selecting=(Functions,),
)
