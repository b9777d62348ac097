"""Puts into words what inference takes for granted: that the inputs agree, and how long the operands are."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from keyword import iskeyword

from vertex_tests.twins import formulas
from vertex_tests.twins.roles import Lengths, Point, Roles
from vertices.backends.cpp.tracing import Culprit, Reach, Slip
from vertices.model.signature import Signature

MOST_FITTED = 6  # dimensions. With more, no short formula is likely, and the search is slow.
SAMPLES = 60

FINISHES = "the inputs let it finish"
STAYS_WITHIN = "the other inputs keep its accesses within {}"
INDEX_FITS = "the index at {} lies in its array"

_AT_A_SITE = {
    Slip.INDEX: INDEX_FITS,
    Slip.SHIFT: "the count of the shift at {} is less than its type's bits",
    Slip.DIVISION: "the divisor at {} is not 0",
}


class Assumptions:
    """For each way in which calls have gone wrong, the plainest condition that all of them have broken."""

    def __init__(self, locate: Callable[[int], str]) -> None:
        self._locate = locate
        self._conditions: dict[Culprit, list[str]] = {}

    def note(self, reach: Reach, roles: Roles, point: Point) -> None:
        for culprit in list(reach.culprits)[: 1 if reach.has_run_away else None]:  # the others may follow from that
            broken = list(_broken(culprit, reach, roles, point))
            earlier = self._conditions.setdefault(culprit, broken)
            if not reach.has_run_away:
                self._conditions[culprit] = [each for each in earlier if each in broken]

    def words_for(self, culprit: Culprit) -> str:
        if conditions := self._conditions.get(culprit):
            return conditions[0]
        if culprit.slip in _AT_A_SITE:
            return _AT_A_SITE[culprit.slip].format(self._locate(culprit.site))
        if culprit.slip is Slip.END:
            return FINISHES
        return STAYS_WITHIN.format(culprit.operand or "the operands")

    def texts(self) -> list[str]:
        return list(dict.fromkeys(map(self.words_for, self._conditions)))


def _broken(culprit: Culprit, reach: Reach, roles: Roles, point: Point) -> Iterator[str]:
    operand = culprit.operand
    if culprit.slip is not Slip.PAST_THE_END or operand not in roles.counts or len(reach.lengths[operand]) != 1:
        return
    (needed,) = reach.lengths[operand]
    for name in roles.steering:
        if point[f"{name}_min"] < needed <= point[f"{name}_max"] + 1:
            yield f"{name} < {operand}.size()"
    for name, dimensions in roles.counts.items():
        if name != operand and len(dimensions) == 1 and point[dimensions[0]] == needed:
            yield f"{operand}.size() >= {name}.size()"
    for name, dimension in roles.numbers.items():
        if needed - point[dimension] in (0, 1):
            yield f"{name} {'<=' if needed == point[dimension] else '<'} {operand}.size()"


def of_lengths(signature: Signature, roles: Roles, samples: Sequence[tuple[Point, Lengths]]) -> list[str]:
    """Of the vectors whose size the code does not read, and of those whose size is no dimension of their own."""
    by_formula = dict[str, list[str]]()
    for name, operand in signature.operands.items():
        if not (operand.scalar or operand.rows or name in roles.counts):
            by_formula.setdefault(_formula(name, operand.reads, roles, samples), []).append(name)
    texts = [_sentence(names, formula) for formula, names in by_formula.items()]
    first_with = dict[tuple[str, ...], str]()
    for name, dimensions in roles.counts.items():
        if first_with.setdefault(dimensions, name) != name:
            texts.append(f"{name}.size() == {first_with[dimensions]}.size()")
        elif len(dimensions) > 1 or dimensions[0] in roles.numbers.values():
            fields = {dimension: number for number, dimension in roles.numbers.items()}
            texts.append(f"{name}.size() == {' * '.join(fields.get(each, each) for each in dimensions)}")
    return texts


def _formula(name: str, is_read: bool, roles: Roles, samples: Sequence[tuple[Point, Lengths]]) -> str:
    """In terms of the fields. Empty if none fits."""
    atoms = [each for each in roles.dimensions if not each.endswith(("_min", "_negative"))] + roles.row_count
    if len(atoms) > MOST_FITTED or not all(each.isidentifier() and not iskeyword(each) for each in atoms):
        return ""
    chosen: list[tuple[Mapping[str, int], int]] = [(point, each[name][0]) for point, each in samples]
    text = formulas.length(chosen[:: len(chosen) // SAMPLES + 1], atoms, may_be_longer=is_read) or ""
    for vector, dimensions in roles.counts.items():
        if len(dimensions) == 1 and dimensions[0] not in roles.numbers.values():
            text = re.sub(rf"\b{dimensions[0]}\b(?!\.)", f"{vector}.size()", text)
    for steering in roles.steering:
        text = re.sub(rf"\b{steering}_max\b", f"max({steering})", text)
    for number, dimension in roles.numbers.items():
        text = re.sub(rf"\b{dimension}\b(?!\.)", f"abs({number})" if number in roles.signed else number, text)
    return text.partition(" if ")[0]


def _sentence(names: Sequence[str], formula: str) -> str:
    elements = "1 element" if formula == "1" else f"{formula} elements"
    if len(names) == 1:
        return f"{names[0]} has {elements}" if formula else f"{names[0]} ends at its last access"
    subject = f"{', '.join(names[:-1])} and {names[-1]}"
    return f"{subject} have {elements}" if formula else f"{subject} end at their last access"
