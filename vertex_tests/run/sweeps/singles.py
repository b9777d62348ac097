"""Sweeps of a function of one input: every half, or every float."""

from collections.abc import Iterable

import numpy as np

from vertex_tests.numerics.intervals import nearest, ulp
from vertex_tests.run.sweeps.launcher import BLOCK, launcher
from vertex_tests.run.sweeps.scores import Score
from vertex_tests.spec.variant import Variant


def blocks_in(variant: Variant) -> int:
    return 256 ** variant.signature.arguments["T"].size // BLOCK


def sweep(score: Score, blocks: Iterable[int]) -> None:
    """A gradient is swept over `out`, with an `outGrad` of 1."""
    format, fields = score.format, score.variant.signature.fields
    swept = "data" if "data" in fields else "out"
    ones = {"outGrad": np.ones(BLOCK, format.dtype)} if "outGrad" in fields else {}
    with launcher(score) as launch:
        for block in blocks:
            values = (np.arange(BLOCK, dtype=format.bits) + block * BLOCK).view(format.dtype)
            operands = {swept: values, **ones}
            actual, term = launch(operands), score.term(operands)
            score.judge(operands, term, actual)
            exact, result = term.value, actual.astype(np.float64)
            saturated = np.clip([nearest(exact, format), result], -format.largest, format.largest)
            score.inputs += BLOCK
            score.correctly_rounded += int(
                np.count_nonzero((saturated[0] == saturated[1]) | np.isnan(saturated).all(axis=0))
            )
            errors = np.where(
                np.isfinite(result) & (abs(exact) <= format.largest), abs(result - exact) / ulp(exact, format), -1
            )
            score.note_error(float(errors.max()), **{swept: float(values[errors.argmax()])})
