"""Judges the values that a launch has left, by whatever its variant expects."""

import math
from dataclasses import dataclass

import numpy as np

from vertex_tests.judge import printouts
from vertex_tests.judge.evidence import Evidence
from vertex_tests.judge.launcher import Launcher
from vertex_tests.judge.values import oracle, portable
from vertex_tests.numerics import quarters
from vertex_tests.numerics.comparison import Comparison, element, number
from vertex_tests.options.groups import Settings
from vertex_tests.spec import expectation
from vertex_tests.spec.findings import Finding, Outcome
from vertex_tests.spec.reasons import NotCompared, Uncompared
from vertex_tests.spec.trial import Trial
from vertices.errors import UsageError
from vertices.machine.launch import LaunchRequest, Stopped
from vertices.model.call import scope_of
from vertices.model.formats import Array

NEAR = 2  # ULPs outside the bound, which a kernel that is meant to be approximate may be


@dataclass
class Values:
    trial: Trial
    evidence: Evidence
    settings: Settings
    portable: Launcher | None

    def judge(self, unwritten: dict[str, Array], outcome: Outcome) -> None:
        masks = expectation.masks(self.trial.call)
        variant, call = self.trial.variant, self.trial.call
        results = portable.results_of(call, self.evidence.result)
        if variant.is_held_to_portable:
            comparisons = self._against_the_portable(results, outcome)
        else:
            comparisons = oracle.judge(
                variant, call, results, self.evidence.tile.device, self.settings, self.trial.addresses
            )
        if variant.accept and not any(map(np.any, unwritten.values())):
            outcome.elements += sum(len(each) for name, each in results.items() if name not in comparisons)
            if objection := expectation.objection(variant, call, results):
                name = next(iter(results)) if len(results) == 1 else None
                outcome.findings.append(
                    Finding("mismatch", name, f"{objection}\n{printouts.beginnings(call, results)}")
                )
        elif not (comparisons or variant.accept or variant.is_held_to_portable):
            outcome.unchecked += (
                NotCompared.of(variant.signature.vertex, variant.uncompared or Uncompared.NOTHING_EXPECTED),
            )
        for name, actual in results.items():
            comparison = comparisons.get(name, Comparison(np.empty(0, np.intp), str))
            wrong = comparison.wrong
            if name in comparisons:
                outcome.elements += len(actual)
            outcome.unconstrained += comparison.unconstrained
            if name in call.signature.states:
                if len(wrong):
                    text = (
                        f"{name} went from {number(call.values[name])} to {number(actual[0])}; {comparison.explain(0)}"
                    )
                    outcome.findings.append(Finding("mismatch", name, text))
                continue
            if name in unwritten:
                wrong = wrong[~unwritten[name][wrong]]
            if name in masks:
                wrong = wrong[masks[name][wrong]]
                format, before = call.signature.operands[name].format, call.values[name]
                changed = np.flatnonzero(~masks[name] & (actual.view(format.bits) != before.view(format.bits)))
                if len(changed):
                    values = number(actual[changed[0]]), number(before[changed[0]])
                    self.evidence.add_elements("mismatch", name, changed, "is {}, and must stay {}".format(*values))
            if len(wrong):
                value = "" if comparison.names_the_value else f"{element(actual, wrong[0])}; "
                text = f"is {value}{comparison.explain(int(wrong[0]))}"
                cure = (
                    ("ulps", math.ceil(self.settings.ulps + comparison.excess)) if comparison.excess <= NEAR else None
                )
                self.evidence.add_elements("mismatch", name, wrong, text, cure=cure)
            elif comparison.bias and name not in masks and not self.evidence.findings:
                outcome.measures["tested_for_bias"] = comparison.bias.elements
                if comparison.bias.complaint:
                    outcome.findings.append(Finding("mismatch", name, f"{name}: {comparison.bias.complaint}"))

    def _against_the_portable(self, results: dict[str, Array], outcome: Outcome) -> dict[str, Comparison]:
        trial, variant, call, tile = self.trial, self.trial.variant, self.trial.call, self.evidence.tile
        why = variant.uncompared if self.portable else Uncompared.OWN_REFERENCE
        if why or not self.portable or self.evidence.result.is_random:
            outcome.unchecked += (NotCompared.of(variant.signature.vertex, why or Uncompared.RANDOM),)
            return {}
        if trial.is_twin_at_fault:
            return {}
        result = trial.reference or self.portable.launch(LaunchRequest(trial.order))
        if error := result.error:
            cause = "left the tile" if isinstance(error, Stopped) else error
            raise UsageError(
                f"{variant.name}: its reference, the portable C++, fails ({cause}); test that with -U__IPU__"
            )
        if not (tolerance := variant.tolerance):
            twin = portable.TwinBound(self.portable, trial, result, self.settings.ulps)
            return {
                name: oracle.by_member(
                    call, name, actual, lambda path, *rest, name=name: twin.verdict((name, *path), *rest)
                )
                for name, actual in results.items()
            }
        comparisons = {}
        for name, theirs in portable.results_of(call, result).items():
            if getattr(call.signature.fields[name], "metadata", False):
                theirs = quarters.decoded(theirs, expectation.metadata_in(call, name))
            near = expectation.near(call, name, tolerance, portable.SOURCE, scope_of(call).shaped(name, theirs))
            comparisons[name] = oracle.held_against(
                variant, call, name, near, results[name], tile.device, self.settings
            )
        return comparisons
