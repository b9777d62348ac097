"""From the flags of `norm` and `group-norm` to the norms that they run."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from vertex_tests.families.norms import data
from vertex_tests.families.norms.case import OPERATOR, name_of
from vertex_tests.families.norms.matrix import Norms
from vertex_tests.families.norms.options import GROUP_NORM, NORM, Layer
from vertex_tests.families.norms.variants import VARIANTS
from vertex_tests.spec.jobs import Job, Operation
from vertex_tests.spec.request import Choice, Request
from vertices.errors import UsageError
from vertices.families.catalogue import built_in
from vertices.model.formats import FLOAT, HALF, Format, format_of
from vertices.model.signature import look_up

TYPES = ((HALF, FLOAT), (HALF, HALF), (FLOAT, FLOAT))  # of the data and the partials


def choose(request: Request, kinds: Sequence[str]) -> Choice:
    """With a shape or a file, that one norm, as in the original. Otherwise the default matrix."""
    flags, seed = request.given.of(Layer), request.seed
    given = _given_shape_and_type(flags)
    if request.fixes_cases:
        if given:
            raise UsageError("--size, --set and their like choose calls of one vertex, and a norm has many")
        return Choice()
    of_groups = {"--num-groups": flags.num_groups, "--strided-channel-grouping": flags.strided_channel_grouping}
    idle = [flag for flag, value in of_groups.items() if value and not {"GN", OPERATOR} & set(kinds)]
    notes = [f"{flag} has no effect on {', '.join(kinds)}" for flag in idle]
    if given:
        shape, formats = given
        types = [(format, format_of(flags.partials_type or FLOAT)) for format in formats]
        jobs = [
            Job.of(*(norms.case(shape, 1, seed=seed, update_vertex=each) for each in norms.update_vertices))
            for norms in _selected(request, kinds, types, even_if_unused=True)
        ]
        return Choice(jobs=jobs, notes=notes)
    chosen = [] if _is_another_commands(request) else list(_selected(request, kinds, _types(request)))
    jobs = [Job.of(*list(norms.matrix(seed))[: 1 if request.brief else None]) for norms in chosen]
    operations = [Operation(_name(norms), norms.matrix, norms.strategy) for norms in chosen]
    return Choice(jobs=jobs, operations=operations, notes=notes)


def _name(norms: Norms) -> str:
    return name_of(norms.kind, norms.format, norms.partials)


def _is_another_commands(request: Request) -> bool:
    """A run of every family tests a ScaledAdd kernel by its own matrix, and not once more within each norm."""
    defined = request.inventory.defined
    if defined is None or request.given.only:
        return False
    return not any(variant.name in defined for variant in VARIANTS)


def _types(request: Request) -> list[tuple[Format, Format]]:
    flags = request.given.of(Layer)
    formats = [format_of(name) for name in flags.data_type or (HALF, FLOAT)]
    if partials := flags.partials_type:
        return [(format, format_of(partials)) for format in formats]
    if request.given.command in (NORM.name, GROUP_NORM.name) and not {HALF, FLOAT}.issuperset(formats):
        raise UsageError("the data type of a norm is half or float")
    return [types for types in TYPES if types[0] in formats]


def _selected(
    request: Request, kinds: Iterable[str], types: list[tuple[Format, Format]], even_if_unused: bool = False
) -> Iterator[Norms]:
    flags = request.given.of(Layer)
    fixed: dict[str, Any] = {
        "groups": flags.num_groups,
        "eps": flags.eps,
        "stable": flags.stable_algo_for_stats,
        "unbiased": flags.unbiased_var_estimate,
        "strided": flags.strided_channel_grouping,
        "tiles": flags.tiles_per_ipu,
        "pattern": flags.data_pattern,
        "learning_rate": flags.learning_rate,
        "fwd_in_file": flags.fwd_in_file,
        "bwd_in_file": flags.bwd_in_file,
        "profile": flags.profile,
        "compile_only": flags.compile_only,
    }
    fixed = {name: value for name, value in fixed.items() if value is not None}
    if not abs(fixed.get("learning_rate", 0)) <= HALF.largest:
        raise UsageError(f"--learning-rate must be finite in half, not {fixed['learning_rate']}")
    defined = request.inventory.defined
    uses_norm_kernels = defined is None or any(variant.name in defined for variant in VARIANTS)
    for kind in kinds:
        for format, partials in types:
            updates = () if kind == OPERATOR else _update_vertices(request, format)
            norms = Norms(kind, format, partials, updates or (None,), fixed)
            is_wanted = request.is_named(_name(norms)) and (kind != OPERATOR or partials is FLOAT)
            if is_wanted and (updates or uses_norm_kernels or even_if_unused):
                yield norms


def _update_vertices(request: Request, format: Format) -> tuple[str, ...]:
    """The ScaledAdd variants that can update parameters of this type: the one asked for, or else the user's."""
    suitable = {
        name: signature
        for name, signature in built_in().items()
        if signature.vertex.startswith("ScaledAdd") and all(signature.operands[each].format is format for each in "AB")
    }
    if asked := request.given.of(Layer).update_vertex:
        return (look_up(asked, suitable).name,)
    return tuple(name for name in suitable if name in (request.inventory.defined or ()))


def _given_shape_and_type(flags: Layer) -> tuple[tuple[int, ...], list[Format]] | None:
    paths = [path for path in (flags.fwd_in_file, flags.bwd_in_file) if path]
    if not paths:
        dims = tuple(length for part in flags.dims for length in part)
        return (dims, [format_of(name) for name in flags.data_type or [HALF]]) if dims else None
    if flags.dims or flags.data_type:
        raise UsageError("an input file sets the shape and the type, so --dims and --data-type cannot be given too")
    first, *others = tensors = [data.load(path) for path in paths]
    if any((other.shape, other.dtype.name) != (first.shape, first.dtype.name) for other in others):
        described = [
            f"{path} is {each.dtype.name} of the shape {each.shape}" for path, each in zip(paths, tensors, strict=True)
        ]
        raise UsageError(f"the input files do not match: {' and '.join(described)}")
    return first.shape, [format_of(first.dtype.name)]
