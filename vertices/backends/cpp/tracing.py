"""Runs a class on operands that have room to spare, and says how much of each it touches."""

import ctypes
import struct
from array import array
from collections.abc import Callable, Mapping, Sequence
from enum import Enum, auto
from functools import cache, partial
from operator import sub
from typing import Any, NamedTuple

import numpy as np

from vertices.backends.cpp.kernels import DEFAULT_METADATA, CppKernel
from vertices.backends.cpp.runtime import Ending, assertion_of
from vertices.errors import Unrunnable
from vertices.machine.arena import arena
from vertices.machine.devices import Device
from vertices.machine.launch import LaunchRequest
from vertices.machine.log import Columns
from vertices.machine.tile import Tile
from vertices.model.fields import metadata_of
from vertices.model.formats import Array
from vertices.model.hardware import BASE_ADDRESS, TILE_BYTES

ROW_STEP = 37  # elements: how far each row starts from the last, in an operand's stream of contents
_ROWS = (1, 2, 8, 80, 1200)  # that a table gets, if nothing says how many it has
_POINTER = struct.Struct("QQQ")  # an address, a count and metadata, as in `VectorTypes.hpp`
_GAP, _FAVOUR = 32, 16
_BLOCKS_TO_AN_ACCESS = 32  # more than code has that only moves data
_STATED = (Ending.ASSERTED, Ending.EXITED, Ending.RETURNED_FALSE, Ending.NO_BODY)


class TraceInputs(NamedTuple):
    values: Mapping[str, Any]  # each member's number; each operand's too, or a function from a length to contents
    counts: Mapping[str, int]  # what `size()` gives, for the vectors and the tables of rows that have one
    rows: Mapping[str, Sequence[int]]  # and for rows, repeated as far as needed
    most_steps: int
    is_watched: bool = False  # whether to note which counts are asked for
    favoured: str = ""  # an operand that gets most of the tile
    is_reversed: bool = False  # the order in which the operands lie


class Slip(Enum):
    PAST_THE_END = auto()
    BEFORE_THE_START = auto()
    INDEX = auto()  # outside an array of its own
    SHIFT = auto()
    DIVISION = auto()
    END = auto()  # it does not reach its own


class Culprit(NamedTuple):
    """A way in which a call has gone wrong, which its code has not ruled out."""

    slip: Slip
    operand: str = ""
    site: int = -1


class Reach(NamedTuple):
    objection: Callable[[], str] | None  # why the call does not go well. Finding its line takes a while.
    lengths: Mapping[str, tuple[int, ...]] = {}  # of each row, or of the one vector: up to its last access
    asked: frozenset[tuple[str, bool]] = frozenset()  # each operand whose size was read, and whether that of a row
    changed: frozenset[str] = frozenset()  # the members and the operands that were stored to
    accesses: int = 0
    work: int = 0  # its accesses, or as many as its other steps are worth
    assertion: str = ""
    status: Ending = Ending.FINISHED  # of the launch, if that is the objection
    is_cramped: bool = False  # the objection is just that it does not fit the tile
    culprits: Mapping[Culprit, int] = {}  # each with how far outside its operand it went, in elements
    has_run_away: bool = False  # so that its lengths say nothing
    in_words: frozenset[str] = frozenset()  # the vectors of bytes from which it has loaded wider numbers
    share: float = 0  # of its steps or of an operand's room, whichever it has used more of

    @property
    def is_refused(self) -> bool:
        """By an `assert` or the like."""
        return self.status in _STATED


class _Area(NamedTuple):
    first: int  # the number of its first row's region
    rows: int
    start: int
    pitch: int  # from row to row, in elements
    room: int  # in a row
    table: int  # the number of its region, or 0


