"""An instruction as the interpreter takes it: `Op` and `Issue` of `worker.hpp`. No binary encoding is needed."""

import ctypes
import re
from collections.abc import Sequence
from enum import IntEnum
from functools import cache
from typing import NamedTuple

from vertices.isa import native
from vertices.isa.registers import IMMEDIATE, LOWER_CONTROL, MZERO, READ_ONLY, SINK, UPPER_CONTROL
from vertices.isa.table import FORMS, InstructionForm, Pipe, Trait


class Op(ctypes.Structure):
    _fields_ = (
        *(("run", ctypes.c_void_p), ("from", ctypes.c_uint8 * 5), ("to", ctypes.c_uint8 * 5)),
        *(("broadcast", ctypes.c_uint8), ("results", ctypes.c_uint8)),
        *(("value", ctypes.c_uint32), ("second", ctypes.c_uint32)),
    )


class Compares(IntEnum):
    NOTHING, WORDS, SINGLES, HALVES, WITH_ZERO = range(5)


class Issue(ctypes.Structure):
    _fields_ = (
        *(("main", Op), ("aux", Op), ("reads", ctypes.c_uint32), ("writes", ctypes.c_uint32)),
        *((name, ctypes.c_uint8) for name in ("bytes", "forbidden", "main_compares", "aux_compares")),
    )


ISSUE_BYTES = ctypes.sizeof(Issue)
MOST_ACCESSES = 3  # of one instruction
LACKING = 255  # the number of the trap that stands for an instruction that we cannot run

_IN_WORKER, _IN_SUPERVISOR, _IN_REPEAT = 1, 2, 4
NOT_CODE = bytes(Issue(forbidden=255))


class Register(NamedTuple):
    number: int
    count: int = 1  # type: ignore[assignment]
    broadcast: int = 0  # 1: its low half, or all of it if that is a float; 2: its high half
    suffix: str = ""


class Decoded(NamedTuple):
    form: InstructionForm
    operands: Sequence[Register | int]

    def registers(self, *, written: bool) -> list[int]:
        """Those that it reads, or those that it writes."""
        numbers: list[int] = []
        for kind, operand in zip(self.form.operands, self.operands, strict=True):
            if isinstance(operand, Register):
                is_updated = kind == "M=" or bool(operand.suffix)
                if is_updated or kind[0].isupper() == written:
                    numbers += range(operand.number, operand.number + operand.count)
        return numbers

    @property
    def drops_its_load(self) -> bool:
        targets = (each for kind, each in zip(self.form.operands, self.operands, strict=True) if kind[0] in "MA")
        return self.form.mnemonic.startswith("ld") and all(
            isinstance(each, Register) and each.number in READ_ONLY for each in targets
        )


def is_lacking(form: InstructionForm, operands: Sequence[object]) -> bool:
    if "csr" in form.operands:
        known = UPPER_CONTROL if form.pipe is Pipe.AUX else LOWER_CONTROL
        index = operands[form.operands.index("csr")]
        return isinstance(index, int) and index not in known.values()
    return False


def accesses_memory(form: InstructionForm) -> bool:
    return form.mnemonic.startswith(("ld", "st"))


def encoded(bundle: Sequence[Decoded], first_cursor: int) -> bytes:
    size = 4 * len(bundle)
    if any(is_lacking(*each) for each in bundle):
        return bytes(Issue(_op(Decoded(FORMS["trap"][0], [LACKING]), 0), bytes=size))
    ops, traits = {Pipe.MAIN: Op(), Pipe.AUX: Op()}, Trait.NONE
    reads = writes = 0
    for each in bundle:
        traits |= each.form.traits
        reads |= sum({1 << number for number in each.registers(written=False)})
        writes |= sum({1 << number for number in each.registers(written=True)})
        if each.form.mnemonic != "or" or each.operands[0][0] not in READ_ONLY:  # type: ignore[index]
            ops[each.form.pipe] = _op(each, first_cursor)
    forbidden = 0
    if len(bundle) == 1 or traits & Trait.NOT_REPEATED:
        forbidden |= _IN_REPEAT
    if traits & Trait.WORKER:
        forbidden |= _IN_SUPERVISOR
    if traits & Trait.SUPERVISOR:
        forbidden |= _IN_WORKER
    compares = {each.form.pipe: _compares(each.form.mnemonic) for each in bundle}
    kinds = (compares.get(pipe, Compares.NOTHING) for pipe in (Pipe.MAIN, Pipe.AUX))
    return bytes(Issue(ops[Pipe.MAIN], ops[Pipe.AUX], reads, writes, size, forbidden, *kinds))


@cache
def _compares(mnemonic: str) -> Compares:
    if mnemonic in ("brz", "brnz", "brneg", "brpos"):
        return Compares.WITH_ZERO
    if not (found := re.fullmatch(r"(f16|f32)?(?:v\d)?(?:cmp\w+|max|min)", mnemonic)):
        return Compares.NOTHING
    return {None: Compares.WORDS, "f32": Compares.SINGLES, "f16": Compares.HALVES}[found[1]]


def external(function: int) -> bytes:
    """Calls a function of C++, and returns; or runs a class, and exits."""
    name = "compute" if function >= native.FIRST_CLASS else "external"
    op = Op(native.semantics(name, is_aux=False), (MZERO,) * 5, (SINK,) * 5, value=function)
    return bytes(Issue(op, bytes=4, forbidden=_IN_REPEAT))


def _op(instruction: Decoded, first_cursor: int) -> Op:
    form, operands = instruction
    registers = [each for each in operands if isinstance(each, Register)]
    sources = [each.number if isinstance(each, Register) else IMMEDIATE for each in operands]
    sources += [MZERO] * (5 - len(sources))
    targets = [SINK if number in READ_ONLY or number == IMMEDIATE else number for number in sources]
    numbers = [each % 2**32 for each in operands if isinstance(each, int)]
    value, second = numbers[0] if numbers else 0, first_cursor
    if form.mnemonic == "rpt":  # its count may be a register
        second = numbers[-1]
    is_aux = form.pipe is Pipe.AUX
    results = registers[0].count if is_aux and form.operands[0][0] == "A" else 0
    broadcast = max((each.broadcast for each in registers), default=0)
    return Op(
        native.semantics(form.mnemonic, is_aux), tuple(sources), tuple(targets), broadcast, results, value, second
    )
