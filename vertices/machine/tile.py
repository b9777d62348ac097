"""One tile's memory, filled for one call."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cached_property
from itertools import pairwise
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np

from vertices.machine import padding
from vertices.machine.devices import Device
from vertices.machine.log import Fault, Log, Region, Rubbish, UnsetRead
from vertices.machine.placement import PADDING_AFTER, PADDING_BEFORE, Addresses
from vertices.machine.rounding import narrow_quickly, narrow_stochastically
from vertices.model.call import Call
from vertices.model.formats import Array, Format
from vertices.model.hardware import TILE_BYTES

MARGIN = 4096  # foreign code that runs off the tile lands here, not in the process's own memory

_ALL_BACKGROUND = bytes([padding.BACKGROUND]) * TILE_BYTES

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
    counts_lines = notes_coverage = False
    stack_rubbish: int | None = None  # if not the usual
    follows: "Tile | None" = None  # an earlier call, whose static variables and members are kept
    # What a back end may leave beside the log.
    first_invalid: Fault | None = None  # of the `invalid_operations`
    unset_reads: Sequence[UnsetRead] = ()
    unchecked: tuple[str, ...] = ()  # what the verdict on this launch leaves open
    leaves_traces = False  # changed a static variable, or a member that is no State
    members = b""  # the vertex, as the launch left it
    path = 0  # a digest of every branch and address
    bundles: Sequence[int] = ()  # that each worker issued, and then the supervisor
    line_counts: Sequence[tuple[str, str, int]] = ()  # each bundle's source and text, and how often it was issued

    def __init__(self, call: Call, addresses: Addresses, device: Device, over_read: int = 0) -> None:
        self.call = call
        self.device = device
        self.over_read = over_read
        self.with_margins: Array = np.empty(TILE_BYTES + 2 * MARGIN, np.uint8)
        self._has_background = False
        self.memory = self.with_margins[MARGIN:-MARGIN]
        self.viewed: set[str] = set()  # fields handed to code whose accesses cannot be logged
        self.states = {name: call.values[name] for name in call.signature.states}  # as the launch leaves them
        self.worker = 0
        self.invalid_operations = 0
        self.faults: list[Fault] = []
        self.regions: dict[str, list[Region]] = {}
        self.extents: dict[str, tuple[int, int]] = {}  # each operand's bytes, from padding to padding
        self._cells: dict[tuple[np.dtype[Any], int], Array] = {}
        self._generators: dict[int, np.random.Generator] = {}
        numbered: list[Region] = []
        self._numbered, self.log = numbered, Log(numbered)

        for name, operand in call.signature.operands.items():
            size = operand.format.size
            self.regions[name] = [
                Region(name, row if operand.rows else None, start, start + length * size, operand, len(numbered) + row)
                for row, (start, length) in enumerate(zip(addresses[name], call.lengths[name], strict=True))
            ]
            if regions := self.regions[name]:
                numbered += regions
                low = min(addresses[name]) - PADDING_BEFORE
                high = max([region.end for region in regions]) + max(PADDING_AFTER, over_read)
                self.extents[name] = (max(low, 0), min(high + -high % size, TILE_BYTES))
                self.pad(name, self.guard(name))

    @cached_property
    def bounds(self) -> Array:
        """Three rows, by the regions' numbers: their starts, their ends, and whether they are outputs."""
        numbers = [number for each in self._numbered for number in (each.start, each.end, each.operand.writes)]
        return np.fromiter(numbers, np.int64, len(numbers)).reshape(-1, 3).T

    @cached_property
    def borders(self) -> tuple[Array, Array]:
        """The addresses at which the blame for an access passes from one region to the next, and those regions.

        A native pointer does not say which operand it came from. A gap belongs to the operand before it, because
        most stray accesses go past an end. Only its last quarter belongs to the operand after it.
        """
        regions = sorted(self._numbered, key=attrgetter("start"))
        gaps = [(after.start, after.start - before.end) for before, after in pairwise(regions)]
        between = [start - max(PADDING_BEFORE, min(gap // 4, gap - self.over_read)) for start, gap in gaps]
        return np.array([-(2**62), *between, 2**62]), np.array([region.number for region in regions])

    def region_at(self, address: int) -> Region:
        borders, owners = self.borders
        return self._numbered[owners[np.searchsorted(borders, address, "right") - 1]]

    def was_loaded(self, name: str) -> bool:
        log, regions = self.log.columns, self.regions[name]
        loaded = log.region[log.store == 0]
        return bool(regions and np.count_nonzero((loaded >= regions[0].number) & (loaded <= regions[-1].number)))

    def lay_background(self) -> None:
        """Fill the memory beyond all padding. Few launches go there, so it is left until one may."""
        if not self._has_background:
            self._has_background = True
            edges = [-MARGIN, *sorted(edge for extent in self.extents.values() for edge in extent), TILE_BYTES + MARGIN]
            for low, high in zip(edges[::2], edges[1::2], strict=True):
                self.with_margins[MARGIN + low : MARGIN + high] = padding.BACKGROUND

    def guard(self, name: str) -> int:
        """The bit pattern of an operand's padding."""
        operands = self.call.signature.operands
        return padding.guard(operands[name].format, list(operands).index(name))

    def pad(self, name: str, pattern: int) -> None:
        """Lay a bit pattern around an operand, and the call's elements within."""
        format = self.call.signature.operands[name].format
        low, high = self.extents[name]
        self.cells(format.bits)[low // format.size : high // format.size] = pattern
        self.write(name, self.call.values[name])

    def write(self, name: str, elements: Array) -> None:
        cells, size, taken = self.cells(elements.dtype), elements.itemsize, 0
        for region in self.regions[name]:
            length = (region.end - region.start) // size
            cells[region.start // size : region.end // size] = elements[taken : taken + length]
            taken += length

    def read(self, name: str) -> Array:
        """A copy of an operand's elements, with its rows end to end."""
        format = self.call.signature.operands[name].format
        cells, size = self.cells(format.dtype), format.size
        rows = [cells[region.start // size : region.end // size] for region in self.regions[name]]
        return rows[0].copy() if len(rows) == 1 else np.concatenate([cells[:0], *rows])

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

    @contextmanager
    def moved_to(self, arena: Array) -> Iterator[None]:
        """For native code, whose tile has to lie at one address. The arena holds background, before and after."""
        if self.memory is arena:
            yield
            return
        home, self.memory, self._cells = self.memory, arena, {}
        for low, high in self.extents.values():
            arena[low:high] = home[low:high]
        try:
            yield
        finally:
            self.memory, self._cells = home, {}
            for low, high in self.extents.values():
                home[low:high], arena[low:high] = arena[low:high], padding.BACKGROUND
            if not _ALL_BACKGROUND.startswith(arena.data):  # a comparison that copies nothing
                self.lay_background()
                np.copyto(home, arena, where=arena != padding.BACKGROUND)
                arena[:] = padding.BACKGROUND

    def differences(self, other: "Tile") -> Array:
        """The addresses at which two tiles of the same layout differ."""
        spans = [(MARGIN + low, MARGIN + high) for low, high in sorted(self.extents.values())]
        if self._has_background:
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


def cut(memory: Array, dtype: np.dtype[Any], shift: int) -> Array:
    return np.frombuffer(memory, dtype, (len(memory) - shift) // dtype.itemsize, shift)
