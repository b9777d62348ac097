"""The two ways in which the emulators share an elementwise loop among workers."""

from collections.abc import Callable, Sequence
from typing import Any, Protocol, runtime_checkable

from vertices.backends.python.pointer import Pointer
from vertices.machine.tile import Tile
from vertices.model.formats import UNSIGNED_OF_WIDTH, Array

Compute = Callable[..., Array]  # from elements of each input to elements of the output


@runtime_checkable
class Elementwise(Protocol):
    """An emulator whose arithmetic is a function of its own, which a sweep can call with no operands in a tile."""

    def arithmetic(self, v: Any, tile: Tile) -> Compute: ...


def by_element(out: Pointer, inputs: Sequence[Pointer], size: int, compute: Compute, worker: int, workers: int) -> None:
    """Elements to the workers in turn, which is safe only where an element can be stored by itself."""
    mine = slice(worker, size, workers)
    out[mine] = compute(*[each[mine] for each in inputs])


def in_chunks(out: Pointer, inputs: Sequence[Pointer], size: int, compute: Compute, worker: int, workers: int) -> None:
    """64-bit chunks to the workers in turn. The next in turn takes the ends: a pair, then one element."""
    width = out.dtype.itemsize
    chunk = 8 // max(width, *[each.dtype.itemsize for each in inputs])
    head = min(-out.address % (chunk * width) // width, size)
    chunks, tail = divmod(size - head, chunk)
    if head:
        if worker == chunks % workers:
            by_element(out, inputs, head, compute, 0, 1)
        out, inputs, size = out + head, [each + head for each in inputs], size - head
    if worker < chunks:
        _in_groups(out, inputs, chunk, slice(worker, chunks, workers), compute)
    if worker == chunks % workers:
        if tail >= 2:
            _in_groups(out, inputs, 2, slice(size // 2 - 1, size // 2), compute)
        if tail % 2:  # for a half, the device makes this a read-modify-write of the last word
            by_element(out, inputs, size, compute, size - 1, 1)


def _in_groups(out: Pointer, inputs: Sequence[Pointer], group: int, where: slice, compute: Compute) -> None:
    """One access for each group of elements."""
    loaded = [each.cast(UNSIGNED_OF_WIDTH[group * each.dtype.itemsize])[where].view(each.dtype) for each in inputs]
    wide = UNSIGNED_OF_WIDTH[group * out.dtype.itemsize]
    out.cast(wide)[where] = compute(*loaded).view(wide)
