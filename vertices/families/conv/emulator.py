"""The convolutions' emulators. They know only the vertex's state, and add in float. Workers take whole output rows."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from vertices.backends.python.running import RUNNING
from vertices.model.formats import FLOAT, FORMATS, HALF, Array
from vertices.model.hardware import WORKERS

Sums = Callable[[Any, int], Array]  # of one output row


def by_rows(sums: Sums, v: Any, worker: int) -> None:
    running = RUNNING.get()
    for row in range(worker, len(v.out), WORKERS):
        v.out[row][:] = running.round(sums(v, row).ravel(), _arguments()["AccumType"])


def _arguments() -> Any:
    return RUNNING.get().call.signature.arguments


def _floats(v: Any, name: str, row: int) -> Array:
    elements = v[name][row][:]
    if elements.dtype != np.uint8:
        return elements.astype(np.float32)
    metadata = int(v[f"{name}_metadata"][0])
    format = FORMATS["float8_e4m3fnuz" if metadata >> 7 else "float8_e5m2fnuz"]
    return np.ldexp(elements.view(format.dtype).astype(np.float32), _signed(metadata, 6))


def _signed(number: int, bits: int) -> int:
    return (number + 2 ** (bits - 1)) % 2**bits - 2 ** (bits - 1)


def _operands(v: Any, row: int) -> Iterator[tuple[Array, Array]]:
    """For each input group of an output row: [position, in channel], and [tap, in channel, out channel]."""
    outs = v.numOutGroupsM1 + 1
    group, out_group = divmod(row, outs)
    for in_row in range(group * v.numInGroups, (group + 1) * v.numInGroups):
        weights = _floats(v, "weights", in_row * outs + outs - 1 - out_group)
        by_tap = weights.reshape(-1, v.outChansPerGroup, v.inChansPerGroup).transpose(0, 2, 1)
        yield _floats(v, "in", in_row).reshape(-1, v.inChansPerGroup), by_tap


def _zeros(v: Any, row: int, channels: int) -> Array:
    return np.zeros((len(v.out[row]) // channels, channels), np.float32)


def _positions(items: Array, first: int, count: Array, step: int, unit: int = 1) -> Array:
    """Of all the items, one after another. `first` is the column that says where each starts."""
    along = np.arange(count.sum()) - np.repeat(count.cumsum() - count, count)
    return np.repeat(items[:, first] // unit, count) + along * step


def _items(v: Any, position: int, width: int = 3) -> Array:
    rows = v.worklists[position * WORKERS : (position + 1) * WORKERS]
    return np.concatenate([row[:] for row in rows]).astype(np.int64).reshape(-1, width)


def _amp_positions(v: Any, items: Array, in_step: int, out_stride: int) -> tuple[Array, Array]:
    arguments, count = _arguments(), (items[:, 1] + 3) % 2**16
    past_the_turn = out_stride + (6 if arguments["AccumType"] is FLOAT else 4)
    if arguments["numConvUnits"] > 8:
        past_the_turn += 8
    out_unit = v.outChansPerGroup * arguments["AccumType"].size // 8
    return (
        _positions(items, 2, count, in_step, _loads(v)),
        _positions(items, 0, count, past_the_turn // v.outChansPerGroup, out_unit),
    )


def _loads(v: Any) -> int:
    return v.inChansPerGroup // _arguments()["convInputLoadElems"]


def one_by_one(v: Any, row: int) -> Array:
    items, in_step = v.worklists[:].astype(np.int64).reshape(-1, 3), (v.transformedInStride - 1) // _loads(v) + 1
    inputs, results = _amp_positions(v, items, in_step, v.transformedOutStride)
    sums = _zeros(v, row, v.outChansPerGroup)
    for x, weights in _operands(v, row):
        sums[results] += x[inputs] @ weights[0]
    return sums


def n_by_one(v: Any, row: int) -> Array:
    arguments, height, inner = _arguments(), v.ampKernelHeightM1 + 1, v.kernelInnerElementsM1 + 1
    line_step = (v.transformedInRowStride - 1) // _loads(v) + 1
    inward = _signed(v.transformedInStride >> 10, 10) - _signed(v.transformedOutStride >> 10, 10)
    in_step = (inward - v.transformedInRowStride - 1) // _loads(v) + 1 + (height - 1) * line_step
    is_one_on = (arguments["FPType"], arguments["AccumType"], arguments["numConvUnits"]) == (HALF, HALF, 8)
    out_stride = (_signed(v.transformedOutStride, 10) - is_one_on) * 8 // arguments["AccumType"].size
    sums, operands = _zeros(v, row, v.outChansPerGroup), list(_operands(v, row))
    for position in range((v.kernelOuterSizeM1 + 1) * inner):
        inputs, results = _amp_positions(v, _items(v, position), in_step, out_stride)
        for line in range(height):
            tap = (position // inner * height + line) * inner + position % inner
            sums[results] += sum(x[inputs + line * line_step] @ weights[tap] for x, weights in operands)
    return sums


def slic(v: Any, row: int) -> Array:
    arguments, channels, kernels = _arguments(), 1 << v.chansPerGroupLog2, v.numSubKernelsM1 + 1
    width, window = arguments["convGroupsPerGroupVertexType"], arguments["windowWidth"]
    x, sums = _floats(v, "in", row).reshape(-1, width // channels, 1, channels), _zeros(v, row, width)
    for kernel in range(kernels):
        items, weights = _items(v, kernel), _floats(v, "weights", row * kernels + kernel)
        inputs, results = (
            _positions(items, 0, items[:, 2], arguments["outStride"]),
            _positions(items, 1, items[:, 2], 1),
        )
        for tap, of_tap in enumerate(weights.reshape(window, -1, channels, channels)):
            sums[results] += (x[inputs + tap] * of_tap).sum(-1).reshape(-1, width)
    return sums


def horizontal(v: Any, row: int) -> Array:
    out_step = v.transformedOutStride * 4 // _arguments()["AccumType"].size // v.outChansPerGroup + 1
    sums, operands = _zeros(v, row, v.outChansPerGroup), list(_operands(v, row))
    for tap in range(v.kernelSizeM1 + 1):
        items = _items(v, tap)
        inputs = _positions(items, 2, items[:, 1], v.transformedInStride // v.inChansPerGroup)
        sums[_positions(items, 0, items[:, 1], out_step)] += sum(x[inputs] @ weights[tap] for x, weights in operands)
    return sums


def vertical(v: Any, row: int) -> Array:
    lanes = _arguments()["convGroupsPerGroup"]
    items = _items(v, 0, 4)
    items[:, 0] = np.concatenate([each[:][::4].astype(np.int64).cumsum() for each in v.worklists])
    results, taps, inputs = (
        _positions(items, column, items[:, 3] + 1, step) for column, step in enumerate((0, v.weightsStride, v.inStride))
    )
    sums = _zeros(v, row, lanes)
    for in_row in range(row * v.numInGroups, (row + 1) * v.numInGroups):
        x, weights = (_floats(v, name, in_row).reshape(-1, lanes) for name in ("in", "weights"))
        np.add.at(sums, results, x[inputs] * weights[taps])
    return sums
