"""Holds an inferred variant against its twin, which gives the lengths, the legal calls and the right results."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import NamedTuple

from vertex_tests.generate.inputs import call_of
from vertex_tests.generate.points import names_of
from vertex_tests.judge.checker import Checker
from vertex_tests.judge.footprint import Footprint
from vertex_tests.judge.optimiser import outside_an_array
from vertex_tests.judge.values.standards import PLAIN_SIDE, OtherCode, Standard
from vertex_tests.options import conditions
from vertex_tests.spec.cases import VertexCase
from vertex_tests.spec.findings import Finding, Outcome
from vertex_tests.spec.reasons import HeldAgainst
from vertex_tests.spec.trial import Trial
from vertex_tests.spec.variant import Variant
from vertex_tests.twins.assumptions import FINISHES, INDEX_FITS, STAYS_WITHIN
from vertex_tests.twins.legality import constants_from
from vertex_tests.twins.referees.referee import Referee, Workshop
from vertex_tests.twins.roles import Lengths, Point, Roles, is_whole
from vertex_tests.twins.twin import RuledOut, Twin
from vertices.backends.protocol import StatedIllegal, few_steps
from vertices.errors import NoCase, UsageError
from vertices.machine.devices import device_named
from vertices.machine.launch import LaunchRequest, Result
from vertices.machine.padding import poison
from vertices.machine.placement import Addresses, Demands, Placement, place
from vertices.machine.tile import Tile
from vertices.model.call import Call, Size
from vertices.model.formats import Array
from vertices.model.hardware import TILE_BYTES, WORKERS
from vertices.model.signature import Signature

LEAST_WORK = (1, 2, 4, 8, 48)  # for a dimension that was 0: the first that is legal
MOST_STEPS = 2**25  # after which a twin is taken to have run away


class TwinReferee(Referee):
    held_against = HeldAgainst.TWIN
    is_picky = False  # it may refuse a size that the twin takes

    def __init__(self, bench: Workshop, twin: Twin, roles: Roles, *, pads_idle_calls: bool) -> None:
        super().__init__(bench)
        self._pads_idle_calls, self._is_inferring = pads_idle_calls, False
        self.twin, self.roles = twin, roles

    @property
    def work(self) -> int:
        return self.twin.work

    def lengths_at(self, signature: Signature, size: Size) -> Lengths:
        if all(each.scalar for each in signature.operands.values()):
            return dict.fromkeys(signature.operands, (1,))
        return self.twin.measure(self.roles, signature, size)

    def call_of(self, case: VertexCase) -> Call:
        signature = case.variant.signature
        lengths = self.lengths_at(signature, case.size)
        if self._pads_idle_calls and 0 in case.size and not self._bench.settings.no_empty:
            lengths = self._with_tables(signature, case.size, lengths)
        return call_of(case, {**lengths, **self._stated_lengths(case, lengths)})

    def _stated_lengths(self, case: VertexCase, touched: Lengths) -> Lengths:
        """By --length. An option for a whole run is meant for the classes that have such an operand."""
        signature, stated = case.variant.signature, {}
        for name, text in (each.split("=", 1) for each in self._bench.settings.length):
            if not (operand := signature.operands.get(name)):
                continue
            if operand.scalar or operand.rows or name in self.roles.counts:
                raise UsageError(f"--length: {name} of {signature.name} must be a vector whose size() is not read")
            try:
                length = conditions.value_of(text, names_of(case, touched))
            except UsageError as error:
                raise UsageError(f"--length: for {name} of {signature.name}, {error}") from None
            if not isinstance(length, int):
                raise UsageError(f"--length: {text} must be a whole number")
            if length > TILE_BYTES:
                raise NoCase(f"{signature.name}: {name} does not fit the tile")
            stated[name] = (max(length, *touched[name]),)
        return stated

    def _with_tables(self, signature: Signature, size: Size, lengths: Lengths) -> Lengths:
        """A kernel may load a table even when there is no work. So an input has what the least working call reads."""
        inputs = [name for name, each in signature.free_vectors.items() if not (each.writes or each.rows)]
        if not (empty := [name for name in inputs if name not in self.roles.counts and not any(lengths[name])]):
            return lengths
        names = [*signature.beside_rows, *[""] * len(size)] if signature.has_rows else signature.dimensions
        is_idle = [
            not (value or name.endswith(("_min", "_negative"))) for name, value in zip(names, size, strict=False)
        ]
        for least in LEAST_WORK:
            sizes = (
                tuple(times * least if idle else each for each, idle in zip(size, is_idle, strict=True))
                for times in (1, 2)
            )
            with suppress(NoCase):
                one, two = (self.lengths_at(signature, each) for each in sizes)
                return {**lengths, **{name: (self._least_of(one[name][0], two[name][0]),) for name in empty}}
        return lengths

    def _least_of(self, with_some_work: int, with_twice_that: int) -> int:
        return with_some_work

    def addresses_for(self, variant: Variant, call: Call, placement: Placement) -> Addresses:
        bench, signature = self._bench, call.signature
        if bench.settings.no_empty and self.twin.leaves_empty(call.lengths, signature.named(call.size)):
            raise NoCase(f"{variant.name}: this case has an empty operand or row, and --no-empty is given")
        try:
            return place(signature, call.lengths, placement, self.demands_of(variant.name), bench.settings.padding)
        except UsageError as error:
            raise NoCase(str(error)) from None

    def demands_of(self, name: str) -> Demands:
        kernel = self._bench.codelets.classes[name][1] if self._is_inferring else self._bench.kernels[name]
        return kernel.traits.demands

    @contextmanager
    def inferring(self) -> Iterator[None]:
        """Calls are then placed for the class, so that what is inferred does not depend on its assembly."""
        self._is_inferring = True
        try:
            yield
        finally:
            self._is_inferring = False

    def prepared(self, trial: Trial) -> tuple[Trial, Standard]:
        trial, twin = self.vetted(trial)
        masks = {name: each for name, each in _stored_by(twin).items() if not self._drops_a_tail(trial, name)}
        return replace(trial, call=replace(trial.call, masks=masks, spare=self._spare(trial.call))), twin

    def _spare(self, call: Call) -> dict[str, int]:
        names = [each.partition("=")[0] for each in self._bench.settings.length]
        names = [name for name in names if name in call.signature.outputs]
        return {name: self.lengths_at(call.signature, call.size)[name][0] for name in names}

    def _drops_a_tail(self, trial: Trial, output: str) -> bool:
        is_sized = output in self.roles.counts and not trial.call.signature.operands[output].rows
        return is_sized and self.twin.inquiry(self.roles, self._point_of(trial)).drops_a_tail(output)

    def _point_of(self, trial: Trial) -> Point:
        return self.roles.point_of(trial.call.signature, trial.call.size)

    def vetted(self, trial: Trial, of_known_length: Collection[str] = ()) -> tuple[Trial, OtherCode]:
        """Runs the twin, since a wild index may have misled the trace. To leave these operands is its own fault."""
        launcher = self._bench.twin_launcher(self.twin.kernel, trial)
        name, tile = trial.variant.name, launcher.tile
        order = range(WORKERS) if len(trial.order) == 1 else trial.order  # that of a revision may have more
        most_steps = min(few_steps(trial.call.elements), MOST_STEPS) if self.twin.shown.hangs else MOST_STEPS
        result = launcher.launch(LaunchRequest(order, most_steps=most_steps))
        if isinstance(result.error, StatedIllegal):
            raise RuledOut(name, lambda: f"it {result.error}")
        if trouble := _trouble_in(result, tile):
            if trouble.operand not in of_known_length and not self._is_at_fault(trial):
                raise RuledOut(name, lambda: trouble.why, trouble.assumes)
            trial = replace(trial, is_standard_at_fault=True)
        elif result.divides_by_zero is not None and self.twin.shown.has_faults and self._is_at_fault(trial):
            trial = replace(trial, is_standard_at_fault=True)
        elif result.divides_by_zero is not None:
            raise RuledOut(name, lambda: "it divides by zero", "no divisor is 0")
        elif result.is_out_of_range and not trial.variant.uncompared:
            why = "it overflows, or casts further than it may"
            raise RuledOut(name, lambda: why, "no result is too large for its type")
        return trial, OtherCode(PLAIN_SIDE, launcher, trial, result)

    def _is_at_fault(self, trial: Trial) -> bool:
        """The trace of this size may have shown that. If not, the data may matter."""
        roles, point = self.roles, self._point_of(trial)
        given = roles.given(self.twin.signature, point, roles.fills[0])
        for data in ({}, *constants_from(trial.call.values, self.twin.signature, roles)):
            reach = self.twin.trace(given._replace(values={**given.values, **data}))
            is_too_large = reach.has_run_away and self.twin.inquiry(roles, point, data).is_only_too_large()
            if reach.culprits and not is_too_large and self.twin.is_at_fault(reach, roles, point, data):
                return True
        return False

    def review(self, outcome: Outcome, checker: Checker) -> None:
        if checker.trial.is_standard_at_fault and not outcome.findings:
            self._check_the_twin(outcome, checker)
        elif outcome.findings:
            self._excuse_a_race(outcome, checker)
            self._excuse_an_index(checker)

    def _check_the_twin(self, outcome: Outcome, checker: Checker) -> None:
        """It is the user's code too, and runs wherever the device's side does not."""
        if self.twin.kernel is not checker.launcher.kernel:
            trial = replace(checker.trial, is_optimised_too=False)
            launcher = self._bench.twin_launcher(self.twin.kernel, trial)
            checker = Checker(trial, launcher, replace(checker.settings, ignore_data=True))
            findings = checker.outcome().findings
            outcome.findings = [replace(each, message=f"in its plain C++: {each.message}") for each in findings]
        if (site := checker.result.divides_by_zero) is not None:
            source = checker.result.locate(site)
            message = f"it divides by zero at this length, whatever its other inputs are   ({source})"
            outcome.findings.append(Finding("undefined", None, message, source=source))

    def _excuse_an_index(self, checker: Checker) -> None:
        """The twin may take an input for an index into an array of its own, which no trace has seen."""
        trial, fields = checker.trial, checker.trial.call.signature.fields
        if not (checker.stray and self.twin.kernel.traits.has_arrays):
            return
        inquiry, numbers = self.twin.inquiry(self.roles, self._point_of(trial)), self.roles.numbers
        indices = [name for name in fields if is_whole(self.twin.signature, name)]
        indices = [name for name in indices if not (name in numbers and inquiry.is_a_length(numbers[name]))]
        zeros = {name: trial.call.values[name] * 0 for name in indices}
        calls = trial.call, replace(trial.call, values={**trial.call.values, **zeros})
        as_given, with_zeros = (
            outside_an_array(self._bench.twin_launcher(self.twin.kernel, replace(trial, call=each)), trial.order)
            for each in calls
        )
        if as_given and not with_zeros:
            assumes = INDEX_FITS.format(as_given.source)
            raise RuledOut(trial.variant.name, lambda: "it goes outside an array of its own", assumes)

    def _excuse_a_race(self, outcome: Outcome, checker: Checker) -> None:
        """Indices that repeat, or a stride of 0, may make the twin's own workers collide."""
        trial = checker.trial
        signature = trial.call.signature
        has_indices = any(each.derive and not each.scalar for each in signature.operands.values())
        has_a_race = any(each.kind == "race" for each in outcome.findings)
        if not (has_a_race and (0 in trial.call.size or has_indices)) or trial.variant.uncompared:
            return
        launcher = self._bench.twin_launcher(self.twin.kernel, trial)
        tile = Tile(launcher.tile.memory, trial.call, trial.addresses, device_named("IpuModel2"))
        own = Checker(trial, launcher._replace(tile=tile), replace(checker.settings, ignore_data=True))
        if own.evidence.has("race"):
            raise RuledOut(
                signature.name,
                lambda: "two of its workers store to one element",
                "no two workers are given the same element",
            )


