"""The combination table: which non-linearity vertices exist, and their fields."""

from dataclasses import dataclass

from vertices.families.nonlinearity.emulator import NonLinearityEmulator
from vertices.model.fields import Count, Field, In, InOut, Out
from vertices.model.formats import FLOAT, HALF, Format
from vertices.model.hardware import WORKERS
from vertices.model.layouts import LIST
from vertices.model.signature import Signature

KINDS = ("SIGMOID", "RELU", "TANH", "GELU", "GELU_ERF", "SWISH")


@dataclass(frozen=True)
class NonLinearityRow:
    vertex: str  # with 1D or 2D for the braces
    inputs: tuple[str, ...]
    output: str
    kinds: tuple[str, ...]
    align: int
    counted: str  # in a 2D vertex, the operand that holds the rows' lengths


TABLE = (
    NonLinearityRow("NonLinearity{}InPlace", ("data",), "data", ("GELU", "SWISH"), align=4, counted="data"),
    NonLinearityRow("NonLinearity{}", ("data",), "out", ("SWISH",), align=8, counted="data"),
    NonLinearityRow("NonLinearityGrad{}", ("out", "outGrad"), "inGrad", KINDS, align=8, counted="inGrad"),
)


def _signature(row: NonLinearityRow, rows: bool, format: Format, kind: str) -> Signature:
    def operand(name: str) -> Field:
        kind = In if name != row.output else InOut if name in row.inputs else Out
        return kind(format, align=row.align, rows=rows, layout=LIST if rows and name == row.counted else "ONE_PTR")

    fields = {name: operand(name) for name in (*row.inputs, row.output)}
    state_order: tuple[str, ...] = ()
    if "outGrad" in fields:
        state_order = ("outGrad", "out", "inGrad") if rows else ("outGrad", "out", "inGrad", "n")
    return Signature(
        row.vertex.format("2D" if rows else "1D"),
        {"T": format, "kind": kind},
        fields if rows else {**fields, "n": Count()},
        state_order=state_order,
        list_unit=format.size if row.output in row.inputs else 0,
        workers=1 if rows else WORKERS,
        emulator=NonLinearityEmulator(kind, format, row.output, row.inputs),
    )


SIGNATURES = [
    _signature(row, rows, format, kind)
    for rows in (False, True)
    for row in TABLE
    for kind in row.kinds
    for format in (HALF, FLOAT)
]
