"""A vertex's cycles at fixed sizes. They depend on no seed, so two runs can be compared."""

import re
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from random import Random

from vertex_tests.generate import matrix, scalars, sizes
from vertex_tests.generate.crossing import with_value
from vertex_tests.generate.partial_cases import PartialCase
from vertex_tests.run.bench import Bench
from vertex_tests.run.session import Session
from vertex_tests.spec.cases import VertexCase
from vertex_tests.spec.variant import Listing, Variant
from vertices.backends.protocol import Kernel, few_steps
from vertices.errors import NoCase, Unrunnable, UsageError
from vertices.machine.cycles import cycles_of
from vertices.machine.launch import Endless, LaunchRequest
from vertices.machine.placement import Placement, place
from vertices.model.call import Size, check_size
from vertices.model.signature import MOST_ROWS

LENGTHS = (*range(1, 17), 23, 24, 25, 47, 48, 49, 96, 97, 240, 960, 1920)  # each tail, and the steady state
FEW = (2, 8, 48)  # for the other dimensions, and the other placement
MOST_STEPS = 2**23  # a call that takes more is not timed, because it may be one that hangs

_AMPLE, _TIGHT = Placement("far", shuffle=2), Placement()  # a kernel's fast path, and its slow one


def of(variant: Variant, session: Session, known: Collection[str] = ()) -> tuple[dict[str, int], dict[str, int]]:
    """The cycles by size; and by line, the bundles that were issued. A kernel that ends its process has none.

    `known` are the sizes of a baseline. An inferred variant gets those too, since its own may change with its twin.
    """
    try:
        return session.ask(partial(_timed, variant, known))
    except Unrunnable:
        return {}, {}


def of_the_revision(variant: Variant, session: Session) -> dict[str, int]:
    try:
        return session.ask(partial(_timed_as_it_was, variant))
    except Unrunnable:
        return {}


def _timed_as_it_was(variant: Variant, bench: Bench) -> dict[str, int]:
    kernel = bench.earlier.kernels.get(variant.name)
    return _timed(variant, (), bench, kernel)[0] if kernel and not (kernel.traits.refusal or variant.remark) else {}


def _timed(
    variant: Variant, known: Collection[str], bench: Bench, kernel: Kernel | None = None
) -> tuple[dict[str, int], dict[str, int]]:
    kernel = kernel or bench.kernel_for(variant)
    cycles, issued, signature = dict[str, int](), Counter[str](), variant.signature
    most_steps = MOST_STEPS
    for case in (*_cases(variant, bench), *filter(None, (_case_at(each, variant) for each in known))):
        label = ",".join(f"{name}={value}" for name, value in _named(case).items())
        if case.placement == _TIGHT:
            label += " near"
        if label in cycles:
            continue
        with suppress(NoCase):
            trial = bench.stage(variant, bench.call_of(case), case.placement, range(signature.workers))
            if not kernel.traits.demands.are_met_by(signature, trial.call.lengths, trial.addresses):
                addresses = place(signature, trial.call.lengths, case.placement, kernel.traits.demands)
                trial = replace(trial, addresses=addresses)
            request = LaunchRequest(trial.order, counts_lines=case.placement == _TIGHT, most_steps=most_steps)
            if isinstance((result := bench.launcher(kernel, trial).launch(request)).error, Endless):
                most_steps = few_steps(trial.call.elements)
            elif not result.error:
                cycles[label] = cycles_of(result)[0]
                for source, _, count in result.line_counts:
                    issued[source] += count
    return cycles, dict(+issued)


def _named(case: VertexCase) -> dict[str, object]:
    signature = case.variant.signature
    named: dict[str, object] = {
        name: value for name, value in signature.named(case.size).items() if value or not name.endswith("_negative")
    }
    return named | ({"rows": "/".join(map(str, signature.rows_of(case.size)[:4]))} if signature.has_rows else {})


def _case_at(label: str, variant: Variant) -> VertexCase | None:
    """By the order of its numbers, because a field may have been renamed."""
    signature, (words, _, near) = variant.signature, label.partition(" ")
    given = dict(each.partition("=")[::2] for each in words.split(","))
    if not variant.listing or not all(re.fullmatch(r"[\d/]*", each) for each in given.values()):
        return None
    names = signature.beside_rows if signature.has_rows else list(signature.dimensions)
    try:
        rows = [int(each) for each in given.pop("rows", "").split("/") if each] if signature.has_rows else []
        count = int(given.pop("n", 0)) if signature.has_rows else 0
        numbers = [int(each) for each in given.values()]
        numbers += [0 for name in names[len(numbers) :] if name.endswith("_negative")]
        if len(numbers) != len(names) or count > MOST_ROWS or (count > len(rows) and len(set(rows[1:])) != 1):
            return None
        check_size(signature, size := (*numbers, *(rows + rows[-1:] * count)[:count]))
    except (ValueError, UsageError):
        return None
    values = scalars.completed(signature, size, {}, Random(0))
    return VertexCase(variant, size, values, variant.listing.patterns[0], _TIGHT if near else _AMPLE)


def _cases(variant: Variant, bench: Bench) -> Iterator[VertexCase]:
    signature = variant.signature
    fixed = matrix.Fixed.under(bench.settings, demands=bench.inventory.demands_of(variant))
    for placement, lengths in ((_AMPLE, LENGTHS), (_TIGHT, (*FEW, 97))):
        if variant.listing:
            for size in _listed(variant, variant.listing, lengths, bench):
                values = scalars.completed(signature, size, {}, Random(0))
                yield VertexCase(variant, size, values, variant.listing.patterns[0], placement)
            continue
        for n in lengths:
            if case := matrix.sample(
                variant, PartialCase(sizes.of_length(signature, n, Random(0)), "plain", variant.paths[0]), fixed
            ):
                yield replace(case, placement=placement)


def _listed(variant: Variant, listing: Listing, lengths: tuple[int, ...], bench: Bench) -> Iterator[Size]:
    """Along each dimension, from a size that is small and legal."""
    signature = variant.signature
    names = signature.beside_rows if signature.has_rows else list(signature.dimensions)
    axes = [
        (at, signature.dimensions[name])
        for at, name in enumerate(names)
        if not name.endswith(("_min", "_max", "_factor", "_negative"))
    ]
    if signature.has_rows:
        axes.append((len(names), signature.row_lengths))
    bases = sorted(listing.surveyed, key=lambda size: (0 in size, sum(size), size))
    # A precondition may rule the least sizes out, but seldom multiples of eight.
    eights = tuple(8 if at in dict(axes) else value for at, value in enumerate(bases[0]))
    base = next((each for each in (*bases, eights) if _is_legal(variant, each, bench)), bases[0])
    yield base
    for at, legal in axes:
        yield from (
            with_value(base, at, n)
            for n in (lengths if len(axes) < 3 else sorted({*FEW, *lengths[::4]}))
            if n in legal and at < len(base)
        )


def _is_legal(variant: Variant, size: Size, bench: Bench) -> bool:
    case = VertexCase(variant, size, scalars.completed(variant.signature, size, {}, Random(0)))
    with suppress(NoCase):
        return bool(bench.stage(variant, bench.call_of(case), _TIGHT, (0,)))
    return False
