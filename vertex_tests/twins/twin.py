"""A twin at work. It measures a size, and vets a trial: a draw that it cannot run soundly is no case."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from functools import reduce
from itertools import zip_longest

import numpy as np

from vertex_tests.judge.checker import Checker
from vertex_tests.judge.footprint import Footprint
from vertex_tests.judge.launcher import Launcher
from vertex_tests.spec.findings import Outcome
from vertex_tests.spec.trial import Trial
from vertex_tests.twins.roles import Lengths, Point, Roles
from vertices.backends.cpp.kernels import CppKernel
from vertices.backends.cpp.tracing import Reach, TraceInputs, Tracer
from vertices.backends.protocol import Watch
from vertices.errors import NoCase
from vertices.machine.devices import Device, device_named
from vertices.machine.launch import LaunchRequest
from vertices.machine.padding import poison
from vertices.machine.tile import Tile
from vertices.model.call import Scope, Size
from vertices.model.signature import Signature

FAR = 4096  # elements

at_work: dict[str, "Twin"] = {}  # in this process, by variant. A signature cannot hold one, because it is pickled.


class Twin:
    def __init__(self, signature: Signature, kernel: CppKernel, device: Device, watch: Watch) -> None:
        self.signature, self.kernel, self._tracer, self._watch = signature, kernel, Tracer(kernel, device), watch
        self._measured: dict[Size, Lengths] = {}
        self.idle: Collection[str] = ()  # operands that it never touches
        self.counting: Collection[str] = ()  # operands in which a 0 means that there is nothing to take
        self.accesses = 0  # of all its traces

    def trace(self, given: TraceInputs) -> Reach:
        with self._watch(self.signature.name), np.errstate(all="ignore"):
            reach = self._tracer.trace(given)
        self.accesses += reach.accesses
        return reach

    def lengths(self, roles: Roles, point: Point) -> Lengths | Reach:
        """Or the trace that rules the size out."""
        given, first = self._laid_out(roles.given(self.signature, point, roles.fills[0]), roles.reach(point))
        if first.objection:
            return first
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

    def _laid_out(self, given: TraceInputs, furthest: int) -> tuple[TraceInputs, Reach]:
        """A far jump may land in another operand's room, so it counts only if two layouts agree on it."""
        first = self.trace(given)
        if furthest < FAR or first.assertion:
            return given, first
        vectors = [name for name, member in self.kernel.members.items() if member.shape == "vector"]
        for each in (given._replace(favoured=name) for name in ["", *vectors[:4]]):
            reach = self.trace(each) if each.favoured else first
            if not reach.objection and self.trace(each._replace(is_reversed=True)).lengths == reach.lengths:
                return each, reach
        return given, first if first.objection else Reach(lambda: "it reaches further than the tile has room for")

    def leaves_empty(self, lengths: Lengths, dims: Mapping[str, int]) -> bool:
        """An operand, a row, or a group of either."""
        if any(dims.get(f"{name}_min") == 0 for name in self.counting):
            return True
        return any(0 in rows or not rows for name, rows in lengths.items() if name not in self.idle)

    def measure(self, roles: Roles, scope: Scope) -> Lengths:
        if scope.size not in self._measured:
            found = self.lengths(roles, {**scope.dims, "rows": scope.signature.rows_of(scope.size)})
            if isinstance(found, Reach):
                assert found.objection
                raise _RuledOut(self.signature.name, found.objection)
            self._measured[scope.size] = found
        return self._measured[scope.size]


class _RuledOut(NoCase):
    def __init__(self, name: str, why: Callable[[], str]) -> None:
        self._name, self._why = name, why

    def __str__(self) -> str:
        return f"{self._name}: its twin rules this case out: {self._why()}"


def measured(roles: Roles, scope: Scope) -> Lengths:
    """A signature's `measure`."""
    if scope.signature.name not in at_work:
        raise NoCase(f"{scope.signature.name}: only the process that has its twin can tell its lengths")
    return at_work[scope.signature.name].measure(roles, scope)


def longer(one: Lengths, other: Lengths) -> Lengths:
    return {name: tuple(map(max, zip_longest(one[name], other[name], fillvalue=0))) for name in one}


def vetted(trial: Trial, launcher: Launcher) -> Trial:
    """With the twin's result, and the elements that it stores. A wild index may have hit a neighbour in the trace."""
    name, tile = trial.variant.name, launcher.tile
    result = launcher.launch(LaunchRequest(trial.order, most_steps=2**25))
    log = result.log.columns
    start, end, _ = tile.bounds[:, log.region]
    if result.error or np.any((log.low < start) | (log.high > end)):
        raise _RuledOut(name, lambda: f"it {str(result.error or '') or 'reaches outside an operand'}")
    if result.is_out_of_range and not trial.variant.uncompared:
        raise _RuledOut(name, lambda: "it overflows, divides by zero, or casts or shifts further than it may")
    masks, footprint = {}, Footprint(tile, result.log, ())
    for output, operand in trial.call.signature.pure_outputs.items():
        is_poison = result.outputs[output].view(operand.format.bits) == poison(operand.format)
        if is_poison.any() and not (stored := footprint.stored_elements(output)).all():
            masks[output] = stored
    return replace(trial, call=replace(trial.call, masks=masks), reference=result)


def rule_out_a_collision(outcome: Outcome, checker: Checker) -> None:
    """Indices that repeat, or a stride of 0, may make the twin's own workers collide."""
    trial, launcher = checker.trial, checker.portable
    signature = trial.call.signature
    may_collide = 0 in trial.call.size or any(each.derive and not each.scalar for each in signature.operands.values())
    if (
        launcher
        and may_collide
        and not trial.variant.uncompared
        and any(each.kind == "race" for each in outcome.findings)
    ):
        tile = Tile(launcher.tile.memory, trial.call, trial.addresses, device_named("IpuModel2"))
        own = Checker(trial, launcher._replace(tile=tile), replace(checker.settings, ignore_data=True))
        if own.evidence.has("race"):
            raise _RuledOut(signature.name, lambda: "two of its workers store to one element")
