"""What a compiled class declares, and whether that agrees with a variant's fields."""

import ctypes
import re
from dataclasses import dataclass, replace
from typing import Any

from vertices.backends.cpp.classes import with_vectors
from vertices.errors import UsageError
from vertices.model import names
from vertices.model.fields import METADATA, Count, Field, In, InOut, Operand, Out, Scratch, State, Value, metadata_of
from vertices.model.formats import QUARTER, SPELLINGS, UCHAR, UNSIGNED, USHORT, Format
from vertices.model.layouts import Slot, pointer
from vertices.model.signature import Signature

_LAYOUTS = ["", "SPAN", "SHORT_SPAN", "ONE_PTR", "SCALED_PTR32", "SCALED_PTR64", "SCALED_PTR128", "COMPACT_PTR"]
_LAYOUTS += ["DELTAN", "DELTANELEMENTS", "COMPACT_DELTAN"]
_LANE_NAMES = {"unsigned int": "uint", "wchar_t": "long"}
_COUNTED = ("SPAN", "SHORT_SPAN", "DELTAN", "DELTANELEMENTS", "COMPACT_DELTAN")


class _FieldInfo(ctypes.Structure):
    _fields_ = (
        *((name, ctypes.c_char_p) for name in ("name", "shape", "direction", "element")),
        *(
            (name, ctypes.c_long)
            for name in ("alignment", "offset", "size", "layout", "table", "interleaved", "element_size")
        ),
    )


class ClassInfo(ctypes.Structure):
    """`vertex_tests::Class` in `reflection.hpp`."""

    _fields_ = (
        *((name, ctypes.c_char_p) for name in ("name", "bound_to")),
        ("fields", ctypes.POINTER(_FieldInfo)),
        *((name, ctypes.c_long) for name in ("field_count", "size", "workers", "is_supervisor", "external")),
        ("construct", ctypes.CFUNCTYPE(None, ctypes.c_void_p)),
        ("compute", ctypes.c_void_p),
    )


@dataclass(frozen=True)
class Member:
    shape: str  # value, scalar, vector or rows; or block, for an array or a struct that the vertex itself holds
    direction: str
    format: Format
    alignment: int
    offset: int
    size: int
    counted_in: int = 1  # for a struct, the bytes of the element that the class declares
    has_count: bool = False  # its layout has, or that of its table
    rows_have_counts: bool = False
    has_scalar_rows: bool = False  # as a `Vector<Input<T>>` has
    opaque: str = ""  # its type, if no values of that can be drawn

    @property
    def is_single(self) -> bool:
        """It is one element, or each of its rows is."""
        return self.shape == "scalar" or self.has_scalar_rows

    def metadata(self) -> "Member":
        """The class has no such member: it reaches the byte through its quarter, so this takes no room."""
        return Member("scalar", "Input" if self.direction == "Input" else "InOut", UCHAR, 1, self.offset, 0)


def type_name(pretty_function: bytes) -> str:
    named = re.search(r"NameOf<(.*)>::text", pretty_function.decode())
    assert named
    wide = re.sub(r"(?<!long )\blong\b(?! long)", "long long", named[1])  # a host's int64_t
    return plainly(wide.strip())


def plainly(spelling: str) -> str:
    """With the names that a codelet has for half and for the vector types."""

    def vector(element: str, lanes: int) -> str:
        return f"{_LANE_NAMES.get(element) or format_named(element) or element}{lanes}"

    return with_vectors(re.sub("_Float16|__fp16|<unnamed-float:16>", "half", spelling), vector)


def format_named(element: str) -> Format | None:
    return SPELLINGS.get(names.split(names.canonical(f"X<{element}>"))[1][0].lower())


def as_declared(info: ClassInfo, name: str, origin: str) -> tuple[Signature, dict[str, Member]]:
    """All that the class itself says, which is nothing of its operands' lengths."""
    fields, found = dict[str, Field](), dict[str, Member]()
    for each in info.fields[: info.field_count]:
        member, shape, direction = each.name.decode(), each.shape.decode(), each.direction.decode()
        if shape == "nested":
            raise UsageError(f"no values can be drawn for {member}, which is {_SHAPES[shape]}")
        element = type_name(each.element)
        drawn = _drawn_as(element, shape, each.element_size)
        format, opaque = drawn or _lane_of(element) or UCHAR, "" if drawn else element
        if shape == "value" and opaque:
            found[member] = Member("block", direction, format, each.alignment, each.offset, each.size, opaque=opaque)
            continue
        lanes, alignment = each.element_size // format.size, max(each.alignment, min(each.element_size, 8))
        counted = [_LAYOUTS[layout] in _COUNTED for layout in (each.table or each.layout, each.table and each.layout)]
        traits = (counted[0], counted[1], shape == "rows" and not each.layout)
        found[member] = Member(shape, direction, format, alignment, each.offset, each.size, lanes, *traits, opaque)
        kind = {"Input": In, "Output": Out, "InOut": InOut}[direction]
        shaped = {"align": alignment, "scalar": shape == "scalar" and lanes == 1, "rows": shape == "rows"}
        fields[member] = Value(format, origin="") if shape == "value" else kind(format, origin="", **shaped)
        if format is QUARTER and shape != "value":
            fields[member] = kind(format, origin="", metadata=True, **shaped)
            found[metadata_of(member)] = found[member].metadata()
            fields[metadata_of(member)] = (In if kind is In else InOut)(UCHAR, scalar=True, values=METADATA, origin="")
    vertex, arguments = names.split(name)
    typed = {f"T{index}": SPELLINGS.get(each, each) for index, each in enumerate(arguments, 1)}
    return Signature(vertex, typed, fields, info.workers, origin=origin, keeps_chars_apart=True), found


