"""A call has gone wrong, and no `assert` has ruled it out. Is that the code's own fault, or do its inputs disagree?

It is the code's own if it goes wrong at some length whatever the other inputs are, or if no input but a length
decides how far it strays.
"""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from vertex_tests.twins.roles import FILLS, Fill, Point, Roles
from vertices.backends.cpp.tracing import Culprit, Reach, Slip
from vertices.model.signature import Signature

NEAR = 16  # elements: the most by which a tail strays
GROWTH = 48  # keeps a length's remainder by any vector's width, on one worker or six
STEPS = (1, 2, 5, 9)  # by which a number is moved. No small length has the same remainder by all that come of it.
SUDDEN = 0.1  # of the steps and the room. From less, no work that is at most cubic grows out of them by doubling.
SMALL, SMALL_COUNT = 64, 6  # no call with such dimensions, and such counts in an operand, needs all the steps or room

Data = Mapping[str, Any]  # for some fields, the one number that they hold throughout
Probe = Callable[[Point, Fill, Data], Reach]


class Inquiry:
    """Into one culprit, at one size and on one kind of data."""

    def __init__(self, probe: Probe, signature: Signature, roles: Roles, point: Point, data: Data) -> None:
        self._probe, self._signature, self._roles, self._point, self._data = probe, signature, roles, point, data

    def is_own_fault(self, culprit: Culprit, distance: int) -> bool:
        self._culprit = culprit
        if culprit.slip is Slip.DIVISION:
            return self._only_lengths_divide()
        if own := self._roles.length_of(culprit.operand) if culprit.slip is Slip.PAST_THE_END else None:
            held = self._roles.counts[culprit.operand] if own != "rows" else [own]
            is_a_tail = len(held) == 1 and (self._follows_the_end(own, distance) or self._slips_past_a_guard(own))
            return is_a_tail or self._always_fails(held, counts_idle_calls=True)
        if self._always_fails((), counts_idle_calls=False):
            return True
        lengths = (name for name in self._dimensions() if self.is_a_length(name))
        return any(self._is_cured_only_by(name) and not self._counts_its_own_operand(name) for name in lengths)

    def is_only_too_large(self) -> bool:
        """For a call that has run out of steps or of room: whether a smaller one nearly does."""
        # Counts are drawn afresh for each size, and may multiply, so a smaller call says nothing of them.
        if any(self._point[f"{name}_max"] > SMALL_COUNT for name in self._roles.steering):
            return True
        halves, reaches = [self._point], list[Reach]()
        while (halved := self._halved(halves[-1])) != halves[-1]:
            halves.append(halved)
        for point in halves[:0:-1]:  # from the cheapest
            reaches.append(reach := self._reach(point))
            if not reach.objection and reach.share > SUDDEN:
                return True
        nearest = next((each for each in reversed(reaches) if not (each.objection and each.culprits)), None)
        is_small = all(_value_of(self._point, name) <= SMALL for name in self._dimensions())
        return bool(nearest and nearest.objection) and not is_small

    def drops_a_tail(self, output: str) -> bool:
        """Whether it stops short of an output's end at this length, whatever else it gets, and not at all lengths."""

        def shortfall(point: Point, fill: int | None = None) -> int | None:
            reach = self._reach(point, fill)
            return None if reach.objection else math.prod(point[each] for each in own) - reach.lengths[output][0]

        own, point = self._roles.counts[output], _moved(self._point, self._roles.counts[output][0], GROWTH)
        if not 0 < (short := shortfall(point) or 0) <= NEAR or any(shortfall(point, each) != short for each in FILLS):
            return False
        others = (_moved(point, name, step) for name in self._dimensions(own) for step in STEPS)
        if any(shortfall(each) not in (short, None) for each in others):
            return False
        return any(shortfall(_moved(point, own[0], -step)) == 0 for step in range(1, NEAR + 1))

    def _halved(self, point: Point) -> Point:
        """A 1 stays, because a 0 would take all the work away."""
        numbers = {name: -(-point[name] // 2) for name in self._roles.dimensions if not name.endswith("_factor")}
        if not self._roles.ragged:
            return point | numbers
        rows = tuple(row // 2 for row in point["rows"][: -(-point["n"] // 2)])
        return point | numbers | {"n": len(rows), "rows": rows}

    def _only_lengths_divide(self) -> bool:
        """A mean of nothing is no such call."""
        lengths = [name for name in self._dimensions() if self.is_a_length(name)]
        has_work = bool(lengths) and all(_value_of(self._point, name) for name in lengths)
        return has_work and any(self._always_fails([each], counts_idle_calls=True) for each in lengths)

    def _slips_past_a_guard(self, own: str) -> bool:
        """The code provides for an index that is far too high, and not for the first such."""

        def is_off_by_one(index: str, length: int) -> bool:
            point = _with(self._point, own, length)
            last, first, far = (self._reach(_with(point, index, length + more)) for more in (-1, 0, NEAR + 1))
            return not last.objection and self._culprit in first.culprits and not far.culprits

        indices = [name for name in self._dimensions([own]) if not self.is_a_length(name)]
        return own != "rows" and any(is_off_by_one(each, 8) and is_off_by_one(each, 8 + GROWTH) for each in indices)

    def _follows_the_end(self, own: str, distance: int) -> bool:
        """As a tail does, which may be reached only in some mode or on some data."""
        point = self._point
        if distance > NEAR or self._distance(_moved(point, own, GROWTH)) != distance:
            return False
        point, is_cured_by_a_number = _moved(point, own, GROWTH), False
        for name in self._dimensions([own]):
            for step in (-1, *STEPS):
                if (other := self._distance(_moved(point, name, step))) not in (distance, 0, None):
                    return False
                is_cured_by_a_number |= other == 0
        if any(self._distance(point, fill) not in (distance, 0, None) for fill in FILLS):
            return False
        # An index that is one too high is so at every length.
        return not is_cured_by_a_number or any(self._distance(_moved(point, own, step)) == 0 for step in range(1, 8))

    def _is_cured_only_by(self, length: str) -> bool:
        """Too long for an array of its own, or too short for a loop that counts down."""
        others = (_with(self._point, length, value) for value in (1, 2, 4, 8, 16))
        if not any(self._distance(each) == 0 for each in others):
            return False
        return self._always_fails([length], counts_idle_calls=False, varies_data=False)

    def _counts_its_own_operand(self, name: str) -> bool:
        """A count in a struct, of an array in the same struct: the host gives both, so they can disagree."""
        operand = name.removesuffix("_max")
        if operand not in self._roles.steering:
            return False
        less, more = (self._reach(_with(self._point, name, value)).lengths[operand] for value in (1, 2))
        return more > less

    def _always_fails(self, held: Sequence[str], *, counts_idle_calls: bool, varies_data: bool = True) -> bool:
        """With these dimensions as they are."""
        others, point = self._dimensions(held), self._point
        value = _value_of(point, held[0]) if held else 3
        changes = [dict.fromkeys(others, each) for each in dict.fromkeys([0, 1, value, 2, 8])]
        for name in others:  # an index of 0 beside counts of 1, and the like
            changes += [dict.fromkeys(others, rest) | {name: own} for rest, own in ((1, 0), (0, 1), (1, 2), (1, 8))]
        for change in changes if others else ():
            varied = point
            for name, each in change.items():
                varied = _with(varied, name, each)
            if self._clears(self._reach(varied), counts_idle_calls):
                return False
        fills = FILLS if varies_data else ()
        return not any(self._clears(self._reach(point, fill), counts_idle_calls) for fill in fills)

    def _clears(self, reach: Reach, counts_idle_calls: bool) -> bool:
        """Whether it shows that other inputs matter."""
        if reach.objection:
            return bool(reach.culprits) and self._culprit not in reach.culprits and not reach.has_run_away
        return counts_idle_calls or not self._is_idle(reach)

    def _is_idle(self, reach: Reach) -> bool:
        operands = [self._culprit.operand] if self._culprit.operand else self._signature.outputs
        return any(not any(reach.lengths[name]) for name in operands if name in reach.lengths)

    def is_a_length(self, name: str) -> bool:
        """More of it is more work, as is not so of an index, a stride or the count of a shift."""
        if name in ("rows", *self._roles.row_count) or any(name in each for each in self._roles.counts.values()):
            return True
        less, more = (self._reach(_with(self._point, name, value)) for value in (1, 16))
        return more.accesses > less.accesses and not less.objection

    def _distance(self, point: Point, fill: int | None = None) -> int | None:
        """0 if it goes well. None if that says nothing."""
        reach = self._reach(point, fill)
        if reach.objection:
            return reach.culprits.get(self._culprit) or None
        return None if self._is_idle(reach) else 0

    def _reach(self, point: Point, fill: int | None = None) -> Reach:
        return self._probe(point, self._roles.fills[0], self._data) if fill is None else self._probe(point, fill, {})

    def _dimensions(self, but: Sequence[str] = ()) -> list[str]:
        roles = self._roles
        names = [*roles.dimensions, *roles.row_count, *(["rows"] if roles.ragged else [])]
        return [name for name in names if name not in but and name.removesuffix("_min") not in roles.steering]


def constants_from(values: Mapping[str, Any], signature: Signature, roles: Roles) -> Iterator[Data]:
    """A call's last elements, and then its first, each to be held throughout its operand."""
    names = [name for name, each in signature.fields.items() if getattr(each, "reads", True)]
    names = [name for name in names if name not in roles.numbers and name not in roles.steering]
    for at in (-1, 0):
        arrays = {name: np.ravel(values[name]) for name in names}
        yield {name: each[at] for name, each in arrays.items() if len(each)}


def _value_of(point: Point, name: str) -> int:
    return max(point["rows"], default=0) if name == "rows" else point[name]


def _moved(point: Point, name: str, step: int) -> Point:
    if name == "rows":
        return point | {"rows": tuple(max(row + step, 0) for row in point["rows"])}
    return _with(point, name, max(point[name] + step, 0))


def _with(point: Point, name: str, value: int) -> Point:
    """An operand of indices gets it throughout."""
    if name == "rows":
        return point | {"rows": (value,) * point["n"]}
    if name == "n" and "rows" in point:
        return point | {"n": value, "rows": ((point["rows"] or (1,)) * value)[:value]}
    if (least := f"{name.removesuffix('_max')}_min") in point:
        return point | {name: value, least: value}
    return point | {name: max(value, 1) if name.endswith("_factor") else value}
