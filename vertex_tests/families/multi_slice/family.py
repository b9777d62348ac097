"""The multi-slice family. With the flags of PopLibs' test, it runs one planned operation."""

from dataclasses import replace

from vertex_tests.families.multi_slice import plans, slice_options, variants
from vertex_tests.families.multi_slice.data import INDEX_PATTERNS
from vertex_tests.families.multi_slice.faults import CATALOGUE
from vertex_tests.families.multi_slice.options import COMMAND, Actions, Planned
from vertex_tests.families.multi_slice.planned import PlannedCase
from vertex_tests.results import files
from vertex_tests.spec.family import Family
from vertex_tests.spec.jobs import Job
from vertex_tests.spec.request import Choice, Request
from vertices.errors import UsageError
from vertices.families.multi_slice.table import MOVED, SCALE_TYPES
from vertices.model.formats import HALF, QUARTER, Format, format_of
from vertices.model.hardware import TILE_BYTES, TILES_PER_IPU
from vertices.ops.machine import check_elements
from vertices.ops.planner import Problem

MOST_WORK_FOR_EVERY_PATTERN = 100_000  # elements

VARIANTS = [replace(each, operation=plans.operation_for(each.name)) for each in variants.VARIANTS]


def _choose(request: Request) -> Choice:
    flags, is_ours = request.given.of(Actions), request.given.command == COMMAND.name
    formats = [format_of(name) for name in flags.data_type]
    if is_ours and not set(MOVED).issuperset(formats):
        raise UsageError(f"--data-type is one of {', '.join(map(str, MOVED))}")
    op, notes = None if flags.operation == "none" else flags.operation, []
    if op and flags.update is False:
        op, notes = None, ["--operation has no effect with --update=false"]

    if is_ours and request.given.among(Planned):
        if request.fixes_cases:
            raise UsageError(
                "--size, --set and their like choose calls of one vertex, and a planned operation has many"
            )
        action = op or ("update" if flags.update else "slice")
        jobs = [_planned(request, format, action, notes) for format in formats or [HALF]]
        return Choice(jobs=[job for job in jobs if request.is_named(job.name)], notes=notes)

    if formats == [QUARTER] and op:
        raise UsageError(f"{op} does not take quarter, which can only be sliced and updated")
    vertex = None if flags.update is None or op else "MultiUpdate" if flags.update else "MultiSlice"
    chosen = [
        variant
        for variant in VARIANTS
        if variant.signature.arguments["T"] in (formats or MOVED)
        if vertex in (None, variant.signature.vertex) and op in (None, variant.signature.arguments.get("op"))
    ]
    return Choice(chosen, notes=notes)


def _planned(request: Request, format: Format, action: str, notes: list[str]) -> Job:
    flags = request.given.of(Planned)
    shape = [length for part in flags.shape or [[100, 9]] for length in part]
    if len(shape) != 2 or 0 in shape:
        raise UsageError(f"--shape must have 2 dimensions, neither of them 0, not {shape}")
    lookups = len(flags.indices) or (200 if flags.num_indices is None else flags.num_indices)
    if flags.num_indices not in (None, lookups) or (flags.indices and flags.index_pattern):
        raise UsageError("--indices leaves no use for --index-pattern, or for another --num-indices")
    tiles = flags.ipus * (flags.tiles_per_ipu or TILES_PER_IPU)
    case = PlannedCase(
        Problem(flags.group_size, shape[0], shape[1], lookups, format, action, tiles),
        seed=request.seed,
        indices=flags.indices or None,
        show_plan=True,
        compile_only=flags.compile_only,
        profile_dir=flags.profile_dir,
    )
    case = _with_scale_and_metadata(flags, slice_options.applied(request.given, case, notes), notes)
    problem = case.problem
    if case.plan.temporary_bytes > problem.memory_proportion * TILE_BYTES:
        notes.append(f"no plan keeps to a memory proportion of {problem.memory_proportion:g}; this one comes nearest")
    if flags.profile_dir:
        files.make_directory(flags.profile_dir)
    if case.compile_only:
        return Job.of(case)

    work = problem.groups * max(problem.rows, problem.lookups) * problem.columns
    check_elements("the base or the slices", work)
    is_small = work <= MOST_WORK_FOR_EVERY_PATTERN and case.plan.tiles * case.plan.lookupSerialSplit <= 100
    first, *others = flags.index_pattern or (INDEX_PATTERNS if is_small and not flags.indices else ["random"])
    quiet = replace(case, show_plan=False, profile_dir=None)
    return Job.of(replace(case, pattern=first), *(replace(quiet, pattern=each) for each in others))


def _with_scale_and_metadata(flags: Planned, case: PlannedCase, notes: list[str]) -> PlannedCase:
    problem = case.problem
    if problem.action == "ADD" and problem.format is not QUARTER:
        scale, scale_type = 1.0 if flags.scale is None else flags.scale, format_of(flags.scale_type or problem.format)
        if scale_type not in SCALE_TYPES[problem.format]:
            raise UsageError(f"the scale of {problem.format} data cannot be {scale_type}")
        if not abs(scale) <= scale_type.largest:
            raise UsageError(f"--scale {scale:g} is out of range for {scale_type}")
        case = replace(case, scale=scale, scale_type=scale_type)
    elif flags.scale is not None or flags.scale_type:
        notes.append("--scale and --scale-type have no effect except on an ADD")
    if problem.format is QUARTER:
        format, power = ("F152", 1) if problem.action == "slice" else ("F143", 2)
        return replace(
            case, metadata=(flags.fp8_format or format, power if flags.fp8_scale is None else flags.fp8_scale)
        )
    if flags.fp8_format or flags.fp8_scale is not None:
        notes.append("--fp8-format and --fp8-scale have no effect except on quarter data")
    return case


FAMILY = Family.of(COMMAND, VARIANTS, choose=_choose, faults=CATALOGUE.faults)
