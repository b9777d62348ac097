"""A linked program, and the part of the tile that it takes: code, data, stacks, and then the vertex's state."""

from array import array
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from enum import IntEnum
from functools import cached_property
from typing import NamedTuple

import numpy as np

from vertices.isa import encoding
from vertices.isa.encoding import ISSUE_BYTES, Decoded
from vertices.machine.coverage import Coverage, Spot
from vertices.machine.padding import ONE_BACKGROUND
from vertices.model.formats import Array
from vertices.model.hardware import OVER_READ, WORKERS

STACK_BYTES, SCRATCH_BYTES = 2048, 512  # for each thread. The device's are not public.
SUPERVISOR = WORKERS  # its number among the threads
# In the log, an instruction's site is twice the number of its word above this, plus 1 for the aux pipe.
FIRST_SITE = 2**20
_GUARD_BYTES = 64
_CONDITIONAL = ("brz", "brnz", "brneg", "brpos", "brnzdec")


class Byte(IntEnum):
    """As in `launch.hpp`."""

    GAP, CODE, DATA, STATE, SPARE, SUPERVISOR_STACK, FIRST_STACK = range(7)
    UNSET = 0x80


SPARE_BEHIND = bytes([Byte.SPARE | Byte.UNSET]) * OVER_READ  # an object: may be loaded, but holds rubbish


class Below(NamedTuple):
    """The tile up to its operands, as a launch finds it."""

    content: bytearray
    kinds: bytearray  # a `Byte` for each


class Site(NamedTuple):
    """Where a bundle was written."""

    source: str
    aux_source: str  # of its second instruction
    text: str
    chain: str = ""  # of macros
    is_padding: bool = False
    reads: Sequence[int] = ()
    writes: Sequence[int] = ()
    file: str = ""
    bundle: Sequence[Decoded] = ()
    first_cursor: int = 0
    caller: str = ""  # where its outermost macro was used


class Image:
    def __init__(self, size: int, declared_stack: int) -> None:
        self.words = -(-size // 4)
        self.sites: dict[int, Site] = {}  # by the number of the word
        self.dropping: set[int] = set()  # the sites whose loads only move a pointer on
        self.cursor_count = 0
        self.has_variables = False
        self.ways = array("B", bytes(self.words))  # as in `launch.hpp`, over many launches
        self.content: Array = np.zeros(size, np.uint8)
        self.stack_bytes = STACK_BYTES + declared_stack + -declared_stack % 16
        self.thread_bytes = self.stack_bytes + SCRATCH_BYTES + _GUARD_BYTES
        self.stacks = size + -size % 16 + _GUARD_BYTES
        self.state = self.stacks + (WORKERS + 1) * self.thread_bytes
        self._issues = bytearray(encoding.NOT_CODE * self.words)

        self.kinds: Array = np.zeros(self.state, np.uint8)  # a `Byte` for each
        for thread in range(WORKERS + 1):
            bottom = self.stacks + thread * self.thread_bytes
            top = bottom + self.stack_bytes
            if thread == SUPERVISOR:  # above its stack lie its caller's frames
                mark(self.kinds, bottom, top, Byte.SUPERVISOR_STACK | Byte.UNSET)
            else:
                self.kinds[bottom : top + SCRATCH_BYTES] = Byte.FIRST_STACK + thread | Byte.UNSET

    def add_section(self, start: int, content: bytearray, is_writable: bool) -> None:
        self.content[start : start + len(content)] = content
        self.has_variables |= is_writable and bool(content)
        mark(self.kinds, start, start + len(content), Byte.DATA if is_writable else Byte.CODE)

    def below(self) -> Below:
        """A copy, which ends where a vertex's state would start."""
        return Below(bytearray(self.content.data).ljust(self.state, ONE_BACKGROUND), bytearray(self.kinds.data))

    def add_issue(self, offset: int, bundle: Sequence[Decoded], site: Site) -> None:
        reads, writes = ([number for each in bundle for number in each.registers(written=way)] for way in (False, True))
        site = site._replace(reads=reads, writes=writes, bundle=bundle, first_cursor=self.cursor_count)
        self._put(offset, encoding.encoded(bundle, self.cursor_count), site)
        if bundle[0].drops_its_load:
            self.dropping.add(FIRST_SITE + offset // 2)
        self.cursor_count += encoding.MOST_ACCESSES * encoding.accesses_memory(bundle[0].form)

    @contextmanager
    def altered(self, word: int, bundle: Sequence[Decoded]) -> Iterator[None]:
        """With another bundle of the same size in the place of one."""
        site = self.sites[word]
        self._put(4 * word, encoding.encoded(bundle, site.first_cursor), site)
        try:
            yield
        finally:
            self._put(4 * word, encoding.encoded(site.bundle, site.first_cursor), site)

    def coverage(self, words: Iterable[int]) -> Coverage:
        """A line that stands in many places, as in a macro, has run if it has in any. This clears the ways."""
        found: Coverage = {}
        for word in words:
            site, ways = self.sites[word], self.ways[word]
            has_run = {"": bool(ways)}
            if site.bundle[0].form.mnemonic in _CONDITIONAL:
                has_run |= {"not taken": bool(ways & 1), "taken": bool(ways & 2)}
            for way, has in has_run.items():
                spot = Spot(site.file, int(site.source.rpartition(":")[2]), way)
                found[spot] = found.get(spot, False) or has
        self.forget_ways()
        return found

    def described(self) -> object:
        """All that a launch takes from it, and nothing of where that was written."""
        code = [(word, site.bundle or site.source) for word, site in self.sites.items()]
        return code, self.content.tobytes(), self.kinds.tobytes(), self.has_variables

    def forget_ways(self) -> None:
        memoryview(self.ways)[:] = bytes(self.words)

    def add_external(self, offset: int, function: int, name: str) -> None:
        self._put(offset, encoding.external(function), Site(name, name, "(C++)"))

    @cached_property
    def issues_address(self) -> int:
        return np.frombuffer(self._issues, np.uint8).ctypes.data

    def _put(self, offset: int, issue: bytes, site: Site) -> None:
        self._issues[offset // 4 * ISSUE_BYTES : (offset // 4 + 1) * ISSUE_BYTES] = issue
        self.sites[offset // 4] = site


def mark(kinds: Array, start: int, end: int, kind: int) -> None:
    """An object, and behind it the bytes that may be loaded but hold rubbish."""
    kinds[start:end], kinds[end : end + OVER_READ] = kind, Byte.SPARE | Byte.UNSET
