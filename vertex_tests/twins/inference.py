"""From a class to a variant like any other, whose lengths its twin measures and whose cases its twin has taken."""

import itertools
import statistics
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from random import Random

from vertex_tests.generate import scalars
from vertex_tests.judge.values.standards import Standard
from vertex_tests.spec.cases import VertexCase
from vertex_tests.spec.reasons import HeldAgainst, Reason, Uncompared, Untestable
from vertex_tests.spec.trial import Trial
from vertex_tests.spec.variant import Listing, Variant
from vertex_tests.twins import assumptions, domains
from vertex_tests.twins.draws import WANTED, Draws, Effort
from vertex_tests.twins.referees.function_referee import FunctionReferee
from vertex_tests.twins.referees.referee import PlainSideReferee, Referee, Workshop
from vertex_tests.twins.referees.revision_referee import RevisionReferee, why_not_comparable
from vertex_tests.twins.referees.twin_referee import TwinReferee
from vertex_tests.twins.roles import Point, Roles, is_whole
from vertex_tests.twins.survey import Stub, Survey
from vertex_tests.twins.twin import RuledOut, Twin
from vertices.backends.cpp.kernels import CppKernel
from vertices.errors import BrokenSide, NoCase, Unrunnable, WrongReference
from vertices.machine.devices import device_named
from vertices.machine.placement import Placement
from vertices.model import declared
from vertices.model.call import Size, spelled_dims
from vertices.model.fields import Count, Field, Operand, State
from vertices.model.formats import BOOL, FLOAT, HALF
from vertices.model.signature import MOST_ROWS, Signature

FEWEST_SIZES = 3
SIZES_FOR_DOMAINS = 6
LARGEST = 2**20  # of a size or an index

_USUAL = ("plain", "integers", "plain", "moderate", "plain", "normal", "integers", "ties", "plain", "positive", "grid")
_FIRST_TRIED = ("plain", "positive", "sorted")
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


def referee_for(variant: Variant, bench: Workshop) -> Referee:
    if variant.listing:  # another process may have inferred it
        return surveyed(variant.name, bench)[0]
    return PlainSideReferee(bench) if variant.has_a_standard else Referee(bench)


def _kind_of_referee(name: str, bench: Workshop) -> type[TwinReferee]:
    if bench.codelets.reference_of(name):
        return FunctionReferee
    return RevisionReferee if bench.settings.earlier and not why_not_comparable(name, bench) else TwinReferee


def surveyed(name: str, bench: Workshop, *, is_plain: bool = False) -> tuple[TwinReferee, Survey]:
    """The twin is the portable side, unless that has other fields or is of no use."""
    kind, device = _kind_of_referee(name, bench), device_named(bench.settings.device_type)
    signature = bench.codelets.classes[name][0]
    own = (bench.earlier if kind is RevisionReferee else bench.codelets).classes[name][1]
    if own.opaque:
        raise Untestable(f"no values can be drawn for {own.opaque}; call it with `load`, or give it a family")
    portable, objections = own.portable(), list[Untestable]()
    sides = [portable, own] if portable and _operands_of(portable) == _operands_of(own) else [own]
    for side in sides:
        try:
            survey = Survey(twin := Twin(signature, side, device, bench.watch), is_plain=is_plain)
        except Unrunnable as error:
            objections.append(Untestable(str(error)))
        except Untestable as error:
            objections.append(error)
        else:
            twin.shown.idle, twin.shown.counting = survey.idle, survey.counting()
            bench.referees[name] = referee = kind(bench, twin, survey.roles, pads_idle_calls=not is_plain)
            return referee, survey
    raise objections[0]


def _without_a_twin(name: str, bench: Workshop) -> Variant | None:
    """For assembly beside a stub, if its fields say all that there is to say of their lengths."""
    (signature, own), kernel = bench.codelets.classes[name], bench.kernels[name]
    vectors = [member for member in own.members.values() if member.shape in ("vector", "rows")]
    if kernel is own or kernel.traits.refusal or len(vectors) > 1 or not signature.results:
        return None
    if vectors and (vectors[0].shape == "rows" or not vectors[0].has_count or vectors[0].counted_in > 1):
        return None
    if vectors and any(is_whole(signature, each) for each in signature.scalars):  # it may be an index
        return None
    signature = signature if vectors else replace(signature, dims={"n": [1]})
    return Variant(signature, "auto", held_against=HeldAgainst.TWIN, uncompared=Uncompared.STUB)


