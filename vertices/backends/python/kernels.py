"""Launches a Python function on a tile."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, NoReturn

import numpy as np

from vertices.backends.protocol import HasCoverage, HasFastForm, HasGlobals, Traits
from vertices.backends.python import debugger
from vertices.backends.python.globals import Globals
from vertices.backends.python.lines import Lines
from vertices.backends.python.lockstep import Rotation
from vertices.backends.python.pointer import Pointer, StructPointer
from vertices.backends.python.running import RUNNING, PythonLaunch
from vertices.machine.coverage import Coverage
from vertices.machine.launch import LaunchRequest, Result, turns
from vertices.machine.tile import Tile
from vertices.model.narrowing import narrow


class VertexFields:
    """The `v` of a kernel: its fields, by attribute or by name."""

    def __init__(self, running: PythonLaunch) -> None:
        fields, tile, signature = self.__dict__, running.tile, running.call.signature
        fields.update(signature.named(tile.call.size) if signature.dims else (), **tile.call.values)
        for name, operand in tile.call.signature.operands.items():
            rows: list[Any] = [
                Pointer(running, region, region.start, operand.format.dtype) for region in tile.regions[name]
            ]
            if operand.struct is not None:
                rows = [StructPointer(row, operand.struct) for row in rows]
            fields[name] = tuple(rows) if operand.rows else rows[0]

    def __getitem__(self, name: str) -> Any:
        return self.__dict__[name]

    def __getattr__(self, name: str) -> NoReturn:
        raise AttributeError(f"this vertex has no field {name}, only {', '.join(self.__dict__)}")

    def __setattr__(self, name: str, value: Any) -> None:
        running = RUNNING.get(None)
        if not (running and (state := running.call.signature.states.get(name))):
            raise AttributeError(f"a vertex's fields are read-only; to store, index a pointer: v.{name}[i] = ...")
        format = state.format
        wide = np.uint64(value % 2**64) if isinstance(value, int) and not format.is_float else value
        self.__dict__[name] = running.states[name] = narrow(wide, format, saturate=running.saturates(format)).item()

    __setitem__ = __setattr__

    def __delattr__(self, name: str) -> NoReturn:
        raise AttributeError("a vertex's fields are read-only")

    def __repr__(self) -> str:
        return f"Vertex({self.__dict__})"


@dataclass(frozen=True)
class PythonKernel(HasCoverage, HasFastForm, HasGlobals):
    function: Callable[[Any, int], object]
    lines: Lines | None = field(default=None, compare=False)
    traits: Traits = field(default=Traits(), compare=False)
    globals: Globals | None = field(default=None, compare=False)  # of a file that we ran; a caller's are its own

    @staticmethod
    def of_a_user(function: Callable[[Any, int], object]) -> "PythonKernel":
        return PythonKernel(function, Lines(function))

    def launch(self, tile: Tile, request: LaunchRequest) -> Result:
        running = PythonLaunch(tile, request.trap)

        def work() -> None:
            vertex = VertexFields(running)

            def in_turn(workers: Iterable[int]) -> None:
                tracing = self.lines.traced() if self.lines and not request.trap else nullcontext()
                with np.errstate(all="ignore", invalid="log", call=running), tracing:
                    for running.worker in workers:
                        self.function(vertex, running.worker)

            if request.lockstep:
                Rotation(running, request.order).run(lambda worker: in_turn([worker]))
            else:
                in_turn(turns(tile, request))

        return running.result_of(work, partial(_locate, running.sites))

    def debug(self, tile: Tile, request: LaunchRequest, error: BaseException | None) -> bool:
        if request.trap:
            with debugger.tracing():
                self.launch(tile, request)
        elif error:
            debugger.post_mortem(error)
        return bool(request.trap or error)

    def coverage(self) -> Coverage:
        return self.lines.coverage if self.lines else {}

    def fast_form(self) -> "PythonKernel":
        return PythonKernel(self.function)


def _locate(sites: Sequence[Any], site: int) -> str:
    code, instruction = sites[site]
    line = next(line for start, end, line in code.co_lines() if start <= instruction < end)
    return f"{Path(code.co_filename).name}:{line}"
