"""Finds what a block's cases share: fits a few clauses to passes and failures, and tries to refute them."""

import bisect
import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from random import Random

from vertex_tests.explain import axes, clauses
from vertex_tests.explain.axes import Axis
from vertex_tests.explain.clauses import Clause
from vertex_tests.explain.lab import Lab
from vertex_tests.explain.shrinking import PLAIN, is_steady
from vertex_tests.generate import scalars
from vertex_tests.generate.points import Point, point_of, spelled
from vertex_tests.spec.cases import VertexCase
from vertices.machine.placement import STYLES, Placement

ROUNDS, POOL = 8, 150
INSIDE, OUTSIDE = 10, 5  # fresh cases in a round: that meet all clauses; and for each clause, that break just that
LIGHTEST, BESIDE = 40, 24  # failures whose next neighbours may refute a condition; and how many of those run
NEAR = 49  # values in a row that a step of a bisection may try: they include every remainder modulo 48
FAILURES_FOR_A_RESIDUE = 2  # for each unit of its cost
SHORT = 16  # elements
ENOUGH = 30  # failures, which could not share a residue by chance


@dataclass(frozen=True)
class Condition:
    clauses: Sequence[Clause]
    is_exact: bool  # or else some cases pass although they meet it

    @property
    def text(self) -> str:
        return " and ".join(clause.text for clause in self.clauses)

    @property
    def phrases(self) -> str:
        phrases = sorted((clause.words for clause in self.clauses), key=lambda phrase: not phrase.startswith("when"))
        return ", ".join(phrases).replace(", when ", " and ") or "at every size that was tried"

    @property
    def words(self) -> str:
        return f"fails {self.phrases}" if self.is_exact else f"fails only {self.phrases}, and not always then"

    def holds(self, point: Point) -> bool:
        return all(clause.holds(point) for clause in self.clauses)

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys(spelled(name) for clause in self.clauses for name in clause.names))

    @property
    def opposite(self) -> str:
        """As a precondition. It is empty if that would leave next to nothing."""
        if not (telling := [each for each in self.clauses if not each.spares_little]):
            return ""
        text = " and ".join(each.text for each in telling)
        if len(telling) > 1:
            return f"not ({text})"
        opposite = telling[0].opposite or (f"not {text}" if text.startswith("any(") else f"not ({text})")
        return opposite.replace("% 2 != 1", "% 2 == 0")


