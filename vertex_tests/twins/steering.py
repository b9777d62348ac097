"""Steers a twin by what it compares: past an `assert`, and to the work that waits behind a condition."""

from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

from vertex_tests.generate.explorer import Explorer, Knob, State, View
from vertex_tests.twins.roles import Fill, Point, Roles
from vertices.backends.cpp.tracing import Reach
from vertices.machine import comparisons
from vertices.model.formats import QUARTER
from vertices.model.signature import Signature

LONGEST = 5000  # of a dimension that is solved for
MOST_WORK, SHORT = 2**20, 64  # after so much work in its traces, no dimension grows beyond this


class Steered(NamedTuple):
    point: Point
    fill: Fill
    reach: Reach


def explored(
    trace: Callable[[Point, Fill], Reach], signature: Signature, roles: Roles, point: Point, budget: int
) -> Iterator[Steered]:
    """Calls near this one, in each of which some comparison comes out in a new way."""
    usual = roles.given(signature, point, roles.fills[0]).values
    sizes = {each for names in roles.counts.values() for each in names}
    dimensions = sorted(roles.dimensions, key=lambda name: name not in sizes)  # an `assert` mostly ties a size down
    data = {
        name: each.format
        for name, each in signature.fields.items()
        if getattr(each, "reads", True) and each.format is not QUARTER
        if name not in roles.numbers and name not in roles.steering
    }
    knobs = {f"({name})": Knob(name.endswith("_factor"), LONGEST) for name in dimensions}
    knobs |= {name: Knob(format.lowest, format.largest, format) for name, format in data.items()}
    reaches = dict[tuple[float, ...], Reach]()

    def split(state: State) -> tuple[Point, Mapping[str, float]]:
        moved = point | {name: int(state[f"({name})"]) for name in dimensions}
        lows = {f"{name}_min": min(moved[f"{name}_min"], moved[f"{name}_max"]) for name in roles.steering}
        return moved | lows, {name: state[name] for name in data}

    def look(state: State) -> View | None:
        is_long = any(state[f"({name})"] > max(SHORT, point[name]) for name in dimensions)
        if is_long and sum(each.work for each in reaches.values()) > MOST_WORK:
            return None
        with comparisons.noted() as view:
            reaches[tuple(state.values())] = trace(*split(state))
        return view

    start = {f"({name})": point[name] for name in dimensions} | {name: usual[name] for name in data}
    for state in Explorer(knobs, look, lambda: len(reaches) >= budget).explore(start):
        if reach := reaches.get(tuple(state.values())):
            moved, values = split(state)
            is_as_usual = all(values[name] == usual[name] for name in data)
            yield Steered(moved, roles.fills[0] if is_as_usual else values, reach)
