"""From a class to a variant like any other, whose lengths its twin measures and whose cases its twin has taken."""

import itertools
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from random import Random
from typing import Protocol

from vertex_tests.generate import scalars
from vertex_tests.generate.inputs import call_of
from vertex_tests.judge.launcher import Launcher
from vertex_tests.judge.values.portable import results_of
from vertex_tests.options.groups import Settings
from vertex_tests.spec.cases import VertexCase
from vertex_tests.spec.request import Inventory
from vertex_tests.spec.trial import Trial
from vertex_tests.spec.variant import Variant
from vertex_tests.twins import twin as twins
from vertex_tests.twins.draws import WANTED, Draws, Effort
from vertex_tests.twins.roles import Point, Roles
from vertex_tests.twins.survey import Disowned, Survey, Untestable
from vertex_tests.twins.twin import Twin
from vertices.backends.cpp.kernels import CppKernel
from vertices.backends.protocol import Kernel, Watch
from vertices.errors import NoCase, Unrunnable
from vertices.machine.devices import device_named
from vertices.machine.placement import Placement
from vertices.model.call import Call, Size, spelled_dims
from vertices.model.fields import Count, Field, Operand, State
from vertices.model.formats import BOOL
from vertices.model.signature import MOST_ROWS, Signature

FEWEST_SIZES = 3
LARGEST = 2**20  # of a size or an index

_USUAL = ("plain", "integers", "plain", "moderate", "plain", "normal", "integers", "ties", "plain", "positive")
_RARE = (
    "negative",
    "zero",
    "constant",
    "sorted",
    "reversed",
    "first-peak",
    "last-peak",
    "spike",
    "small",
    "large",
    "special",
)


class Workshop(Protocol):
    """What inference needs of a bench."""

    settings: Settings
    watch: Watch
    inventory: Inventory
    kernels: dict[str, Kernel]
    classes: dict[str, tuple[Signature, CppKernel]]

    def stage(self, variant: Variant, call: Call, placement: Placement, order: Sequence[int]) -> Trial: ...
    def twin_launcher(self, twin: Kernel, trial: Trial) -> Launcher: ...


def surveyed(name: str, bench: Workshop) -> tuple[Twin, Survey]:
    """The twin is the portable side, unless that has other fields or is of no use."""
    (signature, own), device = bench.classes[name], device_named(bench.settings.device_type)
    portable, objections = own.portable(), []
    sides = [portable, own] if portable and _operands_of(portable) == _operands_of(own) else [own]
    for side in sides:
        try:
            survey = Survey(twin := Twin(signature, side, device, bench.watch))
        except (Untestable, Unrunnable) as error:
            objections.append(error)
            if isinstance(error, Disowned):
                break
        else:
            twins.at_work[name], twin.idle, twin.counting = twin, survey.idle, survey.counting()
            return twin, survey
    raise Untestable(str(objections[0]))


