"""Holds an inferred variant against its twin, which gives the lengths, the legal calls and the right results."""

from dataclasses import replace
from typing import NamedTuple

from vertex_tests.generate.inputs import call_of
from vertex_tests.judge.checker import Checker
from vertex_tests.judge.footprint import Footprint
from vertex_tests.judge.launcher import Launcher
from vertex_tests.spec.cases import VertexCase
from vertex_tests.spec.findings import Outcome
from vertex_tests.spec.trial import Trial
from vertex_tests.spec.variant import Variant
from vertex_tests.twins.legality import constants_from
from vertex_tests.twins.referee import Referee, Workshop
from vertex_tests.twins.roles import Lengths, Point, Roles
from vertex_tests.twins.twin import RuledOut, Twin
from vertices.backends.protocol import StatedIllegal
from vertices.errors import NoCase, UsageError
from vertices.machine.devices import device_named
from vertices.machine.launch import LaunchRequest, Result
from vertices.machine.padding import poison
from vertices.machine.placement import Addresses, Placement, place
from vertices.machine.tile import Tile
from vertices.model.call import Call, Size
from vertices.model.signature import Signature

MOST_STEPS = 2**25  # after which a twin is taken to have run away


class TwinReferee(Referee):
    def __init__(self, bench: Workshop, twin: Twin, roles: Roles) -> None:
        super().__init__(bench)
        self.twin, self.roles = twin, roles

    def lengths_at(self, signature: Signature, size: Size) -> Lengths:
        if all(each.scalar for each in signature.operands.values()):
            return dict.fromkeys(signature.operands, (1,))
        return self.twin.measure(self.roles, signature, size)

    def call_of(self, case: VertexCase) -> Call:
        return call_of(case, self.lengths_at(case.variant.signature, case.size))

    def addresses_for(self, variant: Variant, call: Call, placement: Placement) -> Addresses:
        bench, signature = self._bench, call.signature
        if bench.settings.no_empty and self.twin.leaves_empty(call.lengths, signature.named(call.size)):
            raise NoCase(f"{variant.name}: this case has an empty operand or row, and --no-empty is given")
        traits = bench.kernels[variant.name].traits
        if traits.refusal:  # its assembly is missing, which `init` can do without
            traits = bench.classes[variant.name][1].traits
        try:
            return place(signature, call.lengths, placement, traits.demands, bench.settings.padding)
        except UsageError as error:
            raise NoCase(str(error)) from None

    def prepared(self, trial: Trial) -> tuple[Trial, Launcher]:
        """With the twin's result, and the elements that it stores. A wild index may have misled the trace."""
        launcher = self._bench.twin_launcher(self.twin.kernel, trial)
        name, tile = trial.variant.name, launcher.tile
        result = launcher.launch(LaunchRequest(trial.order, most_steps=MOST_STEPS))
        if isinstance(result.error, StatedIllegal):
            raise RuledOut(name, lambda: f"it {result.error}")
        if trouble := _trouble_in(result, tile):
            if not self._is_at_fault(trial):
                raise RuledOut(name, lambda: trouble.why, trouble.assumes)
            trial = replace(trial, is_twin_at_fault=True)
        elif result.is_out_of_range and not trial.variant.uncompared:
            why = "it overflows, divides by zero, or casts further than it may"
            raise RuledOut(name, lambda: why, "no divisor is 0, and no result is too large for its type")
        if result.error:
            return replace(trial, reference=result), launcher
        masks, footprint = {}, Footprint(tile, result.log, ())
        for output, operand in trial.call.signature.pure_outputs.items():
            is_poison = result.outputs[output].view(operand.format.bits) == poison(operand.format)
            if is_poison.any() and not (stored := footprint.stored_elements(output)).all():
                masks[output] = stored
        return replace(trial, call=replace(trial.call, masks=masks), reference=result), launcher

    def _is_at_fault(self, trial: Trial) -> bool:
        """The trace of this size may have shown that. If not, the data may matter."""
        signature, roles = trial.call.signature, self.roles
        point: Point = signature.named(trial.call.size)
        if roles.ragged:
            point["rows"] = signature.rows_of(trial.call.size)
        given = roles.given(self.twin.signature, point, roles.fills[0])
        for data in ({}, *constants_from(trial.call.values, self.twin.signature, roles)):
            reach = self.twin.trace(given._replace(values={**given.values, **data}))
            if reach.culprits and self.twin.is_at_fault(reach, roles, point, data):
                return True
        return False

    def review(self, outcome: Outcome, checker: Checker) -> None:
        if checker.trial.is_twin_at_fault and not outcome.findings:
            self._check_the_twin(outcome, checker)
        elif outcome.findings:
            self._excuse_a_race(outcome, checker)

    def _check_the_twin(self, outcome: Outcome, checker: Checker) -> None:
        """It is the user's code too, and runs wherever the device's side does not."""
        if checker.portable and checker.portable.kernel is not checker.launcher.kernel:
            trial = replace(checker.trial, is_optimised_too=False)
            findings = Checker(trial, checker.portable, replace(checker.settings, ignore_data=True)).outcome().findings
            outcome.findings = [replace(each, message=f"in its plain C++: {each.message}") for each in findings]

    def _excuse_a_race(self, outcome: Outcome, checker: Checker) -> None:
        """Indices that repeat, or a stride of 0, may make the twin's own workers collide."""
        trial, launcher = checker.trial, checker.portable
        signature = trial.call.signature
        has_indices = any(each.derive and not each.scalar for each in signature.operands.values())
        has_a_race = any(each.kind == "race" for each in outcome.findings)
        if not (launcher and has_a_race and (0 in trial.call.size or has_indices)) or trial.variant.uncompared:
            return
        tile = Tile(launcher.tile.memory, trial.call, trial.addresses, device_named("IpuModel2"))
        own = Checker(trial, launcher._replace(tile=tile), replace(checker.settings, ignore_data=True))
        if own.evidence.has("race"):
            raise RuledOut(
                signature.name,
                lambda: "two of its workers store to one element",
                "no two workers are given the same element",
            )


class _Trouble(NamedTuple):
    why: str
    assumes: str


def _trouble_in(result: Result, tile: Tile) -> _Trouble | None:
    log = result.log.columns
    start, end, _ = tile.bounds[:, log.region]
    if undefined := [each for each in result.faults if each.kind == "undefined"]:
        where = result.locate(undefined[0].site)
        return _Trouble(f"it {undefined[0].text}", f"the data keeps the code at {where} well defined")
    if len(outside := log.region[(log.low < start) | (log.high > end)]):
        name = tile.numbered[outside[0]].field
        return _Trouble(f"it reaches outside {name}", f"the other inputs keep its accesses within {name}")
    if result.error:
        return _Trouble(f"it {str(result.error) or 'leaves the tile'}", "the inputs let it finish")
    return None
