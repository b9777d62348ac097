"""Holds an inferred variant against its twin, which gives the lengths, the legal calls and the right results."""

from dataclasses import replace

import numpy as np

from vertex_tests.generate.inputs import call_of
from vertex_tests.judge.checker import Checker
from vertex_tests.judge.footprint import Footprint
from vertex_tests.judge.launcher import Launcher
from vertex_tests.spec.cases import VertexCase
from vertex_tests.spec.findings import Outcome
from vertex_tests.spec.trial import Trial
from vertex_tests.spec.variant import Variant
from vertex_tests.twins.referee import Referee, Workshop
from vertex_tests.twins.roles import Lengths, Roles
from vertex_tests.twins.twin import RuledOut, Twin
from vertices.errors import NoCase, UsageError
from vertices.machine.devices import device_named
from vertices.machine.launch import LaunchRequest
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
            return place(signature, call.lengths, placement, traits.demands, bench.settings.over_read)
        except UsageError as error:
            raise NoCase(str(error)) from None

    def prepared(self, trial: Trial) -> tuple[Trial, Launcher]:
        """With the twin's result, and the elements that it stores. A wild index may have misled the trace."""
        launcher = self._bench.twin_launcher(self.twin.kernel, trial)
        name, tile = trial.variant.name, launcher.tile
        result = launcher.launch(LaunchRequest(trial.order, most_steps=MOST_STEPS))
        log = result.log.columns
        start, end, _ = tile.bounds[:, log.region]
        if result.error or np.any((log.low < start) | (log.high > end)):
            raise RuledOut(name, lambda: f"it {str(result.error or '') or 'reaches outside an operand'}")
        if result.is_out_of_range and not trial.variant.uncompared:
            raise RuledOut(name, lambda: "it overflows, divides by zero, or casts or shifts further than it may")
        masks, footprint = {}, Footprint(tile, result.log, ())
        for output, operand in trial.call.signature.pure_outputs.items():
            is_poison = result.outputs[output].view(operand.format.bits) == poison(operand.format)
            if is_poison.any() and not (stored := footprint.stored_elements(output)).all():
                masks[output] = stored
        return replace(trial, call=replace(trial.call, masks=masks), reference=result), launcher

    def review(self, outcome: Outcome, checker: Checker) -> None:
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
            raise RuledOut(signature.name, lambda: "two of its workers store to one element")
