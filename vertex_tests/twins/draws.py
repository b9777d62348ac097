"""Draws the legal sizes of an inferred variant: each dimension's tails and limits, and then sizes at random."""

import itertools
import math
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from random import Random
from typing import Any, NamedTuple

from vertex_tests.generate.crossing import LONGEST_TAIL
from vertex_tests.twins.roles import Point, Roles
from vertex_tests.twins.survey import small_points

WANTED = 330  # sizes
SMALL = 16  # a size with no larger dimension can be the base of others
WORK = 600_000  # accesses of the twin, in all large sizes together
DEAR = 3_000_000  # and in the small or illegal sizes along one dimension, after which it gets few tries
BUDGET = 30_000_000  # in such sizes: the dimensions share one, and the sizes that lie along none have another

NEGATIVES = 60  # sizes for each field that has a sign
FIRST_TRIES, BASES = 600, 20  # small sizes, and the legal ones among them from which the others are made
MISSES = 10  # in a row, after which a dimension is taken to have few legal values

_HIGH_BITS = (24, 26, 30)  # a number may have fields packed above its count
_LARGE = (128, 255, 256, 257, 513, 1024, *range(1101, 1109), 2047, 2048, 2049, 4095, 4096, 4097)
_HUGE = (65_535, 32_769, 65_537, 8193, 16_385, 24_577, 49_153, 98_305, 131_073)


class Effort(NamedTuple):
    """What the twin has made of a size."""

    work: int
    is_legal: bool = False
    is_idle: bool = False  # some operand or row is empty


Move = Callable[[Point, str, int], Point]  # from a base, to a size with this value of that dimension


