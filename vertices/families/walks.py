"""Runs an elementwise emulator: a walk shares the elements among the workers, and one computation serves all."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol, runtime_checkable

import numpy as np

from vertices.backends.python.kernels import PythonKernel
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

    def elements(self) -> Array:
        return np.add.outer(self.first + self.stride * np.arange(self.accesses), np.arange(self.group)).ravel()


Walk = Callable[[int, int, int, int], list[Step]]  # takes what `in_chunks` does


@runtime_checkable
class Elementwise(Protocol):
    @property
    def operands(self) -> tuple[str, Sequence[str], Sequence[str]]:
        """Its output, its inputs, and the single numbers that each worker loads."""

    def walk(self, tile: Tile) -> Walk: ...

    def arithmetic(self, tile: Tile) -> Compute: ...


def by_element(size: int, chunk: int, head: int, workers: int) -> list[Step]:
    """Elements to the workers in turn, which is safe only where an element can be stored by itself."""
    return _dealt(0, size, 1, workers)


def in_chunks(size: int, chunk: int, head: int, workers: int) -> list[Step]:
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
class Walker(PythonKernel):
    """No worker touches another's elements, so their order makes no difference."""

    function: Any  # an `Elementwise`

    def launch(self, tile: Tile, workers: Iterable[int]) -> None:
        (output, inputs, scalars), team = self.function.operands, tile.call.signature.workers
        for name in scalars:
            _log(tile, tile.regions[name][0], [Step(worker, 0, 1) for worker in range(team)], store=False)
        rows = [tile.regions[name] for name in (output, *inputs)]
        formats = [tile.call.signature.operands[name].format for name in (output, *inputs)]
        chunk = 8 // max([format.size for format in formats])
        with np.errstate(all="ignore"):
            walk, compute, width = self.function.walk(tile), self.function.arithmetic(tile), formats[0].size
            for regions in zip(*rows, strict=True):
                size = (regions[0].end - regions[0].start) // width
                if steps := walk(size, chunk, min(-regions[0].start // width % chunk, size), team):
                    _take(tile, steps, regions, compute)

    def locate(self, tile: Tile, site: int) -> str:
        return "the built-in emulator"

    def untraced(self) -> "Walker":
        return self


def _take(tile: Tile, steps: list[Step], regions: Sequence[Region], compute: Compute) -> None:
    """The first region is the output's."""
    for region in regions[1:]:
        _log(tile, region, steps, store=False)
    _log(tile, regions[0], steps, store=True)
    taken = sum([step.accesses * step.group for step in steps])
    out, *inputs = [np.frombuffer(tile.bytes, each.operand.format.dtype, taken, each.start) for each in regions]
    if tile.device.rounding_seed is None:
        out[:] = compute(*inputs)
        return
    for step in steps:  # each worker has random bits of its own
        tile.worker, mine = step.worker, step.elements()
        out[mine] = compute(*[each[mine] for each in inputs])


def _log(tile: Tile, region: Region, steps: list[Step], *, store: bool) -> None:
    records, start, number, size = tile.log.pending, region.start, region.number, region.operand.format.size
    for worker, first, accesses, group, stride in steps:
        low = start + first * size
        high = low + ((accesses - 1) * stride + group) * size
        records += (worker, store, number, group * size, low, high, stride * size, accesses, 0)
