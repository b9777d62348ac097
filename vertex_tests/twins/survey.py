"""Finds the role of each field, by trying small sizes on the twin. It takes no seed, so a replay finds the same."""

import itertools
import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import reduce
from random import Random

from vertex_tests.spec.reasons import Reason, Untestable
from vertex_tests.twins.roles import FILLS, Lengths, Point, Roles, is_whole
from vertex_tests.twins.twin import Twin, longer
from vertices.backends.cpp.runtime import Ending
from vertices.backends.cpp.tracing import Reach
from vertices.model.fields import Operand

ATTEMPTS, ENOUGH, PROBED = 900, 14, 5  # sizes: tried at most; legal; and on which each field is varied


class Stub(Untestable):
    """The C++ does nothing, exits or has no body. It cannot stand for the class."""


def small_points(roles: Roles, known: Sequence[Point], rng: Random) -> Iterator[Point]:
    """In several styles, of which a twin's asserts usually let one through. Some are made from the `known` ones."""

    def ranged(low: int, high: int) -> Callable[[], int]:
        return lambda: rng.randint(low, high)

    def multiples(unit: int) -> Callable[[], int]:
        return lambda: rng.choice((unit, unit, unit, 2 * unit, 3 * unit, 1, 1, 0 if rng.random() < 0.3 else 2))

    names = [*roles.dimensions, *roles.row_count]
    for turn in itertools.count():
        same = rng.choice((1, 2, 3, 4, 6, 8, 8, 12, 16, 24, 32, 48, 64) if turn < 200 else range(1, 257))
        styles = (ranged(1, 4), ranged(same, same), multiples(rng.choice((2, 4, 8, 16))), ranged(0, 2), ranged(1, 12))
        number = styles[turn % len(styles)]
        point: Point = {name: number() for name in names}
        if known and turn % 2:
            kept = rng.sample(names, max(len(names) - rng.randint(1, 2), 0))
            point |= {name: value for name, value in rng.choice(known).items() if name in kept}
        for name in roles.steering:
            high = point[f"{name}_max"] = max(point[f"{name}_max"] - (turn % 10 == 1), 0)  # an index, below a size
            point[f"{name}_min"] = min(rng.choice((0, 1, 1, high)), high)
        longer_one = rng.choice([None, *roles.factors])
        point |= {f"{name}_factor": rng.randint(2, 4) if name == longer_one else 1 for name in roles.factors}
        if roles.ragged:
            rows = [number() for _ in range(point["n"])]
            point["rows"] = tuple(rows[:1] * len(rows) if roles.has_even_rows or turn % 3 == 0 else rows)
        yield point


