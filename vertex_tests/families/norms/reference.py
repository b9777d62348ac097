"""A norm as a chain of formulas, one for each stage, written in terms of channels and not of blocks.

Fed its own float64 results, the chain is the reference. Fed what the device stored, it bounds each stage.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from vertex_tests.families.norms.variants import ROOT_IN_FLOAT, SUMS_IN_FLOAT, inverse_std_dev
from vertex_tests.numerics.intervals import Arithmetic
from vertex_tests.numerics.terms import Leaf, Term
from vertices.model.formats import FLOAT, Array, Format
from vertices.ops.norms import Norm

# Takes a stage's name, formula, type and permitted arithmetic, and gives the value to go on with.
Stage = Callable[[str, Any, Format, Arithmetic | None], Term]


@dataclass(frozen=True)
class Inputs:
    x: Array  # [batch, channels, field]
    y_grad: Array
    gamma: Array
    beta: Array
    step: Array | None = None  # minus the learning rate; None for the operator, which neither infers nor updates


def in_float64(norm: Norm, inputs: Inputs) -> dict[str, Array]:
    results = {}

    def stage(name: str, term: Term, format: Format, arithmetic: Arithmetic | None) -> Term:
        results[name] = term.value
        return Leaf(term.value)

    run_stages(norm, inputs, stage)
    return results


def run_stages(norm: Norm, inputs: Inputs, stage: Stage) -> None:
    data = norm.format
    x, dy = Leaf(inputs.x, "x", data), Leaf(inputs.y_grad, "dy", data)
    gamma, beta = Leaf(inputs.gamma, "γ", data), Leaf(inputs.beta, "β", data)
    owner = statistic_of_each_element(norm)
    members = np.argsort(owner, axis=None, kind="stable").reshape(norm.statistics, norm.count)

    def grouped(tensor: Term) -> Term:
        return tensor.reshape(-1)[members]

    mean = stage("mean", grouped(x).mean(axis=1), data, SUMS_IN_FLOAT)
    deviation = grouped(x) - mean[:, None] if norm.stable else grouped(x)
    power = stage("power", (deviation * deviation).mean(axis=1), norm.power_format, SUMS_IN_FLOAT)
    correction = norm.count / (norm.count - 1) if norm.unbiased and norm.count > 1 else 1
    inverse = stage("invStdDev", inverse_std_dev(mean, power, norm.eps, correction, norm.stable), data, ROOT_IN_FLOAT)
    w = stage("whitened", (x - mean[owner]) * inverse[owner], data, None)
    stage("y", w * gamma[:, None] + beta[:, None], data, None)

    g = stage("scaledGrad", dy * gamma[:, None], data, None)
    mean_g = stage("meanGrad", grouped(g).mean(axis=1), FLOAT, None)
    mean_gw = stage("meanWhitenedGrad", (grouped(g) * grouped(w)).mean(axis=1), FLOAT, None)
    stage("xGrad", (g - mean_g[owner] - w * mean_gw[owner]) * inverse[owner], data, None)
    gamma_grad = stage("gammaGrad", (w * dy).sum(axis=(0, 2)), data, SUMS_IN_FLOAT)
    beta_grad = stage("betaGrad", dy.sum(axis=(0, 2)), data, SUMS_IN_FLOAT)
    if inputs.step is None:
        return

    step = Leaf(inputs.step, "step", FLOAT)
    stage("gamma", gamma + step * gamma_grad, data, None)
    stage("beta", beta + step * beta_grad, data, None)
    if norm.groups is None:
        scale = stage("inferenceScale", gamma * inverse, data, None)
        shift = stage("inferenceShift", beta - stage("scaledMean", mean * scale, data, None), data, None)
        stage("inference", x * scale[:, None] + shift[:, None], data, None)


def statistic_of_each_element(norm: Norm) -> Array:
    batch, channel, _ = np.indices((*norm.shape[:2], math.prod(norm.shape[2:])))
    if norm.groups is None:
        return channel
    group = channel % norm.groups if norm.strided else channel // (norm.shape[1] // norm.groups)
    return batch * norm.groups + group
