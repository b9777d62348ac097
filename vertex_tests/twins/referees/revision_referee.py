"""Holds a class against itself at an earlier revision, whose twin gives the lengths and the legal calls."""

from dataclasses import replace

from vertex_tests.judge.checker import Checker
from vertex_tests.judge.values.standards import OtherCode, Standard
from vertex_tests.spec.findings import Outcome
from vertex_tests.spec.reasons import HeldAgainst
from vertex_tests.spec.trial import Trial
from vertex_tests.twins.referees.referee import Workshop
from vertex_tests.twins.referees.twin_referee import TwinReferee
from vertices.machine.placement import Demands


def why_not_comparable(name: str, bench: Workshop) -> str | None:
    assert bench.settings.earlier
    revision, then = bench.settings.earlier.revision, bench.earlier
    if name not in then.classes or then.kernels[name].traits.refusal:
        return f"it is new since {revision}"
    old, new = then.classes[name][1].members, bench.codelets.classes[name][1].members
    is_alike = old.keys() == new.keys() and all(
        replace(old[key], offset=each.offset, alignment=max(old[key].alignment, each.alignment)) == each
        for key, each in new.items()
    )
    return None if is_alike else f"its fields have changed since {revision}"


class RevisionReferee(TwinReferee):
    held_against = HeldAgainst.REVISION

    def demands_of(self, name: str) -> Demands:
        now, then = super().demands_of(name), self._bench.earlier.kernels[name].traits.demands
        return replace(now, reserved=max(now.reserved, then.reserved), apart=(*now.apart, *then.apart))

    def prepared(self, trial: Trial) -> tuple[Trial, Standard]:
        bench, (trial, twin) = self._bench, super().prepared(trial)
        assert bench.settings.earlier and isinstance(twin, OtherCode)
        name, kernel = f"the revision {bench.settings.earlier.revision}", bench.earlier.kernels[trial.variant.name]
        if kernel is self.twin.kernel:
            return trial, replace(twin, name=name)
        standard = OtherCode(name, bench.twin_launcher(kernel, trial), trial)
        return replace(trial, is_standard_at_fault=trial.is_standard_at_fault or bool(standard.result.error)), standard

    def review(self, outcome: Outcome, checker: Checker) -> None:
        """A fault that the revision had, and that has been mended, is no finding."""
        if outcome.findings:
            super().review(outcome, checker)
        elif checker.trial.is_standard_at_fault:
            outcome.unchecked += (f"the values of {checker.trial.variant.name} in calls on which the revision fails",)
