"""Links the sections that one entry needs into an image, at the bottom of the tile."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from difflib import get_close_matches
from pathlib import Path

from vertices.assembler.expressions import Address, Expression, references, substituted
from vertices.assembler.instructions import Instruction
from vertices.assembler.places import Place, Refusal
from vertices.assembler.unit import Bundle, Section, Unit
from vertices.errors import UsageError
from vertices.isa.encoding import Decoded, Register, is_lacking
from vertices.isa.image import Image, Site
from vertices.isa.table import Trait
from vertices.model.hardware import BASE_ADDRESS, INTERLEAVED_START

LIBRARY = Path(__file__).with_name("library.S")  # stands in for the SDK's routines


class Program:
    """Some units, and the functions of C++ that they may call, by number."""

    def __init__(self, units: Sequence[Unit], externals: Mapping[str, int] | None = None) -> None:
        self.externals = externals or {}
        self.symbols: dict[str, Expression] = {}
        definers: dict[str, Unit] = {}
        for unit in units:
            for name in unit.exported.keys() & unit.symbols.keys():
                earlier = definers.get(name)
                if earlier and not (earlier.exported[name] or unit.exported[name]):
                    raise unit.places[name].refuse(f"the symbol {name} is also defined in {earlier.places[name].file}")
                if not earlier or (earlier.exported[name] and not unit.exported[name]):
                    definers[name], self.symbols[name] = unit, unit.symbols[name]

    def reachable(self, entries: Iterable[Expression]) -> list[Bundle]:
        """By any branch, or through any address that such code or its data holds."""
        found: dict[Bundle, None] = {}
        waiting, seen = [at for entry in entries for at in self._addresses(entry)], set[Section]()
        while waiting:
            section, offset = waiting.pop()
            if section not in seen:
                seen.add(section)
                waiting += [at for datum in section.data.values() for at in self._addresses(datum.value)]
            while (bundle := section.bundles.get(offset)) and bundle not in found:
                found[bundle] = None
                waiting += [at for each, _ in _expressions([bundle]) for at in self._addresses(each)]
                if any(each.form.traits & Trait.ENDS_FLOW for each in bundle.instructions):
                    break
                offset += bundle.size
        return list(found)

    def unreached(self, entries: Iterable[str]) -> list[str]:
        """The global symbols of code to which no entry leads."""
        reached = set(self.reachable(entries))
        return [
            name
            for name, at in self.symbols.items()
            if isinstance(at, Address) and (bundle := at.section.bundles.get(at.offset)) and bundle not in reached
        ]

    def lacking(self, entries: Iterable[Expression]) -> Instruction | None:
        """A reachable instruction that the interpreter cannot run."""
        instructions = (each for bundle in self.reachable(entries) for each in bundle.instructions)
        return next((each for each in instructions if is_lacking(each.form, each.operands)), None)

    def link(self, entries: Sequence[Expression]) -> tuple[Image, list[int]]:
        """The image, and the entries' addresses in it."""
        sections, stubs = self._needed(entries)
        sections.sort(key=lambda section: not section.bundles)
        starts, top = dict[Section | str, int](), 8  # so that the first address is in no code
        for stub in stubs:
            starts[stub], top = top, top + 4
        code_end = top
        for section in sections:
            alignment = max(section.alignment, 4 if section.bundles else 8)
            starts[section] = top + -(BASE_ADDRESS + top) % alignment
            top = starts[section] + len(section.content) + (4 if section.bundles else 32)
            code_end = top if section.bundles else code_end
        if top > INTERLEAVED_START:
            raise UsageError(
                f"the code and its data take {top:,} bytes, and only {INTERLEAVED_START:,} can be executed"
            )

        def number(expression: Expression, depth: int = 0) -> int:
            def replace(part: str | Address) -> int:
                if isinstance(part, Address):
                    return BASE_ADDRESS + starts[part.section] + part.offset
                if depth > 20:
                    raise Refusal(f"the symbol {part} is defined in terms of itself")
                return number(self.symbols[part], depth + 1) if part in self.symbols else BASE_ADDRESS + starts[part]

            value = substituted(expression, replace)
            assert isinstance(value, int)
            return value

        image = Image(code_end, top, max((section.unit.stack_bytes for section in sections), default=0))
        for stub in stubs:
            image.add_external(starts[stub], self.externals[stub], stub)
        for section in sections:
            start, content = starts[section], section.content.copy()
            place = Place("", 0)
            try:
                for offset, datum in section.data.items():
                    place = datum.place
                    content[offset : offset + datum.size] = (number(datum.value) % 256**datum.size).to_bytes(
                        datum.size, "little"
                    )
                for offset, bundle in section.bundles.items():
                    decoded = []
                    for each in bundle.instructions:
                        place = each.place
                        operands = [one if isinstance(one, Register) else number(one) for one in each.operands]
                        each.check_ranges(operands)
                        decoded.append(Decoded(each.form, operands))
                    image.add_issue(start + offset, decoded, _site(bundle))
            except Refusal as refusal:
                raise place.refuse(str(refusal)) from None
            image.add_section(start, content, section.is_writable)
        return image, [number(entry) for entry in entries]

    def _addresses(self, expression: Expression, depth: int = 0) -> Iterator[Address]:
        for part in references(expression):
            if isinstance(part, Address):
                yield part
            elif part in self.symbols and depth < 4:
                yield from self._addresses(self.symbols[part], depth + 1)

    def _needed(self, entries: Sequence[Expression]) -> tuple[list[Section], list[str]]:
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
                elif part in self.symbols:
                    waiting += [(self.symbols[part], place)] * (part not in followed)
                    followed.add(part)
                elif part in self.externals:
                    stubs[part] = None
                else:
                    nearest = get_close_matches(part, [*self.symbols, *self.externals], 1, 0.8)
                    hint = f"the nearest is {nearest[0]}" if nearest else "add the file that defines it to --codelets"
                    raise place.refuse(f"undefined symbol {part}; {hint}")
        return list(sections), list(stubs)


def _expressions(bundles: Iterable[Bundle]) -> list[tuple[Expression, Place]]:
    instructions = (each for bundle in bundles for each in bundle.instructions)
    return [(one, each.place) for each in instructions for one in each.operands if not isinstance(one, Register | int)]


def _site(bundle: Bundle) -> Site:
    first, last = bundle.instructions[0], bundle.instructions[-1]
    text = first.text if first is last else f"{{ {first.text}; {last.text} }}"
    return Site(str(first.place), str(last.place), text, first.place.chain(), first.place.macro == ".align")