def inferred(name: str, seed: int | None, bench: Workshop, *, is_plain: bool = False) -> Variant | Untestable:
    """With no seed it gets only a few sizes. An error is returned, because raising it would end the child."""
    if name not in bench.codelets.classes or (seed is not None and bench.kernels[name].traits.refusal):
        return Untestable(str(bench.kernels[name].traits.refusal))
    try:
        referee, survey = surveyed(name, bench, is_plain=is_plain)
        with referee.inferring():
            return _inferred(name, seed, referee, survey, bench)
    except Stub as error:
        return _without_a_twin(name, bench) or error
    except WrongReference as error:
        return Untestable(str(error))
    except BrokenSide as error:
        return Untestable(str(error), Reason.DOES_NOT_BUILD)
    except Untestable as error:
        return error


def _inferred(name: str, seed: int | None, referee: TwinReferee, survey: Survey, bench: Workshop) -> Variant:
    variant = _held_against(referee, variant_of(referee.twin, survey), bench)
    signature, roles, rng = variant.signature, survey.roles, Random(f"{name} {seed}")
    sizes = [size_of(signature, point) for point in survey.points]
    variant = _with_domains(replace(variant, listing=Listing(sizes)), referee, bench)
    signature = variant.signature
    effort = partial(_effort, variant, referee, bench)
    if referee.is_picky:
        legal = Draws(roles, limits_of(signature), survey.points, effort, Random(0)).found
        sizes = [size_of(signature, point) for point in legal] or sizes
    patterns, share, is_random = _patterns_taken(variant, sizes, referee, bench)
    listing = Listing(sizes, sizes, patterns)
    if is_random and not variant.uncompared:
        variant = replace(variant, uncompared=Uncompared.RANDOM)
    if seed is None:
        return replace(variant, listing=listing)
    draws = Draws(roles, limits_of(signature), survey.points, effort, rng)
    points = draws.complete()
    is_fixed = not (roles.dimensions or roles.ragged) or all(each.scalar for each in signature.operands.values())
    if len(points) < (1 if is_fixed else FEWEST_SIZES):
        found = "; ".join(spelled_dims(signature.named(size_of(signature, each))) for each in points)
        which = f"only those with {found}" if points else "none meets the options"
        raise Untestable(f"too few cases are legal: {which}", Reason.NO_LEGAL_CALL)
    sizes = [size_of(signature, _as_measured(referee, signature, point)) for point in points]
    samples = [(point, referee.lengths_at(signature, size_of(signature, point))) for point in points]
    assumes = [*assumptions.of_lengths(signature, roles, samples), *referee.twin.assumptions.texts()]
    light = sorted(sizes, key=sum)[: max(len(sizes) * 3 // 4, 1)]
    sizes += rng.choices(light, k=max(int(WANTED / max(share, 0.3)) - len(sizes), 0))
    listing = replace(listing, sizes=sizes, is_cut_short=draws.is_cut_short)
    return replace(variant, listing=listing, assumes=assumes)


def _with_domains(variant: Variant, referee: TwinReferee, bench: Workshop) -> Variant:
    """A float that a precondition confines is drawn from just its range."""
    assert variant.listing
    signature, sizes, fill = variant.signature, list(variant.listing.surveyed), referee.roles.fills[0]
    formats = {
        name: each.format
        for name, each in (signature.scalars | signature.free_vectors).items()
        if each.format in (HALF, FLOAT)
    }

    def takes(values: domains.Values) -> bool:
        """At some size, since a precondition may be about that too."""
        for size in sizes[:SIZES_FOR_DOMAINS]:
            given = {name: each if name in signature.scalars else (each,) for name, each in values.items()}
            case = VertexCase(variant, size, scalars.completed(signature, size, given, Random(0)))
            try:
                referee.prepared(bench.stage(variant, referee.call_of(case), Placement(), range(signature.workers)))
            except NoCase as error:
                if not error.assumes:
                    continue
            sizes.insert(0, sizes.pop(sizes.index(size)))
            return True
        return False

    reference = bench.codelets.reference_of(variant.name)
    hints = [
        *domains.numbers_in(bench.settings.requires),
        *(declared.constants_of(reference.function) if reference else ()),
    ]
    found = domains.confined(takes, formats, hints, {} if isinstance(fill, int) else fill) if formats else {}
    fields = {
        name: replace(each, domain=found[name]) if name in found else each for name, each in signature.fields.items()
    }
    return replace(variant, signature=replace(signature, fields=fields))


def _held_against(referee: TwinReferee, variant: Variant, bench: Workshop) -> Variant:
    name, variant = variant.name, replace(variant, held_against=referee.held_against)
    if reference := bench.codelets.reference_of(name):
        return replace(variant, tolerance=reference.tolerance)
    if isinstance(referee, RevisionReferee):
        return variant
    remark = why_not_comparable(name, bench) if bench.settings.earlier else None
    return replace(variant, uncompared=why_uncompared(referee.twin.kernel, name, bench), remark=remark or "")


def why_uncompared(twin: CppKernel, name: str, bench: Workshop) -> Uncompared | None:
    kernel, own = bench.kernels[name], bench.codelets.classes[name][1]
    portable = own.portable()
    if twin is own and portable and _operands_of(portable) == _operands_of(own):
        return Uncompared.STUB
    if isinstance(kernel, CppKernel) and kernel.code == twin.code:
        return Uncompared.ONE_SIDE
    return None


def is_its_own_standard(name: str, by: HeldAgainst, lines: Collection[tuple[str, int]], bench: Workshop) -> bool:
    """Its files may differ from those that it is held against, but not in these lines, which it has run."""
    kernel = bench.kernels[name]
    if by is HeldAgainst.REVISION:
        other = bench.earlier.kernels[name]
        if other.traits.digest == kernel.traits.digest:
            return True
        if isinstance(kernel, CppKernel) and kernel.called and kernel.called.linked.image.sites:
            return False  # the assembly that it calls may have changed
        return isinstance(kernel, CppKernel) and isinstance(other, CppKernel) and kernel.runs_the_same_as(other, lines)
    plain = kernel.portable() if isinstance(kernel, CppKernel) else None
    return isinstance(kernel, CppKernel) and plain is not None and kernel.runs_the_same_as(plain, lines)


def limits_of(signature: Signature) -> dict[str, int]:
    return {name: legal[-1] for name, legal in signature.dimensions.items()} | {"rows": signature.size_limit}


def variant_of(twin: Twin, survey: Survey) -> Variant:
    roles, of_the_class = survey.roles, twin.signature
    limits = dict.fromkeys(roles.dimensions, LARGEST)
    for name, each in of_the_class.fields.items():
        if name in roles.numbers:
            limits[roles.numbers[name]] = min(int(each.format.largest), 2**32 - 1)
        elif name in roles.steering:
            most = LARGEST if name in roles.words else min(int(each.format.largest), LARGEST)
            limits[f"{name}_min"] = limits[f"{name}_max"] = most
    limits |= {f"{name}_negative": 1 for name in roles.signed}
    dims: dict[str, Sequence[int]] = {"n": range(MOST_ROWS + 1)} if roles.ragged else {}
    dims |= {name: range(name.removesuffix("_factor") in roles.factors, most + 1) for name, most in limits.items()}
    signature = replace(
        of_the_class,
        fields={
            name: _in_its_role(name, each, roles, name in survey.changed) for name, each in of_the_class.fields.items()
        },
        dims=dims or {"n": [1]},
        declares_lengths=False,
        is_ragged=bool(roles.ragged),
    )
    return Variant(signature, "auto", has_a_standard=True)


def size_of(signature: Signature, point: Point) -> Size:
    if signature.has_rows:
        return (*(point[name] for name in signature.beside_rows), *point["rows"])
    return tuple(point.get(name, 1) for name in signature.dimensions)


def _in_its_role(name: str, field: Field, roles: Roles, is_changed: bool) -> Field:
    if is_changed and not isinstance(field, Operand):
        field = State(field.format, origin="")
    elif name in roles.numbers and name not in roles.signed and not isinstance(field, Operand):
        return Count(field.format, of=roles.numbers[name], origin="")
    if name in roles.numbers or name in roles.steering:
        return replace(field, derive=partial(roles.contents, name))
    return replace(field, values=(0, 1)) if field.format is BOOL and getattr(field, "scalar", True) else field


def _operands_of(kernel: CppKernel) -> list[tuple[str, str, object]]:
    return [(name, each.shape, each.shape == "value" or each.format.dtype) for name, each in kernel.members.items()]


def trial_of(variant: Variant, size: Size, pattern: str, seed: int, bench: Workshop) -> Trial:
    values = scalars.completed(variant.signature, size, {}, Random(seed), whole=pattern == "integers")
    call = bench.referees[variant.name].call_of(VertexCase(variant, size, values, pattern, seed=seed))
    return bench.stage(variant, call, Placement(), range(variant.signature.workers))


def _patterns_taken(
    variant: Variant, sizes: Sequence[Size], referee: TwinReferee, bench: Workshop
) -> tuple[list[str], float, bool]:
    """The patterns of data that the twin takes, how often it takes them, and whether its results are random."""
    settings, bench.settings = bench.settings, replace(bench.settings, requires=(), no_empty=False)
    taken, objection, turns, is_random = dict[str, float](), "", itertools.cycle(sizes), False
    try:
        for pattern in dict.fromkeys([*_USUAL, *_RARE]):
            tries = 3 if pattern in _USUAL else 1
            for seed in range(tries):
                try:
                    trial = trial_of(variant, next(turns), pattern, seed, bench)
                    first = _results(*referee.prepared(trial))
                    is_random |= pattern in _USUAL[:2] and first != _results(*referee.prepared(trial))
                    taken[pattern] = taken.get(pattern, 0) + 1 / tries
                except NoCase as error:
                    objection = "" if taken else error.why() if isinstance(error, RuledOut) else str(error)
    finally:
        bench.settings = settings
    if not taken:
        raise Untestable(
            f"its {referee.held_against} takes none of the data that was tried: {objection}", Reason.NO_LEGAL_CALL
        )
    patterns = [each for each in (*_USUAL * 3, *_RARE) if taken.get(each, 0) > max(taken.values()) / 2]
    return patterns, statistics.mean(taken[each] for each in patterns), is_random


def _results(trial: Trial, standard: Standard) -> object:
    return None if trial.is_standard_at_fault else [each.tobytes() for each in standard.results.values()]


def _effort(variant: Variant, referee: TwinReferee, bench: Workshop, point: Point) -> Effort:
    twin, size = referee.twin, size_of(variant.signature, point)
    before = twin.work
    with suppress(NoCase):
        lengths = referee.lengths_at(variant.signature, size)
        is_idle, elements = twin.leaves_empty(lengths, point), sum(map(sum, lengths.values()))
        if bench.settings.requires or elements > 2000 or max(map(len, lengths.values()), default=0) > 100:
            trial_of(variant, size, "zero" if not bench.settings.requires else "plain", 1, bench)
        if referee.is_picky and not any(_takes(variant, size, each, referee, bench) for each in _FIRST_TRIED):
            return Effort(twin.work - before)
        return Effort(twin.work - before, not (bench.settings.no_empty and is_idle), is_idle)
    return Effort(twin.work - before)


def _takes(variant: Variant, size: Size, pattern: str, referee: TwinReferee, bench: Workshop) -> bool:
    with suppress(NoCase):
        return bool(referee.prepared(trial_of(variant, size, pattern, len(pattern), bench)))
    return False


def _as_measured(referee: TwinReferee, signature: Signature, point: Point) -> Point:
    """Where something else decides the number of rows, the size should list just those that there are."""
    roles = referee.roles
    if not roles.ragged or ("n",) in roles.counts.values():
        return point
    first = roles.ragged[0]
    rows = referee.lengths_at(signature, size_of(signature, point))[first]
    return point | {"rows": tuple(each // point.get(f"{first}_factor", 1) for each in rows) or point["rows"]}
