"""Gives each block of a variant its least case, its condition, and any advice that would clear it."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from vertex_tests.explain import shrinking
from vertex_tests.explain.conditions import Condition, Search
from vertex_tests.explain.lab import Lab, OutOfBudget
from vertex_tests.explain.needs import needs
from vertex_tests.options.groups import Cases
from vertex_tests.results.blocks import Block, Explanation
from vertex_tests.run.session import Session
from vertex_tests.spec.cases import VertexCase
from vertex_tests.spec.request import Request
from vertices.errors import UsageError
from vertices.text import command_line

SECONDS, MOST_BLOCKS = 1.6, 6  # for a variant; and how many of its blocks share them
CONFIRMED = 24  # cases on which advice is tried

_ADVICE = {
    "over_read": "if your program can spare the bytes behind the operand, allow them with --over-read {}",
    "ulps": "if so small an error is meant, allow it with `ulps` or --ulps {}",
}


def explain(blocks: Sequence[Block], request: Request, session: Session) -> None:
    seconds, due = (
        SECONDS,
        [block for block in blocks if isinstance(block.least, VertexCase) and "timeout" not in block.kinds],
    )
    for position, block in enumerate(due[: 0 if request.settings.debug else MOST_BLOCKS]):
        lab = Lab(session, block.names, share := seconds / min(len(due) - position, 3))
        is_only_imprecise = all(each.cures for each in blocks if "mismatch" in each.kinds)
        block.explanation = _explanation(block, lab, request, session, is_only_imprecise)
        seconds -= share - max(lab.left, 0) / 1e6


def _explanation(block: Block, lab: Lab, request: Request, session: Session, is_only_imprecise: bool) -> Explanation:
    flags, rows, condition = request.given.of(Cases), list[tuple[str, str]](), None
    fixed = {name for name, value in vars(flags).items() if value or value == 0}
    failed = [case for case in block.cases if isinstance(case, VertexCase)]
    assert isinstance(block.least, VertexCase)
    shown = least = replace(block.least, is_optional=False, is_dense=False)
    with suppress(OutOfBudget, UsageError):  # a family's function may not take every size
        if block.cures and (is_only_imprecise or "ulps" not in block.cures) and _is_cured(lab, block, failed):
            rows += [("advice", _ADVICE[name].format(value)) for name, value in block.cures.items()]
        if len(flags.size) != 1 and lab.shows(least):
            for least in shrinking.simpler(lab, least, failed, fixed):  # noqa: B020 (the last one found stands)
                shown = least
            for least in shrinking.smaller(lab, least):  # noqa: B020
                shown = shown if flags.size else least
            if len(failed) == block.count:
                condition = Search(lab, least, failed).condition()
            rows[:0] = _rows_of(condition, bool(least.variant.listing))
            for position, need in enumerate(needs(lab, least, failed), bool(condition)):
                rows.insert(position, ("needs", need))
    if shown.description != block.least.description:
        outcome = session.outcome_of(shown)
        if any(finding.block in block.names for finding in outcome.findings):
            block.least, block.outcome = shown, outcome
    return Explanation((condition.text or None) if condition else None, rows)


def _rows_of(condition: Condition | None, is_inferred: bool) -> Iterator[tuple[str, str]]:
    if not condition:
        return
    leaves_little = all(each.only_excludes_zero for each in condition.clauses)
    cure = f"the family needs requires=lambda {', '.join(condition.names)}: {condition.opposite}"
    if is_inferred:
        cure = f"assert it in the C++, or give {command_line(['--requires', condition.opposite])}"
    question = f"\nis that a precondition? If so, {cure}" if not leaves_little else ""
    yield "when", condition.words + question


def _is_cured(lab: Lab, block: Block, failed: Sequence[VertexCase]) -> bool:
    """Each case has said what it would take. But a load that is allowed may still change a result."""
    assert block.cures
    light = sorted(failed, key=lambda case: case.weight)
    light = [case for case in light if case.weight <= 4096] or light[:2]
    return all(lab.passes_with(case, block.cures) for case in light[:: -(-len(light) // CONFIRMED)])
