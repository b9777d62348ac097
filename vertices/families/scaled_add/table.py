"""The combination table: which of the ScaledAdd variants exist, and their fields."""

from dataclasses import dataclass

from vertices.families.scaled_add.emulator import ScaledAddEmulator
from vertices.families.scaled_add.forms import Form
from vertices.model.fields import Count, Field, In, InOut, Value
from vertices.model.formats import FLOAT, HALF, INT, UNSIGNED, Format
from vertices.model.hardware import WORKERS
from vertices.model.signature import Signature

Types = tuple[Format, Format, Format]  # of A, B and the scales

HHH, HHF, HFH, HFF = (HALF, HALF, HALF), (HALF, HALF, FLOAT), (HALF, FLOAT, HALF), (HALF, FLOAT, FLOAT)
FFF, FHH, FHF = (FLOAT, FLOAT, FLOAT), (FLOAT, HALF, HALF), (FLOAT, HALF, FLOAT)
III, UUU = (INT, INT, INT), (UNSIGNED, UNSIGNED, UNSIGNED)


@dataclass(frozen=True)
class Row:
    vertex: str
    form: Form
    template: str  # the type parameters; `constrainedAB` follows them
    either: tuple[Types, ...]  # exist with constrainedAB true and false
    unconstrained: tuple[Types, ...] = ()
    rows: bool = False


_MIXED = (FHH, FHF, HFH, HFF)

# fmt: off
TABLE = (
    Row("ScaledAddSupervisor",      Form.X_PLUS_BY,   "A B scale", (FFF, HHH, HHF), (*_MIXED, III, UUU)),
    Row("ScaledAdd2D",              Form.X_PLUS_BY,   "A B scale", (FFF, HHH, HHF), (*_MIXED, III, UUU), True),
    Row("ScaledSubtractSupervisor", Form.X_MINUS_BY,  "A B scale", (FFF, HHH, HFH, HHF), (III, UUU)),
    Row("ScaledSubtract2D",         Form.X_MINUS_BY,  "A scale",   (FFF, HHH, HHF), (III, UUU), rows=True),
    Row("aXPlusbYSupervisor",       Form.AX_PLUS_BY,  "A scale",   (HHH, HHF), (FFF,)),
    Row("aXPlusbY2D",               Form.AX_PLUS_BY,  "A scale",   (HHH, HHF), (FFF,), rows=True),
    Row("aXMinusbYSupervisor",      Form.AX_MINUS_BY, "A scale",   (HHH, HHF), (FFF,)),
    Row("aXMinusbY2D",              Form.AX_MINUS_BY, "A scale",   (HHH, HHF), (FFF,), rows=True),
    Row("XMinusaXPlusbYSupervisor", Form.X_MINUS_AX_PLUS_BY, "A",  (HHH,)),
    Row("XMinusaXPlusbY2D",         Form.X_MINUS_AX_PLUS_BY, "A",  (HHH,), rows=True),
)
# fmt: on

ROW_OF = {row.vertex: row for row in TABLE}


def _state_order(row: Row) -> list[str]:
    """A 16-bit size shares a word with the first scale's pointer."""
    first, *second = row.form.scales
    return ["A", "B", first, "size", *second, "tolerance"]


def _signature(row: Row, types: Types, constrained: bool) -> Signature:
    a, b, scale = types
    fields: dict[str, Field]
    if row.rows:
        align, span = (8, "SHORT_SPAN") if a.is_float else (4, "SPAN")
        fields = {"A": InOut(a, align=align, rows=True, layout=("SPAN", span))}
        fields["B"] = In(b, align=align, rows=True, layout="ONE_PTR")
        fields |= dict.fromkeys(row.form.scales, In(scale, scalar=True))
    else:
        fields = {
            "A": InOut(a, align=8, layout="ONE_PTR", interleaved=constrained),
            "B": In(b, align=8, layout="ONE_PTR"),
        }
        fields |= dict.fromkeys(row.form.scales, In(scale, align=16, scalar=True, layout="SCALED_PTR128"))
    if not row.rows:
        fields["size"] = Count()
    if types == HHF:
        fields["tolerance"] = Value(FLOAT, values=(1e-3, 1e-6), default=1e-3)
    parameters = {"A": a, "B": b, "scale": scale}
    return Signature(
        row.vertex,
        {**{name: parameters[name] for name in row.template.split()}, "constrainedAB": constrained},
        fields,
        workers=1 if row.rows else WORKERS,
        state_order=tuple(sorted(fields, key=_state_order(row).index)),
        apart=(("A", "B"),) if constrained else (),
        emulator=ScaledAddEmulator(row.form, a, b, scale, row.rows),
    )


SIGNATURES = [
    _signature(row, types, constrained)
    for row in TABLE
    for types in (*row.either, *row.unconstrained)
    for constrained in ((False, True) if types in row.either else (False,))
]
