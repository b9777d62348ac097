"""Gives each block of a variant its least case, its condition, and the advice that clears it."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

from vertex_tests.explain import shrinking
from vertex_tests.explain.advice import Adviser, Cures
from vertex_tests.explain.conditions import Condition, Search
from vertex_tests.explain.lab import Lab, OutOfBudget
from vertex_tests.explain.needs import needs
from vertex_tests.generate.points import point_of
from vertex_tests.options.groups import Cases
from vertex_tests.results.blocks import Block, Explanation
from vertex_tests.results.cures import KINDS, Cure
from vertex_tests.run.session import Session
from vertex_tests.spec.cases import VertexCase
from vertex_tests.spec.jobs import Job
from vertex_tests.spec.request import Request
from vertices.errors import UsageError
from vertices.text import command_line

SECONDS, MOST_BLOCKS = 1.6, 6  # for a variant; and how many of its blocks share them
SECONDS_TO_ADVISE, MOST_ADVISED = 0.6, 12  # for a block; and how many get them


@dataclass
class Precedents:
    """A cause is explained once. Another variant that fails at the same line gets that condition, if it holds."""

    shares: bool
    conditions: dict[tuple[str, ...], Condition | None] = field(default_factory=dict)  # by line and kinds


def explain(blocks: Sequence[Block], job: Job, request: Request, session: Session, precedents: Precedents) -> None:
    due = [each for each in blocks if isinstance(each.least, VertexCase) and not request.settings.debug]
    seconds = SECONDS
    for position, block in enumerate(due[:MOST_ADVISED]):
        if any(each.kind == "timeout" and each.is_fatal for each in block.outcome.findings):
            continue
        condition, rows, cause = None, list[tuple[str, str]](), (block.name, *block.kinds)
        if block.sources and cause in precedents.conditions and _holds(precedents.conditions[cause], block):
            condition = precedents.conditions[cause]
            rows += [("when", f"fails only {condition.phrases}")] if condition and condition.clauses else []
        elif position < MOST_BLOCKS:
            share = seconds / min(len(due) - position, 3)
            lab = Lab(session, block, share)
            condition, rows = _investigated(block, lab, request, session)
            seconds -= share - max(lab.left, 0) / 1e6
            if precedents.shares:
                precedents.conditions[cause] = condition
        cures = _cures(_adviser(block, blocks, job, session), block, condition)
        if any(each.option == "ulps" for each in cures) and not all(map(_may_be_imprecise, blocks)):
            cures = ()
        rows += [("advice", _advice(each, block, condition)) for each in cures]
        block.explanation = Explanation((condition.text or None) if condition else None, rows, cures)
    for block in due[:MOST_ADVISED]:
        if not (block.explanation.cures or block.hint or block.outcome.is_fatal):
            with suppress(OutOfBudget, UsageError):
                _try_last_resorts(block, blocks, _adviser(block, blocks, job, session))


def _adviser(block: Block, blocks: Sequence[Block], job: Job, session: Session) -> Adviser:
    lab = Lab(session, block, SECONDS_TO_ADVISE)
    return Adviser(lab, block, job, {name for each in blocks if each is not block for name in each.names})


def _try_last_resorts(block: Block, blocks: Sequence[Block], adviser: Adviser) -> None:
    """A block of a few calls may show no pattern of its own, and yet lie within another's precondition."""
    own = block.explanation
    for other in (each.explanation for each in blocks):
        if any(each.option == "requires" for each in other.cures) and adviser.confirms(other.cures):
            advice = [row for row in other.rows if row[0] == "advice"]
            block.explanation = replace(own, rows=[*own.rows, *advice], cures=other.cures)
            return
    cures = adviser.cures(with_room=True) if block.kinds.keys() & {"overrun", "over-read"} else ()
    if any(each.option == "length" for each in cures):
        advice = [("advice", _advice(each, block, None)) for each in cures]
        block.explanation = replace(own, rows=[*own.rows, *advice], cures=cures)


def _holds(condition: Condition | None, block: Block) -> bool:
    if not condition:
        return True
    points = [point_of(each) for each in block.cases if isinstance(each, VertexCase)]
    has_the_names = all(name in points[0] for clause in condition.clauses for name in clause.names)
    return len(points) == block.count and has_the_names and all(map(condition.holds, points))


def _investigated(
    block: Block, lab: Lab, request: Request, session: Session
) -> tuple[Condition | None, list[tuple[str, str]]]:
    """It also makes the block's least case less."""
    flags, rows, condition = request.given.of(Cases), list[tuple[str, str]](), None
    fixed = {name for name, value in vars(flags).items() if value or value == 0}
    failed = [case for case in block.cases if isinstance(case, VertexCase)]
    assert isinstance(block.least, VertexCase)
    shown = least = replace(block.least, is_optional=False, is_dense=False)
    with suppress(OutOfBudget, UsageError):  # a family's function may not take every size
        if len(flags.size) != 1 and lab.shows(least):
            for least in shrinking.simpler(lab, least, failed, fixed):  # noqa: B020 (the last one found stands)
                shown = least
            for least in shrinking.smaller(lab, least):  # noqa: B020
                shown = shown if flags.size else least
            if len(failed) == block.count and (condition := Search(lab, least, failed).condition()):
                rows.append(("when", condition.words))
            rows.extend(("needs", need) for need in needs(lab, least, failed))
    if shown.description != block.least.description:
        outcome = session.outcome_of(shown)
        if any(finding.block in block.names for finding in outcome.findings):
            block.least, block.outcome = shown, outcome
    return condition, rows


def _cures(adviser: Adviser, block: Block, condition: Condition | None) -> Cures:
    """A change to the code that explains the block comes before a condition, which would only hide it."""
    assert isinstance(block.least, VertexCase)
    with suppress(OutOfBudget, UsageError):
        if (cures := adviser.cures()) or block.hint or block.least.variant.signature.is_built_in:
            return cures
        cures = [Cure("requires", condition.opposite)] if condition and condition.is_exact else []
        if cures and cures[0].value and adviser.confirms(cures):
            return cures
    return ()


def _may_be_imprecise(block: Block) -> bool:
    """If another block is plainly wrong, then a small error is more likely of the same cause."""
    return "mismatch" not in block.kinds or any(each.cure for each in block.outcome.findings)


def _advice(cure: Cure, block: Block, condition: Condition | None) -> str:
    assert isinstance(block.least, VertexCase)
    if cure.option == "requires" and condition and not block.least.variant.listing:
        lambda_ = f"lambda {', '.join(condition.names)}: {cure.value}"
        return f"is that a precondition? If so, the family needs requires={lambda_}"
    return KINDS[cure.option].advice.format(command_line(cure.words))
