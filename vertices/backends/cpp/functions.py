"""The functions that compiled files offer to assembly, and those that they leave undefined."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from vertices.backends.cpp.classes import LIBRARIES, name_of, type_of


class Function(NamedTuple):
    symbol: str
    result: str  # each type is spelled so that it needs no declaration, and is passed as the real one is
    parameters: tuple[str, ...]


def on_the_device(symbol: str) -> str:
    """There, half is `__fp16`."""
    return symbol.replace("DF16_", "Dh")


def functions_in(top: Any) -> list[Function]:
    """Those that are global, and whose parameters and result are numbers, vectors or pointers."""
    return [each for each in _functions(top) if "" not in (each.result, *each.parameters)]


def symbols_in(object_files: Iterable[Path]) -> tuple[set[str], set[str]]:
    """The global symbols that the files define, and those that none of them does."""
    from elftools.elf.elffile import ELFFile  # only a build needs it

    defined, used = set[str](), set[str]()
    for path in object_files:
        with path.open("rb") as file:
            table: Any = ELFFile(file).get_section_by_name(".symtab")
            for symbol in map(table.get_symbol, range(table["sh_info"], table.num_symbols())):  # the locals come first
                (used if symbol["st_shndx"] == "SHN_UNDEF" else defined).add(symbol.name)
    return defined, used - defined


def is_a_compute(symbol: str) -> bool:
    return bool(re.fullmatch(r"_ZNK?.*7computeE[vji]", symbol))


def table_of(functions: Iterable[Function]) -> str:
    """C++ that gives the runtime a way to call each, by its number."""
    declarations, entries = [], []
    for index, (symbol, result, parameters) in enumerate(functions):
        declarations.append(f'extern "C" {result} callee{index}({", ".join(parameters)}) asm("{symbol}");')
        entries.append(f"[](auto... all) {{ vertex_tests::callWith(callee{index}, all...); }},")
    table = ["extern const vertex_tests::Callee callees[] = {", *entries, "nullptr};"]
    vector = (
        "template <class T, int N> struct VectorOf { typedef T type __attribute__((vector_size(N * sizeof(T)))); };"
    )
    return "\n".join(["#include <vertex_tests/calls.hpp>", vector, *declarations, *table, ""])


def _functions(scope: Any) -> Iterator[Function]:
    for entry in scope.iter_children():
        if entry.tag == "DW_TAG_namespace" and name_of(entry) not in LIBRARIES:
            yield from _functions(entry)
        elif entry.tag == "DW_TAG_subprogram" and "DW_AT_external" in entry.attributes:
            symbol = entry.attributes.get("DW_AT_linkage_name") or entry.attributes["DW_AT_name"]
            parameters = [child for child in entry.iter_children() if child.tag == "DW_TAG_formal_parameter"]
            yield Function(symbol.value.decode(), _spelled(entry), tuple(map(_spelled, parameters)))


def _spelled(entry: Any) -> str:
    """The type of a parameter or of a result. Empty if assembly cannot pass it."""
    if "DW_AT_type" not in entry.attributes:
        return "void" if entry.tag == "DW_TAG_subprogram" else ""
    target = type_of(entry)
    if target.tag in ("DW_TAG_pointer_type", "DW_TAG_reference_type"):
        return "void *"
    if target.tag == "DW_TAG_array_type":  # only a vector is passed by value
        if not target.has_children:
            return ""
        bounds = next(target.iter_children()).attributes
        count = bounds["DW_AT_count"].value if "DW_AT_count" in bounds else bounds["DW_AT_upper_bound"].value + 1
        return f"VectorOf<{_spelled(target)}, {count}>::type"
    if target.tag == "DW_TAG_base_type":
        return name_of(target).replace("__fp16", "half")
    return "int" if target.tag == "DW_TAG_enumeration_type" else ""
