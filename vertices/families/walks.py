"""Runs an elementwise emulator: a walk shares the elements among the workers, and one computation serves all."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any, NamedTuple, Protocol, runtime_checkable

import numpy as np

from vertices.backends.python.kernels import PythonKernel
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


Steps = Sequence[Step]  # of one row
Walk = Callable[[int, int, int, int], Steps]  # takes what `in_chunks` does


@runtime_checkable
class Elementwise(Protocol):
    @property
    def operands(self) -> tuple[str, Sequence[str], Sequence[str]]:
        """Its output, its inputs, and the single numbers that each worker loads."""

    def walk(self, tile: Tile) -> Walk: ...

    def arithmetic(self, tile: Tile) -> Compute: ...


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


@cache
def _by_all(workers: int) -> Steps:
    return [Step(worker, 0, 1) for worker in range(workers)]


@dataclass(frozen=True)
class Walker(PythonKernel):
    """No worker touches another's elements, so their order makes no difference."""

    function: Any  # an `Elementwise`

    def launch(self, tile: Tile, workers: Iterable[int]) -> None:
        (output, inputs, scalars), team = self.function.operands, tile.call.signature.workers
        for name in scalars:
            _log(tile, name, [_by_all(team)], store=False)
        names, operands = (output, *inputs), tile.call.signature.operands
        width, chunk = operands[output].format.size, 8 // max([operands[name].format.size for name in names])
        walk, walks = self.function.walk(tile), []
        for _, _, start, end, _, _ in tile.regions[output]:
            size = (end - start) // width
            walks.append(walk(size, chunk, min(-start // width % chunk, size), team))
        for position, name in enumerate(names):
            _log(tile, name, walks, store=position == 0)
        with np.errstate(all="ignore"):
            take = _take_at_once if tile.device.rounding_seed is None else _take_step_by_step
            take(tile, names, walks, self.function.arithmetic(tile))

    def locate(self, tile: Tile, site: int) -> str:
        return "the built-in emulator"

    def untraced(self) -> "Walker":
        return self


def _take_at_once(tile: Tile, names: Sequence[str], walks: Sequence[Steps], compute: Compute) -> None:
    """As many elements of each row as its steps come to. The first name is the output's."""
    counts = [sum([accesses * group for _, _, accesses, group, _ in steps]) for steps in walks]
    taken = []
    for name in names:
        format, rows = tile.call.signature.operands[name].format, zip(tile.regions[name], counts, strict=True)
        taken.append(([tile.bytes[row.start : row.start + count * format.size] for row, count in rows], format.dtype))
    inputs = [np.frombuffer(rows[0] if len(rows) == 1 else b"".join(rows), dtype) for rows, dtype in taken[1:]]
    results, at = compute(*inputs).tobytes(), 0
    for row in taken[0][0]:
        row[:] = results[at : (at := at + len(row))]


def _take_step_by_step(tile: Tile, names: Sequence[str], walks: Sequence[Steps], compute: Compute) -> None:
    """For stochastic rounding, in which each worker has random bits of its own."""
    for steps, *rows in zip(walks, *[tile.regions[name] for name in names], strict=True):
        out, *inputs = [tile.memory[row.start : row.end].view(row.operand.format.dtype) for row in rows]
        for step in steps:
            tile.worker, mine = step.worker, step.elements()
            out[mine] = compute(*[each[mine] for each in inputs])


def _log(tile: Tile, name: str, walks: Sequence[Steps], *, store: bool) -> None:
    records, size = tile.log.pending, tile.call.signature.operands[name].format.size
    for (_, _, start, _, _, number), steps in zip(tile.regions[name], walks, strict=True):
        for worker, first, accesses, group, stride in steps:
            low = start + first * size
            high = low + ((accesses - 1) * stride + group) * size
            records += (worker, store, number, group * size, low, high, stride * size, accesses, 0)
