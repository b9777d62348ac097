"""One launch of an image on a tile: what goes into the interpreter, and what it leaves on the tile."""

import ctypes
from array import array
from collections.abc import Iterable, Sequence

import numpy as np

from vertices.errors import Lacking
from vertices.isa import faults, native
from vertices.isa.encoding import LACKING
from vertices.isa.image import SCRATCH_BYTES, SUPERVISOR, Below, Image
from vertices.isa.native import UNSET_CAUSES, Cause, Event, Launch, Step
from vertices.isa.registers import READ_ONLY, VERTEX_BASE, WORKER_BASE, name_of
from vertices.machine.arena import NativeLog, arena
from vertices.machine.log import Endless, Fault, Stopped, UnsetRead
from vertices.machine.padding import ONE_BACKGROUND
from vertices.machine.tile import Tile
from vertices.model.formats import Array
from vertices.model.hardware import BASE_ADDRESS

# In the log, an instruction's site is twice the number of its word above this, plus 1 for the aux pipe.
FIRST_SITE = 2**20
BUNDLES_A_SECOND = 5_000_000  # of --timeout. The interpreter is faster, so an endless loop is soon found.


def bundles_within(seconds: float) -> int:
    return int(min(seconds * BUNDLES_A_SECOND, 2**62))


def launch_of(image: Image, most_issues: int) -> Launch:
    """With all that does not depend on a call."""
    return Launch(
        image.issues_address, image.words, image.cursor_count, 0, False, 0, 0, BASE_ADDRESS + image.state, image.stacks,
        image.stack_bytes, SCRATCH_BYTES, image.thread_bytes, 0, most_issues, -1,
        stop_at_cause=-1, ways=image.ways.buffer_info()[0],
    )  # fmt: skip