class Draws:
    def __init__(
        self,
        roles: Roles,
        limits: Mapping[str, int],
        known: Sequence[Point],
        effort: Callable[[Point], Effort],
        rng: Random,
    ) -> None:
        self._roles, self._limits, self._effort, self._rng, self._spent = roles, limits, effort, rng, 0
        self._used = Counter[str]()  # of the budget, by the dimension that was being varied
        self.is_cut_short = False
        self._tried: dict[tuple[Any, ...], bool] = {}
        self.found: list[Point] = []
        self._bases: list[Point] = []
        self._axes = [name for name in roles.dimensions if not name.endswith(("_min", "_factor", "_negative"))]
        if roles.ragged:
            self._axes += ["rows", "n"] if ("n",) in roles.counts.values() else ["rows"]
        self._moves = {axis: self._moves_along(axis) for axis in self._axes}
        self._misses = dict.fromkeys(self._axes, 0)
        for point in itertools.chain(known, itertools.islice(small_points(roles, self._bases, rng), FIRST_TRIES)):
            if not self._take(point) and not self._axes:
                return
            if len(self._bases) >= BASES or not self._axes:
                break

    def complete(self) -> list[Point]:
        if not (self._bases and self._axes):
            return self.found
        tails = max(2 * WANTED // 3 // len(self._axes), 26)
        for axis in self._axes:
            later = self._rng.sample(range(26, LONGEST_TAIL + 1), min(tails - 26, LONGEST_TAIL - 25))
            self._along(axis, [*range(26), *sorted(later)])
        if self._roles.ragged and not self._roles.has_even_rows:
            for rows in _ragged(self._rng):
                self._take(self._rng.choice(self._bases) | {"rows": rows, "n": len(rows)})
        for value, axis in itertools.product((*_LARGE, *_HUGE), self._axes):
            if self._spent < WORK or value <= 257 or axis.endswith("_max"):
                self._along(axis, [min(value, self._limits[axis])])
        for one, other in itertools.islice(itertools.combinations(self._roles.numbers.values(), 2), 3):
            self._take(self._base(one, 258) | {one: 258, other: 257})  # whose product needs over 16 bits
        for axis in self._roles.numbers.values():
            base, most = self._rng.choice(self._bases), self._limits[axis]
            packed = (base[axis] | 1 << bit for bit in _HIGH_BITS)
            for value in (*packed, most // 2, most // 2 + 1, most - 1, most):
                self._take(base | {axis: value})
        self._turn_signs()
        for point in itertools.islice(self._at_random(), 4 * WANTED):
            if len(self.found) >= WANTED:
                break
            self._take(point)
        return self.found

    def _turn_signs(self) -> None:
        """Some of the sizes so far are tried with each field negative, at every magnitude."""
        positive = list(self.found)
        for name in self._roles.signed:
            for point in self._rng.sample(positive, min(len(positive), NEGATIVES)):
                self._take(point | {f"{name}_negative": 1 - point[f"{name}_negative"]})

    def _take(self, point: Point, axis: str = "") -> bool:
        """Whether the size is legal."""
        if self._used[axis] > (max(BUDGET // len(self._axes), 2 * DEAR) if axis else BUDGET):
            self.is_cut_short = True
            return False
        point = point | {
            f"{name}_min": min(point[f"{name}_min"], point[f"{name}_max"]) for name in self._roles.steering
        }
        if "rows" in point:
            rows = point["rows"][:1] if self._roles.has_even_rows else point["rows"]
            point["rows"] = ((rows or (1,)) * point["n"])[: point["n"]]
        numbers = [*(point[name] for name in self._roles.dimensions), *point.get("rows", ())]
        if (key := (*numbers, point.get("n"))) not in self._tried:
            is_within = all(point.get(name, 0) <= most for name, most in self._limits.items() if name != "rows")
            effort = self._effort(point) if is_within else Effort(0)
            is_small = max([*numbers, point.get("n", 0)]) <= SMALL
            self._tried[key] = effort.is_legal
            if not is_small:
                self._spent += effort.work // (1 if effort.is_legal else 3)  # a case is run twice more
            if effort.is_legal:
                self.found.append(point)
                if not effort.is_idle and (is_small or len(self._bases) < 8):
                    self._bases.append(point)
            if is_small or not effort.is_legal:
                self._used[axis] += effort.work
        return self._tried[key]

    def _along(self, axis: str, values: Sequence[int]) -> None:
        """The move that worked last is tried first. A dimension that takes few values soon gets few tries."""
        moves = self._moves[axis]
        for value in values:
            is_dear, misses = self._used[axis] > DEAR, self._misses[axis]
            if is_dear and misses > 2 and value > 257:
                return
            tries = 1 if misses > MISSES or is_dear else 3 if misses % 3 else min(len(moves) + 2, 8)
            others = self._rng.sample(moves, len(moves))
            for move in [moves[0], *others, *others][:tries]:
                if value <= self._limits[axis] and self._take(move(self._base(axis, value), axis, value), axis):
                    moves.insert(0, moves.pop(moves.index(move)))
                    self._misses[axis] = 0
                    break
            else:
                self._misses[axis] += 1

    def _base(self, axis: str, value: int) -> Point:
        """Beside a large value the other dimensions are small, but an index needs some elements."""
        some = [self._rng.choice(self._bases) for _ in range(1 if value < 100 or axis.endswith("_max") else 12)]
        return min(
            some, key=lambda point: math.prod(each + 1 for name, each in point.items() if name not in (axis, "rows"))
        )

    def _moves_along(self, axis: str) -> list[Move]:
        def put(base: Point, axis: str, value: int) -> Point:
            if axis != "rows":
                return base | {axis: value}
            rows = list(base["rows"] or [0])
            rows[0 if self._roles.has_even_rows else self._rng.randrange(min(len(rows), 2))] = value
            return base | {"rows": tuple(rows), "n": len(rows)}

        def rounded(base: Point, axis: str, value: int) -> Point:
            step = (
                math.gcd(
                    *(each for point in self._bases for each in (point[axis] if axis == "rows" else [point[axis]]))
                )
                or 1
            )
            return put(base, axis, value + -value % step)

        def beside(others: Sequence[str], more: int, times: int) -> Move:
            return lambda base, axis, value: put(base, axis, value) | dict.fromkeys(others, value * times + more)

        others = [each for each in self._axes if each not in (axis, "rows")]
        sizes = [each for each in others if (each,) in self._roles.counts.values()]
        groups = [[each] for each in others]
        if len(others) > 1:
            groups.append(others)
        moves = [put, rounded, *(beside(group, *how) for group in groups for how in ((0, 1), (1, 1), (0, 2)))]
        return [beside(sizes, 0, 1), *moves] if sizes and (axis,) in self._roles.counts.values() else moves

    def _at_random(self) -> Iterator[Point]:
        rng, small = self._rng, small_points(self._roles, self._bases, self._rng)
        while True:
            yield next(small)
            point = rng.choice(self._bases)
            for axis in rng.sample(self._axes, min(rng.randint(1, 2), len(self._axes))):
                value = min(int(2 ** rng.uniform(0, rng.choice((4, 6, 9)))), self._limits[axis])
                point = self._moves[axis][0](point, axis, value)
            yield point


def _ragged(rng: Random) -> Iterator[tuple[int, ...]]:
    """Empty rows; and each remainder before a longer, a shorter and an equal row, since state may leak between them."""
    yield from ((0, 0), (0, 5), (7, 0), (3, 0, 6), (0, 0, 9, 0, 0, 2), (8, 0, 0, 1), (0, 8), (8, 0, 16), (4, 0, 4))
    yield from ((length, other) for length in range(1, 9) for other in (length + 13, length // 2, length))
    yield from (tuple(rng.randrange(1, 28) for _ in range(rng.randrange(2, 14))) for _ in range(24))
