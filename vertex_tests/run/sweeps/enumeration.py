"""The sweep that suits any elementwise variant: count through its inputs' bits, and judge each block in NumPy."""

from collections.abc import Iterable, Mapping

import numpy as np

from vertex_tests.numerics.intervals import nearest, ulp
from vertex_tests.numerics.terms import Term
from vertex_tests.run.sweeps.launcher import launcher
from vertex_tests.run.sweeps.scores import Score
from vertices.model.formats import Array, Format


def sweep(score: Score, blocks: Iterable[int]) -> None:
    launch, outputs = launcher(score), score.variant.signature.outputs
    for block in blocks:
        operands, is_legal = score.space.block(block)
        results = launch(operands)
        if not is_legal.all():
            operands, results = ({name: each[name][is_legal] for name in each} for each in (operands, results))
        expected = score.expected(operands)
        score.judge(operands, expected, results)
        score.inputs += int(np.count_nonzero(is_legal))
        is_correct = [_scored(score, operands, expected[name], results[name], outputs[name].format) for name in outputs]
        score.correctly_rounded += int(np.count_nonzero(np.all(is_correct, axis=0)))


def _scored(
    score: Score, operands: Mapping[str, Array], expected: Term | Array, actual: Array, format: Format
) -> Array:
    """Notes the worst error, and returns where the result is the correctly rounded one."""
    if not format.is_float or not len(actual):
        return actual == expected
    exact = np.ravel(expected.value) if isinstance(expected, Term) else expected.astype(np.float64)
    result = actual.astype(np.float64)
    errors = np.where(
        np.isfinite(result) & (abs(exact) <= format.largest), abs(result - exact) / ulp(exact, format), -1
    )
    score.note_error(float(errors.max()), {name: float(operands[name][errors.argmax()]) for name in score.space.swept})
    rounded = nearest(exact, format)
    saturates = (abs(rounded) > format.largest) & (np.sign(rounded) * result >= format.largest)
    return (rounded == result) | saturates | (np.isnan(rounded) & np.isnan(result))
