"""Judges an elementwise formula in blocks of one size: many small cases end to end, and a large one in parts."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Mapping
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from vertex_tests.judge.quick import usual
from vertex_tests.numerics import latitude
from vertex_tests.numerics.expression import Node
from vertex_tests.numerics.intervals import Arithmetic
from vertex_tests.numerics.terms import Leaf, Term
from vertex_tests.numerics.verdict import arithmetic_for, within_bound
from vertex_tests.spec import expectation
from vertex_tests.spec.findings import Outcome
from vertex_tests.spec.settings import Settings
from vertex_tests.spec.trial import Trial
from vertex_tests.spec.variant import Variant
from vertices.model.formats import Array, Format

BLOCK = 12_000  # elements at once: enough to hide NumPy's cost for each call, and few enough to stay in the cache
WORTH_SIFTING = 4000  # elements


class _Result(NamedTuple):
    outcome: Outcome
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


Claim = Callable[[Mapping[str, Array], Outcome], None]  # hands over a case's outputs, and its outcome to complete


class Together:
    """Each element gets the verdict that it would get in its own case."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._waiting: dict[_Form, list[_Result]] = defaultdict(list)
        self._declined: set[Variant] = set()  # whose formulas would only be evaluated twice
        # Each of these adds something to a case's outcome that depends on its values' verdict.
        extras = (settings.ignore_data, settings.debug, settings.compare_cycles)
        self._is_wanted = settings.oracle == "bound" and settings.stochastic_rounding is None and not any(extras)

    def claim(self, trial: Trial) -> Claim | None:
        """If the trial's values can be judged here. Its outcome is then not final until `doubted` has been asked."""
        variant, call = trial.variant, trial.call
        if not (self._is_wanted and _has_a_plain_formula(variant)) or variant in self._declined:
            return None
        with np.errstate(all="ignore"):
            terms, outputs = expectation.terms(variant, call), variant.signature.outputs
        if type(terms) is not dict or terms.keys() != outputs.keys():
            return None
        ulps, claimed = self._settings.ulps + (variant.tolerance.ulps if variant.tolerance else 0), []
        try:
            for name, term in terms.items():
                leaves: list[Array] = []
                tree = _tree(term, call.values[name].shape, leaves)
                if isinstance(term, Leaf) or not any(leaf.ndim for leaf in leaves):
                    raise _NotElementwise
                claimed.append((name, _Form(tree, outputs[name].format, variant.arithmetic, ulps), term, leaves))
        except _NotElementwise:
            self._declined.add(variant)
            return None

        def hand_over(results: Mapping[str, Array], outcome: Outcome) -> None:
            for name, form, term, leaves in claimed:
                self._waiting[form].append(_Result(outcome, term, leaves, results[name]))
                outcome.elements += len(results[name])

        return hand_over

    def doubted(self) -> list[Outcome]:
        """Completes the outcomes, and returns those in which a value is wrong."""
        waiting, self._waiting = self._waiting, defaultdict(list)
        with np.errstate(all="ignore"):
            return [result.outcome for form, results in waiting.items() for result in _wrong_among(results, form)]


@lru_cache(maxsize=64)
def _has_a_plain_formula(variant: Variant) -> bool:
    signature = variant.signature
    if not variant.formula or variant.reference or variant.accept or signature.states:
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


def _part(result: _Result, elements: slice | Array) -> _Result:
    leaves = [leaf[elements] if leaf.ndim else leaf for leaf in result.leaves]
    return _Result(result.outcome, _rebuilt(result.term, iter(leaves)), leaves, result.actual[elements])


def _wrong_among(results: list[_Result], form: _Form) -> Iterator[_Result]:
    arithmetic, few, elements = arithmetic_for(form.arithmetic, form.format, False), list[_Result](), 0
    for result in results:
        if (
            len(result.actual) > WORTH_SIFTING
            and (left := usual.others(result.term, result.actual, form.format, arithmetic)) is not None
        ):
            result = _part(result, left)
        if len(result.actual) > BLOCK // 4:
            yield from [result] * _is_wrong(result, form, arithmetic)
            continue
        few.append(result)
        if (elements := elements + len(result.actual)) > BLOCK:
            yield from _wrong_among_few(few, form, arithmetic)
            few, elements = [], 0
    yield from _wrong_among_few(few, form, arithmetic) if few else ()


def _wrong_among_few(results: list[_Result], form: _Form, arithmetic: Arithmetic) -> Iterator[_Result]:
    lengths = np.array([len(result.actual) for result in results])
    owners = np.repeat(np.arange(len(results)), lengths)
    leaves = [
        np.concatenate(parts) if parts[0].ndim else np.array(parts).repeat(lengths)
        for parts in zip(*[result.leaves for result in results], strict=True)
    ]
    term, actual = _rebuilt(results[0].term, iter(leaves)), np.concatenate([result.actual for result in results])
    if len(actual) > WORTH_SIFTING and (left := usual.others(term, actual, form.format, arithmetic)) is not None:
        leaves, actual, owners = [leaf[left] for leaf in leaves], actual[left], owners[left]
        term = _rebuilt(term, iter(leaves))
    # A NaN brings in the liberties that span a case: a scale of zero may drop it, and a maximum must treat all alike.
    alone, wavers = np.zeros(len(results), bool), latitude.may_waver(term)
    for owner in set(owners[np.logical_or.reduce([np.isnan(leaf) for leaf in leaves])].tolist()):
        alone[owner] = wavers or latitude.may_drop_a_nan(results[owner].term, arithmetic)
    verdict = within_bound(term, actual, form.format, arithmetic, form.ulps, among=~alone[owners])
    wrong, unconstrained = (np.bincount(owners[each], None, len(results)) for each in (verdict.wrong, verdict.open_at))
    for result, is_alone, is_wrong, count in zip(results, alone, wrong, unconstrained.tolist(), strict=True):
        result.outcome.unconstrained += count
        if _is_wrong(result, form, arithmetic) if is_alone else is_wrong:
            yield result


def _is_wrong(result: _Result, form: _Form, arithmetic: Arithmetic) -> bool:
    """Block by block, unless a maximum or a minimum ties its elements together."""
    step = max(len(result.actual), 1) if latitude.may_waver(result.term) else BLOCK
    for part in (_part(result, slice(start, start + step)) for start in range(0, len(result.actual), step)):
        verdict = within_bound(part.term, part.actual, form.format, arithmetic, form.ulps)
        result.outcome.unconstrained += verdict.unconstrained
        if len(verdict.wrong):
            return True
    return False
