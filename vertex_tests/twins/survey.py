"""Finds the role of each field, by trying small sizes on the twin. It takes no seed, so a replay finds the same."""

import itertools
import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import reduce
from random import Random

from vertex_tests.spec.reasons import Reason, Untestable
from vertex_tests.twins.roles import FILLS, Fill, Lengths, Point, Roles, is_whole
from vertex_tests.twins.steering import Steered, explored
from vertex_tests.twins.twin import Twin, longer
from vertices.backends.cpp.runtime import Ending
from vertices.backends.cpp.tracing import Reach
from vertices.model.fields import Operand

ATTEMPTS, ENOUGH, PROBED = 900, 14, 5  # sizes: tried at most; legal; and on which each field is varied
BLIND = 12  # attempts, after which the twin is steered
STEERED, TRACES_TO_STEER = 12, 120  # attempts that are, and the budget of each
LIGHT = 1000  # the sum of a size's dimensions, if it is to be traced that often
_ENDINGS = ("_min", "_max", "_factor", "_negative", "_abs")  # of the dimensions that stand for no field
WORDS_PROBED = 64  # of a struct in a vector of bytes


class Stub(Untestable):
    """The C++ does nothing, exits or has no body. It cannot stand for the class."""


class _AsksForMore(Exception):
    """On other data the twin reads a size that it had not, so the survey must start again."""

    def __init__(self, roles: Roles) -> None:
        self.roles = roles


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
        point |= {f"{name}_negative": rng.randrange(2) for name in roles.signed}
        longer_one = rng.choice([None, *roles.factors])
        point |= {f"{name}_factor": rng.randint(2, 4) if name == longer_one else 1 for name in roles.factors}
        if roles.ragged:
            rows = [number() for _ in range(point["n"])]
            point["rows"] = tuple(rows[:1] * len(rows) if roles.has_even_rows or turn % 3 == 0 else rows)
        yield point


def _total(point: Point) -> int:
    return sum(each for each in point.values() if isinstance(each, int))


