"""What a back end must offer. It loads files of its own suffixes, and gives kernels that run on a tile."""

import ctypes
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from enum import IntEnum
from pathlib import Path
from typing import Any, Protocol

from vertices.errors import UsageError
from vertices.machine.coverage import Coverage
from vertices.machine.devices import Device
from vertices.machine.log import Rubbish
from vertices.machine.placement import Addresses, Demands
from vertices.machine.tile import Tile
from vertices.model.call import Call
from vertices.model.signature import Signature
from vertices.toolchain.reading import Reading


class Work(IntEnum):
    """What a piece of a user's code is."""

    KERNEL = 0
    INITIALISER = 1
    DECLARATION = 2
    IMPORT = 3  # a Python file, which may import a large library


class Watch(Protocol):
    def __call__(self, what: str, work: Work = Work.KERNEL, /) -> AbstractContextManager[object]:
        """Entered around each piece of a user's code, to time it."""


def unwatched(what: str, work: Work = Work.KERNEL, /) -> AbstractContextManager[object]:
    return nullcontext()


# Runs the workers in this order, and leaves no trace but in memory. Returns the launch's `path`, if it finishes.
Repeat = Callable[[Iterable[int], Rubbish], int]


@dataclass(frozen=True, eq=False)
class Engine:
    """A kernel as native code can launch it. It always ends, and keeps nothing from one launch to the next."""

    native: ctypes.Structure  # a `tile::Engine` of `engine.hpp`
    state: Callable[[Call, Addresses], bytes]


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
    is_assembly: bool = False  # can show what led up to a finding, and can be mutated
    has_leftovers: bool = False  # has a stack of rubbish, static variables, and members that it can change
    unlogged_stores: bool = False  # may call library code that stores behind the log's back
    digest: str = ""  # changes when its code does. Empty if that cannot be told.


class Kernel(Protocol):
    @property
    def traits(self) -> Traits: ...

    @property
    def engine(self) -> Engine | None: ...

    @property
    def globals(self) -> Lasting | None: ...

    def launch(self, tile: Tile, workers: Iterable[int]) -> None:
        """Run the workers in this order, and fill the tile's log."""

    def holding(self, tile: Tile) -> AbstractContextManager[object]:
        """Within this, launches on the tile may be cheaper."""

    def repeater(self, tile: Tile) -> Repeat:
        """For a tile that is being held: the cheapest way to launch on whatever its operands hold at the time."""

    def locate(self, tile: Tile, site: int) -> str:
        """The `file:line` of a site in the tile's log."""

    def debug(self, tile: Tile, workers: Iterable[int], error: BaseException | None) -> bool:
        """Show a failed launch, on a fresh tile whose trap is its first offending access. False if it cannot."""

    def history(self, tile: Tile, workers: Sequence[int]) -> str:
        """What led up to a fresh tile's trap, or to the end of a launch that fails."""

    def coverage(self) -> Coverage:
        """Of at least the launches since it was last asked."""

    def untraced(self) -> "Kernel":
        """The fastest form of this kernel, which need not fill the log."""


def repeating_in_full(kernel: Kernel, tile: Tile) -> Repeat:
    def repeat(workers: Iterable[int], rubbish: Rubbish) -> int:
        twin = tile.twin()
        twin.rubbish = rubbish
        kernel.launch(twin, workers)
        return twin.path

    return repeat


class Refused:
    """Stands for a kernel that cannot be run. That is an error only if its variant is selected."""

    def __init__(self, why: str) -> None:
        self.traits = Traits(refusal=why)

    def __getattr__(self, name: str) -> Any:
        raise UsageError(self.traits.refusal)


class Crash(Exception):
    """A kernel's failure that has no Python traceback to show."""

    def __init__(self, message: str, source: str | None) -> None:
        super().__init__(message)
        self.source = source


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


@dataclass
class Loaded:
    kernels: list[tuple[str, Kernel]] = field(default_factory=list)  # each with its variant, as the file spells it
    portable: dict[str, Callable[[], Kernel | None]] = field(default_factory=dict)  # where that is other code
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
