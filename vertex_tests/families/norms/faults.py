"""Faults in a norm's vertices, and in the way that they are put together. All run within whole norms."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from vertex_tests.families.norms.case import NormCase
from vertex_tests.families.norms.matrix import Norms
from vertex_tests.families.norms.variants import VARIANTS
from vertex_tests.poplibs.norms import GROUP_NORM_CALLS
from vertex_tests.spec.faults import Catalogue
from vertex_tests.spec.variant import Variant
from vertices.model.formats import FLOAT, HALF, Array

INVERSE = "InverseStdDeviation<half,float,half,false>"
GROUP_NORMS = Norms("GN", HALF, FLOAT)


def default_norms(variant: Variant) -> Iterable[NormCase]:
    return GROUP_NORMS.matrix(1)


def poplibs_calls(variant: Variant) -> Iterable[NormCase]:
    return (GROUP_NORMS.case(**call) for call in GROUP_NORM_CALLS)


CATALOGUE = Catalogue(VARIANTS, poplibs_calls, default_norms)
fault = CATALOGUE.fault


def variance(v: Any) -> Array:
    return np.maximum(v.power[0][:] - v.mean[0][:].astype(np.float32) ** 2, 0)


@fault("mismatch", INVERSE)
def biased_variance(v: Any, worker: int) -> None:
    """the factor n/(n − 1) is left out"""
    v.iStdDev[0][:] = 1 / np.sqrt(variance(v) + v.eps)


@fault("mismatch", INVERSE)
def eps_outside_the_root(v: Any, worker: int) -> None:
    """eps is added to the standard deviation"""
    v.iStdDev[0][:] = 1 / (np.sqrt(variance(v) * v.scaleVar) + v.eps)


@fault("mismatch", INVERSE)
def negative_variance(v: Any, worker: int) -> None:
    """a variance that rounding has made negative is not clamped"""
    v.iStdDev[0][:] = 1 / np.sqrt((v.power[0][:] - v.mean[0][:].astype(np.float32) ** 2 + v.eps) * v.scaleVar)


@fault("mismatch", "RowSumOfSquares<half>")
def half_partials(v: Any, worker: int) -> None:
    """partial sums are kept in half, where float was asked for"""
    if worker == 0:
        deviations = v.x[:].astype(np.float32).reshape(v.n, v.columns) - v.centre[:][:, None]
        v.out[:] = (deviations**2).sum(axis=1).astype(np.float16)


@fault("mismatch", "NormGradient<half>")
def gradient_term_left_out(v: Any, worker: int) -> None:
    """w · mean(g · w) is not subtracted"""
    if worker == 0:
        v.out[:] = (v.g[:] - v.meanG[:].repeat(v.columns)) * v.iStdDev[:].repeat(v.columns)
