"""Resolves the symbols of many units, and follows what an entry can reach."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from difflib import get_close_matches
from pathlib import Path

from vertices.assembler.expressions import Address, Expression, references
from vertices.assembler.instructions import Instruction
from vertices.assembler.places import Place
from vertices.assembler.unit import Bundle, Section, Unit
from vertices.errors import UsageError
from vertices.isa.encoding import Register, is_lacking
from vertices.isa.registers import LINK
from vertices.isa.table import Trait
from vertices.machine.devices import Device

LIBRARY = Path(__file__).with_name("library.S")  # stands in for the SDK's routines


class Program:
    """Some units, and the functions of C++ that they may call, by number."""

    def __init__(self, units: Sequence[Unit], externals: Mapping[str, int] | None = None) -> None:
        self.units, self.externals = units, externals or {}
        self.symbols: dict[str, Expression] = {}
        self.defined_twice: dict[str, UsageError] = {}
        definers: dict[str, Unit] = {}
        for unit in units:
            for name in unit.exported.keys() & unit.symbols.keys():
                earlier = definers.get(name)
                if earlier and not (earlier.exported[name] or unit.exported[name]):
                    why = f"the symbol {name} is also defined in {earlier.places[name].file}"
                    self.defined_twice[name] = unit.places[name].refuse(why)
                if not earlier or (earlier.exported[name] and not unit.exported[name]):
                    definers[name], self.symbols[name] = unit, unit.symbols[name]

    def reachable(self, entries: Iterable[Expression], *, by_branches: bool = False) -> list[Bundle]:
        """By any branch; and unless only by those, through any address that such code or its data holds."""
        found: dict[Bundle, None] = {}
        waiting, seen = [at for entry in entries for at in self._addresses(entry)], set[Section]()
        while waiting:
            section, offset = waiting.pop()
            if section not in seen and not by_branches:
                seen.add(section)
                waiting += [at for datum in section.data.values() for at in self._addresses(datum.value)]
            while (bundle := section.bundles.get(offset)) and bundle not in found:
                found[bundle] = None
                if not by_branches or "code" in bundle.instructions[0].form.operands:
                    waiting += [at for each, _ in _expressions([bundle]) for at in self._addresses(each)]
                if any(each.form.traits & Trait.ENDS_FLOW for each in bundle.instructions):
                    break
                offset += bundle.size
        return list(found)

    def misplaced(self, entry: str, thread: str) -> tuple[Instruction, str] | None:
        """An instruction that its thread lacks, where no directive has said which that is; and the thread.

        What a supervisor does not branch to is its workers' code, unless it also jumps by a register.
        """
        everything = self.reachable([entry])
        own = self.reachable([entry], by_branches=True) if thread == "supervisor" else everything
        jumps = (each.operands[0] for bundle in own for each in bundle.instructions if each.form.mnemonic == "br")
        others = set(everything).difference(own) if all(each == Register(LINK) for each in jumps) else set()
        for bundle, whose in [
            *((each, thread) for each in own),
            *((each, "worker") for each in everything if each in others),
        ]:
            for each in () if bundle.mode else bundle.instructions:
                if each.is_lacked_by(whose):
                    return each, whose
        return None

    def unreached(self, entries: Iterable[str]) -> list[str]:
        """The global symbols of code to which no entry leads."""
        reached = set(self.reachable(entries))
        return [
            name
            for name, at in self.symbols.items()
            if isinstance(at, Address) and (bundle := at.section.bundles.get(at.offset)) and bundle not in reached
        ]

    def _addresses(self, expression: Expression, depth: int = 0) -> Iterator[Address]:
        for part in references(expression):
            if isinstance(part, Address):
                yield part
            elif part in self.symbols and depth < 4:
                yield from self._addresses(self.symbols[part], depth + 1)

    def needed(self, entries: Sequence[Expression]) -> tuple[list[Section], list[str]]:
        """Whole sections, as a linker keeps them; and the C++ functions that they call."""
        sections, stubs, followed = dict[Section, None](), dict[str, None](), set[str]()
        waiting = [(entry, Place("the entry", 1)) for entry in entries]
        while waiting:
            expression, place = waiting.pop()
            for part in references(expression):
                if isinstance(part, Address):
                    if part.section not in sections:
                        sections[part.section] = None
                        waiting += _expressions(part.section.bundles.values())
                        waiting += [(datum.value, datum.place) for datum in part.section.data.values()]
                elif part in self.defined_twice:
                    raise self.defined_twice[part]
                elif part in self.symbols:
                    if part not in followed:
                        followed.add(part)
                        waiting.append((self.symbols[part], place))
                elif part in self.externals:
                    stubs[part] = None
                else:
                    nearest = get_close_matches(part, [*self.symbols, *self.externals], 1, 0.8)
                    hint = f"the nearest is {nearest[0]}" if nearest else "add the file that defines it to --codelets"
                    raise place.refuse(f"undefined symbol {part}; {hint}")
        return list(sections), list(stubs)


def lacking_among(bundles: Iterable[Bundle]) -> Instruction | None:
    """An instruction that the interpreter cannot run."""
    instructions = (each for bundle in bundles for each in bundle.instructions)
    return next((each for each in instructions if is_lacking(each.form, each.operands)), None)


def refuse_newer(bundles: Iterable[Bundle], device: Device) -> None:
    for each in (each for bundle in bundles for each in bundle.instructions):
        if each.form.traits & Trait.IPU21 and not device.name.endswith("21"):
            raise each.place.refuse(f"{device.name} has no `{each.text}`; it needs Sim21")


def _expressions(bundles: Iterable[Bundle]) -> list[tuple[Expression, Place]]:
    instructions = (each for bundle in bundles for each in bundle.instructions)
    return [(one, each.place) for each in instructions for one in each.operands if not isinstance(one, Register | int)]


def undefined_in(unit: Unit) -> set[str]:
    """The symbols that it leaves to other files."""
    used = list(unit.symbols.values())
    for section in unit.sections.values():
        used += [
            *(each for each, _ in _expressions(section.bundles.values())),
            *(each.value for each in section.data.values()),
        ]
    return {part for expression in used for part in references(expression) if isinstance(part, str)}
