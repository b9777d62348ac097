"""A kernel's only way to memory: typed pointers that log every load and store."""

import operator
import sys
from functools import cache
from typing import Any, NoReturn

import numpy as np

from vertices.backends.python import debugger
from vertices.backends.python.running import PythonLaunch
from vertices.machine.launch import Endless, Stopped
from vertices.machine.log import MOST_RECORDS, SCATTERED, Region
from vertices.model.formats import SPELLINGS, Array, Format
from vertices.model.hardware import BASE_ADDRESS, TILE_BYTES
from vertices.model.narrowing import narrow


class Pointer:
    """Indexed like an array, but never clipped or wrapped: `p[-1]` lies before the start."""

    __slots__ = ("_address", "_casts", "_cells", "_region", "_running", "_width", "dtype")

    def __init__(self, running: PythonLaunch, region: Region, address: int, dtype: np.dtype[Any]) -> None:
        self._running = running
        self._region = region
        self._address = address
        self.dtype, self._width = dtype, dtype.itemsize
        self._cells = running.tile.memory.cells(dtype, address % self._width)
        self._casts: dict[Any, Pointer] = {}

    @property
    def address(self) -> int:
        return BASE_ADDRESS + self._address

    def __len__(self) -> int:
        return max(0, (self._region.end - self._address) // self._width)

    def __add__(self, elements: int) -> "Pointer":
        address = self._address + operator.index(elements) * self._width
        return Pointer(self._running, self._region, address, self.dtype)

    __radd__ = __add__

    def __sub__(self, elements: int) -> "Pointer":
        return self + -operator.index(elements)

    def cast(self, dtype: Any) -> "Pointer":
        """The same address with another element type."""
        dtype = np.dtype(dtype)
        if (cast := self._casts.get(dtype)) is None:
            cast = self._casts[dtype] = Pointer(self._running, self._region, self._address, dtype)
        return cast

    def view(self) -> Array:
        """The rest of the operand as a NumPy array, for foreign code. Its accesses are not logged."""
        self._running.viewed.add(self._region.field)
        first = self._address // self._width
        return self._cells[first : first + len(self)]

    def __getitem__(self, index: Any) -> Any:
        loaded = self._cells[self._reach(index, False)]
        return loaded.copy() if type(index) is slice or type(loaded) is np.void else loaded

    def __setitem__(self, index: Any, values: Any) -> None:
        values = np.asarray(values)
        if values.dtype is not self.dtype and values.dtype != self.dtype:
            format = _format_of(self.dtype)
            if format and format.is_float:
                values = narrow(values, format, saturate=self._running.saturates(format))
            elif values.dtype == object:  # Python integers beyond 64 bits wrap like any others
                values = np.asarray(values % 2**64, np.uint64).astype(self.dtype)
            else:
                values = values.astype(self.dtype)
        self._cells[self._reach(index, True)] = values

    def _reach(self, index: Any, store: bool) -> Any:
        """Log an access, and return its index into the tile's cells."""
        width = self._width
        origin = self._address // width
        reached: Any
        if type(index) is slice:
            start, stop, step = index.start, index.stop, index.step
            span = (
                self._span(index) if start is None or stop is None else range(start, stop, 1 if step is None else step)
            )
            if not span:
                return slice(0, 0)
            first, last, step = origin + span.start, origin + span[-1], span.step
            count = (last - first) // step + 1
            if step > 0:
                reached, stride = slice(first, last + 1, step), step * width
            else:
                reached, stride = slice(first, last - 1 if last else None, step), -step * width
                first, last = last, first
        elif type(index) is int or isinstance(index, np.integer):
            reached = first = last = origin + int(index)
            stride, count = width, 1
        else:
            reached = _index_array(index) + origin
            stride, count = SCATTERED, reached.size
            if not count:
                return reached
            first, last = int(np.minimum.reduce(reached, None)), int(np.maximum.reduce(reached, None))

        running, region, caller = self._running, self._region, sys._getframe(2)
        if running.pass_the_turn:
            running.pass_the_turn()
        record = len(running.sites)
        low = self._address + (first - origin) * width
        high = low + (last + 1 - first) * width
        numbers = (running.worker, store, region.number, width, low, high, stride, count, record)
        is_outside = low < 0 or high > TILE_BYTES
        running.records += map(_within_64_bits, numbers) if is_outside or stride > TILE_BYTES else numbers
        running.sites.append((caller.f_code, caller.f_lasti))
        if stride == SCATTERED:
            running.listed.append(reached)
        if running.trap and running.trap.record == record:
            debugger.stop_in(caller)
        if is_outside:
            raise Stopped
        if record >= MOST_RECORDS:
            raise Endless(f"made {MOST_RECORDS:,} accesses without finishing")
        return reached

    def _span(self, index: slice) -> range:
        step = 1 if index.step is None else index.step
        start, stop = index.start, index.stop
        if start is None:
            start = 0 if step > 0 else len(self) - 1
        if stop is None:
            stop = len(self) if step > 0 else -1
        return range(start, stop, step)

    def __iter__(self) -> NoReturn:
        raise TypeError("a pointer is not an array: load its elements with p[:], or take p.view()")

    def __array__(self, *args: Any, **kwargs: Any) -> NoReturn:
        self.__iter__()

    __array_priority__ = 1  # so that `np.int64(2) + p` is pointer arithmetic too

    def __repr__(self) -> str:
        return f"<{self.dtype} pointer to byte {self._address - self._region.start} of {self._region}>"


class StructPointer:
    """Loads and stores whole structs, by an index or a slice. They are logged as bytes."""

    def __init__(self, first_byte: Pointer, dtype: np.dtype[Any]) -> None:
        self._bytes, self.dtype, self.address, self.cast = first_byte, dtype, first_byte.address, first_byte.cast

    def __len__(self) -> int:
        return len(self._bytes) // self.dtype.itemsize

    def __add__(self, elements: int) -> "StructPointer":
        return StructPointer(self._bytes + elements * self.dtype.itemsize, self.dtype)

    def __getitem__(self, index: Any) -> Any:
        offsets = self._offsets(index)
        loaded = self._bytes._cells[self._bytes._reach(offsets.ravel(), False)].view(self.dtype)
        return loaded if offsets.ndim > 1 else loaded[0]

    def __setitem__(self, index: Any, values: Any) -> None:
        offsets = self._offsets(index)
        structs = np.zeros(offsets.size // self.dtype.itemsize, self.dtype)
        structs[:] = values
        self._bytes._cells[self._bytes._reach(offsets.ravel(), True)] = structs.view(np.uint8)

    def _offsets(self, index: Any) -> Array:
        if type(index) is slice:
            index = np.arange(index.start or 0, len(self) if index.stop is None else index.stop, index.step)
        return np.add.outer(_index_array(index) * self.dtype.itemsize, np.arange(self.dtype.itemsize))


def _within_64_bits(number: int) -> int:
    """A wild index may be any Python integer. The low bits stay, so that its alignment does."""
    return number if abs(number) < 2**61 else number % 2**32 + (2**61 if number > 0 else -(2**61))


@cache
def _format_of(dtype: np.dtype[Any]) -> Format | None:
    return SPELLINGS.get(dtype.name)


def _index_array(index: Any) -> Array:
    indices = np.asarray(index)
    if indices.dtype.kind == "b":
        return np.flatnonzero(indices)
    if isinstance(index, tuple) or (indices.size and indices.dtype.kind not in "iu"):
        raise TypeError(f"a pointer is indexed by an integer, a slice or an array of integers, not {index!r}")
    return indices.astype(np.int64, copy=False)
