"""One tile's memory, filled for one call."""

import ctypes
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np

from vertices.machine import padding
from vertices.machine.devices import Device
from vertices.machine.log import Fault, Log, Region, Rubbish, UnsetRead
from vertices.machine.outline import Outline
from vertices.machine.placement import Addresses
from vertices.machine.rounding import narrow_quickly, narrow_stochastically
from vertices.model.call import Call
from vertices.model.formats import Array, Format
from vertices.model.hardware import BASE_ADDRESS, TILE_BYTES
from vertices.model.signature import Signature

MARGIN = 4096  # foreign code that runs off the tile lands here, not in the process's own memory

_BACKGROUND_LINE = padding.ONE_BACKGROUND * 64
_ALREADY_THERE = nullcontext()
_compare = ctypes.PyDLL(None).memcmp
_compare.argtypes = (ctypes.c_void_p, ctypes.c_void_p, ctypes.c_size_t)

RUNNING: ContextVar["Tile"] = ContextVar("the tile whose kernel is running")


class Trap(NamedTuple):
    """Where a debugger is to stop: at an access, or at a fault."""

    record: int = -1
    address: int = -1
    cause: int = -1


class Tile:
    # What a launch is asked for.
    trap: Trap | None = None
    rubbish = Rubbish()
    counts_lines = False
    stack_rubbish: int | None = None  # if not the usual
    follows: "Tile | None" = None  # an earlier call, whose static variables and members are kept
    has_kept_inside = False  # its log shows that no launch has stored beyond the padding, which saves a search

    # What a back end may leave beside the log.
    first_invalid: Fault | None = None  # of the `invalid_operations`
    unset_reads: Sequence[UnsetRead] = ()
    unchecked: tuple[str, ...] = ()  # what the verdict on this launch leaves open
    leaves_traces = False  # changed a static variable, or a member that is no State
    members = b""  # the vertex, as the launch left it
    program = b""  # and the code and data of its assembly
    path = 0  # a digest of every branch and address
    bundles: Sequence[int] = ()  # that each worker issued, and then the supervisor
    line_counts: Sequence[tuple[str, str, int]] = ()  # each bundle's source and text, and how often it was issued

    def __init__(self, call: Call, addresses: Addresses, device: Device, over_read: int = 0) -> None:
        self.call = call
        self.addresses = addresses
        self.device = device
        self.over_read = over_read
        self.with_margins: Array = np.empty(TILE_BYTES + 2 * MARGIN, np.uint8)
        self.has_background = False  # a launch has gone beyond the padding, or may have
        self._use(self.with_margins[MARGIN:-MARGIN])
        self.outline = Outline(call, addresses, over_read)
        self.extents = self.outline.extents
        self.regions: dict[str, list[Region]] = {name: [] for name in call.signature.operands}
        self._numbered: list[Region] = []
        self._guards, operands = _guards_of(call.signature), [*call.signature.operands.items()]
        for number, (start, end, position) in enumerate(self.outline.regions):
            name, operand = operands[position]
            rows = self.regions[name]
            rows.append(region := Region(name, len(rows) if operand.rows else None, start, end, operand, number))
            self._numbered.append(region)
        for name in self.extents:
            self.pad(name)
        self._forget_launches()

    def twin(self) -> "Tile":
        """The same memory, with no trace of any launch."""
        twin = object.__new__(Tile)
        vars(twin).update(vars(self))
        twin._forget_launches()
        return twin

    def _forget_launches(self) -> None:
        self.log = Log(self._numbered)
        self.faults: list[Fault] = []
        self.viewed: set[str] = set()  # fields handed to code whose accesses cannot be logged
        self.states = {name: self.call.values[name] for name in self.call.signature.states}  # as a launch leaves them
        self.worker = self.invalid_operations = 0
        self._generators: dict[int, np.random.Generator] = {}

    def _use(self, memory: Array) -> None:
        self.memory, self.bytes = memory, memory.data  # small copies cost far less by the second
        self._cells: dict[tuple[np.dtype[Any], int], Array] = {}

    @cached_property
    def bounds(self) -> Array:
        """Three rows, by the regions' numbers: their starts, their ends, and whether they are outputs."""
        numbers = [number for each in self._numbered for number in (each.start, each.end, each.operand.writes)]
        return np.fromiter(numbers, np.int64, len(numbers)).reshape(-1, 3).T

    def region_at(self, address: int) -> Region:
        borders, owners = self.outline.borders()
        return self._numbered[owners[bisect_right(borders, address) - 1]]

    def was_loaded(self, name: str) -> bool:
        log, regions = self.log.columns, self.regions[name]
        loaded = log.region[log.store == 0]
        return bool(regions and np.count_nonzero((loaded >= regions[0].number) & (loaded <= regions[-1].number)))

    def lay_background(self) -> None:
        """Fill the memory beyond all padding. Few launches go there, so it is left until one may."""
        if not self.has_background:
            self.has_background = True
            edges = [-MARGIN, *sorted(edge for extent in self.extents.values() for edge in extent), TILE_BYTES + MARGIN]
            for low, high in zip(edges[::2], edges[1::2], strict=True):
                self.with_margins[MARGIN + low : MARGIN + high] = padding.BACKGROUND

    def guard(self, name: str) -> bytes:
        """An operand's usual padding, to be `padding.repeated`."""
        return self._guards[name]

    def pad(self, name: str, pattern: int | None = None) -> None:
        """Lay a bit pattern around an operand, or else its usual padding; and the call's elements within."""
        (low, high), elements, regions = self.extents[name], self.call.values[name], self.regions[name]
        filler = self._guards[name] if pattern is None else pattern.to_bytes(elements.itemsize, "little")
        if len(regions) > 1:
            self.bytes[low:high] = self._padded(name, filler, elements.tobytes())
            return
        start, end = regions[0][2:4]
        self.bytes[low:start] = padding.repeated(filler, low, start)
        self.bytes[start:end] = elements.tobytes()
        self.bytes[end:high] = padding.repeated(filler, end, high)

    def has_only_new_outputs(self) -> bool:
        """Whether the inputs and all padding are as they were laid."""
        for name, (low, high) in self.extents.items():
            data = self.stored(name) if name in self.call.signature.outputs else self.call.values[name].tobytes()
            if self._padded(name, self._guards[name], data) != self.bytes[low:high].tobytes():
                return False
        return not self.has_background

    def _padded(self, name: str, filler: bytes, data: bytes | bytearray) -> bytearray:
        (low, high), regions, taken = self.extents[name], self.regions[name], 0
        extent = bytearray(padding.repeated(filler, low, high))
        for _, _, start, end, _, _ in regions:
            extent[start - low : end - low] = data[taken : (taken := taken + end - start)]
        return extent

    def write(self, name: str, elements: Array) -> None:
        data, taken = np.ascontiguousarray(elements).view(np.uint8).data, 0
        for _, _, start, end, _, _ in self.regions[name]:
            self.bytes[start:end] = data[taken : (taken := taken + end - start)]

    def read_into(self, name: str, elements: Array) -> None:
        data, taken = elements.view(np.uint8).data, 0
        for _, _, start, end, _, _ in self.regions[name]:
            data[taken : (taken := taken + end - start)] = self.bytes[start:end]

    def stored(self, name: str) -> bytearray:
        """A copy of an operand's bytes, with its rows end to end."""
        return bytearray().join([self.bytes[start:end] for _, _, start, end, _, _ in self.regions[name]])

    def read(self, name: str) -> Array:
        return np.frombuffer(self.stored(name), self.call.signature.operands[name].format.dtype)

    def outputs(self) -> dict[str, Array]:
        return {name: self.read(name) for name in self.call.signature.outputs}

    def output_extents(self) -> list[tuple[str, tuple[int, int]]]:
        return [(name, extent) for name, extent in self.extents.items() if name in self.call.signature.outputs]

    def cells(self, dtype: np.dtype[Any], shift: int = 0) -> Array:
        """All of memory as elements of one type, the first of them at byte `shift`."""
        cells = self._cells.get((dtype, shift))
        if cells is None:
            cells = self._cells[dtype, shift] = cut(self.memory, dtype, shift)
        return cells

    def moved_to(self, arena: Array) -> AbstractContextManager[None]:
        """For native code, whose tile has to lie at one address. The arena holds background, before and after."""
        return _ALREADY_THERE if self.memory is arena else self._visit(arena)

    @contextmanager
    def _visit(self, arena: Array) -> Iterator[None]:
        home, at_home = self.memory, self.bytes
        self._use(arena)
        for low, high in self.extents.values():
            self.bytes[low:high] = at_home[low:high]
        try:
            yield
        finally:
            for low, high in self.extents.values():
                at_home[low:high], self.bytes[low:high] = self.bytes[low:high], padding.ONE_BACKGROUND * (high - low)
            self._use(home)
            if not (self.has_kept_inside or _is_all_background(arena)):
                self.lay_background()
                np.copyto(home, arena, where=arena != padding.BACKGROUND)
                arena[:] = padding.BACKGROUND

    def differences(self, other: "Tile") -> Array:
        """The addresses at which two tiles of the same layout differ."""
        spans = [(MARGIN + low, MARGIN + high) for low, high in sorted(self.extents.values())]
        if self.has_background:
            other.lay_background()
            spans = [(0, len(self.with_margins))]
        found = [
            np.flatnonzero(self.with_margins[low:high] != other.with_margins[low:high]) + low - MARGIN
            for low, high in spans
        ]
        return np.concatenate(found)

    def saturates(self, format: Format) -> bool:
        return self.device.simulator and format.size < 4

    def round(self, values: Any, format: Format) -> Array:
        """Narrow a result in the device's rounding mode."""
        if self.device.rounding_seed is None or format.size == 4 or not format.is_float:
            return narrow_quickly(values, format, saturate=self.saturates(format))
        return narrow_stochastically(values, format, self.generator(), saturate=self.saturates(format))

    def generator(self) -> np.random.Generator:
        """The running worker's random bits, which do not depend on the order of the workers."""
        if self.worker not in self._generators:
            self._generators[self.worker] = np.random.default_rng([self.device.rounding_seed or 0, self.worker])
        return self._generators[self.worker]


@lru_cache(maxsize=64)
def _guards_of(signature: Signature) -> dict[str, bytes]:
    operands = enumerate(signature.operands.items())
    return {name: padding.guard(operand.format, position) for position, (name, operand) in operands}


def _is_all_background(arena: Array) -> bool:
    """All bytes are alike if each equals a later one, and the first few are alike."""
    return not _compare(BASE_ADDRESS, BASE_ADDRESS + 64, TILE_BYTES - 64) and arena[:64].tobytes() == _BACKGROUND_LINE


def cut(memory: Array, dtype: np.dtype[Any], shift: int) -> Array:
    if not (shift or len(memory) % dtype.itemsize or dtype.shape):
        return memory.view(dtype)
    return np.frombuffer(memory, dtype, (len(memory) - shift) // dtype.itemsize, shift)