def _stored_by(twin: OtherCode) -> dict[str, Array]:
    """For each pure output that it stores only in part, the elements."""
    if (result := twin.result).error:
        return {}
    masks, footprint = {}, Footprint(twin.launcher.tile, result.log, ())
    for output, operand in twin.trial.call.signature.pure_outputs.items():
        is_poison = result.outputs[output].view(operand.format.bits) == poison(operand.format)
        if is_poison.any() and not (stored := footprint.stored_elements(output)).all():
            masks[output] = stored
    return masks


class _Trouble(NamedTuple):
    why: str
    assumes: str
    operand: str = ""


def _trouble_in(result: Result, tile: Tile) -> _Trouble | None:
    log = result.log.columns
    start, end, _ = tile.bounds[:, log.region]
    if undefined := [each for each in result.faults if each.kind == "undefined"]:
        where = result.locate(undefined[0].site)
        return _Trouble(f"it {undefined[0].text}", f"the data keeps the code at {where} well defined")
    if len(outside := log.region[(log.low < start) | (log.high > end)]):
        name = tile.numbered[outside[0]].field
        return _Trouble(f"it reaches outside {name}", STAYS_WITHIN.format(name), name)
    if result.error:
        return _Trouble(f"it {str(result.error) or 'leaves the tile'}", FINISHES)
    return None
