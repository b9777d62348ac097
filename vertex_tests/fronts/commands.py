"""The one table of options, from which the command line and the pytest plugin are generated."""

from collections.abc import Callable
from typing import Any, NamedTuple

from vertex_tests.spec import values
from vertex_tests.spec.values import boolean, integer, number, number_from, one_of, path


class Option(NamedTuple):
    flags: str
    metavar: str
    parse: Callable[[str], Any]
    help: str
    implicit: Any = None  # the value of the bare flag, if it may stand bare

    @property
    def name(self) -> str:
        return self.flags.split()[-1].removeprefix("--").replace("-", "_")

    def keywords(self) -> dict[str, Any]:
        """For `add_argument`. A metavar that ends in … takes many values; one in + may be repeated."""
        keywords = {"type": self.parse, "metavar": self.metavar.rstrip("…+"), "help": self.help}
        if self.metavar.endswith("…"):
            return keywords | {"nargs": "+", "action": "extend"}
        if self.metavar.endswith("+"):
            return keywords | {"action": "append"}
        return keywords if self.implicit is None else keywords | {"nargs": "?", "const": self.implicit}


def switch(flag: str, help: str) -> Option:
    return Option(flag, "BOOL", boolean, help, implicit=True)


# fmt: off
SELECTION = (
    Option("--vertex", "NAME…", str, "vertices, or single variants such as 'ScaledAdd2D<int,int,int,false>'"),
    Option("--vertexRE", "REGEX", values.regex, "searched for in the vertex's name and in the variant's"),
)
KERNELS = (
    Option("--codelets", "FILE…", path, "test these .py or .cpp kernels; only the variants they define are run"),
    Option("--family", "FILE", path, "a .py file that declares families of your own"),
    Option("--bind", "CLASS=VARIANT…", str, "judge a C++ class as that variant"),
    Option("-I --include-dir", "DIR+", path, "passed to the C++ compiler"),
    Option("-D --define", "NAME[=VALUE]+", str, "passed to the C++ compiler"),
)
JUDGING = (
    Option("--device-type", "DEVICE", str, "Sim2 (default), Sim21, Cpu, IpuModel2 or IpuModel21"),
    Option("--oracle", "ORACLE", one_of("bound", "exact", "poplibs"), "bound (default), exact or poplibs"),
    Option("--ulps", "N", number_from(0), "widen the bound by N ULPs, for a deliberately approximate kernel"),
    Option("--over-read", "BYTES", integer(0, 4096), "how far past an operand a simulator may load (48)"),
    Option("--timeout", "SECONDS", number_from(0, inclusive=False), "for one run of a kernel (10)"),
    switch("--disable-fp-exceptions", "allow arithmetic on padding"),
    Option("--stochastic-rounding", "SEED", integer(0), "round stochastically, and test for bias", implicit=1),
    switch("--ignore-data", "do not judge the results' values"),
    Option("--random-seed", "SEED", integer(0), "seeds the cases and their data (1); 0 gives a ramp", implicit=1),
)
REPORTING = (
    Option("--json", "FILE", path, "write the report"),
    Option("--xfail", "REGEX:KIND…", str, "expect findings of that kind in those variants, strictly"),
    Option("--save-failures", "DIR", path, "keep the smallest case of each failure, to run again with pytest"),
    switch("--debug", "one process, no timeout, and a stop at the first offending access"),
    Option("--shard", "I/N", values.shard, "run the I-th of N equal shares of the variants"),
    switch("--print-buffers", "print every case's inputs and outputs"),
    switch("--report", "print each variant's loads and stores"),
)
RUNNING = (
    Option("-j --jobs", "N", integer(1, 256), "processes (one for each core, up to 8)"),
    Option("--options-file", "FILE+", str, "more options, as on the command line; also @FILE"),
)
CASES = (
    Option("--size", "SIZE…", values.size, "N, [a,b,c] or RxC: run just the product of the flags, not the matrix"),
    Option("--set", "FIELD=VALUE…", values.assignment, "fix a field, to a number or to [a,b,c]"),
    Option("--pattern", "NAME…", str, "the kind of data, such as plain, cancel or special"),
    Option("--placement", "STYLE…", str, "near, next, far, ends, high or straddle, then [-reversed][:N]"),
    Option("--worker-order", "DIGITS…", values.worker_order, "the order in which the workers run, such as 543210"),
    Option("--align-start", "N…", integer(0, 7), "start vectors N bytes past an 8-byte boundary, where they may"),
    Option("--offset-operands", "BYTES", values.offset, "from A's start to B's; 0: back to back", implicit=0),
)
SCALED_ADD_TYPES = (
    Option("--data-a-type", "TYPE…", str, "half, float, int or uint"),
    Option("--data-b-type", "TYPE…", str, "half, float, int or uint"),
    Option("--scale-type", "TYPE…", str, "half, float, int or uint"),
    Option("--constrainedAB", "BOOL…", boolean, "whether A and B must lie in different memory elements"),
)
SCALES = (
    Option("--scale-a", "VALUE…", number, "the scale of A"),
    Option("--scale-b", "VALUE…", number, "the scale of B"),
    Option("--tolerance", "VALUE…", number_from(0), "the field of the mixed-precision vertices"),
)
CYCLES = (
    switch("--cycles", "print each case's cycles, as modelled from its log"),
    Option("--compare-cycles", "DEVICE", str, "with the estimate, or with another device", implicit="estimated"),
    Option("--cycle-threshold", "PERCENT", number_from(0), "the difference at which a comparison fails (10)"),
)
PLOT = Option("--plot", "FILE", path, "draw one variant's errors and their bound, as .png, .svg or .pdf")
FRACTION = Option("--fraction", "SHARE", values.fraction, "sweep only this share of the inputs, such as 0.001")
DATA_TYPE = Option("--data-type", "TYPE…", str, "the element type, such as half or float")
NONLINEARITY = (
    DATA_TYPE,
    Option("--nl-type", "KIND…", str, "sigmoid, relu, tanh, gelu, gelu_erf or swish"),
    switch("--test-fwd", "test the forward vertices (true)"),
    switch("--test-bwd", "test the gradient vertices (true)"),
    switch("--fwd-inplace", "test only the forward vertices that work in place, or only the others"),
)
MACHINE = (
    Option("--tiles-per-ipu", "N", integer(1, 1472), "the most tiles that an operation may use"),
    switch("--compile-only", "plan, and stop"),
)
QUARTER = (
    Option("--fp8-format", "FORMAT", one_of("F143", "F152"), "of quarter data", implicit="F143"),
    Option("--fp8-scale", "N", integer(-32, 31), "quarter data is scaled by 2 to this power", implicit=0),
)
MULTI_SLICE = (
    DATA_TYPE,
    switch("--update", "test a multi-update, not a multi-slice"),
    Option("--operation", "OP", one_of("ADD", "MAX", "MUL", "none"), "of an update: ADD, MAX or MUL"),
)
PLANNED = (
    Option("--shape", "{D,E}…", values.shape, "of the base matrix ({100,9})"),
    Option("--num-indices", "N", integer(0), "in each group (200)"),
    Option("--indices", "INDEX…", integer(-(2**62)), "these indices, in place of generated ones"),
    Option("--index-pattern", "NAME…", one_of("random", "equal", "sorted", "ends"), "random, equal, sorted or ends"),
    switch("--indices-are-sorted", "sort the indices, and tell the vertices so"),
    Option("--group-size", "G", integer(1), "the number of independent problems (1)"),
    Option("--scale", "VALUE", number, "of an ADD (1)"),
    Option("--scale-type", "TYPE", str, "of an ADD to half data: half (default) or float"),
    Option("--partial-type", "TYPE", str, "of an ADD's partial sums (the data type)"),
    Option("--ipus", "N", integer(1, 16), "the number of IPUs (1)"),
    Option("--grain-size", "N", integer(1), "the plan's unslicedGrainSize"),
    Option("--available-memory-proportion", "SHARE", number_from(0), "of a tile, for temporaries (0.6)"),
    Option("--plan-constraints", "JSON", str, "such as '{\"lookupSerialSplit\": 2}'"),
    Option("--plan-constraints-file", "FILE", path, "the same, in a file"),
    Option("--slice-options", "JSON", str, "PopLibs' options for the operation"),
    Option("--profile-dir", "DIR", path, "write the plan, and each tile's memory and work"),
    *MACHINE,
    *QUARTER,
)
NORMS = (
    DATA_TYPE,
    Option("--dims", "{B,C,...}…", values.shape, "run one norm of this shape, not the default matrix"),
    Option("--num-groups", "N", integer(0), "of a group norm (1)"),
    Option("--epsilon --eps", "VALUE", number, "added to the variance (1e-5)"),
    switch("--enableStableNorm --stable-algo-for-stats", "take the mean off before squaring"),
    switch("--groupNormStridedChannelGrouping --strided-channel-grouping", "channel c is in group c mod groups"),
    Option("--data-pattern", "NAME", one_of("varied", "offset", "constant", "poplibs"), "varied, offset or constant"),
    Option("--fwd-in-file", "FILE", path, "the activations, as .npy"),
    Option("--bwd-in-file", "FILE", path, "the incoming gradients, as .npy"),
    switch("--profile", "print the steps, with their tiles and memory"),
    *MACHINE,
)
BATCH_AND_LAYER = (
    Option("--norm-type", "TYPE…", one_of("BN", "GN", "LN", "IN"), "BN, GN, LN or IN"),
    Option("--partials-type", "TYPE", str, "of the second moment: float (default) or half"),
    switch("--unbiased-var-estimate", "scale the variance by n/(n - 1)"),
    Option("--learning-rate", "VALUE", number, "of the parameter update (0.01)"),
    Option("--update-vertex", "VARIANT", str, "the ScaledAdd variant that updates the parameters"),
)
WITHOUT_EFFECT = (
    Option("--group-tests", "N", integer(0), "accepted, to no effect", implicit=0),
    Option("--num-tiles", "N", integer(0), "accepted, to no effect"),
    *(option._replace(help="accepted, to no effect") for option in QUARTER),
)
FUZZ = (
    Option("--max-examples", "N", integer(1), "cases drawn for each variant"),
)
# fmt: on

