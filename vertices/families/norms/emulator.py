"""The norms' emulators. They compute in float, and workers take whole pairs of rows, so that none shares a word."""

from typing import Any

import numpy as np

from vertices.backends.python.running import RUNNING
from vertices.model.formats import Array
from vertices.model.hardware import WORKERS


class _Share:
    """One worker's rows of a block."""

    def __init__(self, v: Any, worker: int) -> None:
        count = -(-v.n // (2 * WORKERS)) * 2
        self.rows = range(v.n)[worker * count : (worker + 1) * count]
        self.v = v

    def block(self, name: str) -> Array:
        columns = self.v.columns
        elements = self.v[name][self.rows.start * columns : self.rows.stop * columns]
        return elements.astype(np.float32).reshape(len(self.rows), columns)

    def column(self, name: str) -> Array:
        return self.v[name][self.rows.start : self.rows.stop].astype(np.float32)[:, None]

    def store(self, result: Array) -> None:
        running, width = RUNNING.get(), result.shape[1] if result.ndim == 2 else 1
        rounded = running.round(result.ravel(), running.call.signature.operands["out"].format)
        self.v.out[self.rows.start * width : self.rows.stop * width] = rounded


def row_sum(v: Any, worker: int) -> None:
    if (mine := _Share(v, worker)).rows:
        mine.store(mine.block("x").sum(axis=1) * np.float32(v.scale))


def row_sum_of_squares(v: Any, worker: int) -> None:
    if (mine := _Share(v, worker)).rows:
        mine.store(np.square(mine.block("x") - mine.column("centre")).sum(axis=1))


def row_dot(v: Any, worker: int) -> None:
    if (mine := _Share(v, worker)).rows:
        mine.store((mine.block("x") * mine.block("y")).sum(axis=1))


def whiten(v: Any, worker: int) -> None:
    if (mine := _Share(v, worker)).rows:
        mine.store((mine.block("x") - mine.column("mean")) * mine.column("iStdDev"))


def scale_shift(v: Any, worker: int) -> None:
    if (mine := _Share(v, worker)).rows:
        mine.store(mine.block("x") * mine.column("scale") + mine.column("shift"))


def norm_gradient(v: Any, worker: int) -> None:
    if (mine := _Share(v, worker)).rows:
        centred = mine.block("g") - mine.column("meanG") - mine.block("w") * mine.column("meanGW")
        mine.store(centred * mine.column("iStdDev"))


def inverse_std_deviation(v: Any, worker: int) -> None:
    running = RUNNING.get()
    arguments = running.call.signature.arguments
    for mean, power, out in zip(v.mean, v.power, v.iStdDev, strict=True):
        variance = power[:].astype(np.float32)
        if not arguments["stable"]:
            variance = np.maximum(variance - np.square(mean[:].astype(np.float32)), 0)
        out[:] = running.round(1 / np.sqrt((variance + np.float32(v.eps)) * np.float32(v.scaleVar)), arguments["OutT"])
