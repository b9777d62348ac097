"""A vector of bytes may hold structs. Some of their bytes mean nothing, and may differ between correct runs."""

from collections.abc import Iterable

import numpy as np

from vertices.machine.launch import Padding
from vertices.model.formats import BOOL, Array, Format

_WORD = 4  # bytes, at whose multiples a struct or a float may start


def holds_bytes(format: Format) -> bool:
    return format.size == 1 and not format.is_float and format is not BOOL


def are_padding(indices: Array, paddings: Iterable[Padding]) -> bool:
    """Whether all of them are, in structs from the start. Behind a header, they must also show all the padding."""
    for size, offsets in paddings:
        if set(np.unique(indices % size).tolist()) <= set(offsets):
            return True
        if any(np.unique((indices - start) % size).tolist() == list(offsets) for start in range(_WORD, size, _WORD)):
            return True
    return False


def are_bits_of_nans(indices: Array, one: Array, other: Array) -> bool:
    """Whether each lies in a float that is a NaN in both. Its sign and its payload are the processor's business."""
    words, length = np.unique(indices // _WORD), len(one) // _WORD * _WORD
    if words[-1] >= length // _WORD:
        return False
    return all(np.isnan(np.frombuffer(each[:length].tobytes(), np.float32)[words]).all() for each in (one, other))


def mean_nothing(indices: Array, one: Array, other: Array, format: Format, paddings: Iterable[Padding]) -> bool:
    """For the elements at which two results differ. A real fault would hardly keep to just such bytes."""
    if not (holds_bytes(format) and len(indices)):
        return False
    return are_padding(indices, paddings) or are_bits_of_nans(indices, one, other)
