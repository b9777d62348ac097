"""Many tiles, one vertex call at a time. A tile exists only during a call, so an idle one costs nothing."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

import numpy as np

from vertices.errors import UsageError
from vertices.families.execute import run
from vertices.model import names
from vertices.model.formats import Array, format_of
from vertices.model.hardware import TILE_BYTES, TILES_PER_IPU

Executor = Callable[[str, Mapping[str, Any]], Mapping[str, Array]]  # (variant, fields) to outputs

USABLE_BYTES = TILE_BYTES - 2048  # the rest is left for padding
MOST_TILES = 16 * TILES_PER_IPU
MOST_ELEMENTS = 2**26  # of one tensor; the host holds several copies, some in float64
SCALED_ADD_ELEMENTS = 2**15  # in one call


@dataclass
class Usage:
    calls: int = 0
    elements: int = 0  # of all operands
    peak_bytes: int = 0  # of one call's operands


@dataclass
class Machine:
    executor: Executor = lambda variant, fields: run(variant, **fields)
    usage: dict[tuple[str, int], Usage] = field(default_factory=lambda: defaultdict(Usage))  # by step and tile
    current: tuple[str, int] = ("", 0)

    def run(self, step: str, tile: int, variant: str, /, **fields: Any) -> Mapping[str, Array]:
        self.current = (step, tile)
        outputs = self.executor(variant, fields)
        operands = [value for value in {**fields, **outputs}.values() if isinstance(value, np.ndarray)]
        usage = self.usage[step, tile]
        usage.calls += 1
        usage.elements += sum(operand.size for operand in operands)
        usage.peak_bytes = max(usage.peak_bytes, sum(operand.nbytes for operand in operands))
        return outputs

    def scaled_add(self, step: str, tile: int, a: Array, b: Array, scale: Any, variant: str | None = None) -> Array:
        """a + scale·b by a ScaledAdd vertex: the one named, or else the Supervisor one for these types."""
        types = [format_of(np.asarray(each).dtype) for each in (a, b, scale)]
        variant = variant or names.spell("ScaledAddSupervisor", [*types, False])
        has_rows = names.split(variant)[0].endswith("2D")
        result, most = a.flatten(), 2047 if has_rows else SCALED_ADD_ELEMENTS
        for part in parts(a.size, -(-a.size // most)):
            operands: Any = result[part], b.reshape(-1)[part]
            x, y = ([operand] for operand in operands) if has_rows else operands
            result[part] = np.ravel(self.run(step, tile, variant, A=x, B=y, scaleB=scale)["A"])
        return result.reshape(a.shape)

    def totals(self, by: int) -> dict[Any, Usage]:
        """The usage of each step (by=0) or of each tile (by=1)."""
        totals: dict[Any, Usage] = defaultdict(Usage)
        for key, usage in self.usage.items():
            total = totals[key[by]]
            total.calls += usage.calls
            total.elements += usage.elements
            total.peak_bytes = max(total.peak_bytes, usage.peak_bytes)
        return totals


def parts(length: int, count: int, grain: int = 1, start: int = 0) -> list[slice]:
    """`count` nearly equal parts of a range, cut at multiples of the grain."""
    grains = -(-length // grain)
    cuts = [start + min(grains * index // max(count, 1) * grain, length) for index in range(count + 1)]
    return [slice(*ends) for ends in pairwise(cuts)]


def check_tiles(tiles: Any) -> int:
    if tiles is None:
        return TILES_PER_IPU
    if not isinstance(tiles, int | np.integer) or not 1 <= tiles <= MOST_TILES:
        raise UsageError(f"tiles must be a whole number from 1 to {MOST_TILES}, not {tiles!r}")
    return int(tiles)


def check_elements(what: str, elements: int) -> None:
    if elements > MOST_ELEMENTS:
        raise UsageError(f"{what} has {elements:,} elements, and a tensor is limited to {MOST_ELEMENTS:,}")
