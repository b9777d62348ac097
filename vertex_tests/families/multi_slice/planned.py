"""A case that plans a whole multi-slice or multi-update, and runs it as checked vertices on many tiles."""

import json
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any
from zlib import crc32

import numpy as np

from vertex_tests.families.multi_slice import data, reference
from vertex_tests.families.multi_slice.variants import VARIANTS
from vertex_tests.families.scaled_add.variants import VARIANTS as SCALED_ADD
from vertex_tests.generate import patterns
from vertex_tests.generate.inputs import as_stored
from vertex_tests.numerics.comparison import Comparison, exactly
from vertex_tests.numerics.terms import Leaf, Term
from vertex_tests.poplibs import multi_slice as poplibs
from vertex_tests.results import files
from vertex_tests.run.bench import Bench, run_case
from vertex_tests.run.operations import CheckedRun
from vertex_tests.spec.cases import spelled
from vertex_tests.spec.findings import Outcome
from vertices.model.fields import In
from vertices.model.formats import QUARTER, Array, Format
from vertices.ops.machine import Machine, parts
from vertices.ops.planner import Problem, SlicePlan, make_plan
from vertices.ops.quarter import Quarter
from vertices.ops.slicing import Slicer, checked_indices, variant_for


@dataclass(frozen=True)
class PlannedCase:
    problem: Problem
    pattern: str = "random"
    scale: float = 1.0
    scale_type: Format | None = None  # if not the data's
    seed: int = 1
    indices: tuple[int, ...] | None = None  # in place of the pattern; the same in every group
    remap: bool = False
    padding_index: bool = False
    metadata: tuple[str, int] = ("F152", 1)  # of quarter data
    show_plan: bool = False
    compile_only: bool = False
    profile_dir: str | None = None

    @cached_property
    def plan(self) -> SlicePlan:
        return make_plan(self.problem)

    @cached_property
    def vertex(self) -> str:
        """The variant that does most of the work."""
        problem, plan = self.problem, self.plan
        width = parts(problem.columns, plan.unslicedDimSplit, plan.unslicedGrainSize)[0].stop
        if plan.lookupParallelSplit > 1:
            return variant_for(problem.action, problem.partials, problem.partials, width)
        return variant_for(problem.action, problem.format, self.scale_type or problem.format, width)

    @property
    def description(self) -> str:
        problem, plan = self.problem, self.plan
        splits = "x".join(str(split) for split in list(plan.as_constraints().values())[:5])
        words = [f"planned shape={problem.groups}x{problem.rows}x{problem.columns} {problem.format}"]
        words += [f"indices={problem.lookups}", "given" if self.indices else self.pattern, f"splits={splits}"]
        return " ".join([*words, *([f"scale={spelled(self.scale)}"] if problem.action == "ADD" else [])])

    @property
    def weight(self) -> int:
        return 10**6 + self.problem.groups * (self.problem.rows + self.problem.lookups) * self.problem.columns

    def replay(self) -> list[str]:
        problem = self.problem
        options = {
            "planConstraints": self.plan.as_constraints(),
            "remapOutOfBoundIndices": self.remap,
            "paddingIndexUsed": self.padding_index,
        }
        flags: dict[str, Any] = {
            "data-type": problem.format,
            "shape": f"{problem.rows}x{problem.columns}",
            "group-size": problem.groups,
            "num-indices": problem.lookups,
            "update": str(problem.action != "slice").lower(),
            "indices-are-sorted": str(problem.is_sorted).lower(),
            "tiles-per-ipu": min(problem.tiles, 1472),
            "ipus": -(-problem.tiles // 1472),
            "slice-options": json.dumps({key: value for key, value in options.items() if value}, separators=(",", ":")),
            "random-seed": self.seed,
        }
        if problem.action.isupper():
            flags["operation"] = problem.action
        if problem.action == "ADD":
            flags |= {
                "scale": spelled(self.scale),
                "scale-type": self.scale_type or problem.format,
                "partial-type": problem.partials,
            }
        if problem.format is QUARTER:
            flags |= {"fp8-format": self.metadata[0], "fp8-scale": self.metadata[1]}
        lookups = ["--indices", *map(str, self.indices)] if self.indices else ["--index-pattern", self.pattern]
        return ["multi-slice", *(word for flag, value in flags.items() for word in (f"--{flag}", str(value))), *lookups]


@run_case.register
def _run(case: PlannedCase, bench: Bench) -> Outcome:
    run = CheckedRun(bench, (*VARIANTS, *SCALED_ADD))
    run.outcome.printed = f"{case.plan}\n" if case.show_plan else ""
    if case.compile_only:
        run.outcome.unchecked = ("anything but the plan (--compile-only)",)
    else:
        with np.errstate(all="ignore"):
            _run_and_judge(case, run, original=bench.settings.reenacts)
    if case.profile_dir:
        _write_profile(case, run.machine, files.make_directory(case.profile_dir) / "profile.json")
    return run.outcome


def _run_and_judge(case: PlannedCase, run: CheckedRun, original: bool) -> None:
    problem, format = case.problem, case.problem.format
    base, slices, given = _operands(case, original)
    indices = checked_indices(given, problem.rows, remap=case.remap, padding_index=case.padding_index)
    scale = as_stored(case.scale, In(case.scale_type or format))[()]

    def operation(machine: Machine) -> Any:
        slicer = Slicer(machine, problem, case.plan)
        tensors = [Quarter(each, *case.metadata) if format is QUARTER else each for each in (base, slices)]
        if problem.action == "slice":
            return slicer.multi_slice(tensors[0], indices)
        return slicer.multi_update(tensors[0], tensors[1], indices, scale)

    if (result := run.of(operation)) is None:
        return
    if format is QUARTER:
        if (result.format, result.scale) != case.metadata:
            run.fail("metadata", f"the metadata is {result.format}, {result.scale}; expected {case.metadata}")
        result = result.codes
    # All groups as one problem, in which each has rows of its own. The padding index is no row at all.
    rows = np.where(given < problem.rows, given, -1 if case.padding_index else 0)
    rows = np.where((given < 0) | (given > problem.rows), 0, rows)
    rows = np.where(rows < 0, -1, rows + problem.rows * np.arange(problem.groups)[:, None]).ravel()
    expected = _expected(
        case, base.reshape(-1, problem.columns), slices.reshape(-1, problem.columns), rows, scale, run.is_stochastic
    )
    run.judge("result", result, _verdict(case, expected, result.ravel(), run, original))


def _operands(case: PlannedCase, original: bool) -> tuple[Array, Array, Array]:
    problem, format = case.problem, case.problem.format
    key = f"{problem.groups} {problem.rows} {problem.columns} {problem.lookups} {case.pattern} {case.seed}"
    rng = np.random.default_rng(crc32(key.encode()))
    indices = np.array([_indices(case, rng) for _ in range(problem.groups)]).reshape(problem.groups, -1)

    def tensor(name: str, rows: int, ramp_start: int) -> Array:
        length = problem.groups * rows * problem.columns
        if format is QUARTER:
            elements = rng.permutation(length).astype(np.uint8)  # every code, given room
        elif original:
            elements = poplibs.data(rng, length, format, problem.action)
        else:
            pattern = "plain" if problem.action.isupper() else "wide"
            elements = patterns.generate("ramp" if case.seed == 0 else pattern, format, length, key + name, ramp_start)
        return elements.reshape(problem.groups, rows, problem.columns)

    slice_rows = 0 if problem.action == "slice" else problem.lookups
    base, slices = tensor("A", problem.rows, 100), tensor("B", slice_rows, 200)
    if problem.action != "slice":
        slices = np.stack(
            [data.tamed(rng, *each, format, problem.action) for each in zip(slices, indices, strict=True)]
        )
    return base, slices, indices


def _indices(case: PlannedCase, rng: np.random.Generator) -> Array:
    problem = case.problem
    if case.indices:
        indices = np.array(case.indices)
    else:
        indices = data.indices(rng, case.pattern, problem.lookups, 0, problem.rows + case.padding_index)
    if case.remap and not (case.indices or problem.is_sorted):
        indices[::5] += problem.rows + 1
    return np.sort(indices) if problem.is_sorted else indices


def _expected(case: PlannedCase, base: Array, slices: Array, rows: Array, scale: Any, stochastic: bool) -> Term | Array:
    action, format = case.problem.action, case.problem.format
    if action == "slice":
        return np.where(rows[:, None] < 0, np.zeros(1, base.dtype), base[rows])
    if action == "update":
        return reference.updated(base, slices, rows)
    if not format.is_float:
        return reference.combined(base.astype(np.int64), slices.astype(np.int64), rows, action, int(scale)).astype(
            base.dtype
        )
    leaves = Leaf(base, "base", format), Leaf(slices, "slice", format)
    return reference.combined(
        *leaves, rows, action, Leaf(np.asarray(scale), "scale", case.scale_type or format), stochastic
    )


def _verdict(case: PlannedCase, expected: Term | Array, actual: Array, run: CheckedRun, original: bool) -> Comparison:
    format = case.problem.format
    if not isinstance(expected, Term):
        return exactly(expected.ravel(), actual, format)
    if not original:
        return run.within_bound(expected, actual, format)
    return poplibs.verdict(actual, expected.value, format)


def _write_profile(case: PlannedCase, machine: Machine, path: Path) -> None:
    tiles = [{"tile": tile, **asdict(usage)} for tile, usage in sorted(machine.totals(by=1).items())]
    steps = {step: asdict(usage) for step, usage in machine.totals(by=0).items()}
    with files.replacing(path) as file:
        json.dump({"schema": 1, "plan": asdict(case.plan), "steps": steps, "tiles": tiles}, file, indent=1)