class Survey:
    """At first every whole number is taken to steer the twin. Those that turn out not to are data."""

    def __init__(self, twin: Twin) -> None:
        self._twin, self._signature, self._rng = twin, twin.signature, Random(0)
        whole = [name for name in twin.signature.fields if is_whole(twin.signature, name)]
        singles = [name for name in whole if getattr(twin.signature.fields[name], "scalar", True)]
        self.roles = Roles(
            numbers={name: self._dimension_for(name) for name in singles},
            steering={name: False for name in whole if name not in singles},
        )
        self.points: list[Point] = []  # legal, and with work to do
        self.changed: set[str] = set()
        self.idle = set(twin.signature.operands)  # until it is seen to touch them
        if self._find_points():
            self._refine()
        self._name_dimensions()
        kept = {*self.roles.dimensions, *self.roles.row_count, "rows"}
        self.points = [{name: each for name, each in point.items() if name in kept} for point in self.points]

    def _refine(self) -> None:
        for name in list(self.roles.steering):
            self._try_as_offsets(name)
        self._drop_data()
        self._find_fills()
        self._tie_counts()
        self._tie_tables()

    def counting(self) -> list[str]:
        """The operands of counts. With zeros in one, some operand is left untouched, as it never is by an index."""

        def untouched(point: Point, name: str, value: int) -> float:
            reach = self._trace({**point, f"{name}_min": value, f"{name}_max": value})
            return math.nan if reach.objection else sum(not any(rows) for rows in reach.lengths.values())

        return [
            name
            for name in self.roles.steering
            if any(untouched(point, name, 0) > untouched(point, name, 1) for point in self._probed())
        ]

    def _dimension_for(self, name: str) -> str:
        if isinstance(self._signature.fields[name], Operand):
            return f"{name}_value"
        has_tables = any(each.rows for each in self._signature.operands.values())
        is_like_ours = name == "rows" or (name == "n" and has_tables) or name.endswith(("_min", "_max", "_factor"))
        is_taken = name.removesuffix("_size").removesuffix("_value") in self._signature.operands
        return f"{name}_" if is_like_ours or is_taken else name

    def _trace(self, point: Point, roles: Roles | None = None, fill: int | None = None) -> Reach:
        roles = roles or self.roles
        given = roles.given(self._signature, point, roles.fills[0] if fill is None else fill)
        reach = self._twin.trace(given._replace(is_watched=True))
        self.idle -= {*roles.counts, *roles.ragged, *(name for name, rows in reach.lengths.items() if any(rows))}
        return reach

    def _find_points(self) -> bool:
        """Whether they are sound. Code that goes wrong at every size gets some at which that shows."""
        wrong = list[tuple[Point, Reach]]()
        objections, is_idle, points = list[Reach](), False, small_points(self.roles, self.points, self._rng)
        for attempt in range(ATTEMPTS):
            if len(self.points) >= ENOUGH or (attempt > 30 and not (self.roles.dimensions or self.roles.ragged)):
                break
            if attempt % 100 == 99 and not self.points:  # it may refuse the usual constants, or store only for others
                self.roles = replace(self.roles, fills=(FILLS[(attempt // 100 + 1) % len(FILLS)],))
            reach = self._trace(point := next(points))
            if not (reach.objection or reach.changed):  # it may store, and ask for a size, only on other data
                other = self._trace(point, fill=attempt % len(FILLS))
                reach = other if other.asked - reach.asked or not other.objection else reach
            if (roles := self._with_counts(reach)) != self.roles:
                self.roles, self.points[:], wrong, points = roles, [], [], small_points(roles, self.points, self._rng)
            elif reach.objection:
                objections.append(reach)
                wrong.append((point, reach))
            elif reach.changed:
                self.changed |= reach.changed
                if point not in self.points:
                    self.points.append(point)
            else:
                is_idle = True
        if self.points:
            return True
        wrong = [(point, reach) for point, reach in wrong if reach.culprits][:ENOUGH]
        self.points += [point for point, reach in wrong if self._twin.is_at_fault(reach, self.roles, point)]
        if self.points:
            return False
        if is_idle and len(objections) < ATTEMPTS // 4:
            raise Stub("its twin is empty: it stores nothing", Reason.NO_LEGAL_CALL)
        recent = Counter((each.objection(), each.status) for each in objections[-40:] if each.objection)
        why, status = max(recent, key=recent.__getitem__)
        if status == Ending.NO_BODY:
            raise Stub(f"it has no twin: {why}")
        kind = Stub if status == Ending.EXITED else Untestable
        raise kind(f"its twin takes no case that was tried; most often {why}", Reason.NO_LEGAL_CALL)

    def _with_counts(self, reach: Reach) -> Roles:
        roles, asked = self.roles, sorted(reach.asked)
        ragged = [name for name in self._signature.operands if name in roles.ragged or (name, True) in asked]
        counted = [name for name in self._signature.operands if name in roles.counts or (name, False) in asked]
        counts = {name: ("n",) if name in ragged[:1] else (f"{name}_size",) for name in counted}
        factors = [name for name in ragged if len(ragged) > 1 and self._signature.operands[name].reads]
        return replace(roles, counts=counts, ragged=tuple(ragged), factors=tuple(factors))

    def _probed(self) -> list[Point]:
        def total(point: Point) -> int:
            return sum(each for each in point.values() if isinstance(each, int))

        return sorted(self.points, key=total, reverse=True)[::2][:PROBED]

    def _try_as_offsets(self, name: str) -> None:
        """Offsets that are all alike leave no work, and rising ones do."""
        rising = replace(self.roles, steering={**self.roles.steering, name: True})

        def untouched(roles: Roles, point: Point) -> set[str] | None:
            reach = self._trace({**point, f"{name}_min": 2, f"{name}_max": 2}, roles)
            return None if reach.objection else {each for each, rows in reach.lengths.items() if not any(rows)}

        pairs = [(untouched(self.roles, point), untouched(rising, point)) for point in self.points]
        if any(flat and risen is not None and risen < flat for flat, risen in pairs) and all(
            flat != set() for flat, _ in pairs
        ):
            kept = [point for point in self.points if not self._trace(point, rising).objection]
            self.roles, self.points = (rising, kept) if kept else (self.roles, self.points)

    def _drop_data(self) -> None:
        for name in [*self.roles.numbers, *self.roles.steering]:
            if all(self._is_data(name, point) for point in self._probed()):
                without = self.roles.as_data(name)
                if kept := [point for point in self.points if not self._trace(point, without).objection]:
                    self.roles, self.points = without, kept

    def _is_data(self, name: str, point: Point) -> bool:
        """Any value is legal, and no small one leads further than the extremes do."""
        roles, largest = self.roles, int(self._signature.fields[name].format.largest)
        given = roles.given(self._signature, point, roles.fills[0])

        def at(value: int) -> Reach:
            return self._twin.trace(given._replace(values={**given.values, name: value}, most_steps=100_000))

        if (wild := at(largest // 3 * 2 - 5)).objection:
            return False
        usual, zero = self._twin.trace(given), at(0)
        if name in roles.numbers and not isinstance(self._signature.fields[name], Operand):
            others = map(at, range(1, 10))  # it may choose among some operations
            return all(
                not each.objection and each.lengths == wild.lengths for each in itertools.chain([usual, zero], others)
            )
        extremes = wild.lengths if zero.objection else longer(wild.lengths, zero.lengths)
        small = [at(value) for value in (1, 2, 5)]
        if usual.objection or any(each.objection for each in small) or small[1].lengths != small[2].lengths:
            return False
        return all(longer(each.lengths, extremes) == extremes for each in (usual, *small))

    def _find_fills(self) -> None:
        """Those that lead further than the ones before."""
        fills = list(self.roles.fills)
        for point in self._probed():
            reaches = {fill: self._trace(point, fill=fill) for fill in FILLS}
            self.changed.update(*(each.changed for each in reaches.values()))
            touched = {fill: each.lengths for fill, each in reaches.items() if not each.objection}
            if fills[0] not in touched:
                continue
            for fill in touched:
                so_far: Lengths = reduce(longer, (touched[each] for each in fills if each in touched))
                if longer(so_far, touched[fill]) != so_far:
                    fills.append(fill)
        self.roles = replace(self.roles, fills=tuple(fills))

    def _tie_counts(self) -> None:
        """A size that the twin takes only as a product of other dimensions is none of its own."""
        for name, (own,) in reversed(list(self.roles.counts.items())):
            others = [each for each in (*self.roles.dimensions, *self.roles.row_count) if each != own]
            groups = (each for size in (1, 2, 3) for each in itertools.combinations(others, size))
            fitting = (each for each in groups if all(math.prod(p[one] for one in each) == p[own] for p in self.points))
            moved = (point | {own: point[own] * 2 + step} for point in self._probed() for step in (0, 1))
            if own != "n" and (group := next(fitting, None)) and all(self._trace(each).objection for each in moved):
                counts = {
                    key: tuple(part for each in names for part in (group if each == own else [each]))
                    for key, names in self.roles.counts.items()
                }
                self.roles = replace(self.roles, counts={**counts, name: group})

    def _tie_tables(self) -> None:
        tables = [name for name, operand in self._signature.operands.items() if operand.rows]
        reaches = [each for each in map(self._trace, self.points) if not each.objection] if tables else []
        full = [each.lengths for each in reaches if all(any(rows) and all(rows) for rows in each.lengths.values())]
        rows = {name: [len(each[name]) for each in full] for name in tables}
        groups = [[other for other in tables if rows[other] == rows[name]] for name in tables if len(full) > 2]
        in_step = max(groups, key=len, default=[])
        factors = [name for name in self.roles.factors if any(point[f"{name}_factor"] > 1 for point in self.points)]
        is_even = len(self.roles.ragged) > 1 and any(
            rows[name] != rows[self.roles.ragged[0]] for name in self.roles.ragged
        )
        if len(in_step) == 1:
            in_step = []
        self.roles = replace(self.roles, in_step=tuple(in_step), factors=tuple(factors), has_even_rows=is_even)

    def _name_dimensions(self) -> None:
        """A lone size is `n`, as in any family."""
        own = {each for names in self.roles.counts.values() for each in names} - {*self.roles.numbers.values()}
        if len(own) == 1 and not self.roles.ragged and "n" not in self._signature.fields:
            counts = {
                key: tuple("n" if each in own else each for each in names) for key, names in self.roles.counts.items()
            }
            self.roles, self.points = (
                replace(self.roles, counts=counts),
                [point | {"n": point[min(own)]} for point in self.points],
            )
