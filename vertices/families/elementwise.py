"""Runs an elementwise emulator: a split shares the elements among the workers, and one computation serves all."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache, partial
from typing import NamedTuple, Protocol, runtime_checkable

import numpy as np

from vertices.backends.protocol import Traits
from vertices.backends.python.running import PythonLaunch
from vertices.machine.launch import LaunchRequest, Result
from vertices.machine.log import Region
from vertices.machine.tile import Tile
from vertices.model.formats import Array

Compute = Callable[..., Array]  # from elements of each input to elements of the output


class Step(NamedTuple):
    """A worker's loop: for each operand, `accesses` of a `group` of elements, which start `stride` elements apart."""

    worker: int
    first: int
    accesses: int
    group: int = 1
    stride: int = 1


Steps = Sequence[Step]  # of one row
Split = Callable[[int, int, int, int], Steps]  # takes what `in_chunks` does


@runtime_checkable
class Elementwise(Protocol):
    @property
    def operands(self) -> tuple[str, Sequence[str], Sequence[str]]:
        """Its output, its inputs, and the single numbers that each worker loads."""

    def split(self, running: PythonLaunch) -> Split: ...

    def arithmetic(self, running: PythonLaunch, scales: Array) -> Compute: ...


@lru_cache(maxsize=1024)
def by_element(size: int, chunk: int, head: int, workers: int) -> Steps:
    """Elements to the workers in turn, which is safe only where an element can be stored by itself."""
    return _dealt(0, size, 1, workers)


@lru_cache(maxsize=1024)
def in_chunks(size: int, chunk: int, head: int, workers: int) -> Steps:
    """64-bit chunks to the workers in turn, from element `head` on. The next in turn takes the ends."""
    chunks, tail = divmod(size - head, chunk)
    last, steps = chunks % workers, _dealt(head, chunks, chunk, workers)
    if head:
        steps.insert(0, Step(last, 0, head))
    if tail >= 2:
        steps.append(Step(last, size - tail, 1, 2, 2))
    if tail % 2:  # for a half, the device makes this a read-modify-write of the last word
        steps.append(Step(last, size - 1, 1))
    return steps


def _dealt(first: int, groups: int, group: int, workers: int) -> list[Step]:
    return [
        Step(worker, first + worker * group, (groups - worker + workers - 1) // workers, group, group * workers)
        for worker in range(min(workers, groups))
    ]


@dataclass(frozen=True)
class ElementwiseKernel:
    """No worker touches another's elements, so their order makes no difference."""

    emulator: Elementwise
    traits = Traits()

    def launch(self, tile: Tile, request: LaunchRequest) -> Result:
        running = PythonLaunch(tile)
        return running.result_of(partial(self._work, running), lambda site: "the built-in emulator")

    def debug(self, tile: Tile, request: LaunchRequest, error: BaseException | None) -> bool:
        return False

    def _work(self, running: PythonLaunch) -> None:
        (output, inputs, scalars), signature, regions = (
            self.emulator.operands,
            running.call.signature,
            running.tile.regions,
        )
        scales = np.array([_loaded(running, name, _by_all(signature.workers))[0] for name in scalars])
        width = signature.operands[output].format.size
        chunk = 8 // max([signature.operands[name].format.size for name in (output, *inputs)])
        split, steps, elements = self.emulator.split(running), list[tuple[int, Step]](), 0
        for row, (_, _, start, end, _, _) in enumerate(regions[output]):
            elements += (size := (end - start) // width)
            steps += [(row, step) for step in split(size, chunk, min(-start // width % chunk, size), signature.workers)]
        # All steps share one computation, unless one needs its worker's random bits or may see another's results.
        at_once = running.device.rounding_seed is None and sum([s.accesses * s.group for _, s in steps]) <= elements
        with np.errstate(all="ignore"):
            compute = self.emulator.arithmetic(running, scales)
            for taken in ([steps] if at_once else [[step] for step in steps]) if steps else ():
                running.worker = taken[0][1].worker
                results, at = compute(*[_loaded(running, name, taken) for name in inputs]).tobytes(), 0
                for cells in _reached(running, regions[output], taken, store=True):
                    cells[:] = np.frombuffer(results, cells.dtype, len(cells), at)
                    at += cells.nbytes


@cache
def _by_all(workers: int) -> list[tuple[int, Step]]:
    return [(0, Step(worker, 0, 1)) for worker in range(workers)]


def _loaded(running: PythonLaunch, name: str, steps: Sequence[tuple[int, Step]]) -> Array:
    reached = _reached(running, running.tile.regions[name], steps, store=False)
    return np.frombuffer(b"".join([cells.tobytes() for cells in reached]), running.call.values[name].dtype)


def _reached(
    running: PythonLaunch, rows: Sequence[Region], steps: Sequence[tuple[int, Step]], store: bool
) -> list[Array]:
    """Logs each step's accesses to its row, and returns the very memory that the record describes."""
    records, cells, size, reached = running.records, running.tile.memory.unsigned, rows[0].operand.format.size, []
    for row, (worker, first, accesses, group, stride) in steps:
        low, width = rows[row].start + first * size, group * size
        high = low + (accesses - 1) * stride * size + width
        records += (worker, store, rows[row].number, width, low, high, stride * size, accesses, 0)
        reached.append(cells[width, low % width][low // width : high // width : stride // group or 1])
    return reached
