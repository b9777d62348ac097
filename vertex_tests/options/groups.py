"""The options that all families share. Like every module that declares options, this imports nothing heavy."""

import os
import re
from argparse import ArgumentTypeError
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, NamedTuple

from vertex_tests.options import values
from vertex_tests.options.declaration import option, options_of, switch
from vertex_tests.options.values import integer, number_from, one_of, path
from vertices.errors import UsageError
from vertices.model.hardware import MOST_OVER_READ, OVER_READ

if TYPE_CHECKING:
    from vertices.model.signature import Signature

MOST_PROCESSES_BY_DEFAULT = 8

Texts = tuple[str, ...]


class Earlier(NamedTuple):
    """Where the files of --against lie."""

    revision: str  # as a replay gives it
    files: Texts
    include_dirs: Texts


# fmt: off
@dataclass(frozen=True)
class Names:
    vertex: Texts = option("NAME…", str, "vertices, or single variants, as `vertex-test list` names them")
    vertexRE: re.Pattern[str] | None = option(
        "REGEX", values.regex, "searched for in the vertex's name and in the variant's")


@dataclass(frozen=True)
class Files:
    codelets: Texts = option("FILE…", path, "test these .S, .cpp or .py kernels, and only the variants they define")
    family: Texts = option("FILE+", path, "a .py file that declares families of your own", replayed=False)
    bind: Texts = option("CLASS=VARIANT…", str, "judge a C++ class, or an assembly symbol, as that variant")
    include_dir: Texts = option("DIR+", path, "passed to the preprocessor", aliases=("-I",))
    define: Texts = option("NAME[=VALUE]+", str, "passed to the preprocessor", aliases=("-D",))
    undefine: Texts = option("NAME+", str, "passed to the preprocessor", aliases=("-U",))


@dataclass(frozen=True)
class Settings(Files):
    """All that a bench needs to know."""

    device_type: str = option("DEVICE", str, "Sim2 (default), Sim21, Cpu, IpuModel2 or IpuModel21", "Sim2", saved=True)
    oracle: str = option(
        "ORACLE", one_of("bound", "exact", "poplibs"), "bound (default), exact or poplibs", "bound", saved=True)
    ulps: float = option(
        "N", number_from(0), "widen the bound by N ULPs, for a deliberately approximate kernel", 0.0, saved=True)
    over_read: int | None = option(
        "BYTES", integer(0, MOST_OVER_READ), "how far past an operand a kernel may load (24)", saved=True)
    infer: bool = switch("give each C++ class that has no family one, inferred from its code")
    no_empty: bool = switch("give an inferred family no empty operand or row")
    requires: Texts = option(
        "CONDITION+", values.condition, "run only cases that meet it, such as 'n % 2 == 0'")
    length: Texts = option(
        "OPERAND=EXPRESSION+", values.length, "the length that the host gives, if its twin touches less")
    lockstep: bool = switch("the workers rely on taking turns", saved=True)
    timeout: float = option("SECONDS", number_from(0, inclusive=False), "for one run of a kernel (10)", 10.0)
    disable_fp_exceptions: bool = switch("allow arithmetic on padding", saved=True)
    stochastic_rounding: int | None = option(
        "SEED", integer(0), "round stochastically, and test for bias", implicit=1, saved=True)
    compare_cycles: str | None = option(
        "DEVICE", str, "with the estimate, or with another device", implicit="estimated", saved=True)
    cycle_threshold: float | None = option(
        "PERCENT", number_from(0), "the difference in cycles at which a comparison fails", saved=True)
    cycles: bool = switch("print a table of each variant's cycles, by size", replayed=False)
    no_shortcuts: bool = switch("give every case the full checks, which is slower", replayed=False)
    ignore_data: bool = switch("do not judge the results' values")
    print_buffers: bool = switch("print every case's inputs and outputs", replayed=False)
    report: bool = switch("print each variant's loads and stores", replayed=False)
    coverage: str | None = option(
        "FILE", path, "write the lines and branches that ran, as LCOV", replayed=False)
    debug: bool = switch("one process, no timeout, and a stop at the first offending access", replayed=False)
    save_failures: str | None = option(
        "DIR", path, "keep the smallest case of each failure, to run again with pytest", replayed=False)
    earlier: Earlier | None = None  # no option: it follows from --against and the files
    builds_ahead: bool = field(default=False, compare=False, repr=False)  # no option either, and it changes no result

    @classmethod
    def checked(cls, **chosen: Any) -> "Settings":
        """From values that no command line has parsed."""
        declared = {each.name: each for each in options_of(Settings)}
        for name, value in chosen.items():
            try:
                if isinstance(value, tuple) and getattr(cls, name) == ():
                    chosen[name] = tuple(declared[name].parse(str(item)) for item in value)
                elif value is not getattr(cls, name):
                    chosen[name] = declared[name].parse(str(int(value) if isinstance(value, bool) else value))
            except ArgumentTypeError as error:
                raise UsageError(f"{name}: {error}") from None
        return cls(**chosen)

    @property
    def reenacts(self) -> bool:
        """Whether PopLibs' own data and tolerances take the place of ours."""
        return self.oracle == "poplibs"

    @property
    def padding(self) -> int:
        """The bytes to be left behind each operand, unless its family needs more."""
        return OVER_READ if self.over_read is None else self.over_read

    def over_read_for(self, signature: "Signature") -> int:
        """A user who declares an allowance means it. That of a built-in family is only a default."""
        if signature.is_built_in and self.over_read is not None:
            return self.over_read
        return max(self.padding, signature.over_read)

    def for_judging(self) -> "Settings":
        """Without the files, and without what changes no outcome."""
        judging = replace(self, coverage=None, save_failures=None, cycle_threshold=None)
        return replace(judging, codelets=(), family=(), include_dir=())

    def flags(self) -> list[str]:
        """The options that a replay needs for the same verdict."""
        words = ["--against", self.earlier.revision] if self.earlier else []
        for declared in options_of(Settings):
            value = getattr(self, declared.name)
            if value != getattr(Settings, declared.name) and declared.replayed:
                for item in value if isinstance(value, tuple) else [value]:
                    words += [declared.flag] if item is True else [declared.flag, str(item)]
        return words

    def saved(self) -> dict[str, Any]:
        return {each.name: getattr(self, each.name) for each in options_of(Settings) if each.saved}


