"""Row-wise vertices over a whole matrix, cut into blocks for many tiles."""

import itertools
from dataclasses import dataclass

import numpy as np

from vertices.model import names
from vertices.model.formats import FLOAT, Array, Format, format_of
from vertices.ops.machine import Machine, parts

LEAST_FOR_A_TILE = 2048  # elements; less is not worth the exchange
MOST_IN_A_BLOCK = 2**14  # elements; three such blocks and their rows' scalars fit a tile


def blocks(shape: tuple[int, ...], tiles: int) -> tuple[list[slice], list[slice]]:
    """How the rows and the columns are cut. Columns are cut only where there are too few rows."""
    rows, columns = shape
    wanted = max(min(tiles, rows * columns // LEAST_FOR_A_TILE), 1)
    column_parts = min(max(wanted // rows, -(-columns // MOST_IN_A_BLOCK)), columns)
    most_rows = MOST_IN_A_BLOCK // -(-columns // column_parts)
    return parts(rows, min(max(wanted // column_parts, -(-rows // most_rows)), rows)), parts(columns, column_parts)


@dataclass(frozen=True)
class Matrices:
    """An operand is a matrix, or a vector with one element for each of its rows."""

    machine: Machine
    tiles: int

    def mapped(self, step: str, vertex: str, **operands: Array) -> Array:
        first = next(iter(operands.values()))
        result, variant = np.empty_like(first), names.spell(vertex, [format_of(first.dtype)])
        for index, (rows, columns) in enumerate(itertools.product(*blocks(first.shape, self.tiles))):
            block = result[rows, columns]
            block[:] = self._run(step, index, variant, operands, rows, columns).reshape(block.shape)
        return result

    def reduced(self, step: str, vertex: str, scale: float, format: Format, **operands: Array) -> Array:
        """Each row's sum, times a scale: partial sums in float on many tiles, and then the sum of those."""
        first = next(iter(operands.values()))
        row_parts, column_parts = blocks(first.shape, self.tiles)
        is_plain = vertex == "RowSum"
        arguments = [format_of(first.dtype)]
        if is_plain:
            arguments.append(FLOAT)
        variant = names.spell(vertex, arguments)
        partials = np.empty((len(first), len(column_parts)), np.float32)
        for index, (rows, columns) in enumerate(itertools.product(row_parts, column_parts)):
            extra = {"scale": 1.0} if is_plain else {}
            partials[rows, index % len(column_parts)] = self._run(
                step, index, variant, operands, rows, columns, **extra
            )
        result, variant = np.empty(len(first), format.dtype), names.spell("RowSum", [FLOAT, format])
        for index, rows in enumerate(parts(len(first), -(-len(first) // (MOST_IN_A_BLOCK // len(column_parts))))):
            result[rows] = self._run(
                step, index, variant, {"x": partials}, rows, slice(0, len(column_parts)), scale=scale
            )
        return result

    def _run(
        self,
        step: str,
        index: int,
        variant: str,
        operands: dict[str, Array],
        rows: slice,
        columns: slice,
        **values: float,
    ) -> Array:
        pieces = {name: each[rows, columns] if each.ndim == 2 else each[rows] for name, each in operands.items()}
        shape = {"n": rows.stop - rows.start, "columns": columns.stop - columns.start}
        return self.machine.run(step, index % self.tiles, variant, **pieces, **shape, **values)["out"]
