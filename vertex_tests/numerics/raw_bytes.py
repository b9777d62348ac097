"""A vector of bytes may hold structs. Some of their bytes mean nothing, and may differ between correct runs."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from vertices.machine.launch import Padding
from vertices.model.call import Call
from vertices.model.formats import BOOL, Array, Format

_WORD = 4  # bytes, at whose multiples a struct or a float may start
_PAYLOAD, _BEYOND_HALF = 2**22 - 1, 2**13 - 1  # bits of a float: a NaN that is made afresh has neither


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


def are_bits_of_nans(indices: Array, one: Array, other: Array, inputs: Iterable[Any]) -> bool:
    """Whether each lies in a float that is a NaN in both, of a kind that arithmetic gives.

    Its sign, and which input's payload it takes, are the processor's business.
    """
    at = np.unique(indices // _WORD)
    if at[-1] >= len(one) // _WORD:
        return False
    words = np.concatenate([_words(one)[at], _words(other)[at]])
    given = np.concatenate([_words(np.asarray(each)) for each in inputs]) & _PAYLOAD
    is_explained = (words & _BEYOND_HALF == 0) | np.isin(words & _PAYLOAD, given)
    return bool(np.all(np.isnan(words.view(np.float32)) & is_explained))


def _words(elements: Array) -> Array:
    return np.frombuffer(elements.tobytes(), np.uint32, elements.nbytes // _WORD)


def mean_nothing(indices: Array, one: Array, other: Array, name: str, call: Call, paddings: Iterable[Padding]) -> bool:
    """For the elements at which two results differ. A real fault would hardly keep to just such bytes."""
    if not (holds_bytes(call.signature.fields[name].format) and len(indices)):
        return False
    return are_padding(indices, paddings) or are_bits_of_nans(indices, one, other, call.values.values())
