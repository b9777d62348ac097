"""A case that plans a whole multi-slice or multi-update, and runs it as checked vertices on many tiles."""

import json
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any
from zlib import crc32

import numpy as np

from vertex_tests.families.multi_slice import data, reference
from vertex_tests.fronts import registry
from vertex_tests.generate import patterns
from vertex_tests.generate.inputs import as_stored
from vertex_tests.numerics.terms import Leaf, Term
from vertex_tests.numerics.verdict import Verdict, exactly
from vertex_tests.poplibs.comparison import as_poplibs_judges
from vertex_tests.report import files
from vertex_tests.run.bench import Bench
from vertex_tests.run.operations import CheckedRun
from vertex_tests.spec.cases import spelled
from vertex_tests.spec.findings import Outcome
from vertices.model.fields import In
from vertices.model.formats import HALF, QUARTER, Array, Format
from vertices.ops.machine import Machine, parts
from vertices.ops.planner import Plan, Problem, make_plan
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
    def plan(self) -> Plan:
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

    def run(self, bench: Bench) -> Outcome:
        run = CheckedRun(bench, registry.built_in_variants())
        run.outcome.printed = f"{self.plan}\n" * self.show_plan
        if self.compile_only:
            run.outcome.unchecked = ("anything but the plan (--compile-only)",)
        else:
            with np.errstate(all="ignore"):
                self._run_and_judge(run, original=bench.settings.oracle == "poplibs")
        if self.profile_dir:
            self._write_profile(run.machine, files.make_directory(self.profile_dir) / "profile.json")
        return run.outcome

    def _run_and_judge(self, run: CheckedRun, original: bool) -> None:
        problem, format = self.problem, self.problem.format
        base, slices, given = self._operands(original)
        indices = checked_indices(given, problem.rows, remap=self.remap, padding_index=self.padding_index)
        scale = as_stored(self.scale, In(self.scale_type or format))[()]

        def operation(machine: Machine) -> Any:
            slicer = Slicer(machine, problem, self.plan)
            tensors = [Quarter(each, *self.metadata) if format is QUARTER else each for each in (base, slices)]
            if problem.action == "slice":
                return slicer.multi_slice(tensors[0], indices)
            return slicer.multi_update(tensors[0], tensors[1], indices, scale)

        if (result := run.of(operation)) is None:
            return
        if format is QUARTER:
            if (result.format, result.scale) != self.metadata:
                run.fail("metadata", f"the metadata is {result.format}, {result.scale}; expected {self.metadata}")
            result = result.codes
        # All groups as one problem, in which each has rows of its own. The padding index is no row at all.
        rows = np.where(given < problem.rows, given, -1 if self.padding_index else 0)
        rows = np.where((given < 0) | (given > problem.rows), 0, rows)
        rows = np.where(rows < 0, -1, rows + problem.rows * np.arange(problem.groups)[:, None]).ravel()
        expected = self._expected(
            base.reshape(-1, problem.columns), slices.reshape(-1, problem.columns), rows, scale, run.is_stochastic
        )
        run.judge("result", result, self._verdict(expected, result.ravel(), run, original))

    def _operands(self, original: bool) -> tuple[Array, Array, Array]:
        problem, format = self.problem, self.problem.format
        key = f"{problem.groups} {problem.rows} {problem.columns} {problem.lookups} {self.pattern} {self.seed}"
        rng = np.random.default_rng(crc32(key.encode()))
        indices = np.array([self._indices(rng) for _ in range(problem.groups)]).reshape(problem.groups, -1)

        def tensor(name: str, rows: int) -> Array:
            length = problem.groups * rows * problem.columns
            if format is QUARTER:
                elements = rng.permutation(length).astype(np.uint8)  # every code, given room
            elif original:
                elements = _small_whole_numbers(rng, length, format, problem.action)
            else:
                pattern = "plain" if problem.action.isupper() else "wide"
                elements = patterns.generate("ramp" if self.seed == 0 else pattern, format, length, key + name)
            return elements.reshape(problem.groups, rows, problem.columns)

        base, slices = tensor("A", problem.rows), tensor("B", problem.lookups * (problem.action != "slice"))
        if problem.action != "slice":
            slices = np.stack(
                [data.tamed(rng, *each, format, problem.action) for each in zip(slices, indices, strict=True)]
            )
        return base, slices, indices

    def _indices(self, rng: np.random.Generator) -> Array:
        problem = self.problem
        if self.indices:
            indices = np.array(self.indices)
        else:
            indices = data.indices(rng, self.pattern, problem.lookups, 0, problem.rows + self.padding_index)
        if self.remap and not (self.indices or problem.is_sorted):
            indices[::5] += problem.rows + 1
        return np.sort(indices) if problem.is_sorted else indices

    def _expected(self, base: Array, slices: Array, rows: Array, scale: Any, stochastic: bool) -> Term | Array:
        operation, format = self.problem.action, self.problem.format
        if operation == "slice":
            return np.where(rows[:, None] < 0, np.zeros(1, base.dtype), base[rows])
        if operation == "update":
            return reference.updated(base, slices, rows)
        if not format.is_float:
            return reference.combined(
                base.astype(np.int64), slices.astype(np.int64), rows, operation, int(scale)
            ).astype(base.dtype)
        leaves = Leaf(base, "base", format), Leaf(slices, "slice", format)
        return reference.combined(
            *leaves, rows, operation, Leaf(np.asarray(scale), "scale", self.scale_type or format), stochastic
        )

    def _verdict(self, expected: Term | Array, actual: Array, run: CheckedRun, original: bool) -> Verdict:
        format = self.problem.format
        if not isinstance(expected, Term):
            return exactly(expected.ravel(), actual, format)
        if not original:
            return run.within_bound(expected, actual, format)
        return as_poplibs_judges(actual, expected.value, *((0.1, 1e-5) if format is HALF else (1e-5, 1e-8)))

    def _write_profile(self, machine: Machine, path: Path) -> None:
        tiles = [{"tile": tile, **asdict(usage)} for tile, usage in sorted(machine.totals(by=1).items())]
        steps = {step: asdict(usage) for step, usage in machine.totals(by=0).items()}
        with files.replacing(path) as file:
            json.dump({"schema": 1, "plan": asdict(self.plan), "steps": steps, "tiles": tiles}, file, indent=1)


def _small_whole_numbers(rng: np.random.Generator, length: int, format: Format, operation: str) -> Array:
    """The original's data; for a product, halves of them and never 0."""
    if operation == "MUL":
        return rng.choice([-1.5, -1, -0.5, 0.5, 1, 1.5] if format.is_float else [1, 2, 3, 5, 7], length).astype(
            format.dtype
        )
    return rng.integers(-15 if format.lowest else 0, 16, length).astype(format.dtype)
