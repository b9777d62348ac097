"""A twin at work: it tells how long each operand is at a size."""

import itertools
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from functools import partial, reduce
from itertools import zip_longest

import numpy as np

from vertex_tests.twins.assumptions import Assumptions
from vertex_tests.twins.legality import Data, Inquiry
from vertex_tests.twins.roles import Fill, Lengths, Point, Roles
from vertices.backends.cpp.kernels import CppKernel
from vertices.backends.cpp.runtime import Ending
from vertices.backends.cpp.tracing import Culprit, Reach, Slip, TraceInputs, Tracer
from vertices.backends.protocol import Watch
from vertices.errors import NoCase
from vertices.machine.devices import Device
from vertices.model.call import Size
from vertices.model.signature import Signature

FAR = 4096  # elements
STEPS_OF_A_PROBE, MOST_REMEMBERED = 2**21, 2000

_HANG = Culprit(Slip.END)


@dataclass
class Shown:
    """What a twin's traces have shown. It holds nothing of one process, so that it can be remembered."""

    lengths: dict[Size, Lengths] = field(default_factory=dict)
    idle: Collection[str] = ()  # operands that it never touches
    counting: Collection[str] = ()  # operands in which a 0 means that there is nothing to take
    has_faults: bool = False  # of its own, at some size
    hangs: bool = False


class Twin:
    def __init__(self, signature: Signature, kernel: CppKernel, device: Device, watch: Watch) -> None:
        self.signature, self.kernel, self._tracer, self._watch = signature, kernel, Tracer(kernel, device), watch
        self.shown = Shown()
        self._roles: Roles | None = None  # of the probes
        self._probes: dict[str, Reach] = {}
        self._objections: dict[Size, Callable[[], str]] = {}
        self.work = 0  # of all its traces
        self.assumptions = Assumptions(kernel.runtime.source_line)

    def trace(self, given: TraceInputs) -> Reach:
        with self._watch(self.signature.name), np.errstate(all="ignore"):
            reach = self._tracer.trace(given)
        self.work += reach.work
        return reach

    def lengths(self, roles: Roles, point: Point) -> Lengths | Reach:
        """Or the trace that rules the size out."""
        given, first = self._laid_out(roles.given(self.signature, point, roles.fills[0]), roles.reach(point))
        if first.objection:
            if first.has_run_away and self.inquiry(roles, point).is_only_too_large():
                return Reach(lambda: "it needs more steps or more room than a trace has", is_cramped=True)
            if not self.is_at_fault(first, roles, point):
                self.assumptions.note(first, roles, point)
                return first
            if first.has_run_away:
                first = first._replace(lengths=self._lengths_nearby(roles, point))
        refilled = (roles.given(self.signature, point, fill) for fill in roles.fills[1:])
        others = (self.trace(each._replace(favoured=given.favoured)) for each in refilled)
        touched = reduce(longer, (each.lengths for each in others if not each.objection), first.lengths)
        found = {}
        for name, rows in roles.lengths(given, touched).items():
            member = self.kernel.members[name]
            if name in given.counts and member.shape == "rows":
                rows = (*rows, *[0] * (given.counts[name] - len(rows)))
            elif name in given.counts:
                rows = (given.counts[name],)
            rows = (1,) * len(rows) if member.is_single else rows
            found[name] = rows if member.counted_in == 1 else tuple(each + -each % member.counted_in for each in rows)
        return found

    def is_at_fault(self, reach: Reach, roles: Roles, point: Point, data: Data | None = None) -> bool:
        """For a trace that has gone wrong."""
        if self.shown.hangs and _HANG in reach.culprits:  # each probe would take all its steps
            return True
        inquiry = self.inquiry(roles, point, data)
        own = next((each for each, far in reach.culprits.items() if inquiry.is_own_fault(each, far)), None)
        self.shown.hangs |= own == _HANG
        self.shown.has_faults |= bool(own)
        return bool(own)

    def inquiry(self, roles: Roles, point: Point, data: Data | None = None) -> Inquiry:
        return Inquiry(partial(self._probed, roles), self.signature, roles, point, data or {})

    def _probed(self, roles: Roles, point: Point, fill: Fill, data: Data) -> Reach:
        """Inquiries into different calls ask for many of the same."""
        if roles is not self._roles or len(self._probes) > MOST_REMEMBERED:
            self._roles, self._probes = roles, {}
        if (key := repr((point, fill, data))) in self._probes:
            self.work += self._probes[key].work
            return self._probes[key]
        given = roles.given(self.signature, point, fill)
        given = given._replace(values={**given.values, **data}, most_steps=min(given.most_steps, STEPS_OF_A_PROBE))
        return self._probes.setdefault(key, self.trace(given))

    def _lengths_nearby(self, roles: Roles, point: Point) -> Lengths:
        """For a call in which it runs away: those of a larger one in which it does not, or else none."""
        for step, name in itertools.product((1, 2, 3, 7), roles.dimensions):
            reach = self.trace(roles.given(self.signature, point | {name: point[name] + step}, roles.fills[0]))
            if not reach.objection:
                return reach.lengths
        members = self.kernel.members.items()
        return {name: () if each.shape == "rows" else (0,) for name, each in members if each.shape != "value"}

    def _laid_out(self, given: TraceInputs, furthest: int) -> tuple[TraceInputs, Reach]:
        """A far jump may land in another operand's room, so it counts only if two layouts agree on it."""
        first = self.trace(given)
        if furthest < FAR or first.assertion or first.status == Ending.ENDLESS:
            return given, first
        vectors = [name for name, member in self.kernel.members.items() if member.shape == "vector"]
        for each in (given._replace(favoured=name) for name in ["", *vectors[:4]]):
            reach = self.trace(each) if each.favoured else first
            if not reach.objection and self.trace(each._replace(is_reversed=True)).lengths == reach.lengths:
                return each, reach
        return given, first if first.objection else Reach(lambda: "it reaches further than the tile has room for")

    def leaves_empty(self, lengths: Lengths, dims: Mapping[str, int]) -> bool:
        """An operand, a row, or a group of either."""
        if any(dims.get(f"{name}_min") == 0 for name in self.shown.counting):
            return True
        return any(0 in rows or not rows for name, rows in lengths.items() if name not in self.shown.idle)

    def measure(self, roles: Roles, signature: Signature, size: Size) -> Lengths:
        if size not in self.shown.lengths and size not in self._objections:
            found = self.lengths(roles, roles.point_of(signature, size))
            if isinstance(found, Reach):
                assert found.objection
                self._objections[size] = found.objection
            else:
                self.shown.lengths[size] = found
        if size in self._objections:
            raise RuledOut(self.signature.name, self._objections[size])
        return self.shown.lengths[size]


class RuledOut(NoCase):
    """Finding the line takes a while, so `why` is asked only if somebody reads it."""

    def __init__(self, name: str, why: Callable[[], str], assumes: str = "") -> None:
        self._name, self.why, self.assumes = name, why, assumes

    def __str__(self) -> str:
        return f"{self._name}: its twin rules this case out: {self.why()}"

    def __reduce__(self) -> tuple[type[NoCase], tuple[str]]:
        return NoCase, (str(self),)


def longer(one: Lengths, other: Lengths) -> Lengths:
    return {name: tuple(map(max, zip_longest(one[name], other[name], fillvalue=0))) for name in one}
