"""One launch of an image on a tile: what goes into the interpreter, and what comes out."""

import ctypes
import re
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from vertices.errors import Lacking
from vertices.isa import faults, native
from vertices.isa.encoding import LACKING
from vertices.isa.image import FIRST_SITE, SCRATCH_BYTES, SUPERVISOR, Below, Image, Site
from vertices.isa.native import UNSET_CAUSES, AssemblyLaunch, Cause, NativeEvent, TracedStep
from vertices.isa.registers import READ_ONLY, VERTEX_BASE, WORKER_BASE, name_of
from vertices.machine import comparisons
from vertices.machine.arena import NativeLog, address_of, arena
from vertices.machine.launch import SPAN_BYTES, Endless, Fault, LaunchRequest, Result, Stopped, UnsetRead
from vertices.machine.log import Log
from vertices.machine.memory import ALL_BACKGROUND
from vertices.machine.tile import Tile
from vertices.model.formats import Array
from vertices.model.hardware import BASE_ADDRESS

BUNDLES_A_SECOND = 5_000_000  # of --timeout. The interpreter is faster, so an endless loop is soon found.
_PASSING: tuple[Cause, ...] = (Cause.REPORTED_FAILURE, Cause.SHARED_WORD, Cause.OVERWRITTEN, Cause.WEIGHTS_IN_USE)
_PASSING += (Cause.EARLY_CLOBBER, Cause.UNDECLARED_WRITE, Cause.CONTROL_CHANGED)

_ROUNDING_MODE = "stochastic rounding, in a kernel that sets $FP_CTL or $FP_ICTL (--stochastic-rounding SEED runs it)"
_ACCUMULATING = re.compile(r"\bf\w+(amp|slic|acc|mac|aop|gina|axpy|mix)\b")


def bundles_within(seconds: float) -> int:
    return int(min(seconds * BUNDLES_A_SECOND, 2**62))