class Execution:
    """The tile must be in the arena."""

    def __init__(self, image: Image, tile: Tile, below: Below, most_issues: int, log: NativeLog | None) -> None:
        self.image, self._tile, self._below, self._log, self._native = image, tile, below, log, native.library()
        self._kinds, seed = array("B", below.kinds), tile.device.rounding_seed
        self.launch = launch = launch_of(image, most_issues)
        launch.bytes, launch.floor = self._kinds.buffer_info()
        launch.log, (launch.rubbish, launch.varied) = ctypes.addressof(log) if log else 0, tile.rubbish
        if seed is not None:
            launch.seed = seed % 2**59
        if tile.trap:
            launch.stop_at_cause = tile.trap.cause
        self._counts: Array | None = None
        if tile.counts_lines:
            self._counts = np.zeros(image.words, np.int64)
            self.launch.counts = self._counts.ctypes.data

    def keep_steps(self, most: int) -> None:
        self._steps = (Step * most)()
        self.launch.steps, self.launch.most_steps = ctypes.addressof(self._steps), most

    def catch_up(self, start: int) -> None:
        """With what the image has gained from this offset on."""
        image, end = self.image, len(self.image.content)
        self._tile.bytes[start:end] = self._below.content[start:end] = image.content[start:].tobytes()
        memoryview(self._kinds)[start:end] = self._below.kinds[start:end] = image.kinds[start:end].tobytes()
        self.launch.cursor_count = image.cursor_count

    def begin(self) -> None:
        """It may begin again, once it has been cleared away."""
        content, memoryview(self._kinds)[:] = self._below
        self._tile.bytes[: len(content)] = content
        self._native.isa_begin(ctypes.byref(self.launch))

    def run(self, workers: Iterable[int], *, interleave: bool) -> bool:
        order = bytes(workers)
        return self._native.isa_run(order, len(order), interleave)

    def clear_away(self) -> None:
        self._tile.bytes[: len(self._kinds)] = ONE_BACKGROUND * len(self._kinds)

    def end(self) -> None:
        """Leaves on the tile all that the launch found."""
        tile, launch = self._tile, self.launch
        if self._log:
            arena().close_log(tile, self._log, self._native.isa_finish)
        self.clear_away()
        tile.worker, tile.path, tile.bundles = launch.last_thread, launch.path, launch.issued[:]
        tile.invalid_operations += launch.invalid_operations
        tile.log.phases = launch.phases[: launch.phase_count]
        if launch.unset_count:
            tile.unset_reads = list(map(self._unset_read, launch.unset_reads[: launch.unset_count]))
        for event in self.events:
            if event.cause == Cause.SIGNALLING_NAN:
                tile.first_invalid = Fault(
                    "fp-exception", "", _site(event, in_aux=True), event.thread, cause=event.cause
                )
            elif event.cause > Cause.EXTERNAL_FAILED:
                kind, text = faults.described(event, self.image)
                address = event.address - BASE_ADDRESS if kind == "bank-conflict" else None
                tile.faults.append(Fault(kind, text, _site(event), event.thread, address, event.cause))
        if self._counts is not None:
            counts, sites = self._counts.tolist(), self.image.sites.items()
            tile.line_counts = [(site.source, site.text, counts[word]) for word, site in sites if not site.is_padding]

    def _unset_read(self, event: Event) -> UnsetRead:
        what = faults.unset_thing(event, self.image)
        return UnsetRead(what, event.cause, _site(event), event.thread, UNSET_CAUSES + event.cause)

    @property
    def events(self) -> Sequence[Event]:
        return self.launch.faults[: self.launch.fault_count]

    def error(self) -> BaseException:
        """Why a launch did not finish."""
        last = self.events[-1] if self.events else Event(Cause.LEFT_THE_TILE)
        site = self.image.sites.get(last.site)
        if last.cause == Cause.TRAPPED and last.detail == LACKING and site:
            return Lacking(f"{site.source}: `{site.text}` cannot be emulated")
        if last.cause != Cause.ENDLESS:
            return Stopped()
        self._tile.log.clear()
        what = (
            "filled the log"
            if last.detail
            else f"was still running after {self.launch.most_issues:,} bundles (--timeout)"
        )
        return Endless(what, site.source if site else None)

    def trace(self, thread: int | None = None, most: int | None = None) -> list[str]:
        """The steps that were kept, oldest first: those of one thread, or of all."""
        count, ring = self.launch.step_count, self.launch.most_steps
        lines: list[tuple[str, str, str]] = []
        for index in reversed(range(max(count - ring, 0), count)):
            step = self._steps[index % ring]
            if len(lines) == most:
                break
            if thread in (None, step.thread):
                site = self.image.sites[step.site]
                reads, writes = _shown(site.reads, step.before), _shown(site.writes, step.after)
                who = (
                    ""
                    if thread is not None
                    else "supervisor "
                    if step.thread == SUPERVISOR
                    else f"worker {step.thread}   "
                )
                lines.append((who + site.source, site.text, reads + f" → {writes}" * bool(writes)))
        widths = [max((len(line[column]) for line in lines), default=0) for column in (0, 1)]
        return [
            f"{where:<{widths[0]}}  {text:<{widths[1]}}  {values.strip()}".rstrip()
            for where, text, values in lines[::-1]
        ]


def locate(image: Image, site: int) -> str:
    word, is_aux = divmod(site - FIRST_SITE, 2)
    found = image.sites.get(word)
    return "line unknown" if not found else found.aux_source if is_aux else found.source


def _site(event: Event, *, in_aux: bool = False) -> int:
    return ~event.site if event.site < 0 else FIRST_SITE + 2 * event.site + in_aux


def _shown(registers: Sequence[int], values: Sequence[int]) -> str:
    shown = [each for each in dict.fromkeys(registers) if each not in READ_ONLY or each in (WORKER_BASE, VERTEX_BASE)]
    return " ".join(f"{name_of(each)}={values[each]:#x}" for each in shown)
