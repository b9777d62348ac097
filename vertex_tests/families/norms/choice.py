"""From the flags of `norm` and `group-norm` to the norms that they run."""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

from vertex_tests.families.norms import data
from vertex_tests.families.norms.case import OPERATOR, name_of
from vertex_tests.families.norms.matrix import Norms
from vertex_tests.families.norms.variants import VARIANTS
from vertex_tests.spec.cases import Job
from vertex_tests.spec.request import Request
from vertex_tests.spec.variant import Operation
from vertices.errors import UsageError
from vertices.families.catalogue import built_in
from vertices.model.formats import FLOAT, HALF, Format, format_of
from vertices.model.signature import look_up

TYPES = ((HALF, FLOAT), (HALF, HALF), (FLOAT, FLOAT))  # of the data and the partials

_FIXED_BY = {
    "num_groups": "groups",
    "eps": "eps",
    "stable_algo_for_stats": "stable",
    "unbiased_var_estimate": "unbiased",
    "strided_channel_grouping": "strided",
    "tiles_per_ipu": "tiles",
    "data_pattern": "pattern",
    **{name: name for name in ("learning_rate", "fwd_in_file", "bwd_in_file", "profile", "compile_only")},
}


def operations(request: Request, kinds: Iterable[str]) -> list[Operation]:
    if _is_another_commands(request):
        return []
    return [
        Operation(_name(norms), norms.matrix, norms.strategy) for norms in _selected(request, kinds, _types(request))
    ]


def jobs(request: Request, kinds: list[str]) -> list[Job]:
    """With a shape or a file, that one norm, as in the original. Otherwise the default matrix."""
    seed = 1 if request.option("random_seed") is None else request.options.random_seed
    given = _given_shape_and_type(request)
    if request.fixes_cases:
        if given:
            raise UsageError("--size, --set and their like choose calls of one vertex, and a norm has many")
        return []
    for option in ("num_groups", "strided_channel_grouping"):
        if request.option(option) and not {"GN", OPERATOR} & set(kinds):
            request.note(f"--{option.replace('_', '-')} has no effect on {', '.join(kinds)}")
    if not given:
        found = operations(request, kinds)
        return [
            Job(each.name, partial(list, list(each.matrix(seed))[: 1 if request.brief else None])) for each in found
        ]
    shape, formats = given
    partials = format_of(request.option("partials_type") or FLOAT)
    return [
        Job(
            _name(norms),
            partial(list, [norms.case(shape, 1, seed=seed, update_vertex=each) for each in norms.update_vertices]),
        )
        for norms in _selected(request, kinds, [(format, partials) for format in formats], even_if_unused=True)
    ]


def _name(norms: Norms) -> str:
    return name_of(norms.kind, norms.format, norms.partials)


def _is_another_commands(request: Request) -> bool:
    """A run of every family tests a ScaledAdd kernel by its own matrix, and not once more within each norm."""
    defined = request.inventory.defined
    if defined is None or request.option("command") in ("norm", "group-norm") or request.option("only"):
        return False
    return not any(variant.name in defined for variant in VARIANTS)


def _types(request: Request) -> list[tuple[Format, Format]]:
    formats = [format_of(name) for name in request.option("data_type") or (HALF, FLOAT)]
    if partials := request.option("partials_type"):
        return [(format, format_of(partials)) for format in formats]
    if request.option("command") in ("norm", "group-norm") and not {HALF, FLOAT}.issuperset(formats):
        raise UsageError("the data type of a norm is half or float")
    return [types for types in TYPES if types[0] in formats]


def _selected(
    request: Request, kinds: Iterable[str], types: list[tuple[Format, Format]], even_if_unused: bool = False
) -> Iterator[Norms]:
    fixed: dict[str, Any] = {name: request.option(option) for option, name in _FIXED_BY.items()}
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
    if asked := request.option("update_vertex"):
        return (look_up(asked, suitable).name,)
    return tuple(name for name in suitable if name in (request.inventory.defined or ()))


def _given_shape_and_type(request: Request) -> tuple[tuple[int, ...], list[Format]] | None:
    paths = [path for path in map(request.option, ("fwd_in_file", "bwd_in_file")) if path]
    if not paths:
        dims = tuple(length for part in request.option("dims") or () for length in part)
        return (dims, [format_of(name) for name in request.option("data_type") or [HALF]]) if dims else None
    if request.option("dims") or request.option("data_type"):
        raise UsageError("an input file sets the shape and the type, so --dims and --data-type cannot be given too")
    first, *others = tensors = [data.load(path) for path in paths]
    if any((other.shape, other.dtype.name) != (first.shape, first.dtype.name) for other in others):
        described = [
            f"{path} is {each.dtype.name} of the shape {each.shape}" for path, each in zip(paths, tensors, strict=True)
        ]
        raise UsageError(f"the input files do not match: {' and '.join(described)}")
    return first.shape, [format_of(first.dtype.name)]
