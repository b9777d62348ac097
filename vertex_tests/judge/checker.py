"""The one judge under every front: a trial and a kernel go in, and findings come out."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from vertex_tests.judge import blame, leftovers, optimiser, sanitizer
from vertex_tests.judge.evidence import Evidence
from vertex_tests.judge.launcher import Launcher, crash_finding
from vertex_tests.judge.reruns import Reruns
from vertex_tests.judge.shortcuts import accesses
from vertex_tests.judge.values.judging import Values
from vertex_tests.judge.values.standards import Standard
from vertex_tests.options.groups import Settings
from vertex_tests.spec.findings import Finding, Outcome
from vertex_tests.spec.reasons import Uncompared
from vertex_tests.spec.trial import Trial
from vertices.backends.protocol import Crash, HasGlobals, HasHistory, IsCompiled
from vertices.machine.launch import Endless, LaunchRequest, Result, Stopped
from vertices.machine.tile import Tile
from vertices.text import TurnedOff, printable


class Checker:
    """Making one launches the trial, and checks its accesses and its reruns. `outcome` checks the rest."""

    def __init__(
        self,
        trial: Trial,
        launcher: Launcher,
        settings: Settings,
        standard: Standard | None = None,
        blamed: Result | None = None,
    ) -> None:
        self.trial, self.launcher, self.settings = trial, launcher, settings
        self.standard = standard  # if the variant asks for one, and it is not the kernel itself
        kernel, tile = launcher.kernel, launcher.tile
        self._may_race = (trial.call.signature.workers > 1 or kernel.traits.supervises) and not launcher.lockstep
        self.globals = kernel.globals if isinstance(kernel, HasGlobals) else None
        self.starts_afresh = not (self.globals and self.globals.have_changed())
        self.result = result = launcher.launch(LaunchRequest(trial.order, counts_lines=settings.report))
        self._is_blamed = bool(blamed) or not kernel.traits.is_native
        if blamed:
            self.result = result = result._replace(log=blamed.log, faults=blamed.faults, unset_reads=blamed.unset_reads)
        self.evidence = Evidence(tile, result)
        self._reads_past: dict[str, int] = {}
        self.stray: Finding | None = None  # outside an array of the kernel's own
        with np.errstate(all="ignore"):
            self._check_launch()
        self._changes_globals = bool(self.starts_afresh and self.globals and self.globals.have_changed())

    @property
    def can_wait(self) -> bool:
        """Whether other trials may be launched before its outcome is asked for."""
        return self.starts_afresh and not (self.evidence.findings or self.result.error or self._changes_globals)

    def outcome(self, unconstrained: int | None = None, tells_history: bool = True) -> Outcome:
        """`unconstrained` is that count, if the shortcut has passed the values."""
        result, kernel = self.result, self.launcher.kernel
        outcome = Outcome(self.evidence.findings, reads_past=self._reads_past)
        if unconstrained is not None:
            outcome.elements, outcome.unconstrained = sum(map(len, result.outputs.values())), unconstrained
        if not (result.error or self._reruns.is_spoilt):
            with np.errstate(all="ignore"):
                self._check_values(outcome, have_passed=unconstrained is not None)
        may_be_misplaced = outcome.findings and not (self._is_blamed or isinstance(result.error, Endless))
        if may_be_misplaced and (blamed := blame.corrected(self.launcher, self.trial, result)):
            again = Checker(self.trial, self.launcher, self.settings, self.standard, blamed)
            self.result, self.evidence = again.result, again.evidence
            return again.outcome(None, tells_history)
        if viewed := ", ".join(sorted(result.viewed)):
            outcome.unchecked += (
                TurnedOff(
                    f"p.view() of {viewed} is not logged, which turns off these checks: race, "
                    "misaligned, over-read that changes no result, overrun and input-written with the same value"
                ),
            )
        leaves_traces = result.leaves_traces or self._changes_globals
        if (kernel.traits.has_leftovers or leaves_traces) and not (
            isinstance(result.error, Endless) or self.evidence.has("undefined")
        ):
            with np.errstate(all="ignore"):
                self._check_leftovers(leaves_traces)
        if isinstance(kernel, IsCompiled) or result.wants_a_strict_run:
            with np.errstate(all="ignore"):
                self._check_as_optimised()
        outcome.unchecked += self._reruns.unchecked + result.unchecked
        if self.launcher.lockstep:
            turns = "" if result.bundles else ", whose turns go by access here and by instruction on a device"
            outcome.unchecked += (
                f"races in {self.trial.call.signature.vertex} that change no value in lock step{turns}",
            )
        outcome.findings = list(map(self.evidence.located, outcome.findings))
        is_unpredictable = any(each.kind in ("uninitialised", "undefined") for each in outcome.findings)
        outcome.is_complete = not (result.error or self._reruns.is_spoilt or is_unpredictable)
        if outcome.findings and tells_history and isinstance(kernel, HasHistory):
            outcome.findings = [self._with_history(kernel, *each) for each in enumerate(outcome.findings)]
        return outcome

    def debug(self) -> None:
        """`--debug`: run the failed trial once more, and stop at its first offending access."""
        print(printable("\n".join(map(str, ["", self.trial.variant.name, *self.evidence.findings]))), flush=True)
        (kernel, tile, _, lockstep, _), error = self.launcher, self.result.error
        request = LaunchRequest(
            self.trial.order, trap=min(self.evidence.traps.values(), default=None), lockstep=lockstep
        )
        tile.lay()
        with suppress(Exception):  # the user quits
            if not kernel.debug(tile, request, None if isinstance(error, Crash | Endless | Stopped) else error):
                print("No single access is at fault, so there is nowhere to stop; set a breakpoint in the kernel.")

    def _check_launch(self) -> None:
        (kernel, tile, watch, *_), result, evidence = self.launcher, self.result, self.evidence
        if result.is_out_of_range and (undefined := [each for each in result.faults if each.kind == "undefined"]):
            self._reruns = Reruns(self.launcher, self.trial.order, evidence, {})
            self._reruns.is_spoilt = True  # anything may follow from it
            return evidence.add_fault(undefined[0])
        passed = None if self.settings.no_shortcuts else accesses.passed(evidence, kernel.traits, self._may_race)
        suspects, self._reads_past, unwritten, shared = passed or sanitizer.check(evidence, self._may_race)
        if (result.viewed or kernel.traits.unlogged_stores) and not result.error:
            sanitizer.check_memory(evidence)
        if self.launcher.lockstep and tile.device.simulator and not result.error:
            sanitizer.check_parts_of_words(evidence)
        self._reruns = reruns = Reruns(self.launcher, self.trial.order, evidence, unwritten)
        for stores in shared:
            reruns.check_shared(stores)
        reruns.check(suspects)
        if isinstance(result.error, Stopped) and not evidence.findings:
            evidence.findings.append(Finding("crash", None, "it stopped before its end", worker=result.worker))
        if reruns.is_spoilt or isinstance(result.error, Stopped):
            return
        if result.error:
            with watch(self.trial.variant.name):  # an exception's text is code of the user's too
                return evidence.findings.append(crash_finding(result.error, result.worker))
        for name, elements in unwritten.items():
            if np.count_nonzero(elements):
                evidence.add_elements("unwritten", name, np.flatnonzero(elements), "was never stored")
        may_trap = tile.device.simulator and not self.settings.disable_fp_exceptions
        if result.invalid_operations and may_trap and (suspects.padded or evidence.findings):
            reruns.check_exceptions()

    def _check_values(self, outcome: Outcome, have_passed: bool) -> None:
        if not (have_passed or self.settings.ignore_data):
            Values(self.trial, self.evidence, self.settings, self.standard, self.launcher).judge(
                self._reruns.unwritten, outcome
            )
        kinds, kernel = {finding.kind for finding in outcome.findings}, self.launcher.kernel
        is_unlogged = kernel.traits.supervises and isinstance(kernel, IsCompiled)  # what it shares with its workers
        if self._may_race and (kinds == {"mismatch"} or (is_unlogged and not kinds)):
            self._reruns.check_order()

    def _check_leftovers(self, leaves_traces: bool) -> None:
        """The usual rubbish spoils most results by itself, so a sound case of some size skips the other kinds."""
        kernel, tile = self.launcher.kernel, self.launcher.tile
        findings, size = self.evidence.findings, sum(self.trial.call.size)

        def launch(trial: Trial, **asked: Any) -> Result:
            if self.globals and "follows" not in asked:
                self.globals.restore()
            other = (
                tile
                if trial is self.trial
                else Tile(tile.memory, trial.call, trial.addresses, tile.device, tile.over_read)
            )
            return self.launcher._replace(tile=other).launch(LaunchRequest(trial.order, False, **asked))

        is_sampled = (size < 4 or size % 61 == 0) and not self.trial.is_a_repeat
        tries_the_stack = kernel.traits.has_leftovers and (bool(findings) or is_sampled)
        if finding := leftovers.dependence(
            self.trial, self.result, launch, self._reruns, tries_the_stack=tries_the_stack, leaves_traces=leaves_traces
        ):
            self.evidence.traps.clear()
            findings[:] = [*(each for each in findings if each.kind == "race"), finding]

    def _check_as_optimised(self) -> None:
        result, variant = self.result, self.trial.variant
        known = (self.launcher, self.trial, self.evidence, self._reruns)

        def judge(evidence: Evidence) -> list[Finding]:
            outcome = Outcome(evidence.findings)
            Values(self.trial, evidence, self.settings, self.standard, self.launcher).judge({}, outcome)
            return outcome.findings

        if result.wants_a_strict_run and not (self.evidence.findings or result.error):
            optimiser.check_inline_assembly(*known)
        has_arrays = self.launcher.kernel.traits.has_arrays and not self.launcher.lockstep
        if has_arrays and not (self.evidence.findings or result.error):
            self.stray = optimiser.outside_an_array(self.launcher, self.trial.order)
            self.evidence.findings += filter(None, [self.stray])
        # Lock step needs the hooks, and a number out of its type's range may become anything.
        is_comparable = not (self.launcher.lockstep or result.is_out_of_range or self.settings.ignore_data)
        is_due = self.trial.is_optimised_too and isinstance(self.launcher.kernel, IsCompiled)
        if is_due and is_comparable and not (self.evidence.findings or result.error):
            is_its_own_reference = variant.has_a_standard and (variant.uncompared or not self.standard)
            if variant.uncompared != Uncompared.RANDOM:
                optimiser.check_optimised(
                    *known, judge if variant.expects_values and not is_its_own_reference else None
                )

    def _with_history(self, kernel: HasHistory, position: int, finding: Finding) -> Finding:
        (_, tile, watch, *_), trap = self.launcher, self.evidence.traps.get(position)
        is_the_first_hang = finding.kind == "timeout" and not self.launcher.most_steps
        if not (trap or is_the_first_hang):
            return finding
        tile.lay()
        with watch(self.trial.variant.name):
            return replace(
                finding, message=finding.message + kernel.history(tile, LaunchRequest(self.trial.order, trap=trap))
            )