@dataclass(frozen=True)
class Seeding:
    random_seed: int = option("SEED", integer(0), "seeds the cases and their data (1); 0 gives a ramp", 1, implicit=1)


@dataclass(frozen=True)
class Reporting:
    json: str | None = option("FILE", path, "write the report")
    html: str | None = option("FILE", path, "write the ledger, the failures and the coverage as one page")
    xfail: Texts = option("REGEX:KIND…", str, "expect findings of that kind in those variants, strictly")
    shard: tuple[int, int] | None = option("I/N", values.shard, "run the I-th of N equal shares of the variants")


@dataclass(frozen=True)
class Libraries:
    exclude: Texts = option("PATH+", path, "leave out these files or folders; it may be a glob")


@dataclass(frozen=True)
class Revisions:
    against: str | None = option("REV", str, "hold each class against itself at this git revision, or in this folder")


@dataclass(frozen=True)
class History:
    """What a run takes from earlier ones, and leaves for later ones."""

    fresh: bool = switch("remember nothing from earlier runs")
    baseline: str | None = option("FILE", path, "fail only on what is new since this baseline was saved")
    save_baseline: str | None = option("FILE", path, "write each vertex's status, findings and cycles")


@dataclass(frozen=True)
class Running:
    jobs: int | None = option("N", integer(1, 256), "processes (one for each core, up to 8)", aliases=("-j",))
    options_file: Texts = option("FILE+", str, "more options, as on the command line; also @FILE")
    fail_fast: bool = switch("stop at the first failure", aliases=("-x",))

    @property
    def processes(self) -> int:
        return self.jobs or min(len(os.sched_getaffinity(0)), MOST_PROCESSES_BY_DEFAULT)


@dataclass(frozen=True)
class Watching:
    watch: bool = switch("run again whenever one of your files is saved")


@dataclass(frozen=True)
class Cases:
    size: tuple[Any, ...] = option(
        "SIZE…", values.size, "N, [a,b,c], RxC or h=3,w=5: run just the product of the flags, not the matrix")
    set: tuple[tuple[str, Any], ...] = option(
        "FIELD=VALUE…", values.assignment, "fix a field, to a number or to [a,b,c]")
    pattern: Texts = option("NAME…", str, "the kind of data, such as plain, cancel or special")
    placement: Texts = option("STYLE…", str, "near, next, far, ends, high or straddle, then [-reversed][:N]")
    worker_order: tuple[tuple[int, ...], ...] = option(
        "DIGITS…", values.worker_order, "the order in which the workers run, such as 543210")
    align_start: tuple[int, ...] = option(
        "N…", integer(0, 7), "start vectors N bytes past an 8-byte boundary, where they may")
    offset_operands: int | None = option(
        "BYTES", values.offset, "from the first vector's start to the second's; 0: back to back", implicit=0)


@dataclass(frozen=True)
class DataType:
    data_type: Texts = option("TYPE…", str, "the element type, such as half or float")


@dataclass(frozen=True)
class ManyTiles:
    tiles_per_ipu: int | None = option("N", integer(1, 1472), "the most tiles that an operation may use")
    compile_only: bool = switch("plan, and stop")
# fmt: on