FAMILIES_OWN = (*SCALED_ADD_TYPES, *SCALES, *CYCLES, *NONLINEARITY)
COMMON = (*SELECTION, *KERNELS, *JUDGING, *REPORTING, *RUNNING)

_NOT_IN_A_SWEEP = ("oracle", "ignore_data", "random_seed", "print_buffers", "report", "family")


class Command(NamedTuple):
    module: str
    help: str
    options: tuple[Option, ...]


# A family's module has `VARIANTS`, `selected(request)` and `jobs(request)`. If it has operations with
# names of their own, it also has `OPERATIONS` and `operations(request)`.
FAMILIES = {
    "scaled-add": Command(
        "vertex_tests.families.scaled_add.command",
        "A += b·B and its relatives",
        (*SCALED_ADD_TYPES, *SCALES, *CASES, *COMMON, *CYCLES, PLOT, *WITHOUT_EFFECT),
    ),
    "nonlinearity": Command(
        "vertex_tests.families.nonlinearity.command",
        "GELU, SWISH, and six gradients",
        (*NONLINEARITY, *CASES, *COMMON, PLOT),
    ),
    "multi-slice": Command(
        "vertex_tests.families.multi_slice.command",
        "planned gather and scatter over many tiles",
        (*MULTI_SLICE, *PLANNED, *CASES, *COMMON),
    ),
    "norm": Command(
        "vertex_tests.families.norms.command",
        "batch, group, layer and instance norm",
        (*NORMS, *BATCH_AND_LAYER, *CASES, *COMMON),
    ),
    "group-norm": Command(
        "vertex_tests.families.norms.group_norm", "PopART's GroupNormalization operator", (*NORMS, *COMMON)
    ),
}
# A tool's module has `main(options)`.
TOOLS = {
    "list": Command("vertex_tests.fronts.cli.listing", "show the variants", (*SELECTION, *KERNELS)),
    "sweep": Command(
        "vertex_tests.fronts.cli.sweep",
        "try every input: all pairs of halves, every half, every float",
        (
            FRACTION,
            Option("--part", "N…", integer(0), "run only these parts of each sweep"),
            *SCALED_ADD_TYPES,
            *SCALES,
            *NONLINEARITY,
            *(option for option in COMMON if option.name not in _NOT_IN_A_SWEEP),
            PLOT,
        ),
    ),
    "faults": Command(
        "vertex_tests.fronts.cli.faults",
        "run the catalogue of faulty kernels, here and by PopLibs' procedure",
        (Option("--json", "FILE", path, "write the table"),),
    ),
    "replay": Command(
        "vertex_tests.fronts.cli.replay",
        "run saved cases",
        (Option("--saved", "PATH…", path, "files or directories; may also follow `replay` directly"), *COMMON),
    ),
    "fuzz": Command(
        "vertex_tests.fronts.cli.fuzz",
        "draw random cases, and shrink a failure",
        (*FUZZ, *SCALED_ADD_TYPES, *NONLINEARITY, *COMMON),
    ),
}
WITHOUT_COMMAND = (*CASES, *COMMON, PLOT)
SWEEP = Option("--sweep", "SHARE", values.fraction, "add the sweeps, or this share of them, in parts", implicit=1)
IN_PYTEST = (*SELECTION, *KERNELS, *JUDGING, *REPORTING, *CASES, *SCALED_ADD_TYPES, *SCALES, *CYCLES, *FUZZ, SWEEP)
