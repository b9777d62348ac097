"""From the tally of a variant's cases to its verdict."""

from collections import defaultdict
from typing import Any

from vertex_tests.discover.plan import Prepared
from vertex_tests.results.baselines import known
from vertex_tests.results.baselines.baseline import why_known
from vertex_tests.results.causes import Failure
from vertex_tests.results.expected_failures import Rules
from vertex_tests.results.tally import Tally
from vertex_tests.results.verdict import Status, Verdict
from vertex_tests.spec.reasons import CutShort, HeldAgainst, NotCompared, Reason, Uncompared
from vertices.text import counted

FEWEST_CASES = 20  # of an inferred variant, whose other draws were not legal
LEAST_FOR_BIAS = 2000  # elements


def verdict_of(tally: Tally, prepared: Prepared, rules: Rules, *, is_whole: bool) -> Verdict:
    """`is_whole` says that the cases were a whole default matrix."""
    variant = prepared.variant
    unchecked = dict.fromkeys([*prepared.unchecked, *tally.unchecked])
    if tally.measures.get("tested_for_bias", LEAST_FOR_BIAS) < LEAST_FOR_BIAS:
        unchecked["bias, in variants whose cases have too few results that are rounded just once"] = None
    uncompared = _why_uncompared(tally, prepared)
    verdict = Verdict(
        tally.name,
        Status.PASSED,
        variant.held_against if variant else HeldAgainst.FAMILY,
        values=not uncompared,
        is_partial=not tally.is_finished,
        assumes=list(dict.fromkeys([*(variant.assumes if variant else ()), *tally.assumes])),
        cases=dict(tally.statuses),
        elements=tally.elements,
        unconstrained=tally.unconstrained,
        unchecked=list(unchecked),
        notes=list(prepared.notes),
        remarks=tally.remarks(),
        met_rules=list(tally.met_rules),
        coverage=[(*spot, has_run) for spot, has_run in tally.coverage.items()],
        failures=tally.failure_entries(),
        described=tally.failure_reports(),
        cures=[list(block.explanation.cures) for block in tally.blocks],
    )
    if verdict.failures:
        verdict.status, verdict.why = Status.FAILED, Failure(verdict, 0).headline
    elif tally.needs_the_baseline:
        verdict.status, verdict.is_known, verdict.why = Status.XFAILED, True, why_known(tally.expected)
    elif tally.statuses["xfailed"] and not tally.has_stopped:
        verdict.status, verdict.why = Status.XFAILED, rules.why_expected(tally.met_rules)
    elif obstacle := _why_untested(tally, prepared, is_whole):
        verdict.status, verdict.by, verdict.values = Status.UNTESTED, None, False
        verdict.reason, verdict.why = obstacle
    elif uncompared:
        deny_values(verdict, uncompared)
    verdict.asides = list(filter(None, [_why_cut_short(tally, prepared), variant.remark if variant else None]))
    verdict.why = "; ".join(filter(None, [verdict.why, *verdict.asides]))
    return verdict


def findings_of(tally: Tally, prepared: Prepared, rules: Rules) -> dict[str, Any]:
    """For a baseline. A finding keeps a condition only if each of its blocks has one."""
    conditions = defaultdict[str, list[str | None]](list)
    before = rules.known.get(prepared.job.name)
    for key in tally.expected:
        conditions[key].append(before.findings.get(key) if before else None)
    for block in tally.blocks:
        for key in block.keys:
            conditions[key].append(block.explanation.when)
    findings = {
        key: " or ".join(sorted({*filter(None, each)})) if all(each) else None for key, each in conditions.items()
    }
    if not findings:
        return {}
    return known.record_of(findings, prepared.job.cases(), tally.failed_calls, tally.unjudged_calls, tally.keys_by_call)


def deny_values(verdict: Verdict, why: Uncompared) -> None:
    verdict.values = False
    if verdict.status is Status.PASSED:
        verdict.why = "; ".join(filter(None, [f"its values are not compared: {why}", verdict.why]))


def _why_cut_short(tally: Tally, prepared: Prepared) -> str | None:
    if any(isinstance(each, CutShort) for each in tally.unchecked):
        return f"cut short: {counted(tally.statuses['skipped'], 'case')} would have been too much work"
    if prepared.variant and prepared.variant.listing and prepared.variant.listing.is_cut_short:
        return "cut short: trying more sizes on its twin would have been too much work"
    return None


def _why_uncompared(tally: Tally, prepared: Prepared) -> Uncompared | None:
    if prepared.request.settings.ignore_data:
        return Uncompared.IGNORED
    return next((line.why for line in tally.unchecked if isinstance(line, NotCompared)), None)


def _why_untested(tally: Tally, prepared: Prepared, is_whole: bool) -> tuple[Reason, str] | None:
    passed = tally.statuses["passed"]
    if tally.has_stopped:
        return Reason.STOPPED, f"{counted(tally.statuses['skipped'], 'case')} had to be skipped after a hang"
    if not passed:
        return Reason.NO_LEGAL_CALL, "; ".join(["no case was run", *list(tally.unchecked)[-1:]])
    if not is_whole:
        return None
    if passed < FEWEST_CASES and prepared.variant and prepared.variant.listing:
        return Reason.NO_LEGAL_CALL, f"too few cases are legal: {counted(passed, 'case')}"
    has_a_reference = prepared.variant and prepared.variant.held_against is HeldAgainst.REFERENCE
    if has_a_reference and not (tally.elements or _why_uncompared(tally, prepared)):
        return Reason.NO_LEGAL_CALL, "its reference takes no call that has a result"
    if tally.elements and tally.unconstrained == tally.elements:
        return Reason.ANY_RESULT_PASSES, "every result may be anything, because it is NaN or its bound is too wide"
    return None
