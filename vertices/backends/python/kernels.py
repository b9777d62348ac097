"""Kernels: how one is declared in Python, and how it is launched on a tile."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NoReturn, Protocol, TypeVar

import numpy as np

from vertices.backends.python.pointer import Pointer
from vertices.errors import UsageError
from vertices.machine.tile import RUNNING, Tile
from vertices.model.formats import Array, format_of

Function = TypeVar("Function", bound=Callable[..., object])
Definition = tuple[str, Callable[[Any, int], object]]

_collectors: list[list[Definition]] = []


def kernel(*variants: str) -> Callable[[Function], Function]:
    """Declare `function(v, worker)` a kernel for these variants. No built-in emulator is replaced."""
    if not variants or not all(isinstance(variant, str) for variant in variants):
        raise UsageError('@vertices.kernel takes variant names, as in @vertices.kernel("Vertex<half>")')

    def define(function: Function) -> Function:
        for definitions in _collectors[-1:]:
            definitions.extend((variant, function) for variant in variants)
        return function

    return define


def device_round(values: Any, dtype: Any) -> Array:
    """In a kernel: narrow values as the device does, which with stochastic rounding on is stochastically."""
    tile = RUNNING.get(None)
    if tile is None:
        raise UsageError("device_round is for use in a running kernel, whose device supplies the mode and the seed")
    return tile.round(values, format_of(dtype))


@contextmanager
def collecting() -> Iterator[list[Definition]]:
    """The kernels that are declared inside the block."""
    _collectors.append([])
    try:
        yield _collectors[-1]
    finally:
        _collectors.pop()


@dataclass(frozen=True)
class Traits:
    """What a kernel's own declaration changes about the way it is tested."""

    alignments: Mapping[str, int] = field(default_factory=dict)  # in place of the table's
    external: bool = False  # assembly takes its place on a device
    unlogged_stores: bool = False  # may call library code that stores behind the log's back


class Kernel(Protocol):
    @property
    def traits(self) -> Traits: ...

    def launch(self, tile: Tile, workers: Iterable[int]) -> None:
        """Run the workers one after another."""

    def holding(self, tile: Tile) -> AbstractContextManager[object]:
        """Within this, launches on the tile may be cheaper."""

    def locate(self, site: Any) -> str:
        """The `file:line` of a logged access."""


class Crash(Exception):
    """A kernel's failure that has no Python traceback to show."""

    def __init__(self, message: str, source: str | None) -> None:
        super().__init__(message)
        self.source = source


class Vertex:
    """The `v` of a kernel: its fields, by attribute or by name."""

    def __init__(self, tile: Tile) -> None:
        fields = self.__dict__
        fields.update(tile.call.values)
        for name, operand in tile.call.signature.operands.items():
            rows = [Pointer(tile, region, region.start, operand.format.dtype) for region in tile.regions[name]]
            fields[name] = tuple(rows) if operand.rows else rows[0]

    def __getitem__(self, name: str) -> Any:
        return self.__dict__[name]

    def __getattr__(self, name: str) -> NoReturn:
        raise AttributeError(f"this vertex has no field {name}, only {', '.join(self.__dict__)}")

    def __setattr__(self, name: str, value: object) -> NoReturn:
        raise AttributeError(f"a vertex's fields are read-only; to store, index a pointer: v.{name}[i] = ...")

    def __delattr__(self, name: str) -> NoReturn:
        raise AttributeError("a vertex's fields are read-only")

    def __repr__(self) -> str:
        return f"Vertex({self.__dict__})"


@dataclass(frozen=True)
class PythonKernel:
    function: Callable[[Any, int], object]
    traits: Traits = Traits()

    def launch(self, tile: Tile, workers: Iterable[int]) -> None:
        vertex = Vertex(tile)
        running = RUNNING.set(tile)
        try:
            with np.errstate(all="ignore", invalid="log", call=_InvalidCounter(tile)):
                for worker in workers:
                    tile.worker = worker
                    self.function(vertex, worker)
        finally:
            RUNNING.reset(running)

    def holding(self, tile: Tile) -> AbstractContextManager[object]:
        return nullcontext()

    def locate(self, site: Any) -> str:
        code, instruction = site
        line = next(line for start, end, line in code.co_lines() if start <= instruction < end)
        return f"{Path(code.co_filename).name}:{line}"


class _InvalidCounter:
    def __init__(self, tile: Tile) -> None:
        self.tile = tile

    def write(self, message: str) -> None:
        # Some of NumPy's casts flag a signalling NaN and others do not. None is arithmetic.
        self.tile.invalid_operations += "in cast" not in message
