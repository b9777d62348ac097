"""Finds the bytes of a user's structs that belong to no member. A copy of a struct may hold anything there."""

import math
from collections.abc import Collection, Iterator
from typing import Any

from vertices.backends.cpp.classes import CLASS_TAGS, LIBRARIES, name_of, type_of
from vertices.machine.launch import Padding

_LARGEST = 1024  # bytes


def of_structs(scope: Any, names: Collection[str]) -> list[tuple[str, Padding]]:
    """By name, of those that have one of these names, and that hold only numbers."""
    found = []
    for entry in scope.iter_children():
        name = name_of(entry).partition("<")[0]
        if entry.tag in ("DW_TAG_namespace", *CLASS_TAGS) and name in names and name not in LIBRARIES:
            found += of_structs(entry, names)
        is_a_typedef = entry.tag == "DW_TAG_typedef" and "DW_AT_type" in entry.attributes
        if name in names and (is_a_typedef or entry.tag in CLASS_TAGS):
            struct = entry.get_DIE_from_attribute("DW_AT_type") if is_a_typedef else entry
            found += [(name, each) for each in _padding_of(struct)]
    return found


def _padding_of(struct: Any) -> list[Padding]:
    if struct.tag not in CLASS_TAGS or not 1 < (size := _size_of(struct)) <= _LARGEST:
        return []
    try:
        unused = sorted(set(range(size)) - set(_used_bytes(struct, 0)))
    except KeyError:  # it has a pointer, a bit-field or the like
        return []
    return [Padding(size, tuple(unused))] if unused else []


def _used_bytes(entry: Any, start: int) -> Iterator[int]:
    if entry.tag in CLASS_TAGS:
        for child in entry.iter_children():
            if child.tag in ("DW_TAG_member", "DW_TAG_inheritance") and "DW_AT_external" not in child.attributes:
                yield from _used_bytes(type_of(child), start + child.attributes["DW_AT_data_member_location"].value)
    elif entry.tag == "DW_TAG_array_type":
        element = type_of(entry)
        for at in range(start, start + _size_of(entry), _size_of(element) or 1):
            yield from _used_bytes(element, at)
    elif entry.tag in ("DW_TAG_base_type", "DW_TAG_enumeration_type", "DW_TAG_union_type"):
        yield from range(start, start + _size_of(entry))
    else:
        raise KeyError(entry.tag)


def _size_of(entry: Any) -> int:
    if entry.tag != "DW_TAG_array_type":
        return entry.attributes["DW_AT_byte_size"].value if "DW_AT_byte_size" in entry.attributes else 0
    bounds = (each.attributes for each in entry.iter_children())
    counts = (
        each["DW_AT_count"].value if "DW_AT_count" in each else each["DW_AT_upper_bound"].value + 1 for each in bounds
    )
    return math.prod(counts) * _size_of(type_of(entry))
