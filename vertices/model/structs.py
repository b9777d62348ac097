"""Structured elements. To the tile, the log and the sanitizer they are bytes."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from vertices.model.formats import Array, Format, format_of


def members(elements: Array, path: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], Array, Format]]:
    """For each member that is a number or an array of them: its names, a view of it, and its format."""
    if not elements.dtype.names:
        yield path, elements, format_of(elements.dtype)
    for name in elements.dtype.names or ():
        yield from members(elements[name], (*path, name))


def alignment(struct: "np.dtype[Any]") -> int:
    """That of its widest member, unless it is packed."""
    widest = max(format.size for _, _, format in members(np.zeros(1, struct)))
    return min(widest, struct.itemsize & -struct.itemsize)


def used_bytes(struct: "np.dtype[Any]") -> Array:
    """False in the gaps between its members."""
    one = np.zeros(1, struct)
    for _, member, format in members(one):
        member.view(format.bits)[...] = 256**format.size - 1
    return one.view(np.uint8) != 0
