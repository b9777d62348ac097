"""Turns one file's statements into a unit: directives, labels and bundles, each checked as it comes."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path

from vertices.assembler import bundling, expressions, instructions
from vertices.assembler.expressions import Address, Expression, references, substituted
from vertices.assembler.instructions import Instruction
from vertices.assembler.macros import Expander, split_at_commas
from vertices.assembler.places import Line, Place, Refusal
from vertices.assembler.preprocessor import Preprocessor
from vertices.assembler.unit import Bundle, Datum, Section, Unit
from vertices.isa.encoding import Register
from vertices.isa.native import HEADERS
from vertices.isa.registers import CONTROL
from vertices.model.hardware import TILE_BYTES

_WIDTHS = {".byte": 1, ".short": 2, ".hword": 2, ".2byte": 2, ".int": 4, ".long": 4, ".word": 4, ".4byte": 4}
_WIDTHS |= {".quad": 8, ".8byte": 8}
_IGNORED = (".type", ".size", ".extern", ".file", ".loc", ".ident", ".hidden", ".local", ".protected", ".warning")
_ALLOWANCES = (
    ".allow_optimizations",
    *(f".allow_invalid_{each}" for each in ("bundles", "execution_mode", "operands", "repeat")),
)
_WITHDRAWALS = {
    f".error_on_invalid_{each}": f".allow_invalid_{each}" for each in ("bundles", "execution_mode", "operands")
}
_SUFFIX = re.compile(r"(?<!in)[fh]$")  # of a real number; that of `inf` is none
_IGNORED_PREFIXES = (".cfi_", ".addrsig")


def assemble(path: Path, include_dirs: Sequence[str] = (), defines: Iterable[str] = ()) -> Unit:
    preprocessor = Preprocessor([*include_dirs, HEADERS], defines)
    unit = assemble_lines(preprocessor.read(path))
    unit.files = list(preprocessor.files)
    return unit


def assemble_lines(lines: Iterable[Line], after: Unit | None = None) -> Unit:
    """Inline assembly comes `after` an earlier statement, and has its macros and constants."""
    assembly, after = _Assembly(), after or Unit()
    for name, value in after.constants.items():
        assembly.unit.symbols[name], assembly.unit.places[name] = value, after.places[name]
    expander = Expander(assembly, after.macros)
    expander.run(lines)
    assembly.unit.macros = expander.macros
    return assembly.finished()


class _Assembly:
    def __init__(self) -> None:
        self.unit, self._mode, self._place = Unit(), "", Place("", 0)
        self._labels, self._allowed = set[str](), set[str]()
        self._emitted = 0  # bytes, in all sections
        self._numbered: Counter[str] = Counter()  # how often each label such as `1:` has been defined
        self._open: list[Instruction] | None = None  # the bundle after a `{`
        self._opened_at = self._place
        self._sections: list[Section] = []  # the current one last
        self._enter(".text")
        self._directives: dict[str, Callable[[list[str]], None]] = {
            **{name: partial(self._numbers, width) for name, width in _WIDTHS.items()},
            **dict.fromkeys([".float", ".single"], partial(self._reals, 4, "f")),
            **dict.fromkeys([".half", ".float16"], partial(self._reals, 2, "h")),
            **dict.fromkeys([".globl", ".global"], partial(self._export, False)),
            ".weak": partial(self._export, True),
            **dict.fromkeys([".equ", ".set", ".equiv"], self._equate),
            **dict.fromkeys([".section", ".pushsection"], lambda words: self._enter(*words[:2] or [""])),
            **{
                name: partial(lambda name, _: self._enter(name), name) for name in (".text", ".data", ".bss", ".rodata")
            },
            **dict.fromkeys([".popsection", ".previous"], self._leave),
            **dict.fromkeys([".align", ".balign"], lambda words: self._align(self._argument(words, 0))),
            ".p2align": lambda words: self._align(2 ** min(max(self._argument(words, 0), 0), 40)),
            **dict.fromkeys([".space", ".skip", ".zero"], self._space),
            ".fill": self._fill,
            ".ascii": partial(self._text, b""),
            **dict.fromkeys([".asciz", ".string"], partial(self._text, b"\0")),
            ".stack_usage": self._stack_usage,
        }

    def label(self, name: str) -> None:
        if self._open:
            raise Refusal("a label cannot stand inside a bundle")
        if name.isdigit():
            self._numbered[name] += 1
            name = f"{name}:{self._numbered[name]}"
        if name in self.unit.symbols:
            raise Refusal(f"the symbol {name} is already defined")
        self.unit.symbols[name], self.unit.places[name] = self._here, self._place
        self._labels.add(name)

    def statement(self, head: str, rest: str, place: Place) -> None:
        word, self._place = head.lower(), place
        if not head:
            self._brace(rest)
        elif rest.startswith("="):
            self._equate([head, rest[1:]])
        elif word in self._directives:
            self._directives[word](split_at_commas(rest))
        elif word in (".worker", ".supervisor"):
            self._mode = word[1:]
        elif word in _ALLOWANCES:
            self._allowed.add(word)
        elif word == ".warn_on_invalid_bundles":
            self._allowed.add(bundling.LENIENT)
        elif word in _WITHDRAWALS:
            self._allowed.discard(_WITHDRAWALS[word])
        elif word in (".error", ".err"):
            raise Refusal(f".error {rest}")
        elif not word.startswith("."):
            self._instructions(instructions.read(head, rest, place, self._parse), word)
        elif word not in _IGNORED and not word.startswith(_IGNORED_PREFIXES):
            raise Refusal(f"unknown directive {head}")

    def constant(self, text: str) -> int:
        if not isinstance(value := self._resolved(self._parse(text)), int):
            raise Refusal(f"{text.strip()} must be a number that is known at this point")
        return value

    def defines(self, name: str) -> bool:
        return name in self.unit.symbols

    def finished(self) -> Unit:
        """Resolves what was used before it was defined, and checks what had to wait for that."""
        if self._open is not None:
            raise self._opened_at.refuse("this bundle has no }")
        place = self._place
        try:
            for name, value in self.unit.symbols.items():
                place = self.unit.places[name]
                self.unit.symbols[name] = self._resolved(value)
            for section in self.unit.sections.values():
                for datum in section.data.values():
                    place = datum.place
                    datum.value = self._final(datum.value)
                for offset, bundle in section.bundles.items():
                    for each in bundle.instructions:
                        place = each.place
                        each.operands = [
                            one if isinstance(one, Register) else self._final(one) for one in each.operands
                        ]
                        each.check_ranges(each.operands)
                        if each.form.mnemonic == "rpt":
                            bundling.check_repeat(section, offset + bundle.size, each.operands[-1])
        except Refusal as refusal:
            raise place.refuse(str(refusal)) from None
        except RecursionError:
            raise place.refuse("symbols are defined too deeply in terms of others") from None
        return self.unit

    # Symbols

    @property
    def _here(self) -> Address:
        return Address(self._sections[-1], len(self._sections[-1].content))

    def _parse(self, text: str) -> Expression:
        return expressions.parse(text, self._look_up)

    def _look_up(self, name: str) -> Expression:
        """A name that is defined again later keeps the value that it has now."""
        if name[0].isdigit():
            name = f"{name[:-1]}:{self._numbered[name[:-1]] + (name[-1] == 'f')}"
        if name[0] == "$":
            if name[1:].upper() not in CONTROL:
                raise Refusal(f"{name} cannot stand in an expression")
            return CONTROL[name[1:].upper()]
        return self._here if name == "." else self.unit.symbols.get(name, name)

    def _resolved(self, expression: Expression, within: tuple[str, ...] = ()) -> Expression:
        def replace(part: str | Address) -> Expression:
            if not isinstance(part, str) or part not in self.unit.symbols:
                return part
            if part in within or len(within) > 50:
                raise Refusal(f"the symbol {part} is defined in terms of itself")
            self.unit.symbols[part] = self._resolved(self.unit.symbols[part], (*within, part))
            return self.unit.symbols[part]

        return substituted(expression, replace)

    def _final(self, expression: Expression) -> Expression:
        resolved = self._resolved(expression)
        for name in references(resolved):
            if isinstance(name, str) and (":" in name or name.startswith(".L")):  # no other file can define these
                raise Refusal(f"undefined label {name.partition(':')[0]}")
        return resolved

    def _equate(self, words: list[str]) -> None:
        if len(words) != 2 or not re.fullmatch(r"[A-Za-z_.$][\w.$]*", words[0]):
            raise Refusal("expected a name, a comma and a value")
        if words[0] in self._labels:
            raise Refusal(f"the symbol {words[0]} is already defined")
        self.unit.symbols[words[0]], self.unit.places[words[0]] = self._parse(words[1]), self._place

    def _export(self, is_weak: bool, names: list[str]) -> None:
        self.unit.exported |= dict.fromkeys(names, is_weak)

    def _stack_usage(self, words: list[str]) -> None:
        size = self._resolved(self._parse(words[0])) if words else 0
        if isinstance(size, int):
            self.unit.stack_bytes = min(max(self.unit.stack_bytes, size), TILE_BYTES)

    # Instructions

    def _brace(self, text: str) -> None:
        if text == "{" and self._open is None:
            self._open, self._opened_at = [], self._place
        elif text == "}" and self._open is not None:
            inside, self._open = self._open, None
            self._issue(bundling.bundled(inside, self._allowed))
        else:
            raise Refusal(f"unexpected {text!r}")

    def _instructions(self, real: list[Instruction], mnemonic: str) -> None:
        for each in real:
            if each.is_lacked_by(self._mode) and ".allow_invalid_execution_mode" not in self._allowed:
                raise Refusal(f"a {self._mode} has no `{each.text}`, and this code follows .{self._mode}")
        if self._open is None:
            for each in real:
                self._issue([each])
        elif mnemonic == "ldconst":
            raise Refusal("ldconst cannot stand in a bundle")
        else:
            self._open += real

    def _issue(self, issued: list[Instruction]) -> None:
        if issued[0].form.mnemonic == "rpt" and bundling.OPTIMISING in self._allowed:
            self._sections[-1].alignment = max(self._sections[-1].alignment, 8)
            if (self._here.offset + 4 * len(issued)) % 8 and issued[-1].text.lower() == "fnop":
                issued = issued[:1]
            elif (self._here.offset + 4 * len(issued)) % 8:
                self._pad()
        section, offset = self._here
        if offset % 4:
            raise Refusal("an instruction must start on 4 bytes; put .align 4 before it")
        self._emit(bytes(4 * len(issued)))
        section.bundles[offset], section.alignment = Bundle(issued, self._mode), max(section.alignment, 4)

    # Sections and data

    def _enter(self, name: str, flags: str = "") -> None:
        name = name.strip('"')
        is_writable = "w" in flags or name.startswith((".data", ".bss"))
        section = Section(name, self.unit, "x" in flags or name.startswith(".text"), is_writable)
        self._sections.append(self.unit.sections.setdefault(name, section))

    def _leave(self, _: list[str]) -> None:
        if len(self._sections) == 1:
            raise Refusal("there is no earlier section")
        self._sections.pop()

    def _emit(self, content: bytes, times: int = 1) -> None:
        if self._open is not None:
            raise Refusal("only instructions may stand in a bundle")
        size = self._emitted if times > 1 else self._here.offset
        if times < 0 or size + len(content) * times > TILE_BYTES:
            raise Refusal(f"a size is from 0 to the {TILE_BYTES:,} bytes of a tile")
        self._sections[-1].content += content * times
        self._emitted += len(content) * times

    def _argument(self, words: list[str], index: int, default: int | None = None) -> int:
        given = "".join(words[index : index + 1])
        return default if default is not None and not given else self.constant(given)

    def _align(self, alignment: int) -> None:
        section, offset = self._here
        if not 0 <= alignment <= 2**15 or alignment.bit_count() > 1:
            raise Refusal(f"an alignment is a power of two up to 32,768, not {alignment}")
        section.alignment, room = max(section.alignment, alignment), -offset % max(alignment, 1)
        if section.is_code:
            self._emit(b"\0", room % 4)
            for _ in range(room // 4):
                self._pad()
        else:
            self._emit(b"\0", room)

    def _pad(self) -> None:
        self._issue(instructions.read("nop", "", self._place._replace(macro=".align"), self._parse))

    def _numbers(self, width: int, words: list[str]) -> None:
        for word in words:
            value, (section, offset) = self._parse(word), self._here
            if isinstance(value, int) and not -(256**width) // 2 <= value < 256**width:
                raise Refusal(f"{word} does not fit {width} bytes")
            self._emit(bytes(width))
            section.data[offset] = Datum(width, value, self._place)

    def _reals(self, width: int, suffix: str, words: list[str]) -> None:
        spelled = [f"{word}.0" if word.lstrip("+-").isdigit() else _SUFFIX.sub("", word) for word in words]
        self._numbers(width, [word + suffix for word in spelled])

    def _space(self, words: list[str]) -> None:
        self._emit(bytes([self._argument(words, 1, 0) % 256]), self._argument(words, 0))

    def _fill(self, words: list[str]) -> None:
        width, value = min(max(self._argument(words, 1, 1), 1), 8), self._argument(words, 2, 0)
        self._emit((value % 256**width).to_bytes(width, "little"), self._argument(words, 0))

    def _text(self, end: bytes, words: list[str]) -> None:
        for word in words:
            escaped = re.sub(
                r"\\(.)", lambda found: {"n": "\n", "t": "\t", "0": "\0"}.get(found[1], found[1]), word[1:-1]
            )
            self._emit(escaped.encode() + end)
