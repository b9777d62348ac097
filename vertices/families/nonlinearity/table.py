"""The combination table: which non-linearity vertices exist, and their fields."""

from dataclasses import dataclass

from vertices.families.nonlinearity.emulator import Emulator
from vertices.model.fields import Count, Field, In, InOut, Out
from vertices.model.formats import FLOAT, HALF, Format
from vertices.model.hardware import WORKERS
from vertices.model.signature import Signature

KINDS = ("SIGMOID", "RELU", "TANH", "GELU", "GELU_ERF", "SWISH")


@dataclass(frozen=True)
class Row:
    vertex: str  # with 1D or 2D for the braces
    inputs: tuple[str, ...]
    output: str
    kinds: tuple[str, ...]
    align: int


TABLE = (
    Row("NonLinearity{}InPlace", ("data",), "data", ("GELU", "SWISH"), align=4),
    Row("NonLinearity{}", ("data",), "out", ("SWISH",), align=8),
    Row("NonLinearityGrad{}", ("out", "outGrad"), "inGrad", KINDS, align=8),
)


def _signature(row: Row, rows: bool, format: Format, kind: str) -> Signature:
    fields: dict[str, Field] = dict.fromkeys(row.inputs, In(format, align=row.align, rows=rows))
    fields[row.output] = (InOut if row.output in row.inputs else Out)(format, align=row.align, rows=rows)
    return Signature(
        row.vertex.format("2D" if rows else "1D"),
        {"T": format, "kind": kind},
        fields if rows else {**fields, "n": Count()},
        workers=1 if rows else WORKERS,
        emulator=Emulator(kind, format, row.output, row.inputs, rows),
    )


SIGNATURES = [
    _signature(row, rows, format, kind)
    for rows in (False, True)
    for row in TABLE
    for kind in row.kinds
    for format in (HALF, FLOAT)
]
