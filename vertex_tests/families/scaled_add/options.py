"""The flags of PopLibs' ScaledAddCodeletsTest."""

from dataclasses import dataclass

from vertex_tests.options.declaration import Command, option
from vertex_tests.options.groups import Cases, Texts
from vertex_tests.options.values import boolean, integer, number, number_from, one_of


@dataclass(frozen=True)
class Types:
    data_a_type: Texts = option("TYPE…", str, "half, float, int or uint")
    data_b_type: Texts = option("TYPE…", str, "half, float, int or uint")
    scale_type: Texts = option("TYPE…", str, "half, float, int or uint")
    constrainedAB: tuple[bool, ...] = option("BOOL…", boolean, "whether A and B must lie in different memory elements")


@dataclass(frozen=True)
class Scales:
    scale_a: tuple[float, ...] = option("VALUE…", number, "the scale of A")
    scale_b: tuple[float, ...] = option("VALUE…", number, "the scale of B")
    tolerance: tuple[float, ...] = option("VALUE…", number_from(0), "the field of the mixed-precision vertices")


@dataclass(frozen=True)
class WithoutEffect:
    group_tests: int | None = option("N", integer(0), "accepted, to no effect", implicit=0)
    num_tiles: int | None = option("N", integer(0), "accepted, to no effect")
    fp8_scale: int | None = option("N", integer(-32, 31), "accepted, to no effect", implicit=0)
    fp8_format: str | None = option("FORMAT", one_of("F143", "F152"), "accepted, to no effect", implicit="F143")


COMMAND = Command(
    "scaled-add",
    "A += b·B and its relatives",
    "vertex_tests.families.scaled_add.family:FAMILY",
    own=(Types, Scales, Cases, WithoutEffect),
    selecting=(Types,),
    scalars=(Scales,),
    in_pytest=True,
)
