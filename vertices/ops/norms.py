"""Batch and group norm as steps of vertices. Layer norm is one group, and instance norm one for each channel."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from vertices.errors import UsageError
from vertices.model import names
from vertices.model.formats import FLOAT, HALF, Array, Format
from vertices.model.hardware import TILES_PER_IPU
from vertices.model.signature import LONGEST_ROW
from vertices.ops.machine import USABLE_BYTES, Machine, check_elements, parts
from vertices.ops.matrices import Matrices

LIVE_TENSORS = 4  # the size of the activations, at the busiest step: x, w, and the gradients in and out


@dataclass(frozen=True)
class Norm:
    shape: tuple[int, ...]  # batch, channels, and any field
    format: Format
    groups: int | None  # None: batch norm
    partials: Format = FLOAT
    eps: float = 1e-5
    unbiased: bool = False
    stable: bool = False
    strided: bool = False
    tiles: int = TILES_PER_IPU

    def __post_init__(self) -> None:
        if len(self.shape) < 2:
            raise UsageError(
                f"activations have a rank of at least 2, [batch, channels, ...]; not the shape {self.shape}"
            )
        if 0 in self.shape:
            raise UsageError(f"activations of the shape {self.shape} have no elements")
        if not {self.format, self.partials} <= {HALF, FLOAT}:
            raise UsageError("the data and partials types of a norm are half or float")
        if self.groups is not None and (self.groups < 1 or self.shape[1] % self.groups):
            raise UsageError(f"{self.groups} groups do not divide the {self.shape[1]} channels")
        if not 0 <= self.eps <= FLOAT.largest:
            raise UsageError(f"eps must be finite and not negative, not {self.eps}")
        if self.tile_bytes > USABLE_BYTES:
            raise UsageError(
                f"a {self.format} tensor of the shape {self.shape} does not fit {self.tiles} tiles: with its "
                f"gradients and whitened copy, each would hold {self.tile_bytes:,} bytes"
            )
        check_elements("the activations tensor", math.prod(self.shape))

    @property
    def tile_bytes(self) -> int:
        return LIVE_TENSORS * -(-math.prod(self.shape) // self.tiles) * self.format.size

    @property
    def statistics(self) -> int:
        return self.shape[1] if self.groups is None else self.shape[0] * self.groups

    @property
    def count(self) -> int:
        """The elements behind each statistic."""
        return math.prod(self.shape) // self.statistics

    @property
    def power_format(self) -> Format:
        return FLOAT if self.format is FLOAT else self.partials


@dataclass
class Normaliser:
    """Each step leaves its result in `stages`. Tensors are [batch, channels, field]; the host moves them."""

    machine: Machine
    norm: Norm
    stages: dict[str, Array] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._on = Matrices(self.machine, self.norm.tiles)

    def statistics(self, x: Array) -> tuple[Array, Array]:
        norm, rows = self.norm, self._by_statistic(x)
        mean = self._reduce("mean", "RowSum", 1 / norm.count, norm.format, x=rows)
        centre = mean if norm.stable else np.zeros_like(mean)
        power = self._reduce("power", "RowSumOfSquares", 1 / norm.count, norm.power_format, x=rows, centre=centre)
        variant = names.spell("InverseStdDeviation", [norm.format, norm.power_format, norm.format, norm.stable])
        scalars = {
            "eps": norm.eps,
            "scaleVar": norm.count / (norm.count - 1) if norm.unbiased and norm.count > 1 else 1,
        }
        pieces = [
            self.machine.run(
                "invStdDev", index % norm.tiles, variant, mean=[mean[part]], power=[power[part]], **scalars
            )
            for index, part in enumerate(parts(len(mean), -(-len(mean) // LONGEST_ROW)))
        ]
        self.stages["invStdDev"] = np.concatenate([piece["iStdDev"][0] for piece in pieces])
        return mean, self.stages["invStdDev"]

    def whiten(self, x: Array, mean: Array, inv_std_dev: Array) -> Array:
        rows = self._on.mapped("whitened", "Whiten", x=self._by_statistic(x), mean=mean, iStdDev=inv_std_dev)
        self.stages["whitened"] = self._from_statistics(rows)
        return self.stages["whitened"]

    def scale_shift(self, step: str, x: Array, scale: Array, shift: Array | None = None) -> Array:
        shift = np.zeros_like(scale) if shift is None else shift
        rows = self._on.mapped(step, "ScaleShift", x=_by_channel(x), scale=scale, shift=shift)
        self.stages[step] = _from_channels(rows, x.shape)
        return self.stages[step]

    def inference(self, x: Array, gamma: Array, beta: Array, mean: Array, inv_std_dev: Array) -> Array:
        """Batch norm with its statistics folded into one scale and one shift for each channel."""
        scale = self.scale_shift("inferenceScale", gamma[None, :, None], inv_std_dev).ravel()
        product = self.scale_shift("scaledMean", mean[None, :, None], scale)
        shift = self.scale_shift("inferenceShift", product, np.full_like(scale, -1), beta).ravel()
        return self.scale_shift("inference", x, scale, shift)

    def parameter_gradients(self, whitened: Array, y_grad: Array) -> tuple[Array, Array]:
        w, dy, format = _by_channel(whitened), _by_channel(y_grad), self.norm.format
        return self._reduce("gammaGrad", "RowDot", 1, format, x=w, y=dy), self._reduce(
            "betaGrad", "RowSum", 1, format, x=dy
        )

    def gradient(self, whitened: Array, y_grad: Array, gamma: Array, inv_std_dev: Array) -> Array:
        g, w = self._by_statistic(self.scale_shift("scaledGrad", y_grad, gamma)), self._by_statistic(whitened)
        mean_g = self._reduce("meanGrad", "RowSum", 1 / self.norm.count, FLOAT, x=g)
        mean_gw = self._reduce("meanWhitenedGrad", "RowDot", 1 / self.norm.count, FLOAT, x=g, y=w)
        rows = self._on.mapped("xGrad", "NormGradient", g=g, w=w, meanG=mean_g, meanGW=mean_gw, iStdDev=inv_std_dev)
        self.stages["xGrad"] = self._from_statistics(rows)
        return self.stages["xGrad"]

    def update(self, step: str, parameter: Array, gradient: Array, scale: Any, variant: str) -> None:
        self.stages[step] = self.machine.scaled_add(step, 0, parameter, gradient, scale, variant)

    def _reduce(self, step: str, vertex: str, scale: float, format: Format, **operands: Array) -> Array:
        self.stages[step] = self._on.reduced(step, vertex, scale, format, **operands)
        return self.stages[step]

    def _by_statistic(self, x: Array) -> Array:
        if self.norm.groups is None:
            return _by_channel(x)
        if self.norm.strided:
            x = x.reshape(len(x), -1, self.norm.groups, x.shape[2]).swapaxes(1, 2)
        return x.reshape(self.norm.statistics, -1)

    def _from_statistics(self, rows: Array) -> Array:
        batch, channels = self.norm.shape[:2]
        if self.norm.groups is None:
            return _from_channels(rows, (batch, channels))
        grouped = rows.reshape(batch, self.norm.groups, channels // self.norm.groups, -1)
        return (grouped.swapaxes(1, 2) if self.norm.strided else grouped).reshape(batch, channels, -1)


def _by_channel(x: Array) -> Array:
    return x.swapaxes(0, 1).reshape(x.shape[1], -1)


def _from_channels(rows: Array, shape: tuple[int, ...]) -> Array:
    return np.ascontiguousarray(rows.reshape(shape[1], shape[0], -1).swapaxes(0, 1))
