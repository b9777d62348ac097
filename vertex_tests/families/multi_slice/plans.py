"""For each variant, planned operations in which it does the work: a fixed set, and a strategy."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from vertex_tests.families.multi_slice.data import INDEX_PATTERNS
from vertex_tests.families.multi_slice.planned import PlannedCase
from vertex_tests.spec.jobs import Operation
from vertices.families.catalogue import built_in
from vertices.model.formats import FLOAT, HALF
from vertices.ops.constraints import SPLITS
from vertices.ops.planner import Problem

# Groups, rows, columns and lookups; then the splits, in the order of SPLITS.
_SHAPES = (
    ((1, 37, 3, 50), (1, 1, 1, 4, 1)),
    ((3, 20, 9, 33), (2, 1, 3, 2, 3)),
    ((1, 11, 5, 300), (1, 4, 2, 2, 1)),
    ((2, 50, 1, 1), (1, 1, 1, 3, 1)),
)


def operation_for(name: str) -> Operation:
    return Operation(name, partial(default_cases, name), partial(drawn_cases, name))


def default_cases(name: str, seed: int) -> Iterator[PlannedCase]:
    for index, (shape, splits) in enumerate(_SHAPES):
        for pattern in INDEX_PATTERNS if index == 0 else ("random", "sorted"):
            yield case_for(name, shape, splits, pattern, seed, scale=-3, float_partials=pattern == "sorted")


def drawn_cases(name: str) -> Any:
    """Any valid plan of a small problem."""
    from hypothesis import strategies as st

    @st.composite
    def cases(draw: st.DrawFn) -> PlannedCase:
        groups, rows, columns, lookups = shape = tuple(draw(st.integers(1, most)) for most in (3, 30, 9, 60))
        parallel = draw(st.integers(1, min(lookups, 3)))
        most = (groups, parallel, min(lookups // parallel, 3), min(rows, 3), min(columns, 3))
        splits = [parallel if index == 1 else draw(st.integers(1, limit)) for index, limit in enumerate(most)]
        pattern, seed = draw(st.sampled_from(INDEX_PATTERNS)), draw(st.integers(1, 99))
        return case_for(name, shape, splits, pattern, seed, draw(st.sampled_from([1, -3, 0.3, 0])), draw(st.booleans()))

    return cases().filter(lambda case: case.vertex == name)


def case_for(
    name: str, shape: Any, splits: Any, pattern: str, seed: int, scale: float, float_partials: bool
) -> PlannedCase:
    """The shape and splits, adjusted where the variant needs it."""
    signature = built_in()[name]
    arguments = signature.arguments
    format, scale_type = arguments["T"], arguments.get("ScaleT", arguments["T"])
    action = arguments.get("op", signature.vertex.removeprefix("Multi").lower())
    groups, rows, columns, lookups = shape
    constraints = dict(zip(SPLITS, splits, strict=True)) | {"unslicedGrainSize": 1}
    if format is HALF and arguments.get("subwordWrites") is False:
        columns, constraints["unslicedGrainSize"] = 2 * columns, 2
    if action == "update":
        constraints |= {"lookupParallelSplit": 1, "lookupSerialSplit": 1}
    if scale_type is not format:  # partial sums are not scaled
        constraints["lookupParallelSplit"] = 1
    if format is FLOAT and action == "ADD" and float_partials and constraints["lookupParallelSplit"] > 1:
        format, scale_type = HALF, HALF  # the float vertex then sums a half operation's partials
    partials = arguments["T"] if action == "ADD" else None
    problem = Problem(
        groups, rows, columns, lookups, format, action, 128, constraints, partials, is_sorted=pattern == "sorted"
    )
    return PlannedCase(problem, pattern, scale if action == "ADD" else 1, scale_type, seed)
