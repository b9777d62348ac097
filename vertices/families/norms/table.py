"""The combination table of the norms' vertices. Most take a block of `n` rows and `columns` columns."""

from typing import Any

from vertices.families.norms import emulator
from vertices.model.fields import Count, Field, In, Out, Value
from vertices.model.formats import FLOAT, HALF
from vertices.model.hardware import WORKERS
from vertices.model.signature import Signature
from vertices.model.templates.expansion import declare


def _column_counts(n: int) -> tuple[int, ...]:
    return (1, 2, 3, 4, 5, 8, 13, 31, 100) if n < 400 else (1, 2, 3)


_BLOCK, _OUT_BLOCK = In("T", align=8, shape=("n", "columns")), Out("T", align=8, shape=("n", "columns"))


def _on_a_block(pattern: str, run: Any, combinations: Any = ((HALF,), (FLOAT,)), **fields: Field) -> list[Signature]:
    shape = {"n": Count(), "columns": Count(of="columns", values=_column_counts)}
    dims = dict.fromkeys(shape, range(2**16))
    return declare(pattern, fields | shape, dims=dims, workers=WORKERS, combinations=combinations, emulator=run)


SIGNATURES = [
    *_on_a_block(
        "RowSum<T,OutT>",
        emulator.row_sum,
        [(HALF, FLOAT), (FLOAT, FLOAT), (FLOAT, HALF)],
        x=_BLOCK,
        out=Out("OutT", align=4),
        scale=Value(FLOAT),
    ),
    *_on_a_block("RowSumOfSquares<T>", emulator.row_sum_of_squares, x=_BLOCK, centre=In("T"), out=Out(FLOAT)),
    *_on_a_block("RowDot<T>", emulator.row_dot, x=_BLOCK, y=_BLOCK, out=Out(FLOAT)),
    *_on_a_block("Whiten<T>", emulator.whiten, x=_BLOCK, mean=In("T"), iStdDev=In("T"), out=_OUT_BLOCK),
    *_on_a_block("ScaleShift<T>", emulator.scale_shift, x=_BLOCK, scale=In("T"), shift=In("T"), out=_OUT_BLOCK),
    *_on_a_block(
        "NormGradient<T>",
        emulator.norm_gradient,
        g=_BLOCK,
        w=_BLOCK,
        meanG=In(FLOAT),
        meanGW=In(FLOAT),
        iStdDev=In("T"),
        out=_OUT_BLOCK,
    ),
    # As PopLibs declares it, so that its own codelet can be put under test.
    *declare(
        "InverseStdDeviation<MeanT,PowerT,OutT,stable>",
        {
            "mean": In("MeanT", align=8, rows=True),
            "power": In("PowerT", align=8, rows=True, layout="ONE_PTR", domain=(0, FLOAT.largest)),
            "iStdDev": Out("OutT", align=4, rows=True, layout="ONE_PTR"),
            "scaleVar": Value(FLOAT, values=(1, 2, 1.25, 1.001)),
            "eps": Value(FLOAT, values=(1e-5, 0, 1e-3, 0.5)),
        },
        workers=1,
        combinations=[
            (data, power, data, stable)
            for data, power in ((HALF, HALF), (HALF, FLOAT), (FLOAT, FLOAT))
            for stable in (False, True)
        ],
        emulator=emulator.inverse_std_deviation,
    ),
]