class Execution:
    """The tile must be in the arena."""

    def __init__(
        self, image: Image, tile: Tile, request: LaunchRequest, below: Below, most_issues: int, log: NativeLog | None
    ) -> None:
        self.image, self._tile, self._request, self._below, self._log = image, tile, request, below, log
        self._kinds, seed = bytearray(len(below.kinds)), tile.device.rounding_seed
        hidden, trap = request.hidden, request.trap
        self.launch = launch = AssemblyLaunch(
            native.runner(), ctypes.addressof(log) if log else 0, len(below.kinds), *request.rubbish,
            request.one_by_one, hidden, len(hidden) // SPAN_BYTES, request.covers, 0,
            image.issues_address, image.words, image.cursor_count, *map(address_of, (*below, self._kinds)),
            BASE_ADDRESS + image.state, image.stacks, image.stack_bytes, SCRATCH_BYTES, image.thread_bytes,
            most_issues, -1 if seed is None else seed % 2**59, trap.cause if trap else -1, image.ways.buffer_info()[0],
            request.supervisor_leads, request.logs_everything, request.rounding,
        )  # fmt: skip
        launch.comparisons = comparisons.address()
        launch.kept_alive = below, self._kinds
        self._counts: Array | None = None
        if request.counts_lines:
            self._counts = np.zeros(image.words, np.int64)
            launch.counts = self._counts.ctypes.data

    def keep_steps(self, most: int) -> None:
        self._steps = (TracedStep * most)()
        self.launch.steps, self.launch.most_steps = ctypes.addressof(self._steps), most

    def catch_up(self, start: int) -> None:
        """With what the image has gained from this offset on."""
        image, end = self.image, len(self.image.content)
        self._tile.memory.bytes[start:end] = self._below.content[start:end] = image.content[start:].tobytes()
        self._kinds[start:end] = self._below.kinds[start:end] = image.kinds[start:end].tobytes()
        self.launch.cursor_count = image.cursor_count

    def run(self, entry: int, workers: Iterable[int], is_supervised: bool) -> bool:
        """Whether it finished."""
        launch, order = self.launch, bytes(workers)
        launch.entry, launch.is_supervised, launch.order, launch.worker_count = entry, is_supervised, order, len(order)
        return native.library().isa_run(ctypes.byref(launch))

    def result(self, error: BaseException | None, locate: Callable[[int], str], **more: Any) -> Result:
        """This ends the launch."""
        tile, launch, floor = self._tile, self.launch, len(self._kinds)
        tile.memory.bytes[:floor] = ALL_BACKGROUND[:floor]
        log = Log(tile.numbered)
        if self._log and self._request.is_logged and not isinstance(error, Endless):
            log = arena().close_log(tile, self._log, native.library().isa_finish, launch.phases[: launch.phase_count])
            more["dropping"] = self.image.dropping
        if launch.unset_count:
            more["unset_reads"] = list(map(self._unset_read, launch.unset_reads[: launch.unset_count]))
        for event in self.events if launch.fault_count else ():
            if event.cause == Cause.SIGNALLING_NAN:
                site = _site(event, in_aux=True)
                more["first_invalid"] = Fault("fp-exception", "", site, event.thread, cause=event.cause)
            elif event.cause == Cause.REPORTED_FAILURE:
                note = f"the exit status at {locate(_site(event))}, which reports failure; the results are judged"
                more["unchecked"] = (*more.get("unchecked", ()), note)
            elif event.cause > Cause.EXTERNAL_FAILED:
                kind, text = faults.described(event, self.image)
                address = event.address - BASE_ADDRESS if kind == "bank-conflict" else None
                cause = -1 if event.cause in _PASSING else event.cause  # it shows too late for a launch to stop there
                more.setdefault("faults", []).append(Fault(kind, text, _site(event), event.thread, address, cause))
        if launch.inferred:
            inferred = (words for bit, words in enumerate(faults.INFERRED) if launch.inferred >> bit & 1)
            more |= {"unchecked": (*more.get("unchecked", ()), *inferred), "matrix_steps": launch.matrix_work / 8}
        if launch.sets_rounding and tile.device.rounding_seed is None:
            more["unchecked"] = (*more.get("unchecked", ()), _ROUNDING_MODE)
        if self._counts is not None:
            counts, sites = self._counts.tolist(), self.image.sites.items()
            more["line_counts"] = [(at.source, at.text, counts[word]) for word, at in sites if not at.is_padding]
        seen = (launch.last_thread, locate, launch.invalid_operations, launch.path, launch.issued[:])
        return Result(tile.outputs(), log, error, *seen, is_random=bool(launch.is_random), **more)

    def _unset_read(self, event: NativeEvent) -> UnsetRead:
        what = faults.unset_thing(event, self.image)
        return UnsetRead(what, event.cause, _site(event), event.thread, UNSET_CAUSES + event.cause)

    @property
    def events(self) -> Sequence[NativeEvent]:
        return self.launch.faults[: self.launch.fault_count]

    def last_event(self, *apart_from: Cause) -> NativeEvent:
        """At which a launch that did not finish has stopped. A wild access leaves none."""
        stops = [each for each in self.events if each.cause not in (*_PASSING, *apart_from)]
        return stops[-1] if stops else NativeEvent(Cause.LEFT_THE_TILE)

    def error(self) -> BaseException:
        """Why a launch did not finish. If that was in C++, why the assembly which that had called did not."""
        last = self.last_event(Cause.EXTERNAL_FAILED)
        site = self.image.sites.get(last.site)
        if last.cause == Cause.TRAPPED and last.detail == LACKING and site:
            return Lacking(f"{site.source}: `{site.text}` cannot be emulated")
        if last.cause != Cause.ENDLESS:
            return Stopped()
        what = (
            "filled the log"
            if last.detail
            else f"was still running after {self.launch.most_issues:,} bundles (--timeout)"
        )
        return Endless(what, site.source if site else None, is_counted=True)

    def last_site(self, thread: int) -> Site | None:
        """Among the steps that were kept."""
        count, ring = self.launch.step_count, self.launch.most_steps
        steps = (self._steps[index % ring] for index in reversed(range(max(count - ring, 0), count)))
        return next((self.image.sites[step.site] for step in steps if step.thread == thread), None)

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
                reads = _shown(site.reads, step.before)
                writes = _shown(site.writes, step.after) if step.is_done else ""
                if step.is_done and _ACCUMULATING.search(site.text):
                    writes = f"{writes} {_accumulators(self._accumulators_before(index), step.accumulators[:])}".strip()
                where = f"{site.source} from {site.caller}" if site.caller else site.source
                if thread is None:
                    who = "supervisor " if step.thread == SUPERVISOR else f"worker {step.thread}   "
                    where = who + where
                lines.append((where, site.text, f"{reads} → {writes}" if writes else reads))
        widths = [max((len(line[column]) for line in lines), default=0) for column in (0, 1)]
        return [
            f"{where:<{widths[0]}}  {text:<{widths[1]}}  {values.strip()}".rstrip()
            for where, text, values in lines[::-1]
        ]

    def _accumulators_before(self, index: int) -> Sequence[float] | None:
        """None if the thread's step before this one is no longer kept."""
        ring = self.launch.most_steps
        earlier = (self._steps[at % ring] for at in reversed(range(max(self.launch.step_count - ring, 0), index)))
        return next((each.accumulators[:] for each in earlier if each.thread == self._steps[index % ring].thread), None)


def locate(image: Image, site: int) -> str:
    word, is_aux = divmod(site - FIRST_SITE, 2)
    found = image.sites.get(word)
    return "line unknown" if not found else found.aux_source if is_aux else found.source


def _site(event: NativeEvent, *, in_aux: bool = False) -> int:
    return ~event.site if event.site < 0 else FIRST_SITE + 2 * event.site + in_aux


def _shown(registers: Sequence[int], values: Sequence[int]) -> str:
    shown = [each for each in dict.fromkeys(registers) if each not in READ_ONLY or each in (WORKER_BASE, VERTEX_BASE)]
    return " ".join(f"{name_of(each)}={values[each]:#x}" for each in shown)


def _accumulators(before: Sequence[float] | None, after: Sequence[float]) -> str:
    """Those that have changed. The even ones are the sums."""
    changed = [at for at, value in enumerate(after) if before and str(before[at]) != str(value)]
    return " ".join(f"{'queue' if at % 2 else 'sums'}[{at // 2}]={after[at]:.4g}" for at in changed)
