"""Launches a Python function on a tile."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NoReturn

import numpy as np

from vertices.backends.protocol import Repeat, Traits, repeating_in_full
from vertices.backends.python import debugger
from vertices.backends.python.globals import Globals
from vertices.backends.python.lines import Lines
from vertices.backends.python.pointer import Pointer, StructPointer
from vertices.machine.coverage import Coverage
from vertices.machine.tile import RUNNING, Tile
from vertices.model.narrowing import narrow


class Vertex:
    """The `v` of a kernel: its fields, by attribute or by name."""

    def __init__(self, tile: Tile) -> None:
        fields, signature = self.__dict__, tile.call.signature
        fields.update(signature.named(tile.call.size) if signature.dims else (), **tile.call.values)
        for name, operand in tile.call.signature.operands.items():
            rows: list[Any] = [
                Pointer(tile, region, region.start, operand.format.dtype) for region in tile.regions[name]
            ]
            if operand.struct is not None:
                rows = [StructPointer(row, operand.struct) for row in rows]
            fields[name] = tuple(rows) if operand.rows else rows[0]

    def __getitem__(self, name: str) -> Any:
        return self.__dict__[name]

    def __getattr__(self, name: str) -> NoReturn:
        raise AttributeError(f"this vertex has no field {name}, only {', '.join(self.__dict__)}")

    def __setattr__(self, name: str, value: Any) -> None:
        tile = RUNNING.get(None)
        if not (tile and (state := tile.call.signature.states.get(name))):
            raise AttributeError(f"a vertex's fields are read-only; to store, index a pointer: v.{name}[i] = ...")
        format = state.format
        wide = np.uint64(value % 2**64) if isinstance(value, int) and not format.is_float else value
        self.__dict__[name] = tile.states[name] = narrow(wide, format, saturate=tile.saturates(format)).item()

    __setitem__ = __setattr__

    def __delattr__(self, name: str) -> NoReturn:
        raise AttributeError("a vertex's fields are read-only")

    def __repr__(self) -> str:
        return f"Vertex({self.__dict__})"


@dataclass(frozen=True)
class PythonKernel:
    function: Callable[[Any, int], object]
    lines: Lines | None = field(default=None, compare=False)
    traits: Traits = field(default=Traits(), compare=False)
    globals: Globals | None = field(default=None, compare=False)  # of a file that we ran; a caller's are its own
    engine = None

    @staticmethod
    def of_a_user(function: Callable[[Any, int], object]) -> "PythonKernel":
        return PythonKernel(function, Lines(function))

    def launch(self, tile: Tile, workers: Iterable[int]) -> None:
        vertex = Vertex(tile)
        tracing = self.lines.traced() if self.lines and not tile.trap else nullcontext()
        running = RUNNING.set(tile)
        try:
            with np.errstate(all="ignore", invalid="log", call=_InvalidCounter(tile)), tracing:
                for worker in workers:
                    tile.worker = worker
                    self.function(vertex, worker)
        finally:
            RUNNING.reset(running)

    def holding(self, tile: Tile) -> AbstractContextManager[object]:
        return nullcontext()

    def repeater(self, tile: Tile) -> Repeat:
        return repeating_in_full(self, tile)

    def locate(self, tile: Tile, site: int) -> str:
        code, instruction = tile.log.sites[site]
        line = next(line for start, end, line in code.co_lines() if start <= instruction < end)
        return f"{Path(code.co_filename).name}:{line}"

    def history(self, tile: Tile, workers: Sequence[int]) -> str:
        return ""

    def debug(self, tile: Tile, workers: Iterable[int], error: BaseException | None) -> bool:
        if tile.trap:
            with debugger.tracing():
                self.launch(tile, workers)
        elif error:
            debugger.post_mortem(error)
        return bool(tile.trap or error)

    def coverage(self) -> Coverage:
        return self.lines.coverage if self.lines else {}

    def untraced(self) -> "PythonKernel":
        return PythonKernel(self.function)


class _InvalidCounter:
    def __init__(self, tile: Tile) -> None:
        self.tile = tile

    def write(self, message: str) -> None:
        # Some of NumPy's casts flag a signalling NaN and others do not. None is arithmetic.
        self.tile.invalid_operations += "in cast" not in message
