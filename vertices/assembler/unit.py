"""One assembled file: its sections, and its symbols."""

from dataclasses import dataclass, field
from pathlib import Path

from vertices.assembler.expressions import Expression
from vertices.assembler.instructions import Instruction
from vertices.assembler.macros import Macro
from vertices.assembler.places import Place


@dataclass(eq=False)
class Bundle:
    """What a thread issues in one turn: one instruction, or two."""

    instructions: list[Instruction]
    mode: str  # "worker" or "supervisor", if a directive has said which

    @property
    def size(self) -> int:
        return 4 * len(self.instructions)


@dataclass(eq=False)
class Datum:
    """Bytes whose value is not known until they are linked."""

    size: int
    value: Expression
    place: Place


@dataclass(eq=False, repr=False)
class Section:
    name: str
    unit: "Unit"
    is_code: bool
    is_writable: bool
    alignment: int = 1
    content: bytearray = field(default_factory=bytearray)  # zeros in the place of instructions and of each datum
    bundles: dict[int, Bundle] = field(default_factory=dict)  # by offset
    data: dict[int, Datum] = field(default_factory=dict)


@dataclass(eq=False, repr=False)
class Unit:
    sections: dict[str, Section] = field(default_factory=dict)
    symbols: dict[str, Expression] = field(default_factory=dict)
    exported: dict[str, bool] = field(default_factory=dict)  # each with whether it is weak
    places: dict[str, Place] = field(default_factory=dict)  # of the symbols' definitions
    stack_bytes: int = 0  # the most that one of its functions declares
    macros: dict[str, Macro] = field(default_factory=dict)  # at its end
    files: list[Path] = field(default_factory=list)  # that it was read from

    @property
    def constants(self) -> dict[str, int]:
        return {name: value for name, value in self.symbols.items() if isinstance(value, int)}
