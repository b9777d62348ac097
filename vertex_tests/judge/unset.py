"""Finds what depends on a register, an accumulator or a stack that the kernel never set, by other rubbish in them."""

from collections.abc import Callable, Mapping

import numpy as np

from vertex_tests.numerics.verdict import differ
from vertices.machine.log import Fault, Rubbish
from vertices.machine.tile import Tile
from vertices.model.formats import Array

# As halves and as floats: zero, NaN, and the largest of either sign. As whole numbers they have every bit both ways.
PATTERNS = (0, 0xFFFF_FFFF, 0x7F7F_7BFF, 0xFBFF_FBFF, 0x7BFF_7BFF)

Rerun = Callable[[Rubbish], Tile]


def changed_output(tile: Tile, other: Tile, masks: Mapping[str, Array]) -> str | None:
    for name, operand in tile.call.signature.outputs.items():
        if np.count_nonzero(differ(tile.read(name), other.read(name), operand.format) & masks.get(name, True)):
            return name
    return None


def dependence(tile: Tile, masks: Mapping[str, Array], rerun: Rerun) -> Fault | None:
    """Rubbish that reaches only unused lanes is no fault, and real code has some."""

    def what_changes(rubbish: Rubbish) -> str | None:
        other = rerun(rubbish)
        return "an address or a branch" if other.path != tile.path else changed_output(tile, other, masks)

    for pattern in PATTERNS:
        if change := what_changes(Rubbish(pattern, -1)):
            alone = ((read, what_changes(Rubbish(pattern, 1 << read.bit))) for read in tile.unset_reads)
            read, change = next((each for each in alone if each[1]), (tile.unset_reads[0], change))
            text = f"read {read.what} before anything set it, and {change} depends on that"
            return Fault("uninitialised", text, read.site, read.worker, cause=read.cause)
    return None