def inferred(name: str, seed: int | None, bench: Workshop) -> Variant | str:
    """Or why the class cannot be tested. With no seed it gets only a few sizes."""
    if name not in bench.classes or (seed is not None and bench.kernels[name].traits.refusal):
        return str(bench.kernels[name].traits.refusal)
    try:
        twin, survey = surveyed(name, bench)
    except Untestable as error:
        return str(error)
    variant = variant_of(twin, survey, bench.kernels[name])
    signature, roles, rng = variant.signature, survey.roles, Random(f"{name} {seed}")
    sizes = [size_of(signature, point) for point in survey.points]
    variant = replace(variant, surveyed=tuple(sizes))
    variant, share = _with_patterns(variant, sizes, twin, bench)
    if not share:
        return f"its twin takes none of the data that was tried: {variant.uncompared}"
    if seed is not None:
        limits = {key: legal[-1] for key, legal in signature.dimensions.items()} | {"rows": signature.size_limit}
        work = partial(_work, variant, twin, bench)
        points = Draws(roles, limits, survey.points, work, rng).complete()
        is_fixed = not (roles.dimensions or roles.ragged) or all(each.scalar for each in signature.operands.values())
        if len(points) < (1 if is_fixed else FEWEST_SIZES):
            found = "; ".join(spelled_dims(signature.named(size_of(signature, each))) for each in points)
            return f"too few cases are legal: {f'only those with {found}' if points else 'none meets the options'}"
        sizes = [size_of(signature, _as_measured(roles, signature, point)) for point in points]
        light = sorted(sizes, key=sum)[: max(len(sizes) * 3 // 4, 1)]
        sizes += rng.choices(light, k=max(int(WANTED / max(share, 0.3)) - len(sizes), 0))
    return replace(variant, extra_cases=[(size, {}) for size in sizes])


def variant_of(twin: Twin, survey: Survey, kernel: Kernel) -> Variant:
    roles, declared = survey.roles, twin.signature
    limits = dict.fromkeys(roles.dimensions, LARGEST)
    for name, each in declared.fields.items():
        for dimension in (
            roles.numbers.get(name),
            *(f"{name}_{end}" for end in ("min", "max") if name in roles.steering),
        ):
            limits |= (
                {dimension: min(int(each.format.largest), LARGEST if name in roles.steering else 2**32)}
                if dimension
                else {}
            )
    dims: dict[str, Sequence[int]] = {"n": range(MOST_ROWS + 1)} if roles.ragged else {}
    dims |= {name: range(name.removesuffix("_factor") in roles.factors, most + 1) for name, most in limits.items()}
    signature = replace(
        declared,
        fields={
            name: _in_its_role(name, each, roles, name in survey.changed) for name, each in declared.fields.items()
        },
        dims=dims or {"n": [1]},
        measure=partial(twins.measured, roles),
        is_ragged=bool(roles.ragged),
    )
    is_alone = isinstance(kernel, CppKernel) and kernel.code == twin.kernel.code
    uncompared = "its class has only one side" * (twin.kernel is kernel or is_alone)
    return Variant(signature, "auto", is_held_to_portable=True, uncompared=uncompared)


def unreached(variant: Variant) -> list[str]:
    """What no case of an inferred variant has."""
    fields = variant.signature.fields.items() if variant.signature.measure else ()
    signed = [name for name, each in fields if (each.derive or isinstance(each, Count)) and each.format.lowest]
    return [f"negative values of {', '.join(signed)} in {variant.signature.vertex}"] * bool(signed)


def size_of(signature: Signature, point: Point) -> Size:
    if signature.has_rows:
        return (*(point[name] for name in signature.beside_rows), *point["rows"])
    return tuple(point.get(name, 1) for name in signature.dimensions)


def _in_its_role(name: str, field: Field, roles: Roles, is_changed: bool) -> Field:
    if is_changed and not isinstance(field, Operand):
        field = State(field.format, origin="")
    elif name in roles.numbers and not isinstance(field, Operand):
        return Count(field.format, of=roles.numbers[name], origin="")
    if name in roles.numbers or name in roles.steering:
        return replace(field, derive=partial(roles.contents, name))
    return replace(field, values=(0, 1)) if field.format is BOOL and getattr(field, "scalar", True) else field


def _operands_of(kernel: CppKernel) -> list[tuple[str, str, object]]:
    return [(name, each.shape, each.shape == "value" or each.format.dtype) for name, each in kernel.members.items()]


def trial_of(variant: Variant, size: Size, pattern: str, seed: int, bench: Workshop) -> Trial:
    values = scalars.completed(variant.signature, size, {}, Random(seed), whole=pattern == "integers")
    call = call_of(VertexCase(variant, size, values, pattern, seed=seed))
    return bench.stage(variant, call, Placement(), range(variant.signature.workers))


def _with_patterns(variant: Variant, sizes: Sequence[Size], twin: Twin, bench: Workshop) -> tuple[Variant, float]:
    """Those that the twin takes, and how often it does. If there are none, `uncompared` says why."""
    settings, bench.settings = bench.settings, replace(bench.settings, requires=(), no_empty=False)
    taken, objection, turns, is_random = dict[str, float](), None, itertools.cycle(sizes), False
    try:
        for pattern in dict.fromkeys([*_USUAL, *_RARE]):
            tries = 3 if pattern in _USUAL else 1
            for seed in range(tries):
                try:
                    trial = trial_of(variant, next(turns), pattern, seed, bench)
                    vet: Callable[[], Trial] = partial(twins.vetted, trial, bench.twin_launcher(twin.kernel, trial))
                    first = vet()
                    is_random |= pattern in _USUAL[:2] and _results(first) != _results(vet())
                    taken[pattern] = taken.get(pattern, 0) + 1 / tries
                except NoCase as error:
                    objection = error
    finally:
        bench.settings = settings
    patterns = [
        each for each in (*_USUAL, *_USUAL, *_USUAL, *_RARE) if taken.get(each, 0) > max(taken.values(), default=0) / 2
    ]
    if not patterns:
        return replace(variant, uncompared=str(objection).rpartition("out: ")[2]), 0
    uncompared = variant.uncompared or "its twin draws random numbers" * is_random
    return replace(variant, patterns=patterns, uncompared=uncompared), sum(map(taken.__getitem__, patterns)) / len(
        patterns
    )


def _results(trial: Trial) -> object:
    assert trial.reference
    return [each.tobytes() for each in results_of(trial.call, trial.reference).values()]


def _work(variant: Variant, twin: Twin, bench: Workshop, point: Point) -> Effort:
    size, before = size_of(variant.signature, point), twin.accesses
    with suppress(NoCase):
        scope = scalars.scope_of_scalars(variant.signature, size, {})
        lengths = {name: scope.lengths(name) for name in variant.signature.operands}
        is_idle, elements = twin.leaves_empty(lengths, point), sum(map(sum, lengths.values()))
        if bench.settings.requires or elements > 2000 or max(map(len, lengths.values()), default=0) > 100:
            trial_of(variant, size, "zero" if not bench.settings.requires else "plain", 1, bench)
        return Effort(twin.accesses - before, not (bench.settings.no_empty and is_idle), is_idle)
    return Effort(twin.accesses - before)


def _as_measured(roles: Roles, signature: Signature, point: Point) -> Point:
    """Where something else decides the number of rows, the size should list just those that there are."""
    if not roles.ragged or ("n",) in roles.counts.values():
        return point
    first = roles.ragged[0]
    rows = scalars.scope_of_scalars(signature, size_of(signature, point), {}).lengths(first)
    return point | {"rows": tuple(each // point.get(f"{first}_factor", 1) for each in rows) or point["rows"]}
