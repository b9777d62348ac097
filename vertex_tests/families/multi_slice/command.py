"""`vertex-test multi-slice`: the vertices' matrices, or with the flags of PopLibs' test one planned operation."""

from dataclasses import replace
from typing import Any

from vertex_tests.families.multi_slice import slice_options
from vertex_tests.families.multi_slice.data import INDEX_PATTERNS
from vertex_tests.families.multi_slice.planned import PlannedCase
from vertex_tests.families.multi_slice.variants import VARIANTS
from vertex_tests.fronts.commands import PLANNED
from vertex_tests.report import files
from vertex_tests.spec.cases import Job
from vertex_tests.spec.request import Request
from vertex_tests.spec.variant import Variant
from vertices.errors import UsageError
from vertices.families.multi_slice.table import MOVED, SCALE_TYPES
from vertices.model.formats import HALF, QUARTER, Format, format_of
from vertices.model.hardware import TILE_BYTES, TILES_PER_IPU
from vertices.ops.machine import check_elements
from vertices.ops.planner import Problem

MOST_WORK_FOR_EVERY_PATTERN = 100_000  # elements


def jobs(request: Request) -> list[Job]:
    is_planned = any(request.option(option.name) is not None for option in PLANNED)
    if request.option("command") != "multi-slice" or not is_planned:
        return request.jobs(selected(request))
    if request.fixes_cases:
        raise UsageError("--size, --set and their like choose calls of one vertex, and a planned operation has many")
    all_jobs = [_planned(request, format) for format in _formats(request) or [HALF]]
    return [job for job in all_jobs if request.is_named(job.name)]


def selected(request: Request) -> list[Variant]:
    formats, operation, update = _formats(request), _operation(request), request.option("update")
    if formats == [QUARTER] and operation:
        raise UsageError(f"{operation} does not take quarter, which can only be sliced and updated")
    vertex = None if update is None or operation else "MultiUpdate" if update else "MultiSlice"
    return [
        variant
        for variant in VARIANTS
        if variant.signature.arguments["T"] in (formats or MOVED)
        if vertex in (None, variant.signature.vertex) and operation in (None, variant.signature.arguments.get("op"))
    ]


def _formats(request: Request) -> list[Format]:
    formats = [format_of(name) for name in request.option("data_type") or ()]
    if request.option("command") == "multi-slice" and not set(MOVED).issuperset(formats):
        raise UsageError(f"--data-type is one of {', '.join(map(str, MOVED))}")
    return formats


def _operation(request: Request) -> str | None:
    if request.option("operation") in (None, "none"):
        return None
    if request.option("update") is False:
        request.note("--operation has no effect with --update=false")
        return None
    return request.options.operation


def _planned(request: Request, format: Format) -> Job:
    options = request.options
    shape = [length for part in options.shape or [[100, 9]] for length in part]
    if len(shape) != 2 or 0 in shape:
        raise UsageError(f"--shape must have 2 dimensions, neither of them 0, not {shape}")
    lookups = len(options.indices) if options.indices else 200 if options.num_indices is None else options.num_indices
    if options.num_indices not in (None, lookups) or (options.indices and options.index_pattern):
        raise UsageError("--indices leaves no use for --index-pattern, or for another --num-indices")
    operation = _operation(request) or ("update" if options.update else "slice")
    tiles = (options.ipus or 1) * (options.tiles_per_ipu or TILES_PER_IPU)
    case = PlannedCase(
        Problem(options.group_size or 1, shape[0], shape[1], lookups, format, operation, tiles),
        seed=1 if options.random_seed is None else options.random_seed,
        indices=tuple(options.indices) if options.indices else None,
        show_plan=True,
        compile_only=bool(options.compile_only),
        profile_dir=options.profile_dir,
    )
    case = _with_scale_and_metadata(request, slice_options.applied(request, case))
    problem = case.problem
    if case.plan.temporary_bytes > problem.memory_proportion * TILE_BYTES:
        request.note(f"no plan keeps to a memory proportion of {problem.memory_proportion:g}; this one comes nearest")
    if options.profile_dir:
        files.make_directory(options.profile_dir)
    if case.compile_only:
        return Job(case.vertex, lambda: [case])

    work = problem.groups * max(problem.rows, problem.lookups) * problem.columns
    check_elements("the base or the slices", work)
    is_small = work <= MOST_WORK_FOR_EVERY_PATTERN and case.plan.tiles * case.plan.lookupSerialSplit <= 100
    first, *others = options.index_pattern or (INDEX_PATTERNS if is_small and not options.indices else ["random"])
    cases = [
        replace(case, pattern=first),
        *(replace(case, pattern=each, show_plan=False, profile_dir=None) for each in others),
    ]
    return Job(case.vertex, lambda: cases)


def _with_scale_and_metadata(request: Request, case: PlannedCase) -> PlannedCase:
    options, problem = request.options, case.problem
    changes: dict[str, Any] = {}
    if problem.action == "ADD" and problem.format is not QUARTER:
        changes["scale_type"] = format_of(options.scale_type or problem.format)
        changes["scale"] = 1.0 if options.scale is None else options.scale
        if changes["scale_type"] not in SCALE_TYPES[problem.format]:
            raise UsageError(f"the scale of {problem.format} data cannot be {changes['scale_type']}")
        if not abs(changes["scale"]) <= changes["scale_type"].largest:
            raise UsageError(f"--scale {changes['scale']:g} is out of range for {changes['scale_type']}")
    elif options.scale is not None or options.scale_type:
        request.note("--scale and --scale-type have no effect except on an ADD")
    if problem.format is QUARTER:
        usual = ("F152", 1) if problem.action == "slice" else ("F143", 2)
        changes["metadata"] = (
            options.fp8_format or usual[0],
            usual[1] if options.fp8_scale is None else options.fp8_scale,
        )
    elif options.fp8_format or options.fp8_scale is not None:
        request.note("--fp8-format and --fp8-scale have no effect except on quarter data")
    return replace(case, **changes)
