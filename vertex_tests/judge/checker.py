"""The one function under every front: a trial and a kernel go in, and findings come out."""

import traceback
from bdb import BdbQuit
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

import vertices
from vertex_tests.judge import leftovers, sanitizer, unset
from vertex_tests.judge.evidence import Evidence
from vertex_tests.judge.quick.screen import Screened, screen
from vertex_tests.judge.quick.steadiness import is_steady
from vertex_tests.judge.quick.together import Claim
from vertex_tests.judge.reruns import Reruns, Schedule
from vertex_tests.judge.values import Values
from vertex_tests.spec import expectation
from vertex_tests.spec.findings import Finding, Outcome
from vertex_tests.spec.settings import Settings
from vertex_tests.spec.trial import Trial
from vertices.backends.protocol import Crash, Kernel, Watch
from vertices.errors import Unrunnable
from vertices.machine.devices import Device
from vertices.machine.log import Endless, Rubbish, Stopped, thread_name
from vertices.machine.padding import poison
from vertices.machine.tile import Tile
from vertices.model.formats import Array
from vertices.model.signature import Signature
from vertices.text import TurnedOff, printable

_DEVICE_SIDE = str(Path(vertices.__file__).parent)


@dataclass
class Checker:
    trial: Trial
    kernel: Kernel
    device: Device
    settings: Settings
    watch: Watch  # times each launch
    portable: Kernel | None = None  # the reference, if the variant asks for that and it is other code

    outputs: dict[str, Array] = field(init=False, default_factory=dict)
    error: BaseException | None = field(init=False, default=None)

    def __post_init__(self) -> None:
        self.tile = self.fresh_tile()
        self.evidence = Evidence(self.tile, self.kernel)
        self.globals = self.kernel.globals
        self.starts_afresh = not (self.globals and self.globals.have_changed())

    def check(self, claim: Claim | None = None) -> Outcome:
        outcome, tile = Outcome(self.evidence.findings), self.tile
        tile.counts_lines = self.settings.report
        with self.kernel.holding(tile):
            self.error = self.launch(tile, self.trial.order)
            screened = self._screened()
            tile.has_kept_inside = bool(screened) and not self.kernel.traits.unlogged_stores
        with np.errstate(all="ignore"):
            if screened and (not self.kernel.traits.unlogged_stores or tile.has_only_new_outputs()):
                self.outputs, outcome.reads_past = tile.outputs(), screened.reads_past
                if claim and self.starts_afresh:
                    claim(self.outputs, outcome)
                else:
                    self._check_values(self._reruns(), {}, outcome)
            else:
                self._check_launch(outcome)
            if self.globals and self.starts_afresh:
                tile.leaves_traces = self.globals.have_changed()
            if (self.kernel.traits.has_leftovers or tile.leaves_traces) and not isinstance(self.error, Endless):
                self._check_leftovers(outcome)
        outcome.unchecked += self.tile.unchecked
        if outcome.findings and self.kernel.traits.is_assembly:
            outcome.findings[:] = [self._with_history(*each) for each in enumerate(outcome.findings)]
        return outcome

    def debug(self) -> None:
        """`--debug`: run the failed trial once more, and stop at its first offending access."""
        print(printable("\n".join(map(str, ["", self.trial.variant.name, *self.evidence.findings]))), flush=True)
        tile = self.fresh_tile()
        tile.trap = min(self.evidence.traps.values(), default=None)
        raised = None if isinstance(self.error, Crash | Endless | Stopped) else self.error
        with suppress(Exception, Endless, Stopped):  # it fails as before, or the user quits
            if not self.kernel.debug(tile, self.trial.order, raised):
                print("No single access is at fault, so there is nowhere to stop; set a breakpoint in the kernel.")

    def fresh_tile(self) -> Tile:
        return Tile(self.trial.call, self.trial.addresses, self.device, self.settings.over_read)

    def launch(self, tile: Tile, workers: Iterable[int], kernel: Kernel | None = None) -> BaseException | None:
        try:
            with self.watch(self.trial.variant.name):
                (kernel or self.kernel).launch(tile, workers)
        except (KeyboardInterrupt, BdbQuit):
            raise
        except Unrunnable as error:
            raise Unrunnable(f"{self.trial.variant.name}: {error}") from None
        except BaseException as error:  # sys.exit included
            if isinstance(error, OSError | MemoryError) and not _frames_of_the_kernel(error):
                raise
            return error
        return None

    @property
    def _has_threads(self) -> bool:
        return has_threads(self.trial.call.signature, self.kernel)

    def _screened(self) -> Screened | None:
        """Most launches are sound, and can skip all checks but that of their values."""
        tile = self.tile
        if self.error or tile.faults or tile.viewed or not (screened := screen(tile, self._has_threads)):
            return None
        if screened.padded and tile.invalid_operations:
            return None
        return screened if is_steady(tile, self.kernel, self.trial.order, screened, self.watch) else None

    def _reruns(self) -> Reruns:
        masks = expectation.meaningful(self.trial.call)
        return Reruns(self.evidence, self.outputs, masks, self.trial.order, self._relaunch)

    def _relaunch(self, schedule: Schedule) -> Tile | None:
        tile = self.fresh_tile()
        return None if self.launch(tile, schedule(tile)) else tile

    def _run_portable(self) -> tuple[Tile, BaseException | None]:
        tile = self.fresh_tile()
        return tile, self.launch(tile, self.trial.order, self.portable)

    def _check_leftovers(self, outcome: Outcome) -> None:
        """The usual rubbish spoils most results by itself, so a sound case of some size skips the other kinds."""

        def launch(trial: Trial, **asked: object) -> tuple[Tile, BaseException | None]:
            tile = Tile(trial.call, trial.addresses, self.device, self.settings.over_read)
            vars(tile).update(asked)
            if self.globals and not tile.follows:
                self.globals.restore()
            return tile, self.launch(tile, trial.order)

        size = sum(self.trial.call.size)
        tries_the_stack = self.kernel.traits.has_leftovers and (bool(outcome.findings) or size < 4 or size % 61 == 0)
        if finding := leftovers.dependence(
            self.trial, self.tile, bool(self.error), launch, tries_the_stack=tries_the_stack
        ):
            self.evidence.traps.clear()
            outcome.findings[:] = [*(each for each in outcome.findings if each.kind == "race"), finding]

    def _with_rubbish(self, rubbish: Rubbish) -> Tile:
        tile = self.fresh_tile()
        tile.rubbish = rubbish
        self.launch(tile, self.trial.order)
        return tile

    def _with_history(self, position: int, finding: Finding) -> Finding:
        tile = self.fresh_tile()
        tile.trap = self.evidence.traps.get(position)
        if not tile.trap and finding.kind != "timeout":
            return finding
        with self.watch(self.trial.variant.name):
            return replace(finding, message=finding.message + self.kernel.history(tile, self.trial.order))

    def _check_launch(self, outcome: Outcome) -> None:
        tile, evidence = self.tile, self.evidence
        if tile.unset_reads and (
            fault := unset.dependence(tile, expectation.meaningful(tile.call), self._with_rubbish)
        ):
            evidence.add_fault(fault)  # whatever else went wrong may follow from this
            return
        tolerated = sanitizer.check_accesses(evidence, self.settings.over_read)
        if tolerated or evidence.findings:
            outcome.reads_past = sanitizer.furthest_loads(tile)
        for fault in tile.faults:
            evidence.add_fault(fault)
        if self.error is None:
            self.outputs = tile.outputs()
            self._check_finished_launch(tolerated, outcome)
        elif not isinstance(self.error, Stopped):
            with self.watch(self.trial.variant.name):  # an exception's text is code of the user's too
                outcome.findings.append(crash_finding(self.error, tile.worker))

    def _check_finished_launch(self, tolerated: list[int], outcome: Outcome) -> None:
        evidence, tile, call = self.evidence, self.tile, self.trial.call
        reruns = self._reruns()
        if stores := [record for record in tolerated if tile.log[record].store]:
            sanitizer.check_shared_words(evidence, stores)
        if tile.viewed or self.kernel.traits.unlogged_stores:
            sanitizer.check_memory(evidence, self.fresh_tile())
        for footprint in evidence.footprint.phases() if self._has_threads else ():
            sanitizer.check_store_races(evidence, footprint)
            if not evidence.has("race"):
                reruns.check_load_races(footprint)
        unwritten = {name: self._check_pure_output(name, reruns) for name in call.signature.pure_outputs}
        reruns.check_padding([record for record in tolerated if not tile.log[record].store])
        if tile.invalid_operations and tile.device.simulator and not self.settings.disable_fp_exceptions:
            reruns.check_exceptions()
        self._check_values(reruns, unwritten, outcome)
        if tile.viewed:
            outcome.unchecked += (
                TurnedOff(
                    f"p.view() of {', '.join(sorted(tile.viewed))} is not logged, which turns off these checks: race, "
                    "misaligned, over-read that changes no result, overrun and input-written with the same value"
                ),
            )

    def _check_values(self, reruns: Reruns, unwritten: dict[str, Array], outcome: Outcome) -> None:
        if not self.settings.ignore_data:
            run_portable = self._run_portable if self.portable else None
            values = Values(self.trial, self.evidence, self.outputs, self.device, self.settings, run_portable)
            values.judge(unwritten, outcome)
        if self._has_threads and {finding.kind for finding in outcome.findings} == {"mismatch"}:
            reruns.check_order()
        outcome.unchecked += reruns.unchecked

    def _check_pure_output(self, name: str, reruns: Reruns) -> Array:
        """Returns the elements that were left unwritten."""
        format = self.trial.call.signature.operands[name].format
        unwritten = self.outputs[name].view(format.bits) == poison(format)
        if name in reruns.masks:
            unwritten &= reruns.masks[name]
        if np.count_nonzero(unwritten):
            unwritten &= ~self.evidence.footprint.stored_elements(name)
        unwritten = reruns.check_uninitialised(name, unwritten)
        sanitizer.check_unwritten(self.evidence, name, unwritten)
        return unwritten


def has_threads(signature: Signature, kernel: Kernel) -> bool:
    return signature.workers > 1 or kernel.traits.supervises


def _frames_of_the_kernel(error: BaseException) -> list[traceback.FrameSummary]:
    frames = traceback.extract_tb(error.__traceback__)[1:]
    return [frame for frame in frames if not frame.filename.startswith(_DEVICE_SIDE)]


def crash_finding(error: BaseException, worker: int) -> Finding:
    frames = _frames_of_the_kernel(error)
    source = f"{Path(frames[-1].filename).name}:{frames[-1].lineno}" if frames else None
    kind = "timeout" if isinstance(error, Endless) else "crash"
    if isinstance(error, Crash | Endless):
        return Finding(kind, None, f"{thread_name(worker)} {error}", worker=worker, source=error.source)
    summary = traceback.format_exception_only(error)[-1].strip()[:1000]
    lines = "".join(traceback.format_list(frames[-10:])).rstrip()
    return Finding(kind, None, f"worker {worker} raised {summary}   ({source})\n{lines}", worker=worker, source=source)
