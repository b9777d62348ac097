"""Reads one instruction: its operands, the pseudo-instruction that it may be, and the form that it has."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches

from vertices.assembler.expressions import Expression, combined
from vertices.assembler.macros import split_at_commas
from vertices.assembler.places import Place, Refusal
from vertices.isa.encoding import Decoded, Register
from vertices.isa.registers import ALIASES, AZERO, CONTROL, FIRST_A, MZERO, OF_ALL_THREADS, OF_THE_SUPERVISOR
from vertices.isa.table import FLAGS, FORMS, ONLY_BROADCAST, InstructionForm, Trait

Operand = Register | Expression

_REGISTER = re.compile(r"\$\s*+(\w+)\s*+(?::\s*+(\d{1,2}))?\s*+(?::\s*+(B[LU]?))?\s*+(\+=|\+\+|@|>>)?")
_MZERO, _AZERO, _AZEROS = Register(MZERO), Register(AZERO), Register(AZERO - 1, 2)
_EXTENDED = re.compile(r"(add|sub|cmpeq|max|min)([sz])")  # says whether the number is signed
_PSEUDO = ("nop", "fnop", "strap", "zero", "mov", "movnz", "swap16", "ldconst")
_WORDS = {"csr": "a control register", "code": "an address", "z": "0 to {most}", "s": "{least} to {most}"}
_WORDS |= {"t": "a number whose low 20 bits are 0"}


@dataclass
class Instruction:
    forms: list[InstructionForm]  # that fit its registers; they differ only in the range of an immediate
    operands: list[Operand]
    text: str
    place: Place

    @property
    def form(self) -> InstructionForm:
        return self.forms[0]

    @property
    def written(self) -> set[int]:
        plain = [each if isinstance(each, Register) else 0 for each in self.operands]
        return set() if self.text.lower() in ("nop", "fnop") else set(Decoded(self.form, plain).registers(written=True))

    def is_lacked_by(self, thread: str) -> bool:
        return bool(self.form.traits & {"worker": Trait.SUPERVISOR, "supervisor": Trait.WORKER}.get(thread, Trait.NONE))

    def check_ranges(self, operands: Sequence[Operand]) -> None:
        """Of those immediates that are numbers by now."""
        for index, value in enumerate(operands):
            kinds = [form.operands[index] for form in self.forms]
            if isinstance(value, int) and kinds[0] in FLAGS:
                if value not in FLAGS[kinds[0]][0]:
                    raise Refusal(
                        f"`{self.text}` needs a named flag, such as {FLAGS[kinds[0]][1]} of poplar/TileConstants.hpp: "
                        "the device's numbers for them are not public"
                    )
            elif isinstance(value, int) and not any(_holds(kind, value) for kind in kinds):
                allowed = ", or ".join(map(_described, dict.fromkeys(kinds)))
                raise Refusal(f"{value} is out of range in `{self.text}`, which takes {allowed}")


def read(mnemonic: str, text: str, place: Place, parse: Callable[[str], Expression]) -> list[Instruction]:
    operands = [_register(each) or parse(each) for each in split_at_commas(text)]
    spelled = f"{mnemonic} {' '.join(text.split())}".strip()
    if only := ONLY_BROADCAST.get(mnemonic.lower()):
        broadcasts = {found[3] for found in _REGISTER.finditer(text) if found[3]}
        if broadcasts - {only}:
            raise Refusal(f"wrong operands in `{spelled}`; the only broadcast that {mnemonic} takes is :{only}")
    if extended := _EXTENDED.fullmatch(mnemonic.lower()):
        forms = [each for each in _forms(extended[1], operands, spelled) if f"{extended[2]}16" in each.operands]
        if not forms:
            raise Refusal(f"wrong operands in `{spelled}`, which takes a number")
        return [Instruction(forms, operands, spelled, place)]
    return [
        Instruction([_for_its_thread(form, text) for form in _forms(name, each, spelled)], each, spelled, place)
        for name, each in _real(mnemonic.lower(), operands)
    ]


def _for_its_thread(form: InstructionForm, text: str) -> InstructionForm:
    """Only a control register's name says whose it is, because the numbers overlap."""
    names = {name.upper() for name in re.findall(r"\$(\w+)", text)} & CONTROL.keys() if "csr" in form.operands else None
    if not names or names <= OF_ALL_THREADS:
        return form
    return replace(form, traits=form.traits | (Trait.SUPERVISOR if names <= OF_THE_SUPERVISOR else Trait.WORKER))


def _register(text: str) -> Register | None:
    found = _REGISTER.fullmatch(text)
    if not found or found[1].upper() in CONTROL:
        return None
    name, _, last = ALIASES.get(found[1].lower(), found[1].lower()).partition(":")
    if not re.fullmatch(r"[ma](1[0-5]|[0-9])", name):
        raise Refusal(f"unknown register {text}")
    first = int(name[1:])
    count = int(found[2] or last or first) - first + 1
    if count not in (1, 2, 3, 4) or (first + count) % (4 if count == 3 else count):
        raise Refusal(f"{text} is not an aligned pair or quad of registers")
    number = FIRST_A + first if name[0] == "a" else first
    broadcast = {"B": 1, "BL": 1, "BU": 2}.get(found[3], 0)
    return Register(number, count, broadcast, found[4] or "")


