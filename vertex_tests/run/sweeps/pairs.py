"""The fast sweep of a sum of two terms, over pairs of halves. A block is one second operand with every first."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any

import numpy as np

from vertex_tests.generate.inputs import call_of
from vertex_tests.numerics.expression import Node, enclose
from vertex_tests.numerics.intervals import negated
from vertex_tests.numerics.operators import EITHER, SUBTRACT, is_sum
from vertex_tests.numerics.terms import Leaf, Term
from vertex_tests.run.sweeps import sums
from vertex_tests.run.sweeps.launcher import launcher
from vertex_tests.run.sweeps.scores import Score
from vertex_tests.run.sweeps.sums import ALL_HALVES
from vertex_tests.spec.cases import VertexCase
from vertices.backends.python.running import PythonLaunch
from vertices.families.elementwise import Elementwise
from vertices.model.formats import HALF, Array

DOUBTS_FOR_THE_ORACLE = 2**14  # are gathered before it is called


def suits(score: Score) -> bool:
    """Two halves give a half, and every form of the formula is a term in one, plus or minus a term in the other."""
    signature, swept = score.variant.signature, score.space.swept
    formats = [operand.format for operand in (*swept.values(), *signature.outputs.values())]
    if formats != [HALF] * 3 or len(swept) != 2 or score.space.domains or not score.variant.formula:
        return False
    if score.bench.settings.no_shortcuts or not sums.compiled():
        return False
    term = _term(score, *[ALL_HALVES[:1]] * 2)
    return isinstance(term, Term) and all(
        is_sum(form) and [_inputs_of(operand) & swept.keys() for operand in form.operands] == [{name} for name in swept]
        for form in _forms(term)
    )


def sweep(score: Score, blocks: Iterable[int]) -> None:
    x, y = tabulated(score)
    doubts: list[tuple[Array, Array, Array]] = []
    waiting, results_for = 0, _kernel(score)
    for block in blocks:
        b = ALL_HALVES[block : block + 1]
        actual = results_for(b)
        sifted = sums.sift(actual, x, y[block])
        score.inputs += len(actual)
        score.correctly_rounded += sifted.correctly_rounded
        score.note_error(sifted.worst, _named(score, float(ALL_HALVES[sifted.worst_at]), float(b[0])))
        if len(doubtful := sifted.doubtful):
            doubts.append((ALL_HALVES[doubtful], b.repeat(len(doubtful)), actual[doubtful]))
            waiting += len(doubtful)
        if waiting >= DOUBTS_FOR_THE_ORACLE:
            _settle(score, doubts)
            doubts, waiting = [], 0
    if doubts:
        _settle(score, doubts)


def tabulated(score: Score) -> tuple[Array, Array]:
    """Both terms for every half, as `sums.sift` takes them."""
    forms = list(_forms(_term(score, ALL_HALVES, ALL_HALVES)))
    first, second = forms[0].operands
    x, y = [first.value], [-second.value if forms[0].operator is SUBTRACT else second.value]
    for form in forms:
        in_a, in_b = (enclose(operand, score.arithmetic(HALF)) for operand in form.operands)
        x += in_a[:2]
        y += (negated(in_b) if form.operator is SUBTRACT else in_b)[:2]
    return np.array(x), np.column_stack(y)


def _named(score: Score, *pair: Any) -> dict[str, Any]:
    return dict(zip(score.space.swept, pair, strict=True))


def _term(score: Score, a: Array, b: Array) -> Any:
    (term,) = score.expected(_named(score, a, b)).values()
    return term


def _settle(score: Score, doubts: list[tuple[Array, Array, Array]]) -> None:
    a, b, actual = map(np.concatenate, zip(*doubts, strict=True))
    operands = _named(score, a, b)
    score.judge(operands, score.expected(operands), dict.fromkeys(score.variant.signature.outputs, actual))


def _forms(node: Node) -> Iterator[Node]:
    if node.operator is not EITHER:
        yield node
    for form in node.operands if node.operator is EITHER else ():
        yield from _forms(form)


def _inputs_of(node: Node) -> set[str]:
    return {node.name} if isinstance(node, Leaf) else set().union(*map(_inputs_of, node.operands))


def _kernel(score: Score) -> Callable[[Array], Array]:
    """From one second operand to the results for every first one."""
    bench, variant = score.bench, score.variant
    emulator, (output,) = variant.signature.emulator, variant.signature.outputs
    if variant.name in bench.kernels or not isinstance(emulator, Elementwise):
        launch = launcher(score)
        return lambda b: launch(_named(score, ALL_HALVES, b.view(np.uint16).repeat(2**16).view(np.float16)))[output]
    case = VertexCase(variant, (1,), score.scalars)
    trial = bench.stage(variant, call_of(case), case.placement, case.order)
    scales = np.array([trial.call.values[name][0] for name in emulator.operands[2]])
    compute = emulator.arithmetic(PythonLaunch(bench.launcher(bench.kernel_for(variant), trial).tile), scales)
    return partial(compute, ALL_HALVES.astype(np.float32))
