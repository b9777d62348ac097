"""The norms' vertices, each with its formula."""

from typing import Any

import numpy as np

from vertex_tests.numerics.intervals import Arithmetic
from vertex_tests.numerics.terms import Term
from vertex_tests.spec.variant import Variant
from vertices.families.norms.table import SIGNATURES
from vertices.model.formats import FLOAT

SUMS_IN_FLOAT = Arithmetic(FLOAT)
ROOT_IN_FLOAT = Arithmetic(FLOAT, slack=1)  # room for √(1/x), or a reciprocal root good to an ULP or two


def inverse_std_dev(mean: Any, power: Any, eps: Any, scaleVar: Any, stable: bool) -> Term:
    variance = power if stable else np.maximum(power - mean * mean, 0)
    return 1 / np.sqrt((variance + eps) * scaleVar)


def _row_sum(x: Term, scale: Term) -> dict[str, Any]:
    return {"out": x.sum(axis=1) * scale}


def _row_sum_of_squares(x: Term, centre: Term) -> dict[str, Any]:
    return {"out": ((x - centre[:, None]) ** 2).sum(axis=1)}


def _row_dot(x: Term, y: Term) -> dict[str, Any]:
    return {"out": (x * y).sum(axis=1)}


def _whiten(x: Term, mean: Term, iStdDev: Term) -> dict[str, Any]:
    return {"out": (x - mean[:, None]) * iStdDev[:, None]}


def _scale_shift(x: Term, scale: Term, shift: Term) -> dict[str, Any]:
    return {"out": x * scale[:, None] + shift[:, None]}


def _gradient(g: Term, w: Term, meanG: Term, meanGW: Term, iStdDev: Term) -> dict[str, Any]:
    return {"out": (g - meanG[:, None] - w * meanGW[:, None]) * iStdDev[:, None]}


def _inverse_std_dev(mean: Term, power: Term, eps: Term, scaleVar: Term, stable: bool) -> dict[str, Any]:
    return {"iStdDev": inverse_std_dev(mean, power, eps, scaleVar, stable)}


_FORMULAS: dict[str, tuple[Any, Arithmetic | None]] = {
    "RowSum": (_row_sum, SUMS_IN_FLOAT),
    "RowSumOfSquares": (_row_sum_of_squares, SUMS_IN_FLOAT),
    "RowDot": (_row_dot, SUMS_IN_FLOAT),
    "Whiten": (_whiten, None),
    "ScaleShift": (_scale_shift, None),
    "NormGradient": (_gradient, None),
    "InverseStdDeviation": (_inverse_std_dev, ROOT_IN_FLOAT),
}

VARIANTS = [
    Variant(
        signature,
        "norm",
        _FORMULAS[signature.vertex][0],
        arithmetic=_FORMULAS[signature.vertex][1],
        extra_cases=[((3,), {"columns": columns}) for columns in (255, 257, 4097) if "columns" in signature.fields],
    )
    for signature in SIGNATURES
]
