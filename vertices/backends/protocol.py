"""What a back end must offer. It loads files of its own suffixes, and gives kernels that run on a tile."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from enum import IntEnum
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from vertices.errors import UsageError
from vertices.machine.coverage import Coverage
from vertices.machine.devices import Device
from vertices.machine.launch import LaunchRequest, Result
from vertices.machine.placement import Demands
from vertices.machine.tile import Tile
from vertices.model.signature import Signature
from vertices.toolchain.reading import Reading


class Activity(IntEnum):
    """What a piece of a user's code is."""

    KERNEL = 0
    INITIALISER = 1
    DECLARATION = 2
    IMPORT = 3  # a Python file, which may import a large library


class Watch(Protocol):
    def __call__(self, what: str, work: Activity = Activity.KERNEL, /) -> AbstractContextManager[object]:
        """Entered around each piece of a user's code, to time it."""


def unwatched(what: str, work: Activity = Activity.KERNEL, /) -> AbstractContextManager[object]:
    return nullcontext()


def few_steps(elements: int) -> int:
    """More than a kernel takes that does a few things with each element."""
    return 100_000 + 256 * elements


class Lasting(Protocol):
    """Data that a launch does not set back, because that would cost too much."""

    def have_changed(self) -> bool: ...

    def restore(self) -> None: ...


@dataclass(frozen=True)
class Traits:
    """What a kernel's own declaration changes about the way it is tested."""

    demands: Demands = field(default_factory=Demands)
    refusal: str | None = None  # why it cannot be run, which matters only if it is selected
    external: bool = False  # assembly takes its place on a device
    supervises: bool = False  # starts its workers itself
    is_native: bool = False  # runs only in the arena
    has_leftovers: bool = False  # has a stack of rubbish, static variables, and members that it can change
    has_arrays: bool = False  # of its own, in C++
    is_broken: bool = False  # the refusal is the compiler's
    constants: tuple[float, ...] = ()  # that its code has, if its comparisons cannot be watched
    unlogged_stores: bool = False  # may call library code that stores behind the log's back
    unchecked: tuple[str, ...] = ()  # what a verdict on it leaves open
    digest: str = ""  # changes when its code does. Empty if that cannot be told.
    symbol: str = ""  # at which its assembly starts, or would


class Kernel(Protocol):
    @property
    def traits(self) -> Traits: ...

    def launch(self, tile: Tile, request: LaunchRequest) -> Result:
        """On a tile that has been laid."""

    def debug(self, tile: Tile, request: LaunchRequest, error: BaseException | None) -> bool:
        """Show a failed launch, up to the request's trap. False if there is nowhere to stop."""


# What only some kernels can do. These are base classes, because a test for a protocol is too slow for every case.


class HasHistory(ABC):
    @abstractmethod
    def history(self, tile: Tile, request: LaunchRequest) -> str:
        """What led up to the request's trap, or to the end of a launch that fails."""


class HasCoverage(ABC):
    @abstractmethod
    def coverage(self) -> Coverage:
        """Of at least the launches since it was last asked."""


class HasFastForm(ABC):
    @abstractmethod
    def fast_form(self) -> Kernel:
        """Which need not fill the log."""


class IsCompiled(ABC):
    @abstractmethod
    def built(self, mode: str) -> Kernel:
        """`optimised`, as a device's compiler would; or `watched`, for signed overflows and the ends of arrays."""


class HasGlobals:
    globals: Lasting | None = None


class Mutant(NamedTuple):
    source: str
    instruction: str
    change: str
    macros: str


class HasMutants(ABC):
    @abstractmethod
    def mutants(self, most_bundles: int) -> Iterator[tuple[Mutant, int, Kernel]]:
        """Each with the number of the bundle that it changes. It can run until the next is taken."""

    @abstractmethod
    def bundles_run(self) -> bytes:
        """By number, whether each has since this was last asked."""


class Refused:
    """Stands for a kernel that cannot be run. That is an error only if its variant is selected."""

    def __init__(self, why: str, symbol: str = "", *, external: bool = False, is_broken: bool = False) -> None:
        self.traits = Traits(refusal=why, symbol=symbol, external=external, is_broken=is_broken)

    def __getattr__(self, name: str) -> Any:
        raise UsageError(self.traits.refusal)


class Crash(Exception):
    """A kernel's failure that has no Python traceback to show."""

    def __init__(self, message: str, source: str | None) -> None:
        super().__init__(message)
        self.source = source


class StatedIllegal(Crash):
    """An `assert`, an `exit` or a `return false`: the code itself says that the call is not legal."""


@dataclass(frozen=True)
class Wanted:
    """What the files are loaded for."""

    known: Mapping[str, Signature]  # the variants that a kernel may be for
    device: Device
    watch: Watch
    bind: Sequence[str] = ()
    include_dirs: Sequence[str] = ()
    defines: Sequence[str] = ()
    undefines: Sequence[str] = ()
    timeout: float = 10.0  # seconds
    reading: Reading = field(default_factory=Reading)  # is told of each file that is read
    infers: bool = False  # a class of no known variant is taken as it is, and one that is in error stops no other
    builds_ahead: bool = False  # a core is idle, and may make the builds that will probably be asked for


@dataclass
class Loaded:
    kernels: list[tuple[str, Kernel]] = field(default_factory=list)  # each with its variant, as the file spells it
    portable: dict[str, Callable[[], Kernel | None]] = field(default_factory=dict)  # where that is other code
    classes: list[str] = field(default_factory=list)  # the variants that have a C++ class
    unknown: dict[str, tuple[Signature, Any]] = field(default_factory=dict)  # if it infers: each class, compiled
    declarations: list[object] = field(default_factory=list)  # all else that the files hold, families included
    digest_at: dict[str, Callable[[int], str]] = field(default_factory=dict)  # by file: of what a line declares
    notes: list[str] = field(default_factory=list)
    unchecked: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Backend:
    suffixes: tuple[str, ...]  # in lower case
    load: Callable[[Sequence[Path], Wanted], Loaded]
    is_built: bool = False  # takes --bind, -I and -D
    links_with: tuple[str, ...] = ()  # other suffixes, whose files it takes too if it has any of its own
