"""Every way in which one instruction is changed, to see whether the tests notice."""

import re
from collections.abc import Iterator

from vertices.isa.encoding import Decoded, Register
from vertices.isa.registers import AZERO, FIRST_A, MZERO, READ_ONLY, name_of
from vertices.isa.table import FLAGS, FORMS, Pipe

_BOTH_WAYS = [("add", "sub"), ("and", "or"), ("shl", "shr"), ("max", "min"), ("lo", "hi"), ("ldz", "lds")]
_BOTH_WAYS += [("brz", "brnz"), ("brneg", "brpos"), ("cmpeq", "cmpne")]
_ONE_WAY = [("mul", "add"), ("andc", "and"), ("xor", "or"), ("shrs", "shr")]
_ONE_WAY += [("cmpult", "cmpeq"), ("cmpslt", "cmpeq"), ("cmplt", "cmple"), ("cmpgt", "cmpge")]
_SWAPS = [*_BOTH_WAYS, *_ONE_WAY, *(pair[::-1] for pair in _BOTH_WAYS)]


def mutations(instruction: Decoded) -> Iterator[tuple[str, Decoded]]:
    """Each with what has changed."""
    form, operands = instruction
    zero = Register(MZERO if form.pipe is Pipe.MAIN else AZERO)
    if form.mnemonic == "or" and operands[0] == zero:  # nop or fnop
        return
    nop = next(each for each in FORMS["or"] if each.pipe is form.pipe and each.operands[2] == "z12")
    yield f"{form.mnemonic} removed", Decoded(nop, [zero, zero, 0])
    if form.mnemonic.startswith("exit"):  # its status is no result
        return
    for name in dict.fromkeys(form.mnemonic.replace(*swap) for swap in _SWAPS if swap[0] in form.mnemonic):
        for other in [each for each in FORMS.get(name, ()) if (each.operands, each.pipe) == (form.operands, form.pipe)][
            :1
        ]:
            yield f"{form.mnemonic} → {name}", Decoded(other, operands)
    for index, (kind, operand) in enumerate(zip(form.operands, operands, strict=True)):
        for words, changed in _changes(kind, operand):
            mutated = Decoded(form, [*operands[:index], changed, *operands[index + 1 :]])
            yield f"operand {index + 1} of {form.mnemonic}: {words}", mutated


def _changes(kind: str, operand: Register | int) -> Iterator[tuple[str, Register | int]]:
    if isinstance(operand, Register):
        if operand.number not in READ_ONLY and operand.count != 3:
            first, count = (0, 12) if operand.number < FIRST_A else (FIRST_A, 8)
            number = first + (operand.number - first + operand.count) % count
            yield f"{name_of(operand.number)} → {name_of(number)}", operand._replace(number=number)
    elif kind in FLAGS:
        yield "another phase", operand ^ 1
    elif re.fullmatch(r"[zs]\d+", kind):
        for value in (operand + 1, operand - 1):
            if value >= 0 or operand < 0 or kind[0] == "s":
                yield f"{operand} → {value}", value
