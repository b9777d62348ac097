"""Passes the values of an elementwise formula in blocks: many small cases end to end, a large one in parts."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from vertex_tests.numerics import latitude
from vertex_tests.numerics.comparison import arithmetic_for, within_bound
from vertex_tests.numerics.expression import Node
from vertex_tests.numerics.intervals import Arithmetic
from vertex_tests.numerics.terms import Leaf, Term
from vertex_tests.options.groups import Settings
from vertex_tests.spec import expectation
from vertex_tests.spec.trial import Trial
from vertex_tests.spec.variant import Variant
from vertices.errors import UsageError
from vertices.model.formats import Array, Format

BLOCK = 12_000  # elements at once: enough to hide NumPy's cost for each call, and few enough to stay in the cache


class _Result(NamedTuple):
    position: int  # of its case
    term: Term
    leaves: list[Array]
    actual: Array


class _Form(NamedTuple):
    """What results must share to be judged together."""

    tree: Hashable
    format: Format
    arithmetic: Arithmetic | None
    ulps: float


class _NotElementwise(Exception):
    pass


def applies(variant: Variant, settings: Settings) -> bool:
    """Any other setting changes the verdict on values, or needs it at once."""
    others = (settings.no_shortcuts, settings.ignore_data, settings.debug, settings.stochastic_rounding is not None)
    return settings.oracle == "bound" and not any(others) and _has_a_plain_formula(variant)


def passed(cases: Sequence[tuple[Trial, Mapping[str, Array]]], ulps: float) -> list[int | None]:
    """For each trial and its outputs: how many elements are unconstrained, or None if any needs a closer look."""
    counts: list[int | None] = [None] * len(cases)
    alike, declined = defaultdict[_Form, list[_Result]](list), set[Variant]()
    with np.errstate(all="ignore"):
        for position, (trial, outputs) in enumerate(cases):
            try:
                for form, term, leaves, name in [] if trial.variant in declined else list(_parts_of(trial, ulps)):
                    alike[form].append(_Result(position, term, leaves, outputs[name]))
                    counts[position] = 0
            except (_NotElementwise, UsageError):  # the full checks will meet the error again
                declined.add(trial.variant)
        for form, results in alike.items():
            for result, count in _judged(results, form):
                so_far = counts[result.position]
                counts[result.position] = None if count is None or so_far is None else so_far + count
    return counts


def _parts_of(trial: Trial, ulps: float) -> Iterator[tuple[_Form, Term, list[Array], str]]:
    variant, terms = trial.variant, expectation.terms(trial.variant, trial.call)
    outputs, ulps = variant.signature.outputs, ulps + (variant.tolerance.ulps if variant.tolerance else 0)
    if type(terms) is not dict or terms.keys() != outputs.keys():
        raise _NotElementwise
    for name, term in terms.items():
        leaves: list[Array] = []
        tree = _tree(term, trial.call.values[name].shape, leaves)
        if isinstance(term, Leaf) or not any(leaf.ndim for leaf in leaves):
            raise _NotElementwise
        yield _Form(tree, outputs[name].format, variant.arithmetic, ulps), term, leaves, name


@lru_cache(maxsize=64)
def _has_a_plain_formula(variant: Variant) -> bool:
    signature = variant.signature
    if not variant.formula or variant.reference or variant.accept or signature.results != signature.outputs:
        return False
    return all(each.format.is_float and not getattr(each, "mask", None) for each in signature.outputs.values())


def _tree(node: object, shape: tuple[int, ...], leaves: list[Array]) -> Hashable:
    """All of a term but its operands' values, which are added to the leaves."""
    if isinstance(node, Leaf):
        if node.format and node.stored.shape in ((), shape):
            leaves.append(node.stored)
            return node.format, node.stored.ndim
        if not node.stored.ndim and node.stored.dtype.kind in "biuf":
            return float(node.stored).hex()
    elif isinstance(node, Term) and node.operands and node.operator.elementwise:
        return node.operator, node.detail, *[_tree(operand, shape, leaves) for operand in node.operands]
    raise _NotElementwise


def _rebuilt(node: Node, leaves: Iterator[Array]) -> Term:
    if isinstance(node, Leaf):
        return Leaf(next(leaves), node.name, node.format) if node.format else node
    return Term(node.operator, *[_rebuilt(operand, leaves) for operand in node.operands], detail=node.detail)


def _part(result: _Result, elements: slice) -> _Result:
    leaves = [leaf[elements] if leaf.ndim else leaf for leaf in result.leaves]
    return _Result(result.position, _rebuilt(result.term, iter(leaves)), leaves, result.actual[elements])


def _judged(results: list[_Result], form: _Form) -> Iterator[tuple[_Result, int | None]]:
    arithmetic, few, elements = arithmetic_for(form.arithmetic, form.format, False), list[_Result](), 0
    for result in results:
        if len(result.actual) > BLOCK // 4:
            yield result, _judged_alone(result, form, arithmetic)
            continue
        few.append(result)
        if (elements := elements + len(result.actual)) > BLOCK:
            yield from _judged_together(few, form, arithmetic)
            few, elements = [], 0
    yield from _judged_together(few, form, arithmetic) if few else ()


def _judged_together(
    results: list[_Result], form: _Form, arithmetic: Arithmetic
) -> Iterator[tuple[_Result, int | None]]:
    lengths = np.array([len(result.actual) for result in results])
    owners = np.repeat(np.arange(len(results)), lengths)
    leaves = [
        np.concatenate(parts) if parts[0].ndim else np.array(parts).repeat(lengths)
        for parts in zip(*[result.leaves for result in results], strict=True)
    ]
    term, actual = _rebuilt(results[0].term, iter(leaves)), np.concatenate([result.actual for result in results])
    # A NaN brings in the liberties that span a case: a scale of zero may drop it, and a maximum must treat all alike.
    alone, wavers = np.zeros(len(results), bool), latitude.may_waver(term)
    for owner in set(owners[np.logical_or.reduce([np.isnan(leaf) for leaf in leaves])].tolist()):
        alone[owner] = wavers or latitude.may_drop_a_nan(results[owner].term, arithmetic)
    verdict = within_bound(term, actual, form.format, arithmetic, form.ulps, among=~alone[owners])
    wrong, unconstrained = (np.bincount(owners[each], None, len(results)) for each in (verdict.wrong, verdict.open_at))
    for result, is_alone, is_wrong, count in zip(results, alone, wrong, unconstrained.tolist(), strict=True):
        yield result, _judged_alone(result, form, arithmetic) if is_alone else None if is_wrong else count


def _judged_alone(result: _Result, form: _Form, arithmetic: Arithmetic) -> int | None:
    """Block by block, unless a maximum or a minimum ties its elements together."""
    step, count = max(len(result.actual), 1) if latitude.may_waver(result.term) else BLOCK, 0
    for part in (_part(result, slice(start, start + step)) for start in range(0, len(result.actual), step)):
        verdict = within_bound(part.term, part.actual, form.format, arithmetic, form.ulps)
        if len(verdict.wrong):
            return None
        count += verdict.unconstrained
    return count
