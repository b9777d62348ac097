"""From the flags that choose cases to jobs. What would stop a run half way is refused here."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from vertex_tests.generate import crossing, matrix, patterns, shapes, sizes
from vertex_tests.generate.crossing import OPEN
from vertex_tests.generate.matrix import Fixed
from vertex_tests.generate.scalars import scope_of_scalars
from vertex_tests.options.groups import Cases
from vertex_tests.spec.cases import spelled
from vertex_tests.spec.jobs import Deferred, Job
from vertex_tests.spec.request import Choice, Request
from vertex_tests.spec.variant import Variant
from vertices.errors import UsageError, unknown
from vertices.machine.placement import STYLES, Placement, place
from vertices.model import declared
from vertices.model.call import Size, check_size, spelled_dims
from vertices.model.formats import QUARTER
from vertices.model.signature import MOST_ROWS, Signature

MOST_CASES = 5_000_000


def matrix_jobs(request: Request, choice: Choice) -> tuple[list[Job], list[str]]:
    """A job for each selected variant, and notes on the flags."""
    selected = request.select(choice.variants)
    check_settable(request, selected)
    plans = [(variant, _fixed(request, variant, fixed_values(request, choice, variant))) for variant in selected]
    counts = (
        math.prod(map(len, sizes.legal(variant.signature))) if request.every_size else fixed.count()
        for variant, fixed in plans
    )
    if (count := sum(counts)) > MOST_CASES:
        raise UsageError(f"these options make about {count:,} cases, and a run is limited to {MOST_CASES:,}")
    notes = [note for variant, fixed in plans for note in _vetted(request, variant, fixed)]
    for plan in (excluded := [each for each in plans if leaves_no_case(*each)]):
        variant, fixed = plan
        why = f"{variant.name}: `requires` at {declared.place_of(variant.signature.requires)} leaves no case"
        if len(excluded) == len(plans) or not fixed.fixes_cases:
            raise UsageError(f"{why} of those that the options ask for" if fixed.fixes_cases else why)
        plans.remove(plan)
        notes.append(why)
    return [job_of(variant, fixed, bool(request.settings.coverage)) for variant, fixed in plans], notes


def leaves_no_case(variant: Variant, fixed: Fixed) -> bool:
    return bool(variant.signature.requires) and not any(
        matrix.vertex_cases(variant, replace(fixed, is_a_users_kernel=False))
    )


def job_of(variant: Variant, fixed: Fixed, wants_coverage: bool = False) -> Job:
    """A run of just a few sizes is not meant to reach every line."""
    is_searched = fixed.is_a_users_kernel and not fixed.sizes
    more = matrix.Exploration(variant, fixed) if is_searched and not fixed.every_size else None
    return Job(variant.name, partial(Deferred, matrix.cases, variant, fixed), is_searched or wants_coverage, more)


def fixed_values(request: Request, choice: Choice, variant: Variant) -> dict[str, Sequence[Any]]:
    """By the family's own flags, and by --set."""
    assigned: dict[str, list[Any]] = {}
    for name, value in request.given.of(Cases).set:
        if name in variant.signature.fields and _is_settable(variant.signature, name):
            assigned.setdefault(name, []).append(value)
    return {**choice.scalars(variant), **assigned}


def check_settable(request: Request, variants: Sequence[Variant]) -> None:
    settable = {
        name
        for signature in (variant.signature for variant in variants)
        for name, field in signature.fields.items()
        if not field.derive and _is_settable(signature, name)
    }
    for name, _ in request.given.of(Cases).set:
        if variants and name not in settable:
            raise unknown("field for --set:", name, sorted(settable))


def _is_settable(signature: Signature, name: str) -> bool:
    """A count is, unless it tells a plain `n` or the number of rows."""
    return name not in signature.counts or signature.counts[name] in (
        signature.beside_rows if signature.has_rows else signature.dims
    )


def _fixed(request: Request, variant: Variant, values: Mapping[str, Sequence[Any]]) -> Fixed:
    flags = request.given.of(Cases)
    return Fixed.under(
        request.settings,
        sizes=[_as_listed(variant, _size_for(variant, size)) for size in flags.size],
        values=values,
        patterns=[_pattern(variant, text) for text in flags.pattern],
        placements=[_placement(text) for text in flags.placement],
        orders=flags.worker_order,
        align_starts=flags.align_start,
        offset=flags.offset_operands,
        demands=request.inventory.demands_of(variant),
        seed=request.seed,
        brief=request.brief,
        is_a_users_kernel=variant.name in (request.inventory.defined or ()),
        every_size=request.every_size,
    )


