"""Sweeps of ScaledAdd over pairs of halves. A block is one B with every A."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

import numpy as np

from vertex_tests.numerics.expression import Node, enclose
from vertex_tests.numerics.intervals import negated
from vertex_tests.numerics.operators import EITHER, SUBTRACT
from vertex_tests.run.sweeps.launcher import BLOCK, launcher
from vertex_tests.run.sweeps.scores import Score
from vertex_tests.run.sweeps.screen import ALL_HALVES, screen
from vertex_tests.spec.cases import VertexCase
from vertex_tests.spec.variant import Variant
from vertices.backends.python.kernels import Vertex
from vertices.families.scaled_add.emulator import Emulator
from vertices.machine.rounding import use_compiled_conversions
from vertices.machine.tile import Tile
from vertices.model.formats import Array

DOUBTS_FOR_THE_ORACLE = 2**14  # are gathered before it is called


def blocks_in(variant: Variant) -> int:
    return len(ALL_HALVES)


def sweep(score: Score, blocks: Iterable[int]) -> None:
    x, y = _terms(score)
    doubts: list[tuple[Array, Array, Array]] = []
    waiting = 0
    with _kernel(score) as results_for:
        for block in blocks:
            b = ALL_HALVES[block : block + 1]
            actual = results_for(b)
            screened = screen(actual, x, y[block])
            score.inputs += len(actual)
            score.correctly_rounded += screened.correctly_rounded
            score.unconstrained += screened.unconstrained
            score.note_error(screened.worst, A=float(ALL_HALVES[screened.worst_at]), B=float(b[0]))
            if len(doubtful := screened.doubtful):
                doubts.append((ALL_HALVES[doubtful], b.repeat(len(doubtful)), actual[doubtful]))
                waiting += len(doubtful)
            if waiting >= DOUBTS_FOR_THE_ORACLE:
                _settle(score, doubts)
                doubts, waiting = [], 0
    if doubts:
        _settle(score, doubts)


def _settle(score: Score, doubts: list[tuple[Array, Array, Array]]) -> None:
    a, b, actual = map(np.concatenate, zip(*doubts, strict=True))
    score.judge({"A": a, "B": b}, score.term({"A": a, "B": b}), actual)


def _terms(score: Score) -> tuple[Array, Array]:
    """Every form of the formula is a term in A, plus or minus a term in B. Tabulates both, for the screen."""
    forms = list(_forms(score.term({"A": ALL_HALVES, "B": ALL_HALVES})))
    first, second = forms[0].operands
    x, y = [first.value], [-second.value if forms[0].operator is SUBTRACT else second.value]
    for form in forms:
        in_a, in_b = (enclose(operand, score.arithmetic) for operand in form.operands)
        x += in_a[:2]
        y += (negated(in_b) if form.operator is SUBTRACT else in_b)[:2]
    return np.array(x), np.column_stack(y)


def _forms(term: Node) -> Iterator[Node]:
    if term.operator is not EITHER:
        yield term
    for form in term.operands if term.operator is EITHER else ():
        yield from _forms(form)


@contextmanager
def _kernel(score: Score) -> Iterator[Callable[[Array], Array]]:
    """From one B to the results for every A."""
    bench, variant = score.bench, score.variant
    if variant.name in bench.kernels:
        with launcher(score) as launch:
            yield lambda b: np.concatenate(
                [
                    launch({"A": a, "B": b.view(np.uint16).repeat(BLOCK).view(np.float16)})
                    for a in ALL_HALVES.reshape(-1, BLOCK)
                ]
            )
        return
    # An emulator's arithmetic is a function of its own, which needs no tile for its operands.
    use_compiled_conversions()
    emulator, case = variant.signature.emulator, VertexCase(variant, (1,), score.scalars)
    assert isinstance(emulator, Emulator)
    trial = bench.stage(variant, case.call(), case.placement, case.order)
    tile = Tile(trial.call, trial.addresses, bench.device_for(bench.kernel_for(variant)))
    compute, every_a = emulator.arithmetic(Vertex(tile), tile), ALL_HALVES.astype(np.float32)
    yield lambda b: compute(every_a, b)
