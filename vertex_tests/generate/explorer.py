"""Turns some knobs until each comparison in the code has come out every way: less, equal and greater.

It turns one knob, sees how the two sides of each comparison move, and solves for the value at which they meet. That
finds a number which the code only computes. It also puts one side where a knob held the other.
"""

import math
import struct
from collections import Counter, deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from vertices.machine.comparisons import Compared
from vertices.model.formats import Format

State = Mapping[str, float]  # by knob
View = Mapping[int, Compared]  # by place in the code
Goal = tuple[int, int]  # a place, and the sign that the left side less the right is to have

WHOLE_STEPS = (1, 48, 1008)  # a larger one gets past a mask, a shift or an `assert` of a multiple
FLOAT_STEPS = (0.125, 64.0)  # exact in any type; and the larger is not lost beside a large term
REFINEMENTS = 4  # of a root, where the sides do not move in proportion
TRIES = 3  # at one goal, each from another state
TIES = 3  # that are wanted of each comparison, since a wrong way to break them may be right by chance


class Knob(NamedTuple):
    lowest: float
    highest: float
    format: Format | None = None  # of its field, unless it is a length

    @property
    def is_float(self) -> bool:
        return bool(self.format and self.format.is_float)

    def held(self, value: float) -> float | None:
        """As its field would hold it. None if that is out of its range."""
        if not abs(value) <= (self.format.largest if self.format and self.is_float else 2**64):
            return None
        if self.format and self.is_float:
            value = float(np.asarray(value, self.format.dtype))
        elif self.format:
            lowest = int(self.format.lowest)
            value = (round(value) - lowest) % (int(self.format.largest) - lowest + 1) + lowest
        else:
            value = round(value)
        return value if self.lowest <= value <= self.highest else None

    def beside(self, value: float, step: float) -> list[float]:
        """The next values on either side, and some well clear of it."""
        if not (self.format and self.is_float):
            return [value + 1, value - 1, *([value + -value % step + step, value - value % step] if step > 1 else [])]
        nearest = max(abs(value) * 2.0 ** (1 - self.format.precision), self.format.smallest_normal)
        clear = max(abs(value) / 4, 0.25)
        return [value + clear, value - clear, value + nearest, value - nearest]