def _real(name: str, operands: list[Operand]) -> list[tuple[str, list[Operand]]]:
    """The instructions that a pseudo-instruction or a short form stands for."""
    is_a = [isinstance(each, Register) and each.number >= FIRST_A for each in operands]
    match name, operands:
        case "nop", []:
            return [("or", [_MZERO, _MZERO, 0])]
        case "fnop", []:
            return [("or", [_AZERO, _AZERO, 0])]
        case "strap", []:  # the supervisor's trap
            return [("trap", [0])]
        case "zero", [Register() as to]:
            return _real("mov", [to, _AZEROS if to.count == 2 else _AZERO if is_a[0] else _MZERO])
        case "mov", [Register() as to, Register() as source]:
            if is_a == [False, True]:
                return [("atom", operands)]
            return [("or64", [to, source, _AZEROS])] if to.count == 2 else [("or", [to, source, 0])]
        case "ldconst", [Register() as to, int() as value] if not 0 <= value < 2**20:
            if not -(2**31) <= value < 2**32:
                raise Refusal(f"{value} does not fit 32 bits")
            return [("setzi", [to, value % 2**20]), ("or", [to, to, value & 0xFFF00000])]
        case "ldconst", [Register(), _]:
            return [("setzi", operands)]
        case "sub", [Register() as to, Register() as source, number] if not isinstance(number, Register):
            return [("add", [to, source, combined("-", 0, number)])]
        case "swap16", [to, source]:
            return [("roll16", [to, source, source])]
        case "f16v4sisov2amp", _:
            return [("f16v4sisoamp", operands)]
        case "movnz", _:
            return [("movz", operands)]
        case (("get" | "put"), _) if any(is_a):
            return [("u" + name, operands)]
    if name in FORMS and name.startswith(("ld", "st")) and len(operands) == 3 == len(FORMS[name][0].operands) - 1:
        operands = [operands[0], _MZERO, *operands[1:]]  # the base and the delta are only ever added
    if name.startswith(("ld", "st")):  # an address may name $azero, which has the number of $mzero
        operands = [
            _MZERO if index > 0 and each == _AZERO and not name.endswith("pace") else each
            for index, each in enumerate(operands)
        ]
    return [(name, operands)]


def _forms(name: str, operands: Sequence[Operand], spelled: str) -> list[InstructionForm]:
    if name in _PSEUDO:
        raise Refusal(f"wrong operands in `{spelled}`")
    if name not in FORMS:
        nearest = get_close_matches(name[:100], [*FORMS, *_PSEUDO], 1)
        raise Refusal(f"unknown instruction or macro {name}" + "".join(f"; the nearest is {each}" for each in nearest))
    fitting = [
        form for form in FORMS[name] if len(form.operands) == len(operands) and all(map(_fits, form.operands, operands))
    ]
    if not fitting:
        forms = "; ".join(dict.fromkeys(", ".join(map(_shown, form.operands)) for form in FORMS[name]))
        raise Refusal(f"wrong operands in `{spelled}`; {name} takes {forms}")
    return fitting


def _fits(kind: str, operand: Operand) -> bool:
    if not isinstance(operand, Register):
        return kind[0] not in "mMaA"
    shape = "a" if operand.number >= FIRST_A else "m"
    if operand.count > 1:
        shape += str(operand.count)
    if operand.broadcast:
        shape += ":b"
    shape += operand.suffix
    return kind.lower() == shape or (kind, shape) == ("M=", "m")


def _limits(kind: str) -> tuple[int, int]:
    bits = 8 if kind == "csr" else 20 if kind == "code" else int(kind[1:])
    return (-(2 ** (bits - 1)), 2 ** (bits - 1) - 1) if kind[0] == "s" else (0, 2**bits - 1)


def _holds(kind: str, value: int) -> bool:
    if kind == "t12":
        return value % 2**20 == 0 and -(2**31) <= value < 2**32
    least, most = _limits(kind)
    return least <= (value - 2**32 if kind[0] == "s" and 2**31 <= value < 2**32 else value) <= most


def _described(kind: str) -> str:
    least, most = _limits(kind)
    return _WORDS.get(kind, _WORDS.get(kind[0], "")).format(least=least, most=most)


def _shown(kind: str) -> str:
    if kind[0] not in "mMaA":
        return {"code": "label", "csr": "csr"}.get(kind, "flags" if kind in FLAGS else "number")
    return "$" + re.sub(r"\d", lambda count: f"0:{int(count[0]) - 1}", kind[0].lower() + kind[1:].removeprefix("="))
