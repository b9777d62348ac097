"""PopLibs' slice options, from `--slice-options` and from the flags that stand for them."""

import math
from dataclasses import replace
from typing import Any

from vertex_tests.families.multi_slice.options import Actions, Planned
from vertex_tests.families.multi_slice.planned import PlannedCase
from vertex_tests.options.declaration import Options
from vertex_tests.results import files
from vertices.errors import UsageError, unknown
from vertices.model.formats import FLOAT, HALF, format_of
from vertices.ops.constraints import json_object, parse_constraints, switch

_SWITCHES = (
    "usedForSlice",
    "usedForUpdate",
    "indicesAreSorted",
    "validateIndices",
    "remapOutOfBoundIndices",
    "paddingIndexUsed",
)
_CHOICES = {"operationForUpdate": ("none", "add", "max", "mul"), "indicesDistribution": ("uniform", "onepoint")}
_KEYS = (*_SWITCHES, *_CHOICES, "planConstraints", "partialType", "availableMemoryProportion")


def applied(options: Options, case: PlannedCase, notes: list[str]) -> PlannedCase:
    """As in the original, --slice-options wins over a flag."""
    flags, problem = options.of(Planned), case.problem
    given = _parsed(flags.slice_options or "{}")
    action = problem.action
    for_update = given.get("operationForUpdate", "add").upper().replace("NONE", "update")
    if not given.get("usedForSlice" if action == "slice" else "usedForUpdate", True):
        raise UsageError(f"--slice-options says that the plan is not used for this {action}")
    if action != "slice" and "operationForUpdate" in given:
        if options.of(Actions).operation and for_update != action:
            raise UsageError("--operation and operationForUpdate disagree")
        action = for_update
    if given.get("validateIndices") is False:
        notes.append("validateIndices=false has no effect: indices are always validated")

    partial_name = given.get("partialType", flags.partial_type)
    partial_type = format_of(str(partial_name)) if partial_name else None
    if partial_type not in (None, problem.format) and (problem.format, partial_type, action) != (HALF, FLOAT, "ADD"):
        notes.append("the partial type has no effect here: only an ADD on half data can have wider partials")
        partial_type = None
    proportion = given.get("availableMemoryProportion", flags.available_memory_proportion)
    problem = replace(
        problem,
        action=action,
        constraints=_constraints(flags, given),
        partial_type=partial_type,
        memory_proportion=proportion,
        is_sorted=bool(given.get("indicesAreSorted", flags.indices_are_sorted)),
        is_one_point=given.get("indicesDistribution") == "onepoint",
        serves_plain_update=bool(given.get("usedForUpdate")) and for_update == "update",
    )
    remap = given.get("remapOutOfBoundIndices", False)
    if remap and problem.is_sorted and case.indices:
        raise UsageError("indices that are remapped to row 0 would no longer be sorted")
    return replace(case, problem=problem, remap=remap, padding_index=given.get("paddingIndexUsed", False))


def _parsed(text: str) -> dict[str, Any]:
    given = json_object(text, "--slice-options")
    for key, value in given.items():
        what = f"--slice-options: {key}"
        if key not in _KEYS:
            raise UsageError(f"--slice-options: {unknown('key', key, _KEYS)}")
        if key in _SWITCHES:
            given[key] = switch(value, what)
        elif key in _CHOICES:
            given[key] = str(value).lower()
            if given[key] not in _CHOICES[key]:
                raise UsageError(f"{what} is one of {', '.join(_CHOICES[key])}, not {value!r}")
        elif key == "availableMemoryProportion":
            try:
                given[key] = float(value)
            except (TypeError, ValueError):
                given[key] = math.nan
            if not 0 <= given[key] < math.inf:
                raise UsageError(f"{what} must be a number of at least 0, not {value!r}")
    return given


def _constraints(flags: Planned, given: dict[str, Any]) -> dict[str, int]:
    file = flags.plan_constraints_file
    sources = {
        "--grain-size": flags.grain_size and {"unslicedGrainSize": flags.grain_size},
        "--plan-constraints": flags.plan_constraints,
        str(file): file and files.read_text(file),
        "planConstraints": given.get("planConstraints"),
    }
    merged: dict[str, int] = {}
    for source, constraints in sources.items():
        for key, value in parse_constraints(constraints, source).items():
            if merged.setdefault(key, value) != value:
                raise UsageError(f"{source}: {key} is {value} here, and {merged[key]} elsewhere")
    return merged