class Survey:
    """At first every whole number is taken to steer the twin. Those that turn out not to are data."""

    def __init__(self, twin: Twin, *, is_plain: bool = False) -> None:
        """If it `is_plain`, it gives only the roles that a family can declare."""
        self._is_plain, self._permitted = is_plain, list[Point]()  # by the asserts, even if they then go wrong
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
        for is_last in (False, False, True):
            self._may_ask_for_more = not is_last
            try:
                if self._find_points():
                    self._refine()
                break
            except _AsksForMore as more:
                self.roles, self.points = more.roles, []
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
        if not self._is_plain:
            self._find_plain_words()
            self._find_signs()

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
        is_like_ours = name == "rows" or (name == "n" and has_tables) or name.endswith(_ENDINGS)
        is_taken = name.removesuffix("_size").removesuffix("_value") in self._signature.operands
        return f"{name}_" if is_like_ours or is_taken else name

    def _trace(self, point: Point, roles: Roles | None = None, fill: Fill | None = None) -> Reach:
        roles = roles or self.roles
        given = roles.given(self._signature, point, roles.fills[0] if fill is None else fill)
        reach = self._twin.trace(given._replace(is_watched=True))
        self.idle -= {*roles.counts, *roles.ragged, *(name for name, rows in reach.lengths.items() if any(rows))}
        return reach

    def _steered(self, point: Point) -> Iterator[Steered]:
        def trace(point: Point, fill: Fill) -> Reach:
            return self._trace(point, fill=fill)

        return explored(trace, self._signature, self.roles, point, TRACES_TO_STEER)

    def _helped(self, point: Point, reach: Reach) -> tuple[Point, Reach]:
        """A call near one that is refused or has nothing to do. If it needs other data, that becomes the usual."""
        for found in self._steered(point):
            is_better = found.reach.changed or found.reach.culprits or found.reach.asked - reach.asked
            is_on_usual_data = found.fill == self.roles.fills[0]
            if is_better and not found.reach.is_refused and (is_on_usual_data or not self.points):
                self.roles = replace(self.roles, fills=(found.fill,))
                return found.point, found.reach
        return point, reach

    def _other_roles(self, point: Point, reach: Reach) -> Roles:
        """Those that the twin has just shown."""
        roles = self._with_counts(reach)
        if roles != self.roles:
            return roles
        names = reach.in_words & roles.steering.keys() - roles.words.keys()
        if not self._is_plain and not all(self._is_data(name, point) for name in names):
            return replace(roles, words={**roles.words, **dict.fromkeys(sorted(names), ())})
        for name in roles.steering if not (self.points or reach.changed) else ():
            rising = replace(roles, steering={**roles.steering, name: True})
            flat = point | {f"{name}_min": 2, f"{name}_max": 2}
            before, after = self._trace(flat, roles), self._trace(flat, rising)
            if not (before.changed or before.objection or after.objection) and after.changed:
                return rising
        return roles

    def _find_points(self) -> bool:
        """Whether they are sound. Code that goes wrong at every size gets some at which that shows."""
        wrong = list[tuple[Point, Reach]]()
        objections, is_idle, points = list[Reach](), False, small_points(self.roles, self.points, self._rng)
        steered = 0
        for attempt in range(ATTEMPTS):
            if len(self.points) >= ENOUGH or (attempt > 30 and not (self.roles.dimensions or self.roles.ragged)):
                break
            reach = self._trace(point := next(points))
            has_no_work = not (reach.objection or reach.changed or self.points) and attempt >= BLIND
            if steered < STEERED and (has_no_work or (reach.is_refused and attempt % 3 == 1)):
                (point, reach), steered = self._helped(point, reach), steered + 1
            if not reach.is_refused:
                self._permitted.append(point)
            roles = self._other_roles(point, reach) if attempt < 5 * BLIND else self._with_counts(reach)
            if roles != self.roles:
                self.roles, wrong, points = roles, [], small_points(roles, self.points, self._rng)
                self.points[:], self._permitted[:] = [], []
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
        return sorted(self.points, key=_total, reverse=True)[::2][:PROBED]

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
            return apart(self._twin.trace(given._replace(values={**given.values, name: value}, most_steps=100_000)))

        def apart(reach: Reach) -> Reach:
            """How much of a text is read may depend on the text, but its length is given."""
            return reach._replace(lengths={**reach.lengths, name: ()}) if name in roles.counts else reach

        if (wild := at(largest // 3 * 2 - 5)).objection:
            return False
        usual, zero = apart(self._twin.trace(given)), at(0)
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
        fills, probed = list(self.roles.fills), self._probed()
        start = next((each for each in probed if _total(each) <= LIGHT), probed[-1])
        for point in probed:
            known = [self._trace(point, fill=each) for each in fills]
            if known[0].objection:
                continue
            so_far: Lengths = reduce(longer, (each.lengths for each in known if not each.objection))
            others = [Steered(point, fill, self._trace(point, fill=fill)) for fill in FILLS]
            if point is start:
                others += (each for each in self._steered(point) if each.point == point)
            for _, fill, reach in others:
                roles = self._with_counts(reach)
                if self._may_ask_for_more and roles.counts.keys() != self.roles.counts.keys():
                    raise _AsksForMore(replace(roles, fills=(fill,)))
                self.changed |= reach.changed
                if not reach.objection and longer(so_far, reach.lengths) != so_far:
                    so_far = longer(so_far, reach.lengths)
                    fills.append(fill)
        self.roles = replace(self.roles, fills=tuple(fills))

    def _find_plain_words(self) -> None:
        """Of a struct in a vector of bytes: the members that steer nothing get floats."""

        def steers(name: str, word: int, point: Point) -> bool:
            reach = self._trace(point, replace(self.roles, words={**self.roles.words, name: (word,)}))
            return bool(reach.objection) or reach.lengths != self._trace(point).lengths

        for name in self.roles.words:
            plain = [word for word in range(WORDS_PROBED) if not any(steers(name, word, p) for p in self._probed()[:2])]
            self.roles = replace(self.roles, words={**self.roles.words, name: tuple(plain)})

    def _find_signs(self) -> None:
        """A field may be negative if the twin then stays inside its operands, and does work."""
        roles = self.roles
        names = [name for name in (*roles.numbers, *roles.steering) if self._signature.fields[name].format.lowest]
        signed = tuple(name for name in names if name not in roles.words and self._takes_negatives(name))
        renamed = {roles.numbers[name]: f"{name}_abs" for name in signed if name in roles.numbers}
        numbers = {name: renamed.get(each, each) for name, each in roles.numbers.items()}
        self.roles = replace(roles, signed=signed, numbers=numbers)
        positive = dict.fromkeys((f"{name}_negative" for name in signed), 0)
        self.points = [{renamed.get(key, key): each for key, each in p.items()} | positive for p in self.points]

    def _takes_negatives(self, name: str) -> bool:
        roles = replace(self.roles, signed=(name,))
        own = [roles.numbers[name]] if name in roles.numbers else [f"{name}_min", f"{name}_max"]
        if roles.steering.get(name) or any(own[0] in each for each in roles.counts.values()):
            return False
        others = [each for each in self.roles.dimensions if each not in own]
        for point in self._probed():
            # A negative stride needs an offset to start from.
            for nearby in (point, *(point | {each: 16 * point[each] + 16} for each in others)):
                negative, zero = (
                    self._trace(nearby | dict.fromkeys(own, size) | {f"{name}_negative": size}, roles)
                    for size in (1, 0)
                )
                is_like_zero = (negative.accesses, negative.lengths) == (zero.accesses, zero.lengths)
                only_skips = is_like_zero and self._twin.inquiry(self.roles, nearby).is_a_length(own[-1])
                if negative.changed and not (negative.objection or only_skips):
                    return True
        return False

    def _tie_counts(self) -> None:
        """A size that the twin takes only as a product of other dimensions is none of its own."""
        for name, (own,) in reversed(list(self.roles.counts.items())):
            others = [each for each in (*self.roles.dimensions, *self.roles.row_count) if each != own]
            groups = (each for size in (1, 2, 3) for each in itertools.combinations(others, size))
            points = [*self.points, *self._permitted]
            fitting = (each for each in groups if all(math.prod(p[one] for one in each) == p[own] for p in points))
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
