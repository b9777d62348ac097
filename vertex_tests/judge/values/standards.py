"""A standard gives the right results of a trial, but no formula for them: other code, or a user's function."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np

from vertex_tests.judge.launcher import Launcher
from vertex_tests.spec.trial import Trial
from vertices.errors import UsageError
from vertices.machine.launch import LaunchRequest, Result, Stopped
from vertices.machine.tile import Tile
from vertices.model.call import Call
from vertices.model.formats import FLOAT, HALF, Array, Format
from vertices.model.hardware import WORKERS
from vertices.model.narrowing import narrow

PLAIN_SIDE = "the portable C++"

Results = Mapping[str, Array]


class Standard(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def results(self) -> Results: ...

    @property
    def is_out_of_range(self) -> bool: ...

    @property
    def narrowest(self) -> Format | None:
        """The type in which a kernel may take steps, if that may be another than the result's."""

    def run(self, call: Call, way: int = 0) -> Results | None:
        """On other values, and rounding up (1) or down (−1). None if it does not take them."""


def results_of(call: Call, result: Result) -> dict[str, Array]:
    states = call.signature.states.items()
    outputs = {name: each for name, each in result.outputs.items() if name in call.signature.results}
    return outputs | {name: np.array([result.states[name]], state.format.dtype) for name, state in states}


def narrowest_of(call: Call) -> Format:
    formats = (each.format for each in call.signature.fields.values())
    return HALF if any(each.is_float and each.size < FLOAT.size for each in formats) else FLOAT


@dataclass(frozen=True)
class OtherCode:
    name: str
    launcher: Launcher
    trial: Trial
    known: Result | None = None  # if it has run already
    narrowest = None

    @cached_property
    def result(self) -> Result:
        return self.known or self._launch(self.launcher, 0)

    @property
    def results(self) -> Results:
        if error := self.result.error:
            cause = "left the tile" if isinstance(error, Stopped) else error
            raise UsageError(
                f"{self.trial.variant.name}: its reference, {self.name}, fails ({cause}); test that with -U__IPU__"
            )
        return results_of(self.trial.call, self.result)

    @property
    def is_out_of_range(self) -> bool:
        return self.result.is_out_of_range

    def run(self, call: Call, way: int = 0) -> Results | None:
        result = self.launched_on(call, 2 * way)
        return None if result.error else results_of(call, result)

    def launched_on(self, call: Call, rounding: int) -> Result:
        tile = self.launcher.tile
        return self._launch(self.launcher._replace(tile=Tile(tile.memory, call, tile.addresses, tile.device)), rounding)

    def in_its_own_steps(self, call: Call, way: int) -> Result:
        """A step through half is turned up or down only if some field is as narrow."""
        return self.launched_on(call, 2 * way if narrowest_of(call) is HALF else way)

    def _launch(self, launcher: Launcher, rounding: int) -> Result:
        """A compiled class may have more workers than the kernel has, and leaves out those that it lacks."""
        order = self.trial.order
        if launcher.kernel.traits.is_native and len(order) < WORKERS:
            order = range(WORKERS)
        return launcher.launch(LaunchRequest(order, rounding=rounding))


@dataclass(frozen=True)
class UsersFunction:
    """It computes in float64, and has no roundings to turn up or down. Those of the kernel stand in for them."""

    name: str
    evaluate: Callable[[Call], Results]
    results: Results
    kernel: OtherCode
    is_out_of_range = False

    @cached_property
    def narrowest(self) -> Format:
        return narrowest_of(self.kernel.trial.call)

    def run(self, call: Call, way: int = 0) -> Results | None:
        try:
            exact = self.results if call is self.kernel.trial.call else self.evaluate(call)
        except UsageError:
            return None
        if any(len(exact[name]) != len(each) for name, each in self.results.items()):
            return None
        if not way:
            return exact
        nearest, directed = (self.kernel.in_its_own_steps(call, each) for each in (0, way))
        if nearest.error or directed.error:
            return exact
        starts, ends, fields = results_of(call, nearest), results_of(call, directed), call.signature.fields
        return {
            name: _shifted(each, starts[name], ends[name], fields[name].format, directed.is_out_of_range)
            for name, each in exact.items()
        }


def _shifted(exact: Array, start: Array, end: Array, format: Format, has_overflowed: bool) -> Array:
    """As far as it is from the start to the end. After an overflow, that may be any distance."""
    if not format.is_float:
        return exact + (end != start).astype(format.dtype)
    distance = np.nan_to_num(end.astype(np.float64) - start.astype(np.float64), posinf=0, neginf=0)
    return narrow(np.where((distance != 0) & has_overflowed, np.nan, exact.astype(np.float64) + distance), format)
