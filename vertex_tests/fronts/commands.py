"""Which options each command takes, and the pytest plugin."""

from dataclasses import dataclass

from vertex_tests.families import FAMILIES, SCALARS, SELECTING
from vertex_tests.options import values
from vertex_tests.options.declaration import Command, Option, Options, option, options_of, switch
from vertex_tests.options.groups import (
    Cases,
    Files,
    History,
    Libraries,
    Names,
    Reporting,
    Revisions,
    Running,
    Seeding,
    Settings,
    Texts,
    Watching,
)
from vertex_tests.options.values import integer, path


@dataclass(frozen=True)
class Plotting:
    plot: str | None = option("FILE", path, "draw a variant's errors and bound, as .png, .svg or .pdf")


@dataclass(frozen=True)
class Sweeping:
    fraction: float = option("SHARE", values.fraction, "sweep only this share of the inputs, such as 0.001", 1.0)
    part: tuple[int, ...] = option("N…", integer(0), "run only these parts of each sweep")
    sizes: bool = switch("in place of every value, try every legal size")


@dataclass(frozen=True)
class SweepingInPytest:
    sweep: float | None = option("SHARE", values.fraction, "add the sweeps, or this share of them", implicit=1)


@dataclass(frozen=True)
class Fuzzing:
    max_examples: int | None = option("N", integer(1), "cases drawn for each variant")


@dataclass(frozen=True)
class Replaying:
    saved: Texts = option("PATH…", path, "files or directories; may also follow `replay` directly")


@dataclass(frozen=True)
class Tabling:
    json: str | None = option("FILE", path, "write the table")


_COMMON = (Names, Settings, Seeding, Reporting, Running)


def _tool(name: str, module: str, help: str, *groups: type) -> tuple[str, Command]:
    return name, Command(name, help, f"vertex_tests.fronts.cli.{module}:main", groups)


TOOLS = dict(
    [
        _tool(
            "auto",
            "run",
            "test every vertex of some files or folders, with no family",
            Cases,
            *_COMMON,
            Libraries,
            Revisions,
            History,
            Watching,
        ),
        _tool("init", "init", "print the families that are inferred from C++ classes", Names, Files),
        _tool("list", "listing", "show the variants", Names, Files),
        _tool(
            "sweep",
            "sweep",
            "try every input: all pairs of halves, every half, every float",
            *(Sweeping, *SELECTING, *SCALARS, *_COMMON, Plotting),
        ),
        _tool(
            "mutate",
            "mutate",
            "change one instruction at a time, and list what no case notices",
            Cases,
            *SELECTING,
            *SCALARS,
            *_COMMON,
        ),
        _tool("faults", "faults", "run the catalogue of faulty kernels, here and by PopLibs' procedure", Tabling),
        _tool("replay", "replay", "run saved cases", Replaying, Revisions, *_COMMON),
        _tool("fuzz", "fuzz", "draw random cases, and shrink a failure", Fuzzing, *SELECTING, *_COMMON),
    ]
)
_NOT_IN_A_SWEEP = ("oracle", "ignore_data", "random_seed", "print_buffers", "report", "cycles", "compare_cycles")


def options_for(command: str | None) -> tuple[Option, ...]:
    if command == "sweep":
        taken = [each for each in options_of(*TOOLS[command].own) if each.name not in _NOT_IN_A_SWEEP]
        (assignment,) = (each for each in options_of(Cases) if each.name == "set")
        return (*taken, assignment)
    if command in TOOLS:
        return options_of(*TOOLS[command].own)
    return options_of(*(FAMILIES[command].own if command else [Cases]), *_COMMON, History, Plotting, Watching)


def needs_children(given: Options) -> bool:
    """As far as the options tell, before anything is loaded."""
    settings, processes = given.of(Settings), given.of(Running).processes
    is_long = given.command in (None, *FAMILIES, "sweep", "mutate") and not given.among(Cases) and processes > 1
    return not settings.debug and bool(given.command == "auto" or is_long or settings.codelets or settings.family)


IN_PYTEST = options_of(
    *(Names, Settings, Seeding, Reporting, History, Revisions, Cases, Fuzzing, SweepingInPytest),
    *(group for family in FAMILIES.values() if family.in_pytest for group in (*family.selecting, *family.scalars)),
)
