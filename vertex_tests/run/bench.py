"""A test bench: the kernels under test and the settings, ready to check one trial after another."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from functools import cached_property, singledispatch
from typing import Any

from vertex_tests.generate import preconditions
from vertex_tests.generate.inputs import next_call
from vertex_tests.generate.matrix import Exploration
from vertex_tests.judge import cycles, printouts
from vertex_tests.judge.checker import Checker
from vertex_tests.judge.launcher import Launcher
from vertex_tests.judge.values.standards import OtherCode, Standard
from vertex_tests.options.groups import Settings
from vertex_tests.results.expected_failures import Rules
from vertex_tests.run import codelets
from vertex_tests.run.workload import Workload
from vertex_tests.search.cases import CaseSearch
from vertex_tests.spec.cases import GivenCase, VertexCase
from vertex_tests.spec.findings import Outcome
from vertex_tests.spec.jobs import Case
from vertex_tests.spec.reasons import CutShort, NotCompared, Uncompared
from vertex_tests.spec.trial import Snapshot, Trial, poisoned
from vertex_tests.spec.variant import Variant
from vertex_tests.twins.codelets import Codelets
from vertex_tests.twins.inference import referee_for
from vertex_tests.twins.referees.referee import Referee
from vertices.backends.protocol import Activity, Kernel, Watch, few_steps, unwatched
from vertices.errors import BrokenSide, MachineError, NoCase, UsageError
from vertices.families.execute import emulating
from vertices.machine import rounding
from vertices.machine.arena import arena
from vertices.machine.devices import Device, device_named
from vertices.machine.launch import Endless, LaunchRequest
from vertices.machine.memory import Memory
from vertices.machine.placement import Placement
from vertices.machine.tile import Tile
from vertices.model import declared
from vertices.model.call import Call
from vertices.model.formats import Array
from vertices.model.signature import Signature
from vertices.toolchain.reading import Reading

CALLS_IN_A_ROW = 4
SMALL = 2048  # a case's weight


def alarm(seconds: float) -> Watch:
    """The timeout for a kernel that runs in this process."""

    def watch(what: str, work: Activity = Activity.KERNEL, /) -> AbstractContextManager[object]:
        return declared.deadline(seconds, Endless(f"did not finish within {seconds:g} s"))

    return watch


class Bench:
    def __init__(
        self,
        settings: Settings,
        signatures: Sequence[Signature] = (),
        functions: Mapping[str, Kernel] | None = None,
        watch: Watch = unwatched,
        publish: Callable[[Snapshot], object] = lambda snapshot: None,
        reading: Reading | None = None,
    ) -> None:
        self.settings = settings
        self.watch = watch
        self._publish = publish  # is told of each trial before its launch, which may end the process
        declared.SECONDS.set(0 if settings.debug else settings.timeout)
        self.workload, self.rules, self._memory = Workload(), Rules(), Memory()
        self.tells_history = True
        rounding.compiled_conversions()  # built now, because a launch is timed
        if not reading and (settings.codelets or settings.family):  # a child has begun already
            codelets.begin_imports(settings)
        self.codelets = codelets.load(settings, signatures, watch, reading or Reading())
        self.kernels, self.inventory = self.codelets.kernels, self.codelets.inventory
        self.referees: dict[str, Referee] = {}
        if functions:
            self.kernels |= functions
            self.inventory.defined = {name: kernel.traits for name, kernel in self.kernels.items()}
        self.has_debugged = False

    @cached_property
    def earlier(self) -> Codelets:
        """The same vertices at the revision of --against, if they were there."""
        settings = self.settings
        if not (settings.earlier and settings.earlier.files):
            return Codelets()
        then = replace(settings, codelets=settings.earlier.files, include_dir=settings.earlier.include_dirs, infer=True)
        try:
            return codelets.load(then, (), self.watch, Reading())
        except MachineError:
            raise
        except UsageError as error:
            raise BrokenSide(f"at {settings.earlier.revision} it does not build: {error}") from None

    def trial_of(self, case: VertexCase) -> Trial | Outcome:
        """An outcome, if the job's earlier cases show that this one would be too much work."""
        try:
            return self._trial_of(case)
        except NoCase as error:
            return no_case(error, case)

    def call_of(self, case: VertexCase) -> Call:
        return self.referee_of(case.variant).call_of(case)

    def referee_of(self, variant: Variant) -> Referee:
        if variant.name not in self.referees:
            self.referees[variant.name] = referee_for(variant, self)
        return self.referees[variant.name]

    def _trial_of(self, case: VertexCase) -> Trial | Outcome:
        workload, may_be_left_out = self.workload, case.is_optional and not self.rules.has_passed(case)
        if may_be_left_out and not workload.can_afford(case.description):
            return _cut_short(f"some cases of {case.vertex}, which has spent its budget of steps")
        call = self.call_of(case)
        if may_be_left_out and workload.is_too_much(call.elements):
            why = "so much work for each element that it would pass the limits on accesses"
            return _cut_short(f"the largest sizes of {case.vertex}, which does {why}")
        trial = self.stage_case(case, call)
        if may_be_left_out and not workload.lets_run_away(case.description) and self._runs_away(trial):
            return _cut_short(f"some of the cases in which {case.vertex} runs away, since it has failed in many such")
        return trial

    def _runs_away(self, trial: Trial) -> bool:
        request = LaunchRequest(trial.order, False, most_steps=few_steps(trial.call.elements))
        return isinstance(self.launcher(self.kernel_for(trial.variant), trial).launch(request).error, Endless)

    def stage_case(self, case: VertexCase, call: Call) -> Trial:
        """The optimised build gets each case that may hold a special value, and a third of the ordinary ones."""
        trial = self.stage(case.variant, call, case.placement, case.order)
        has_plain_data = case.pattern in ("plain", "integers") and not case.spells_an_operand
        is_ordinary = case.is_dense or (has_plain_data and case.weight % 3)
        return replace(trial, is_optimised_too=False) if case.is_optional and is_ordinary else trial

    def outcome_of(self, case: Case) -> Outcome:
        return run_case(case, self)

    @contextmanager
    def adjusted(self, **changes: Any) -> Iterator[None]:
        usual, self.settings = self.settings, replace(self.settings, **changes)
        try:
            yield
        finally:
            self.settings = usual

    def kernel_for(self, variant: Variant) -> Kernel:
        if variant.name in self.kernels and not self.inventory.has_replaced(variant):
            return self.kernels[variant.name]
        if variant.signature.emulator:
            return emulating(variant.signature)
        raise UsageError(f"{variant.name} has no built-in emulator; give a kernel for it")

    def device_for(self, kernel: Kernel) -> Device:
        """C++ that assembly replaces on a device is tested only on request, and under the IpuModel's rules."""
        device = device_named(self.settings.device_type, self.settings.stochastic_rounding)
        return replace(device, name="IpuModel2", simulator=False) if kernel.traits.external else device

    def stage(self, variant: Variant, call: Call, placement: Placement, order: Sequence[int]) -> Trial:
        settings = self.settings
        for text in settings.requires:
            if not preconditions.is_met(text, call):
                raise NoCase(f"{variant.name}: this case does not meet `{text}`")
        addresses = self.referee_of(variant).addresses_for(variant, call, placement)
        order = sorted(order) if variant.lockstep or settings.lockstep else order
        return Trial(variant, poisoned(call), addresses, order, placement)

    def launcher(self, kernel: Kernel, trial: Trial, device: Device | None = None) -> Launcher:
        memory, device = arena().memory if kernel.traits.is_native else self._memory, device or self.device_for(kernel)
        tile = Tile(memory, trial.call, trial.addresses, device, self.settings.over_read_for(trial.call.signature))
        return Launcher(kernel, tile, self.watch, trial.variant.lockstep or self.settings.lockstep)

    def twin_launcher(self, twin: Kernel, trial: Trial) -> Launcher:
        """A reference rounds to the nearest."""
        return self.launcher(twin, trial, device_named(self.settings.device_type))

    def check(self, trial: Trial) -> tuple[Outcome, dict[str, Array]]:
        """The outcome, and the outputs if the kernel finished. A vertex with state gets several calls."""
        outcome = self.finish(checker := self.start(trial))
        outputs = {} if checker.result.error else checker.result.outputs
        for count in range(2, CALLS_IN_A_ROW + 1) if trial.call.signature.states else ():
            if outcome.findings or not (call := next_call(checker.trial.call, checker.result.states)):
                break
            try:
                later = self.finish(checker := self.start(replace(trial, call=poisoned(call))))
            except NoCase:
                break
            later.findings = [replace(each, message=f"in call {count}: {each.message}") for each in later.findings]
            totals = {
                name: getattr(outcome, name) + getattr(later, name)
                for name in ("elements", "unconstrained", "unchecked", "printed", "timings")
            }
            outcome = replace(later, **totals)
        return outcome, outputs

    def start(self, trial: Trial, standard: Standard | None = None) -> Checker:
        kernel, variant = self.kernel_for(trial.variant), trial.variant
        if self.settings.save_failures:
            self._publish(Snapshot.of(trial, self.settings))
        trial, standard = (trial, standard) if standard else self.referee_of(variant).prepared(trial)
        launcher = self.launcher(kernel, trial)._replace(most_steps=self.workload.most_steps(trial.call.elements))
        self.last_checker = checker = Checker(trial, launcher, self.settings, standard)
        if not checker.result.error:
            self.workload = self.workload.after(launcher.tile, checker.result)
        elif isinstance(checker.result.error, Endless):
            self.workload = self.workload.after_a_hang()
        return checker

    def finish(self, checker: Checker, unconstrained: int | None = None) -> Outcome:
        settings, trial = self.settings, checker.trial
        if snapshot := Snapshot.of(trial, settings) if settings.save_failures else None:
            self._publish(snapshot)
        outcome = checker.outcome(unconstrained, self.tells_history)
        if outcome.findings and not checker.starts_afresh:
            outcome, checker = _as_in_a_replay(outcome, checker)
        self.referee_of(trial.variant).review(outcome, checker)
        if self.tells_history and trial.variant.name in self.kernels:
            _try_lock_step(outcome, checker)
        if outcome.findings:
            outcome.inputs, outcome.snapshot = printouts.single_inputs(trial.call), snapshot
            outcome.lengths = trial.call.lengths
            self.workload = self.workload.after_a_failure(checker.launcher.tile, checker.result)
        if settings.oracle == "exact" and trial.variant.name not in self.kernels:
            outcome.unchecked += (NotCompared.of(trial.call.signature.vertex, Uncompared.OWN_EMULATOR),)
        if settings.print_buffers:
            outcome.printed += printouts.buffers(trial.call, {} if checker.result.error else checker.result.outputs)
        if settings.cycles or settings.compare_cycles:
            cycles.count_and_compare(checker, outcome)
        if settings.report:
            outcome.measures |= printouts.traffic(checker.result)
            outcome.line_counts = checker.result.line_counts
        if settings.debug and outcome.findings and not self.has_debugged:
            self.has_debugged = True
            checker.debug()
        return outcome


