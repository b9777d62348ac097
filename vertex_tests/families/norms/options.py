"""The flags of PopLibs' norm_layer test, and of PopART's operator."""

from dataclasses import dataclass

from vertex_tests.options import values
from vertex_tests.options.declaration import Command, option, switch
from vertex_tests.options.groups import Cases, DataType, ManyTiles, Texts
from vertex_tests.options.values import integer, number, one_of, path


@dataclass(frozen=True)
class AnyNorm(DataType, ManyTiles):
    dims: tuple[list[int], ...] = option("{B,C,...}…", values.shape, "run one norm of this shape, not the matrix")
    num_groups: int | None = option("N", integer(0), "of a group norm (1)")
    eps: float | None = option("VALUE", number, "added to the variance (1e-5)", aliases=("--epsilon",))
    stable_algo_for_stats: bool | None = switch(
        "take the mean off before squaring", None, aliases=("--enableStableNorm",)
    )
    strided_channel_grouping: bool | None = switch(
        "channel c is in group c mod groups", None, aliases=("--groupNormStridedChannelGrouping",)
    )
    data_pattern: str | None = option(
        "NAME", one_of("varied", "offset", "constant", "poplibs"), "varied, offset or constant"
    )
    fwd_in_file: str | None = option("FILE", path, "the activations, as .npy")
    bwd_in_file: str | None = option("FILE", path, "the incoming gradients, as .npy")
    profile: bool = switch("print the steps, with their tiles and memory")


@dataclass(frozen=True)
class Layer(AnyNorm):
    norm_type: Texts = option("TYPE…", one_of("BN", "GN", "LN", "IN"), "BN, GN, LN or IN")
    partials_type: str | None = option("TYPE", str, "of the second moment: float (default) or half")
    unbiased_var_estimate: bool | None = switch("scale the variance by n/(n - 1)", None)
    learning_rate: float | None = option("VALUE", number, "of the parameter update (0.01)")
    update_vertex: str | None = option("VARIANT", str, "the ScaledAdd variant that updates the parameters")


NORM = Command(
    "norm", "batch, group, layer and instance norm", "vertex_tests.families.norms.family:NORMS", own=(Layer, Cases)
)
GROUP_NORM = Command(
    "group-norm", "PopART's GroupNormalization operator", "vertex_tests.families.norms.family:POPART", own=(AnyNorm,)
)