class Search:
    """The data, the placement and the order of the least case stay as they are, because others may hide the fault."""

    def __init__(self, lab: Lab, least: VertexCase, failed: Sequence[VertexCase]) -> None:
        self._lab, self._least, self._rng, self._count = lab, least, Random(0), len(failed)
        self._scalars = [name for name in least.variant.signature.scalars if self._matters(name)]
        self._names = [*dict.fromkeys(axis.name for axis in axes.of_size(least)), *self._scalars]
        self._points: dict[int, tuple[VertexCase, Point]] = {}
        known = {(case.size, *(repr(case.values.get(name)) for name in self._scalars)): case for case in failed}
        self._known = list(map(point_of, known.values()))
        self._lightest = sorted(known.values(), key=lambda case: case.weight)[:LIGHTEST]
        self._heaviest = max(case.weight for case in failed)

    def condition(self) -> Condition | None:
        """Where the data has a part, a few failures say little, and short operands may have passed by luck."""
        least, found = self._least, self._fitting()
        if not found or (least.pattern in PLAIN and not least.spells_an_operand and is_steady(self._lab, least)):
            return found
        sure = [each for each in found.clauses if not (each.bounded and abs(each.limit) <= SHORT)]
        return Condition(sure, False) if sure and self._count >= ENOUGH else None

    def _fitting(self) -> Condition | None:
        for case in self._first_cases():
            self._lab.fails(case)
        for _ in range(ROUNDS):
            found = self._fitted()
            while any(self._sharpen(clause, found) for clause in found):
                found = self._fitted()
            inside, is_refuted = self._tried(found)
            left = [point for point in self._passes() if all(clause.holds(point) for clause in found)]
            if len(inside) >= 3 and all(inside) and not (is_refuted or left or self._fails_beside(found)):
                condition = Condition([self._plainest(clause, found) for clause in found], True)
                return None if self._may_be_chance(found) else condition
            if len(left) > 12:
                break
        return self._necessary()

    def _may_be_chance(self, found: Sequence[Clause]) -> bool:
        """Some remainders fit any few numbers."""
        sizes = {repr(sorted(point.items())) for point in self._failures()}
        return len(sizes) < FAILURES_FOR_A_RESIDUE * sum(each.cost for each in found if "%" in each.text)

    def _matters(self, name: str) -> bool:
        """An extreme scalar hides most wrong values, so only ordinary ones count."""
        least, signature = self._least, self._least.variant.signature
        rest = {other: value for other, value in least.values.items() if other != name}
        drawn = [scalars.completed(signature, least.size, rest, self._rng)[name] for _ in range(4)]
        if signature.fields[name].values is not None or signature.fields[name].domain is not None:
            axis = axes.of_scalar(least, name)
            drawn += [axis.legal[index] for index in (axis.index - 1, axis.index + 1) if 0 <= index < len(axis.legal)]
        elif signature.fields[name].format.lowest:
            drawn[0] = -least.values[name] or drawn[0]
        if not signature.fields[name].format.is_float:
            drawn[1] -= signature.fields[name].values is None  # an ordinary integer is odd
        cases = (axes.with_scalar(least, name, value) for value in drawn)
        return any(case and self._lab.fails(case) is False for case in cases)

    def _axes(self, case: VertexCase) -> list[Axis]:
        return [*axes.of_size(case), *(axes.of_scalar(case, name) for name in self._scalars)]

    def _first_cases(self) -> Iterator[VertexCase]:
        """The next few values of each axis, and far larger ones unless those are known to fail or cost too much."""
        least, lab = self._least, self._lab
        yield from axes.with_rows_moved(least)
        for axis in self._axes(least):
            steps = [*range(1, 9), 32, 64, 128, 256] if lab.cost_of(least) < 10_000 else [1, 2, 3]
            yield from filter(None, (axis.at(axis.index + step) for step in steps))
            larger = (axis.at(min((axis.index + 1) * factor + 96, len(axis.legal) - 1)) for factor in (2, 16, 256))
            for case in filter(None, larger if axis.name not in self._scalars else ()):
                if (
                    self._heaviest < case.weight
                    and (lab.cost_of(least) - 900) * case.weight / max(least.weight, 8) < lab.left / 8
                ):
                    yield case
        for name in self._scalars:
            values = scalars.interesting(least.variant.signature.fields[name])
            yield from filter(None, (axes.with_scalar(least, name, value) for value in values))

    def _point(self, case: VertexCase) -> Point:
        if id(case) not in self._points:
            self._points[id(case)] = case, point_of(case)
        return self._points[id(case)][1]

    def _is_alike(self, case: VertexCase) -> bool:
        least = self._least
        return (case.pattern, case.placement, case.order) == (least.pattern, least.placement, least.order)

    def _passes(self) -> list[Point]:
        return [self._point(case) for case in self._lab.tried(False) if self._is_alike(case)]

    def _failures(self) -> list[Point]:
        return [*self._known, *map(self._point, self._lab.tried(True))]

    def _fitted(self, candidates: Sequence[Clause] | None = None) -> list[Clause]:
        """The simplest three at most that the fewest passes meet."""
        passes, meeting = self._passes(), dict[int, Clause]()
        candidates = list(clauses.all_true_of(self._failures(), self._names)) if candidates is None else candidates
        for clause in sorted(candidates, key=lambda each: each.cost):
            meeting.setdefault(sum(clause.holds(point) << bit for bit, point in enumerate(passes)), clause)
        best = [(len(passes), 0.0, 2 ** len(passes) - 1, list[Clause]())]
        for _ in range(3):
            longer = [
                ((met & mask).bit_count(), cost + clause.cost, met & mask, [*chosen, clause])
                for _, cost, met, chosen in best
                for mask, clause in meeting.items()
                if met & mask != met
            ]
            best = sorted([*best, *longer], key=lambda each: each[:2])[:40]
        return sorted(best[0][3], key=lambda clause: bool(clause.bounded))

    def _edge(self, clause: Clause, found: Sequence[Clause]) -> float | None:
        """The value of the nearest pass that only this threshold keeps out."""
        assert clause.bounded
        values = [clause.bounded.of(point) for point in self._passes() if _broken(found, point) == [clause]]
        return min((each for each in values if each == each), key=lambda each: abs(each - clause.limit), default=None)

    def _sharpen(self, clause: Clause, found: Sequence[Clause]) -> bool:
        """Bisects between a threshold and the nearest pass. True if a failure lies between them."""
        if not (quantity := clause.bounded) or (edge := self._edge(clause, found)) is None:
            return False
        limit, others = clause.limit, [each for each in found if each is not clause]
        failures = [case for case in self._lab.tried(True) if self._is_alike(case)] or [self._least]
        base = min(failures, key=lambda case: (abs(quantity.of(self._point(case)) - limit), case.weight))
        starts: list[VertexCase | None] = [base]
        if len(quantity.names) > 1:
            moved = [axis for axis in axes.of_size(base) if axis.name in quantity.names]
            starts += [axis.at(index) for axis in moved for index in (1, 2, 3)]

        def first_between(axis: Axis, indices: Sequence[int], ends: Sequence[float]) -> tuple[int, VertexCase | None]:
            """The first case strictly between the ends that meets the other clauses, and that has a verdict."""
            for index in indices:
                if not (case := axis.at(index)):
                    continue
                point = point_of(case)
                is_between = min(ends) < quantity.of(point) < max(ends)
                if is_between and not _broken(others, point) and self._lab.fails(case) is not None:
                    return index, case
            return 0, None

        for start in filter(None, starts):
            for axis in (each for each in self._axes(start) if each.name in quantity.names):
                low, high = (_index_of(value, axis, quantity) for value in sorted((edge, limit)))
                while low <= high:
                    middle = (low + high) // 2
                    near = [*range(middle, min(middle + NEAR, high + 1)), *range(low, min(low + NEAR, middle))]
                    index, case = first_between(axis, near, (edge, limit))
                    if not case:
                        break
                    value = quantity.of(point_of(case))
                    limit, edge = (value, edge) if self._lab.fails(case) else (limit, value)
                    low, high = (index + 1, high) if value == min(edge, limit) else (low, index - 1)
        return bool(limit != clause.limit)

    def _plainest(self, clause: Clause, found: Sequence[Clause]) -> Clause:
        """No float lies between 1 and 1.0009765625, so `> 1` will do."""
        if not (clause.bounded and isinstance(clause.limit, float)) or (edge := self._edge(clause, found)) is None:
            return clause
        is_plainer = len(repr(edge)) < len(repr(clause.limit))
        return clauses.compared(clause.bounded, ">" if edge < clause.limit else "<", edge) if is_plainer else clause

    def _tried(self, found: Sequence[Clause]) -> tuple[list[bool], bool]:
        """Fresh cases: the verdicts of those that meet all clauses, and whether any other fails."""
        pool = [(case, _broken(found, point_of(case))) for case in self._neighbours()]
        verdicts = (self._lab.fails(case) for case, broken in pool if not broken)
        inside = list(itertools.islice((each for each in verdicts if each is not None), INSIDE))
        outside = [case for clause in found for case in [case for case, broken in pool if broken == [clause]][:OUTSIDE]]
        elsewhere = (self._elsewhere(case) for case in outside[::2])
        return inside, any(self._lab.fails(case) for case in itertools.chain(outside, elsewhere))

    def _fails_beside(self, found: Sequence[Clause]) -> bool:
        """Whether a case fails that is a step or two from a known failure, and that breaks a clause."""
        names = {name for clause in found for name in clause.names}
        beside = [
            case
            for failure in self._lightest
            for axis in self._axes(failure)
            if axis.name in names
            for step in (1, 2)
            if (case := axis.at(axis.index + step)) and _broken(found, point_of(case))
        ]
        return any(map(self._lab.fails, self._rng.sample(beside, min(len(beside), BESIDE))))

    def _neighbours(self) -> Iterator[VertexCase]:
        rng, heaviest = self._rng, max(2 * self._least.weight, 1000)
        bases = [case for case in self._lab.tried(True) if self._is_alike(case) and case.weight <= heaviest]
        for _ in range(POOL):
            case = rng.choice(bases or [self._least])
            for _ in range(rng.choice((1, 2, 2, 3))):
                if not (choices := self._axes(case)):
                    return
                axis = rng.choice(choices)
                steps = (
                    rng.randint(-4, 4),
                    rng.randint(-16, 16),
                    rng.randint(-100, 100),
                    48,
                    64,
                    axis.index,
                    -axis.index // 2,
                )
                reach = len(axis.legal) if axis.name in self._scalars else min(len(axis.legal), heaviest)
                index = rng.choice([axis.index + rng.choice(steps)] * 4 + [rng.randrange(5), rng.randrange(reach)])
                case = axis.at(index) or case
            if case.weight <= heaviest:
                yield replace(case, seed=rng.randrange(2, 1000))

    def _elsewhere(self, case: VertexCase) -> VertexCase:
        rng = self._rng
        placement = Placement(rng.choice(list(STYLES)), rng.random() < 0.5, rng.randrange(6))
        return replace(case, placement=placement, order=tuple(rng.sample(case.order, len(case.order))))

    def _necessary(self) -> Condition | None:
        """Where chance has a part, a threshold may be mere luck. A residue that very many failures share is not."""
        if self._count < ENOUGH or len(self._known) < ENOUGH:
            return None
        true = clauses.all_true_of(self._failures(), self._names)
        found = self._fitted(
            [
                each
                for each in true
                if ("%" in each.text or " in rows" in each.text) and each.cost < 1.7 and not each.bounded
            ]
        )[:1]
        kept_out = [point for point in self._passes() if _broken(found, point)]
        holds = len(kept_out) >= OUTSIDE and not (self._tried(found)[1] or self._fails_beside(found))
        return Condition(found, False) if holds else None


def _broken(found: Sequence[Clause], point: Point) -> list[Clause]:
    return [clause for clause in found if not clause.holds(point)]


def _index_of(value: float, axis: Axis, quantity: clauses.Quantity) -> int:
    """Where on the axis a quantity that grows along it reaches a value."""
    if len(quantity.names) == 1 and quantity.text != "sum(rows)":
        return bisect.bisect_left(axis.legal, value)
    return bisect.bisect_left(
        range(len(axis.legal)),
        value,
        key=lambda index: quantity.of(point_of(case)) if (case := axis.at(index)) else value,
    )
