"""Judges the values that a launch has left, by whatever its variant expects."""

import math
from dataclasses import dataclass

import numpy as np

from vertex_tests.judge import printouts
from vertex_tests.judge.evidence import Evidence
from vertex_tests.judge.launcher import Launcher
from vertex_tests.judge.values import oracle
from vertex_tests.judge.values.estimate import EstimatedBound
from vertex_tests.judge.values.standards import OtherCode, Standard, results_of
from vertex_tests.numerics import quarters
from vertex_tests.numerics.comparison import Comparison, element, number
from vertex_tests.numerics.raw_bytes import mean_nothing
from vertex_tests.options.groups import Settings
from vertex_tests.spec import expectation
from vertex_tests.spec.findings import Finding, Outcome
from vertex_tests.spec.reasons import HeldAgainst, NotCompared, Uncompared
from vertex_tests.spec.trial import Trial
from vertices.model.call import scope_of
from vertices.model.formats import Array

NEAR = 2  # ULPs outside the bound, which a kernel that is meant to be approximate may be


@dataclass
class Values:
    trial: Trial
    evidence: Evidence
    settings: Settings
    standard: Standard | None
    launcher: Launcher  # of the kernel

    def judge(self, unwritten: dict[str, Array], outcome: Outcome) -> None:
        masks = expectation.masks(self.trial.call)
        variant, call = self.trial.variant, self.trial.call
        results = results_of(call, self.evidence.result)
        if variant.has_a_standard:
            comparisons = self._against_the_standard(results, outcome)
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
        elif not (comparisons or variant.accept or variant.has_a_standard):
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
            spare = (call.spare or {}).get(name, len(actual))
            wrong = wrong[wrong < spare]
            if name in masks:
                wrong = wrong[masks[name][wrong]]
                format, before = call.signature.operands[name].format, call.values[name]
                changed = np.flatnonzero(~masks[name] & (actual.view(format.bits) != before.view(format.bits)))
                changed = changed[changed < spare]
                if len(changed):
                    values = number(actual[changed[0]]), number(before[changed[0]])
                    self.evidence.add_elements("mismatch", name, changed, "is {}, and must stay {}".format(*values))
            if len(wrong) and self._mean_nothing(name, wrong, actual):
                continue
            if len(wrong):
                value = "" if comparison.names_the_value else f"{element(actual, wrong[0])}; "
                text = f"is {value}{comparison.explain(int(wrong[0]))}"
                cure = (
                    ("ulps", math.ceil(self.settings.ulps + comparison.excess)) if comparison.excess <= NEAR else None
                )
                self.evidence.add_elements("mismatch", name, wrong, text, cure=cure, hint=comparison.hint)
            elif comparison.bias and name not in masks and not self.evidence.findings:
                outcome.measures["tested_for_bias"] = comparison.bias.elements
                if comparison.bias.complaint:
                    outcome.findings.append(Finding("mismatch", name, f"{name}: {comparison.bias.complaint}"))

    def _mean_nothing(self, name: str, wrong: Array, actual: Array) -> bool:
        if not isinstance(standard := self.standard, OtherCode):
            return False
        paddings = [*standard.result.paddings, *self.evidence.result.paddings]
        return mean_nothing(wrong, actual, standard.results[name], name, self.trial.call, paddings)

    def _against_the_standard(self, results: dict[str, Array], outcome: Outcome) -> dict[str, Comparison]:
        trial, variant, call, tile = self.trial, self.trial.variant, self.trial.call, self.evidence.tile
        standard = self.standard
        why = variant.uncompared if standard else Uncompared.OWN_REFERENCE
        if why or not standard or self.evidence.result.is_random:
            outcome.unchecked += (NotCompared.of(variant.signature.vertex, why or Uncompared.RANDOM),)
            return {}
        if trial.is_standard_at_fault:
            return {}
        tolerance = variant.tolerance
        if not tolerance or variant.held_against is HeldAgainst.REFERENCE:
            bound = EstimatedBound(standard, OtherCode("", self.launcher, trial), self.settings.ulps, tolerance)
            return {
                name: oracle.by_member(
                    call, name, actual, lambda path, *rest, name=name: bound.verdict((name, *path), *rest)
                )
                for name, actual in results.items()
                if name in standard.results
            }
        comparisons = {}
        for name, theirs in standard.results.items():
            if getattr(call.signature.fields[name], "metadata", False):
                theirs = quarters.decoded(theirs, expectation.metadata_in(call, name))
            near = expectation.near(call, name, tolerance, standard.name, scope_of(call).shaped(name, theirs))
            comparisons[name] = oracle.held_against(
                variant, call, name, near, results[name], tile.device, self.settings
            )
        return comparisons
