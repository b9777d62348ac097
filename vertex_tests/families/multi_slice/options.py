"""The flags of PopLibs' PlannedMultiSliceUpdateTest."""

from dataclasses import dataclass

from vertex_tests.options import values
from vertex_tests.options.declaration import Command, option, switch
from vertex_tests.options.groups import Cases, DataType, ManyTiles, Texts
from vertex_tests.options.values import integer, number, number_from, one_of, path


@dataclass(frozen=True)
class Actions(DataType):
    update: bool | None = switch("test a multi-update, not a multi-slice", None)
    operation: str | None = option("OP", one_of("ADD", "MAX", "MUL", "none"), "of an update: ADD, MAX or MUL")


@dataclass(frozen=True)
class Planned(ManyTiles):
    shape: tuple[list[int], ...] = option("{D,E}…", values.shape, "of the base matrix ({100,9})")
    num_indices: int | None = option("N", integer(0), "in each group (200)")
    indices: tuple[int, ...] = option("INDEX…", integer(-(2**62)), "these indices, in place of generated ones")
    index_pattern: Texts = option("NAME…", one_of("random", "equal", "sorted", "ends"), "random, equal, sorted or ends")
    indices_are_sorted: bool = switch("sort the indices, and tell the vertices so")
    group_size: int = option("G", integer(1), "the number of independent problems (1)", 1)
    scale: float | None = option("VALUE", number, "of an ADD (1)")
    scale_type: str | None = option("TYPE", str, "of an ADD to half data: half (default) or float")
    partial_type: str | None = option("TYPE", str, "of an ADD's partial sums (the data type)")
    ipus: int = option("N", integer(1, 16), "the number of IPUs (1)", 1)
    grain_size: int | None = option("N", integer(1), "the plan's unslicedGrainSize")
    available_memory_proportion: float = option("SHARE", number_from(0), "of a tile, for temporaries (0.6)", 0.6)
    plan_constraints: str | None = option("JSON", str, "such as '{\"lookupSerialSplit\": 2}'")
    plan_constraints_file: str | None = option("FILE", path, "the same, in a file")
    slice_options: str | None = option("JSON", str, "PopLibs' options for the operation")
    profile_dir: str | None = option("DIR", path, "write the plan, and each tile's memory and work")
    fp8_format: str | None = option("FORMAT", one_of("F143", "F152"), "of quarter data", implicit="F143")
    fp8_scale: int | None = option("N", integer(-32, 31), "quarter data is scaled by 2 to this power", implicit=0)


COMMAND = Command(
    "multi-slice",
    "planned gather and scatter over many tiles",
    "vertex_tests.families.multi_slice.family:FAMILY",
    own=(Actions, Planned, Cases),
)