def _vetted(request: Request, variant: Variant, fixed: Fixed) -> Iterator[str]:
    """Notes on what the flags will not do as given."""
    signature = variant.signature
    if request.settings.oracle != "bound" and signature.emulator is None:
        raise UsageError(f"--oracle {request.settings.oracle} is for built-in families, and {variant.name} is not")
    if request.settings.reenacts and not variant.original:
        yield ("PopLibs tests only whole operations here; calls of a single vertex are judged by the bound")
    if fixed.orders and variant.lockstep:
        yield f"--worker-order has no effect on {signature.vertex}, whose workers run in lock step"
    if fixed.sizes and signature.requires and (left_out := fixed.count() - _count_cases(variant, fixed)):
        yield f"`requires` excludes {left_out} of the {fixed.count()} cases of {variant.name} that the options ask for"
    alignments = {slot.name: slot.alignment for slot in fixed.demands.slots_of(signature)}
    for start in fixed.align_starts:
        for name, operand in signature.operands.items():
            if not operand.scalar and start % (alignment := alignments[name]):
                yield (f"--align-start {start} is rounded down for operands that declare {alignment}-byte alignment")
    for name in fixed.values.keys() & signature.scalars.keys():
        format = signature.fields[name].format
        for value in fixed.values[name]:
            if isinstance(value, tuple) or not (format.is_float or abs(value) < 2**64):
                raise UsageError(f"{variant.name}: {name} is one {format.name}, and cannot be {value}")
            if not (format.is_float or (format.lowest <= value <= format.largest and value % 1 == 0)):
                yield f"{name} = {value:g} is rounded and wrapped where it is {format}"
            if format.is_float and format.largest < abs(value) < float("inf"):
                yield (f"{name} = {value:g} saturates at ±{format.largest:g} where it is {format}")
    for name in fixed.values.keys() & signature.operands.keys():
        format = signature.fields[name].format
        elements = (each for value in fixed.values[name] for each in (value if isinstance(value, tuple) else [value]))
        for each in () if format.is_float or format is QUARTER else elements:
            if not (format.lowest <= each <= format.largest and each % 1 == 0):
                yield f"{name} has {each:g}, which is rounded and wrapped where it is {format}"
    for name in fixed.values.keys() & signature.counts.keys():
        if illegal := [
            each
            for each in fixed.values[name]
            if not isinstance(each, float) or each % 1 or int(each) not in signature.dimensions[signature.counts[name]]
        ]:
            raise UsageError(f"{variant.name}: {name} cannot be {spelled(illegal[0])}")
    for size in dict.fromkeys(fixed.sizes):
        check_size(signature, crossing.completed(signature, size, {}, min))
    if fixed.sizes and signature.declares_lengths:
        _check_the_largest_fit(variant, fixed)


def _count_cases(variant: Variant, fixed: Fixed) -> int:
    return sum(1 for _ in matrix.vertex_cases(variant, fixed))


def _check_the_largest_fit(variant: Variant, fixed: Fixed) -> None:
    signature = variant.signature
    for size in {max(fixed.sizes, key=sum), max(fixed.sizes, key=len)}:
        if not (case := next(matrix.vertex_cases(variant, replace(fixed, sizes=[size])), None)):
            continue
        scope = scope_of_scalars(signature, case.size, case.values)
        lengths = {name: scope.lengths(name) for name in signature.operands}
        place(signature, lengths, case.placement, fixed.demands, fixed.over_read)


def _size_for(variant: Variant, size: Any) -> Size:
    """A vertex without rows takes the first of a list, or all of a rectangle."""
    names = list(variant.signature.dimensions)
    if beside := variant.signature.beside_rows:
        named = size if isinstance(size, dict) else {"rows": size}
        if "rows" not in named or named.keys() - {*beside, "rows"}:
            raise UsageError(f"{variant.name} takes --size {''.join(f'{name}=…,' for name in beside)}rows=[a,b,c]")
        return (*(named.get(name, OPEN) for name in beside), *_rows(variant, named["rows"]))
    if variant.signature.has_rows and (not isinstance(size, dict) or size.keys() == {"rows"}):
        return _rows(variant, size["rows"] if isinstance(size, dict) else size)
    if isinstance(size, dict):
        if (
            variant.signature.has_rows
            or size.keys() - {*names}
            or not all(isinstance(each, int) for each in size.values())
        ):
            example = "[a,b,c]" if variant.signature.has_rows else ",".join(f"{name}=…" for name in names)
            raise UsageError(f"{variant.name} takes --size {example}, not {spelled_dims(size)}")
        return tuple(size.get(name, OPEN) for name in names)
    if len(names) > 1:
        if names[0] == "n":  # as for any vertex with an n
            return (size[0] * size[1] if isinstance(size, tuple) else [*size, 0][0], *[OPEN] * (len(names) - 1))
        return _size_for(variant, dict(zip(names if len(size) == len(names) else "n", size, strict=False)))
    return (size[0] * size[1] if isinstance(size, tuple) else [*size, 0][0],)


def _as_listed(variant: Variant, size: Size) -> Size:
    """In an inferred variant, the dimensions that are left open get the values of a legal size."""
    legal = variant.listing.surveyed[0] if variant.listing else ()
    return tuple(legal[axis] if value == OPEN and legal else value for axis, value in enumerate(size))


def _rows(variant: Variant, size: Any) -> Size:
    if not isinstance(size, tuple):
        return tuple(size) if isinstance(size, list) else (size,)
    if size[0] > MOST_ROWS:
        raise UsageError(f"{variant.name}: {size[0]:,} rows do not fit a tile")
    return (size[1],) * size[0]


def _pattern(variant: Variant, text: str) -> str:
    pattern, _, only = text.partition(":")
    if line := re.fullmatch(r"(.*)@[rc]-?[0-9]{1,9}", pattern):
        if line[1] not in shapes.FOR_A_LINE:
            raise unknown("pattern for one row or column:", line[1], shapes.FOR_A_LINE)
    elif lone := re.fullmatch(r"(.*)@-?[0-9]{1,9}", pattern):
        if lone[1] not in shapes.AT_ONE_PLACE:
            raise unknown("pattern for one element:", lone[1], shapes.AT_ONE_PLACE)
    elif pattern not in (*patterns.PATTERNS, patterns.ORIGINAL):
        raise unknown("pattern", pattern, patterns.PATTERNS)
    if only and only not in variant.signature.operands:
        raise unknown(f"operand of {variant.name}:", only, variant.signature.operands)
    return text


def _placement(text: str) -> Placement:
    parts = re.fullmatch(r"([a-z]+)(-reversed)?(?::([0-9]{1,18}))?", text.lower())
    if not parts or parts[1] not in STYLES:
        raise UsageError(f"a placement is STYLE[-reversed][:N], with STYLE one of {', '.join(STYLES)}; not {text!r}")
    return Placement(parts[1], bool(parts[2]), int(parts[3] or 0))