class Explorer:
    """`look` gives None for a state that cannot be run. `is_spent` ends the search."""

    def __init__(
        self, knobs: Mapping[str, Knob], look: Callable[[State], View | None], is_spent: Callable[[], bool]
    ) -> None:
        self.knobs, self._look, self._is_spent = knobs, look, is_spent
        self._reached, self._tried = Counter[Goal](), Counter[Goal]()

    def explore(self, start: State) -> Iterator[State]:
        """Each state that shows something new, or lies just beside one that does."""
        self._views, self._waiting = dict[tuple[float, ...], View | None](), deque[State]()
        self._from_here = set[Goal]()
        if self._is_new(start) or self._view(start) is not None:
            self._waiting = deque([start])
        while self._waiting and not self._is_spent():
            state = self._waiting.popleft()
            goals = list(self._goals(self._view(state) or {}))
            self._tried.update(goals)
            for name in self.knobs:
                if open_goals := [each for each in goals if self._is_open(each)]:
                    yield from self._turn(state, name, open_goals)

    def _view(self, state: State) -> View | None:
        if (key := tuple(state.values())) not in self._views:
            self._views[key] = None if self._is_spent() else self._look(state)
        return self._views[key]

    def _is_new(self, state: State) -> bool:
        """If so, it is explored in its turn."""
        shown = {(site, sign) for site, each in (self._view(state) or {}).items() for sign in _signs(each)}
        new = [goal for goal in shown if self._is_open(goal)]
        if any(not self._reached[goal] for goal in new):
            self._waiting.append(state)
        self._reached.update(new)
        self._from_here.update(new)
        return bool(new)

    def _is_open(self, goal: Goal) -> bool:
        return goal not in self._from_here and self._reached[goal] < (1 if goal[1] else TIES)

    def _goals(self, view: View) -> Iterator[Goal]:
        goals = ((site, sign) for site in reversed(list(view)) for sign in (0, 1, -1))
        return (each for each in goals if self._is_open(each) and self._tried[each] < TRIES)

    def _moved(self, state: State, name: str, value: float) -> State | None:
        held = self.knobs[name].held(value)
        return None if held is None or held == state[name] else {**state, name: held}

    def _turn(self, state: State, name: str, goals: Sequence[Goal]) -> Iterator[State]:
        knob, view, value = self.knobs[name], self._view(state) or {}, state[name]
        for site, sign in goals:
            for other in swapped(view[site], value, knob) if self._is_open((site, sign)) else ():
                yield from self._around(state, name, other, 1, site)
        for step in FLOAT_STEPS if knob.is_float else WHOLE_STEPS:
            goals = [each for each in goals if self._is_open(each)]
            probe = self._moved(state, name, value + step) or self._moved(state, name, value - step)
            if not (goals and probe):
                return
            if self._is_new(probe):
                yield probe
            there, unmoved = self._view(probe) or {}, []
            for goal in goals:
                if goal[0] not in there or _gap(there, goal) == _gap(view, goal):
                    unmoved.append(goal)
                elif self._is_open(goal):
                    yield from self._solved(state, probe, name, goal, step)
            goals = unmoved

    def _solved(self, one: State, other: State, name: str, goal: Goal, step: float) -> Iterator[State]:
        """By secants."""
        for _ in range(REFINEMENTS):
            views = self._view(one) or {}, self._view(other) or {}
            if any(goal[0] not in each for each in views) or (gap := _gap(views[1], goal)) == _gap(views[0], goal):
                return
            slope = (gap - _gap(views[0], goal)) / (other[name] - one[name])
            root, bits = other[name] - gap / slope, 8 * views[1][goal[0]].bytes
            if bits and root % 1 and slope % 2 == 1 and not self.knobs[name].is_float:  # a product may have wrapped
                wrapped = int(other[name]) - int(gap) * pow(int(slope), -1, 2**bits)
                yield from self._around(one, name, wrapped % 2**bits, 1, goal[0], only_if_met=True)
            yield from self._around(one, name, root, step, goal[0])
            if not (self._is_open(goal) and (nearer := self._moved(other, name, root))):
                return
            one, other = other, nearer

    def _around(
        self, state: State, name: str, value: float, step: float, site: int, *, only_if_met: bool = False
    ) -> Iterator[State]:
        """A comparison that is off by one shows only at its very edge, or next to it."""
        if (held := self.knobs[name].held(value)) is None:
            return
        middle = {**state, name: held}
        met = (self._view(middle) or {}).get(site)
        if only_if_met and not (met and met.left == met.right):
            return
        near = [middle, *filter(None, (self._moved(state, name, each) for each in self.knobs[name].beside(held, step)))]
        news = [self._is_new(each) for each in near]
        if any(news):
            yield from near


def _signs(compared: Compared) -> Iterator[int]:
    if compared.least < 0:
        yield -1
    if compared.left == compared.right:
        yield 0
    if compared.most > 0:
        yield 1


def _gap(view: View, goal: Goal) -> float:
    """Where the two sides came nearest to it."""
    compared = view[goal[0]]
    return {-1: compared.least, 0: compared.left - compared.right, 1: compared.most}[goal[1]]


def swapped(compared: Compared, value: float, knob: Knob) -> Iterator[float]:
    """Values for a knob that one side is a copy of, as it is or in its bits."""
    sides, modulus = (compared.left, compared.right), 256**compared.bytes
    for own, other in (sides, sides[::-1]):
        if own == value or (compared.bytes and value % 1 == 0 and (own - value) % modulus == 0):
            yield other
        elif compared.bytes and knob.format and knob.is_float and knob.format.size in (2, 4):
            code, size = "<e" if knob.format.size == 2 else "<f", knob.format.size
            if struct.pack(code, value) == (int(own) % 256**size).to_bytes(size, "little"):
                (number,) = struct.unpack(code, (int(other) % 256**size).to_bytes(size, "little"))
                yield from [number] if math.isfinite(number) else []