def _drawn_as(element: str, shape: str, size: int) -> Format | None:
    """An enumeration is drawn as a whole number, and a vector type as its lanes."""
    if not format_named(element) and _lane_of(element) and "[" not in element:
        return None if shape == "value" else _lane_of(element)
    is_an_enumeration = shape == "value" and not re.search(r"[\[*]", element)
    return format_named(element) or {1: UCHAR, 2: USHORT, 4: UNSIGNED}.get(size * is_an_enumeration)


def _lane_of(element: str) -> Format | None:
    """Of an array or a vector type."""
    lane = re.sub(r"\s*\[.*|(?<=[a-z])(?:2|4|8|16)$", "", element)
    return format_named({"uint": "unsigned", "long": "int"}.get(lane, lane))


def members(info: ClassInfo, signature: Signature) -> dict[str, Member]:
    """The class's members for the variant's fields, or an error that says how they conflict."""
    judged = f"{type_name(info.name)}, judged as {signature.name}," if info.bound_to else signature.name
    declared = {field.name.decode(): field for field in info.fields[: info.field_count]}
    if missing := [name for name in signature.fields if name not in declared and name not in signature.metadata]:
        raise UsageError(f"{judged} is missing the field {', '.join(missing)}; it needs {', '.join(signature.fields)}")
    if info.workers > signature.workers:
        raise UsageError(
            f"{judged} is a MultiVertex, but the variant runs on one worker: "
            "derive it from Vertex, or give the family workers=6"
        )
    try:
        found = dict[str, Member]()
        for name, field in signature.fields.items():
            quarter = signature.metadata.get(name)
            found[name] = found[quarter].metadata() if quarter else _member(declared[name], field)
    except UsageError as error:
        raise UsageError(f"{judged} {error}") from None
    return found


def slots(info: ClassInfo, connected: dict[str, Member], *, on_a_tile: bool) -> tuple[Slot, ...]:
    """The class's state as the device lays it out. Off a tile, a layout only implies an alignment."""
    found = []
    for field in info.fields[: info.field_count]:
        name, member = field.name.decode(), connected.get(field.name.decode())
        if field.shape == b"value":
            format = member.format if member else (UCHAR, USHORT, UNSIGNED)[min(field.alignment // 2, 2)]
            found.append(Slot(name, format, count=field.size // format.size))
        else:
            layout, table = (
                _LAYOUTS[each] if on_a_tile or not each else "SPAN" for each in (field.layout, field.table)
            )
            format, alignment = (member.format, member.alignment) if member else (UCHAR, field.alignment)
            slot = pointer(name, format, layout or "ONE_PTR", table or None, alignment, bool(field.interleaved))
            found.append(replace(slot, counted_in=member.counted_in if member else 1))
            if (metadata := connected.get(metadata_of(name))) and not metadata.size:
                found.append(Slot(metadata_of(name), UCHAR, "ONE_PTR"))
    return tuple(found)


def unconnected(info: ClassInfo, known: dict[str, Member]) -> list[str]:
    """The class's edges that the variant does not have."""
    edges = [field.name.decode() for field in info.fields[: info.field_count] if field.shape != b"value"]
    return [name for name in edges if name not in known]


def _member(info: Any, field: Field) -> Member:
    name, shape, direction = info.name.decode(), info.shape.decode(), info.direction.decode()
    element = type_name(info.element)
    format, counted_in, alignment = format_named(element), 1, info.alignment
    if isinstance(field, Operand) and field.struct is not None and field.unit % info.element_size == 0:
        format, counted_in, alignment = field.format, info.element_size, max(alignment, field.alignment)
    if format is None or not _holds(format, field, shape):
        raise UsageError(f"declares {name} with the type {element}, and the variant's is {field.format}")

    if not isinstance(field, Operand):
        shapes: tuple[str, ...] = ("value",)
    elif field.scalar:
        shapes = ("scalar", "vector") if field.writes else ("scalar", "vector", "value")
    else:
        shapes = ("rows",) if field.rows else ("scalar", "vector") if 1 in (field.length, field.shape) else ("vector",)
    if shape not in shapes:
        raise UsageError(f"declares {name} as {_SHAPES[shape]}, and the variant's is {_SHAPES[shapes[0]]}")

    needed = "InOut" if isinstance(field, InOut) else "Output" if isinstance(field, Out) else "Input"
    if direction not in (needed, "InOut") and not isinstance(field, Scratch):
        raise UsageError(f"declares {name} as {direction}, and the variant's is {needed}")
    return Member(shape, direction, format, max(alignment, format.size), info.offset, info.size, counted_in)


def _holds(format: Format, field: Field, shape: str) -> bool:
    """An operand's elements must be the very type. A whole number in the vertex may be held in a wider one."""
    wanted = field.format
    if shape != "value" or isinstance(field, State) or format.is_float or wanted.is_float:
        return format.dtype == wanted.dtype
    return format.largest >= wanted.largest and (isinstance(field, Count) or format.lowest <= wanted.lowest)


_SHAPES = {
    "value": "a plain number",
    "scalar": "a single element (Input<T>)",
    "vector": "a Vector",
    "rows": "rows (a Vector of Vectors, or a VectorList)",
    "nested": "a Vector of something other than numbers or rows",
}
