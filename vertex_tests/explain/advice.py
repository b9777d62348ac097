"""Looks for the options under which a block goes away. Each is tried, and must leave real work under test."""

from collections.abc import Collection, Iterator, Sequence
from functools import cached_property

from vertex_tests.explain.lab import Lab
from vertex_tests.generate.points import spelled
from vertex_tests.results.blocks import Block
from vertex_tests.results.cures import Cure
from vertex_tests.spec.cases import VertexCase
from vertex_tests.spec.findings import Finding, Outcome
from vertex_tests.spec.jobs import Job

FIRST_TRIED, CONFIRMED = 8, 48  # of the block's cases
HEAVY = 4096  # a case's weight, beyond which only a few are tried
REAL_WORK = 12  # elements
MOST_ROUNDS = 8

Cures = Sequence[Cure]


class Adviser:
    def __init__(self, lab: Lab, block: Block, job: Job, other_blocks: Collection[str]) -> None:
        assert isinstance(block.least, VertexCase)
        self._lab, self._block, self._job, self._other_blocks = lab, block, job, other_blocks
        self._least, self._variant = block.least, block.least.variant
        self._failed = sorted((each for each in block.cases if isinstance(each, VertexCase)), key=lambda c: c.weight)

    def cures(self, *, with_room: bool = False) -> Cures:
        """For each case that still fails, one more is added. Spare room would hide many a bug, so it comes last."""
        cures, tried = list[Cure](), set[Cure]()
        case, outcome = self._least, self._block.outcome
        for _ in range(MOST_ROUNDS):
            finding = self._own(outcome, cures)[0]
            untried = (each for each in self._candidates(finding, outcome, cures, with_room) if each not in tried)
            if not (cure := next((each for each in untried if self._ends(finding, case, _with(cures, each))), None)):
                return ()
            tried.add(cure)
            cures = _with(cures, cure)
            if not (left := self._first_left(cures, FIRST_TRIED) or self._first_left(cures, CONFIRMED)):
                cures = self._needed(cures)
                return cures if self._leaves_work(cures) else ()
            case, outcome = left
        return ()

    def confirms(self, cures: Cures) -> bool:
        return self._leaves_work(cures) and not self._first_left(cures, CONFIRMED)

    def _candidates(self, finding: Finding, outcome: Outcome, cures: Cures, with_room: bool) -> Iterator[Cure]:
        """The likeliest first. A built-in family's preconditions are known, so it gets only allowances."""
        variant, signature = self._variant, self._variant.signature
        if finding.cure:
            setting, value = finding.cure
            yield Cure(setting, max(value, self._block.allowances[setting]))
        if signature.is_built_in:
            return
        if variant.listing:
            yield Cure("no_empty", True)
        may_be_alignment = variant.listing and finding.kind in ("race", "overrun", "mismatch")
        if finding.kind == "misaligned" or (may_be_alignment and self._needs_odd_addresses()):
            yield Cure("align_start", 0)
        # Only its values can show a race in lock step.
        has_values = variant.expects_values and not variant.uncompared
        if signature.workers > 1 and (finding.kind in ("uninitialised", "timeout") or has_values):
            yield Cure("lockstep", True)
        if with_room and variant.listing and finding.kind in ("overrun", "over-read") and finding.field:
            yield from _lengths(finding.field, sum(outcome.lengths.get(finding.field, ())), cures)

    def _needs_odd_addresses(self) -> bool:
        """Other addresses may hide a fault by chance, so the block must be one that only odd ones show."""
        return len(self._failed) >= FIRST_TRIED and not any(each.placement.shuffle == 2 for each in self._failed)

    def _own(self, outcome: Outcome, cures: Cures) -> list[Finding]:
        """In lock step a race is not reported, and shows only as a wrong value, which may be another block's."""
        is_in_lock_step = any(each.option == "lockstep" for each in cures)
        return [
            each
            for each in outcome.findings
            if each.block not in self._other_blocks or (is_in_lock_step and each.kind == "mismatch")
        ]

    def _ends(self, finding: Finding, case: VertexCase, cures: Cures) -> bool:
        outcome = self._lab.under(case, cures)
        if cures[-1].option == "length" and outcome.is_skipped:  # not every operand can be given one
            return False
        return all(each.key != finding.key for each in self._own(outcome, cures))

    def _first_left(self, cures: Cures, count: int) -> tuple[VertexCase, Outcome] | None:
        light = [each for each in self._failed if each.weight <= HEAVY]
        for case in (*_spread(light, count), *_spread(self._failed[len(light) :], count // 16)):
            if self._own(outcome := self._lab.under(case, cures), cures):
                return case, outcome
        return None

    def _needed(self, cures: list[Cure]) -> list[Cure]:
        """A later one may have made an earlier one needless."""
        for cure in cures[:-1]:
            if not self._first_left(rest := [each for each in cures if each != cure], CONFIRMED):
                cures = rest
        return cures

    def _leaves_work(self, cures: Cures) -> bool:
        if not any(each.option in ("no_empty", "requires") for each in cures):
            return True
        is_small = all(each.scalar for each in self._variant.signature.operands.values())
        outcomes = (self._lab.under(case, cures) for case in self._others)
        return any(each.work >= (1 if is_small else REAL_WORK) and not self._own(each, cures) for each in outcomes)

    @cached_property
    def _others(self) -> list[VertexCase]:
        """Some of the matrix that are not the block's, the larger first."""
        own = {each.description for each in self._failed}
        cases = [each for each in self._job.cases() if isinstance(each, VertexCase) and each.description not in own]
        light = [each for each in cases if each.weight <= HEAVY] or cases
        return _spread(sorted(light, key=lambda case: -case.weight), 24)


def _lengths(operand: str, length: int, cures: Cures) -> Iterator[Cure]:
    """A fixed one first. If one of those has not been enough, then one that grows."""
    own = f"len({spelled(operand)})"
    if any(_slot(each) == operand for each in cures):
        texts = [*(f"({own} + {each - 1}) // {each} * {each}" for each in (2, 4, 8))]
        texts += [f"{own} + {more}" for more in (1, 2, 4, 8)]
    else:
        texts = [str(length + more) for more in (1, 2, 3, 4, 8)]
    return (Cure("length", f"{operand}={text}") for text in texts)


def _slot(cure: Cure) -> str:
    return str(cure.value).partition("=")[0] if cure.option == "length" else f"--{cure.option}"


def _with(cures: Cures, cure: Cure) -> list[Cure]:
    return [*(each for each in cures if _slot(each) != _slot(cure)), cure]


def _spread(cases: Sequence[VertexCase], count: int) -> list[VertexCase]:
    return list(cases[:: -(-len(cases) // count)]) if cases and count else []