class _Room(Tile):
    """The whole tile, shared out among the operands. The vertex and its tables lie there too, and so are logged."""

    def __init__(
        self, kernel: CppKernel, device: Device, rows: Mapping[str, int], favoured: str, is_reversed: bool
    ) -> None:
        self.memory, self.device, self.numbered = arena().memory, device, []
        operands = {name: each for name, each in kernel.members.items() if each.shape != "value"}
        self.state = _aligned(kernel.traits.demands.reserved + _GAP)
        spans, tables = [(self.state, self.state + kernel.info.size)], {}
        for name, count in rows.items():
            tables[name], start = len(spans), _aligned(spans[-1][1] + _GAP)
            spans.append((start, start + _POINTER.size * count))
            spans.append((spans[-1][1], spans[-1][1] + _POINTER.size))  # the null row
        weights = {name: each.format.size * (_FAVOUR if name == favoured else 1) for name, each in operands.items()}
        width = sum(weights[name] for name, each in operands.items() if each.shape != "scalar") or 1
        share = (TILE_BYTES - spans[-1][1] - 4 * _GAP * (len(operands) + 1)) // width
        self.areas: dict[str, _Area] = {}
        for name, member in list(operands.items())[:: -1 if is_reversed else 1]:
            size, count, start = member.format.size, rows.get(name, 1), _aligned(spans[-1][1] + _GAP)
            pitch = 2 * _GAP if member.shape == "scalar" else share * weights[name] // max(count, 1) // _GAP * _GAP
            room = size * member.counted_in if member.is_single else max(pitch - _GAP, 0)
            self.areas[name] = _Area(len(spans), count, start, pitch // size, room // size, tables.get(name, 0))
            spans += [(start + row * pitch, start + row * pitch + room) for row in range(count)]
        self.starts, self.ends = np.array(spans).T
        edges = np.maximum(self.starts[1:] - _GAP // 2, self.ends[:-1]).tolist()
        self.borders = array("q", [-(2**62), *edges, 2**62]), array("q", range(len(spans)))


class Tracer:
    def __init__(self, kernel: CppKernel, device: Device) -> None:
        self.kernel, self._metadata = kernel, ctypes.c_uint8(DEFAULT_METADATA)
        self._tables = [name for name, member in kernel.members.items() if member.shape == "rows"]
        self._room = cache(
            lambda rows, *layout: _Room(kernel, device, dict(zip(self._tables, rows, strict=True)), *layout)
        )

    def trace(self, given: TraceInputs) -> Reach:
        """A table whose size is open gets more rows, or longer ones, until that will do."""
        tiers, tried = dict.fromkeys(self._tables, 2), set()
        while True:
            rows = tuple(given.counts.get(name, _ROWS[tier]) for name, tier in tiers.items())
            if max(rows, default=0) > _ROWS[-1] * 4 or sum(rows) > 8 * _ROWS[-1]:
                return Reach(lambda: "its rows do not fit the tile", is_cramped=True)
            tried.add(rows)
            reach, cramped = self._traced(self._room(rows, given.favoured, given.is_reversed), given)
            for name, step in cramped.items():
                tiers[name] = min(max(tiers[name] + step, 0), len(_ROWS) - 1)
            if tuple(given.counts.get(name, _ROWS[tier]) for name, tier in tiers.items()) in tried:
                return reach

    def _traced(self, room: _Room, given: TraceInputs) -> tuple[Reach, dict[str, int]]:
        """And for each table that was too small, whether it needs more rows (1) or longer ones (−1)."""
        kernel, areas = self.kernel, room.areas
        for name, area in areas.items():
            if max(given.rows.get(name) or [0] if area.table else [given.counts.get(name, 0)]) > area.room:
                reach = Reach(partial("{} does not fit the tile".format, name), is_cramped=True)
                return reach, {name: -1} if area.table else {}
        self._lay(room, given)
        request = LaunchRequest(range(kernel.info.workers), most_steps=given.most_steps)
        unwatched = 0 if given.is_watched else kernel.info.size
        status, launch, native_log, _ = kernel.run(room, request, BASE_ADDRESS + room.state, unwatched)
        log = arena().close_log(room, native_log, kernel.runtime.finish).columns
        asked, changed = self._asked(room, log) if given.is_watched else frozenset(), self._changed(room, log, given)
        highest = np.zeros(len(room.starts), np.int64)
        np.maximum.at(highest, log.region, log.high - room.starts[log.region])
        cramped = {name: 1 for name, area in areas.items() if area.table and highest[area.table + 1]}
        culprits, lengths = {Culprit(Slip.PAST_THE_END, name): 1 for name in cramped}, {}
        for name, area in areas.items():
            touched = (-(-highest[area.first : area.first + area.rows] // kernel.members[name].format.size)).tolist()
            if area.table:
                del touched[-(-int(highest[area.table]) // _POINTER.size) :]
            limits = given.rows.get(name) if area.table else [given.counts[name]] if name in given.counts else None
            if limits is not None and (beyond := max(map(sub, touched, repeated(limits, len(touched))), default=0)) > 0:
                culprits[Culprit(Slip.PAST_THE_END, name)] = beyond
            lengths[name] = tuple(touched)
        strays = self._strays(room, log)
        if strays and not cramped and (name := next(iter(strays)).operand) and areas[name].table:
            cramped = {name: -1}
        has_left_its_room = bool(cramped) or any(far > _GAP for far in strays.values())
        has_run_away = has_left_its_room or status in (Ending.ENDLESS, Ending.LEFT_THE_TILE)
        culprits |= strays
        seen: dict[str, Any] = {"asked": asked, "accesses": launch.accesses, "changed": changed, "lengths": lengths}
        blocks = launch.most_blocks - launch.blocks_left
        seen["work"] = max(launch.accesses, blocks // _BLOCKS_TO_AN_ACCESS)
        if given.is_watched:
            wide = set(log.region[(log.width > 1) & (log.store == 0)].tolist())
            of_bytes = (name for name in areas if kernel.members[name].format.size == 1 and not areas[name].table)
            seen["in_words"] = frozenset(name for name in of_bytes if areas[name].first in wide)
        if status in _STATED:
            assertion = assertion_of(launch) if status == Ending.ASSERTED else ""
            return Reach(partial(self._why, status, launch), **seen, assertion=assertion, status=status), cramped
        if status == Ending.REFUSED and not culprits:
            raise Unrunnable(str(kernel.error(status, launch)))
        if culprits:
            objection = partial("it reaches outside {}".format, next(iter(culprits)).operand or "its operands")
        else:
            objection = partial(self._why, status, launch)
        if culprits := _slips(status, launch, bool(culprits)) or culprits:
            return Reach(objection, **seen, status=status, culprits=culprits, has_run_away=has_run_away), cramped
        steps = max(launch.accesses, blocks)
        return Reach(None, **seen, share=max(steps / given.most_steps, self._fullness(room, lengths))), {}

    def _fullness(self, room: _Room, lengths: Mapping[str, tuple[int, ...]]) -> float:
        shares = [len(rows) / _ROWS[-1] for rows in lengths.values()]
        for name, area in room.areas.items():
            if not self.kernel.members[name].is_single:
                shares.append(max(lengths[name], default=0) / max(area.room, 1))
            if area.table:  # twice the rows may take the next size of table, whose rows are far shorter
                rows = next((each for each in _ROWS if each >= 2 * len(lengths[name])), _ROWS[-1])
                shares.append(shares[-1] * rows / max(area.rows, 1))
        return max(shares, default=0)

    def _strays(self, room: _Room, log: Columns) -> dict[Culprit, int]:
        """The first access outside an operand's room. Those that follow may be anywhere."""
        before, past = room.starts[log.region] - log.low, log.high - room.ends[log.region]
        if not len(records := np.flatnonzero((before > 0) | (past > 0))):
            return {}
        record, region = records[0], log.region[records[0]]
        name = next((name for name, each in room.areas.items() if each.first <= region < each.first + each.rows), "")
        if name and 0 < before[record] <= _GAP // 2 and past[record] <= 0:
            return {
                Culprit(Slip.BEFORE_THE_START, name): -(-int(before[record]) // self.kernel.members[name].format.size)
            }
        return {Culprit(Slip.PAST_THE_END, name): TILE_BYTES}

    def _why(self, status: Ending, launch: Any) -> str:
        if status == Ending.NO_BODY:
            return "its class only declares compute()"
        if status == Ending.NO_RETURN:
            return "it reaches the end of a function that must return a value"
        if status in (Ending.SMASHED, Ending.OUT_OF_BOUNDS):
            return "it goes outside an array of its own"
        error = self.kernel.runtime.error(status, launch) if status != Ending.IN_ASSEMBLY else "stops in its assembly"
        undefined = "divides by zero, shifts too far, or indexes outside an array"
        return " ".join(f"it {(str(error) or 'leaves the tile') if status else undefined}".split())

    def _lay(self, room: _Room, given: TraceInputs) -> None:
        memory, kernel = room.memory, self.kernel
        memory.used = None
        memory.array[room.state : room.state + kernel.info.size] = 0
        kernel.info.construct(BASE_ADDRESS + room.state)
        for name, member in kernel.members.items():
            value, at, format = given.values[name], room.state + member.offset, member.format
            if member.shape == "value":
                memory.bytes[at : at + format.size] = np.asarray(value).astype(format.dtype).tobytes()
                continue
            area = room.areas[name]
            elements = memory.cells(format.dtype)[area.start // format.size :][: area.rows * area.pitch]
            if not callable(value):
                elements[:] = value
            elif area.rows:
                stream = value(ROW_STEP * area.rows + area.pitch)
                strides = (ROW_STEP * format.size, format.size)
                elements.reshape(area.rows, -1)[:] = np.ndarray(
                    (area.rows, area.pitch), format.dtype, stream, 0, strides
                )
            if not member.size:
                continue
            own = room.areas.get(metadata_of(name))
            metadata = BASE_ADDRESS + own.start if own else ctypes.addressof(self._metadata)
            if not area.table:
                count = given.counts.get(name, area.room) // member.counted_in
                _POINTER.pack_into(memory.bytes, at, BASE_ADDRESS + area.start, count, metadata)
                continue
            table = memory.cells(np.dtype(np.uint64))[room.starts[area.table] // 8 :][: 3 * area.rows + 3].reshape(
                -1, 3
            )
            table[:-1, 0], table[:, 2], table[-1, :2] = (
                BASE_ADDRESS + room.starts[area.first :][: area.rows],
                metadata,
                0,
            )
            table[:-1, 1] = np.array(repeated(given.rows.get(name, [area.room]), area.rows)) // member.counted_in
            _POINTER.pack_into(memory.bytes, at, BASE_ADDRESS + int(room.starts[area.table]), area.rows, metadata)

    def _asked(self, room: _Room, log: Columns) -> frozenset[tuple[str, bool]]:
        """A copy of a whole pointer counts too, because what is done with that cannot be seen."""

        def reads_a_count(offsets: Array, chosen: Array) -> bool:
            is_whole = (log.width < 8) | (log.stride == 8) & (log.accesses > 1)
            return bool(np.any(chosen & ((offsets == 8) | (is_whole & (offsets == 0)))))

        found = set()
        for name, area in room.areas.items():
            member, offsets = self.kernel.members[name], log.low - room.state - self.kernel.members[name].offset
            if member.has_count and reads_a_count(offsets, log.region == 0):
                found.add((name, False))
            offsets = (log.low - room.starts[area.table]) % _POINTER.size
            if member.rows_have_counts and reads_a_count(offsets, np.isin(log.region, (area.table, area.table + 1))):
                found.add((name, True))
        return frozenset(found)

    def _changed(self, room: _Room, log: Columns, given: TraceInputs) -> frozenset[str]:
        if not given.is_watched:
            return frozenset()
        stored = log.low[log.store == 1]
        spans = {name: (room.state + each.offset, each.size) for name, each in self.kernel.members.items()}
        for name, area in room.areas.items():
            spans[name] = area.start, area.rows * area.pitch * self.kernel.members[name].format.size
        return frozenset(name for name, (at, size) in spans.items() if np.any((stored >= at) & (stored < at + size)))


def _slips(status: Ending, launch: Any, is_outside: bool) -> dict[Culprit, int]:
    """Beside those of operands, which anything else may follow from."""
    if launch.division_site >= 0:
        return {Culprit(Slip.DIVISION, site=launch.division_site): 0}
    if launch.undefined_site >= 0:
        return {Culprit(Slip.SHIFT if launch.is_a_shift else Slip.INDEX, site=launch.undefined_site): 0}
    if status == Ending.SMASHED:
        return {Culprit(Slip.INDEX, site=launch.last_site): 0}
    return {Culprit(Slip.END): 0} if status and not is_outside else {}


def repeated(lengths: Sequence[int], count: int) -> tuple[int, ...]:
    return (tuple(lengths or [0]) * -(-count // max(len(lengths), 1)))[:count]


def _aligned(offset: int) -> int:
    return offset + -offset % _GAP