def _as_in_a_replay(outcome: Outcome, checker: Checker) -> tuple[Outcome, Checker]:
    """Python's globals last from case to case, because they often cache something dear. A replay starts without."""
    assert checker.globals
    checker.globals.restore()
    afresh = Checker(checker.trial, checker.launcher, checker.settings, checker.standard)
    if (alone := afresh.outcome()).findings:
        return alone, afresh
    text = "\nThis depends on what earlier cases left in a global variable, so a replay of this case alone passes."
    outcome.findings[0] = replace(outcome.findings[0], message=outcome.findings[0].message + text)
    return outcome, checker


def _try_lock_step(outcome: Outcome, checker: Checker) -> None:
    races = [position for position, finding in enumerate(outcome.findings) if finding.kind == "race"]
    has_values = checker.trial.variant.expects_values and not checker.settings.ignore_data
    if not (races and has_values) or checker.trial.call.elements > SMALL:
        return
    trial = replace(checker.trial, order=sorted(checker.trial.order))
    launcher = checker.launcher._replace(lockstep=True)
    if isinstance(standard := checker.standard, OtherCode):
        standard = replace(standard, launcher=standard.launcher._replace(lockstep=True), trial=trial)
    if not Checker(trial, launcher, checker.settings, standard).outcome(tells_history=False).findings:
        race, hint = outcome.findings[races[0]], "in lock step this case comes out right"
        if not trial.call.signature.is_built_in:
            hint += "; if the workers rely on that, give the family lockstep=True, or use --lockstep"
        outcome.findings[races[0]] = replace(race, message=f"{race.message}\n{hint}")


def _cut_short(what: str) -> Outcome:
    return Outcome(is_skipped=True, unchecked=(CutShort(f"{what}; --size runs any size in full"),))


def no_case(error: NoCase, case: VertexCase) -> Outcome:
    return Outcome(is_skipped=True, cases=0, unchecked=() if case.is_optional else (str(error),), assumes=error.assumes)


@singledispatch
def run_case(case: Case, bench: Bench) -> Outcome:
    """Each kind of case registers the way to run it, in the module that defines it or here."""
    raise NotImplementedError(type(case))


@run_case.register
def _generated(case: VertexCase, bench: Bench) -> Outcome:
    trial = bench.trial_of(case)
    try:
        return trial if isinstance(trial, Outcome) else bench.check(trial)[0]
    except NoCase as error:
        return no_case(error, case)


@run_case.register
def _given(case: GivenCase, bench: Bench) -> Outcome:
    trial = bench.stage(case.variant, case.call, case.placement, case.order)
    return bench.check(replace(trial, is_optimised_too=False))[0]


@run_case.register
def _explored(case: Exploration, bench: Bench) -> Outcome:
    return Outcome(is_skipped=True, cases=0, proposed=list(CaseSearch(case.variant, case.fixed, bench).cases()))
