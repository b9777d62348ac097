"""Finds a file's vertex classes in the debug information that the compiler wrote for it."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

PROBE = "VertexTestsProbe"

CLASS_TAGS = ("DW_TAG_class_type", "DW_TAG_structure_type")
LIBRARIES = ("std", "__gnu_cxx", "__gnu_debug", "poplar", "vertex_tests")
_ALIASES = ("DW_TAG_typedef", "DW_TAG_const_type", "DW_TAG_volatile_type", "DW_TAG_restrict_type")
_BASES = ("Vertex", "MultiVertex", "SupervisorVertex")
_VECTOR = re.compile(
    r"(?:__vector\((?P<lanes>\d+)\)|__attribute__\(\(__vector_size__\((?P<count>\d+) \* sizeof\([\w ]+\)\)\)\))"
    r" (?P<element>[\w ]+)"
)
_ANONYMOUS = ("(anonymous namespace)::", "{anonymous}::")


@dataclass(frozen=True)
class Found:
    """A class that the file completes: an instantiation, a specialisation, or no template."""

    spelling: str
    scopes: tuple[str, ...] = ()  # the namespaces in which the spelling is meant; "" is an anonymous one
    members: tuple[str, ...] = ()  # that take room, in order, those of its bases first
    is_a_base: bool = False  # of another vertex class

    @property
    def vertex(self) -> str:
        return vertex_of(self.spelling)


def with_vectors(spelling: str, spelled: Callable[[str, int], str]) -> str:
    """Neither compiler spells a vector type so that it could read it back."""

    def replaced(found: re.Match[str]) -> str:
        return spelled(found["element"].strip(), int(found["lanes"] or found["count"]))

    return _VECTOR.sub(replaced, spelling)


def vertex_of(spelling: str) -> str:
    return spelling.partition("<")[0].rpartition("::")[2].strip()


@contextmanager
def described(library: Path) -> Iterator[Any]:
    """The top entry of its debugging information. That of a mere object file would take far longer to relocate."""
    from elftools.elf.elffile import ELFFile  # only a build needs it

    with library.open("rb") as file:
        yield next(ELFFile(file).get_dwarf_info().iter_CUs()).get_top_DIE()


def classes_in(top: Any) -> tuple[list[Found], dict[int, tuple[str, ...]]]:
    """The vertex classes; and for each numbered probe, the members of the class that it holds."""
    entries = list(_vertex_classes(top, (), ""))
    bases = {base.offset for entry, _, _ in entries for base in _bases(entry)}
    probed = {
        int(name_of(probe).removeprefix(PROBE)): tuple(_members(type_of(next(probe.iter_children()))))
        for probe in top.iter_children()
        if name_of(probe).startswith(PROBE)
    }
    return [Found(name, scopes, tuple(_members(each)), each.offset in bases) for each, scopes, name in entries], probed


def _vertex_classes(scope: Any, namespaces: tuple[str, ...], outer: str) -> Iterator[tuple[Any, tuple[str, ...], str]]:
    for entry in scope.iter_children():
        name = name_of(entry)
        if entry.tag == "DW_TAG_namespace" and name not in LIBRARIES:
            yield from _vertex_classes(entry, (*namespaces, name), "")
        elif entry.tag in CLASS_TAGS and name and "DW_AT_declaration" not in entry.attributes:
            if _is_a_vertex(entry):
                yield entry, namespaces, outer + name
            yield from _vertex_classes(entry, namespaces, f"{outer}{name}::")


def _is_a_vertex(entry: Any) -> bool:
    return any(name_of(base) in _BASES or _is_a_vertex(base) for base in _bases(entry))


def _bases(entry: Any) -> Iterator[Any]:
    return (type_of(child) for child in entry.iter_children() if child.tag == "DW_TAG_inheritance")


def type_of(entry: Any) -> Any:
    target = entry.get_DIE_from_attribute("DW_AT_type")
    return type_of(target) if target.tag in _ALIASES else target


def _members(entry: Any) -> Iterator[str]:
    """Those that their name alone denotes: a name that two bases have is ambiguous."""
    own = [name_of(child) for child in entry.iter_children() if _takes_room(child) and name_of(child).isidentifier()]
    inherited = [name for base in _bases(entry) for name in _members(base)]
    yield from (name for name in inherited if inherited.count(name) == 1 and name not in own)
    yield from own


def _takes_room(child: Any) -> bool:
    is_placed = "DW_AT_data_member_location" in child.attributes and "DW_AT_bit_size" not in child.attributes
    return child.tag == "DW_TAG_member" and is_placed and type_of(child).tag != "DW_TAG_reference_type"


def name_of(entry: Any) -> str:
    name = entry.attributes["DW_AT_name"].value.decode() if "DW_AT_name" in entry.attributes else ""
    for qualifier in _ANONYMOUS:
        name = name.replace(qualifier, "")
    # On aarch64, g++ 12 has no name for the type.
    if name == "__unknown__" and entry.tag == "DW_TAG_base_type" and entry.attributes["DW_AT_byte_size"].value == 2:
        return "half"
    return name.replace("<unnamed-float:16>", "half")
