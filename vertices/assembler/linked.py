"""Lays the sections that some entries need into an image, at the bottom of the tile."""

from collections.abc import Sequence

from vertices.assembler.expressions import Address, Expression, substituted
from vertices.assembler.linker import LIBRARY, Program
from vertices.assembler.places import Place, Refusal
from vertices.assembler.unit import Bundle, Section
from vertices.errors import UsageError
from vertices.isa.encoding import Decoded, Register
from vertices.isa.image import Image, Site
from vertices.model.hardware import BASE_ADDRESS, INTERLEAVED_START

SPARE_BYTES = 24 * 1024  # for inline assembly


class Linked:
    """An open image has room for more: C++ says which assembly it needs only as it runs."""

    def __init__(self, program: Program, entries: Sequence[Expression] = (), *, is_open: bool = False) -> None:
        self.program = program
        self.top = 8  # so that the first address is in no code
        self._starts: dict[Section | str, int] = {}
        sections, stubs = self._arranged(entries)
        units = program.units if is_open else [section.unit for section in sections]
        size = self.top
        if is_open:
            whole = sum(len(each.content) + each.alignment + 32 for unit in units for each in unit.sections.values())
            size = max(size, min(size + SPARE_BYTES + whole, INTERLEAVED_START // 2))
        self._check_room(INTERLEAVED_START)
        self.image = Image(size, max((unit.stack_bytes for unit in units), default=0))
        self._fill(sections, stubs)

    def add(self, entry: Expression) -> int:
        sections, stubs = self._arranged([entry])
        self._check_room(len(self.image.content))
        self._fill(sections, stubs)
        return self.number(entry)

    def words_among(self, bundles: Sequence[Bundle]) -> list[int]:
        """Of the user's own instructions."""
        reachable, library = set(bundles), str(LIBRARY)
        sections = ((each, start) for each, start in self._starts.items() if isinstance(each, Section))
        words = (
            (start + at) // 4 for each, start in sections for at, bundle in each.bundles.items() if bundle in reachable
        )
        return [
            word for word in words if not self.image.sites[word].is_padding and self.image.sites[word].file != library
        ]

    def number(self, expression: Expression, depth: int = 0) -> int:
        def replace(part: str | Address) -> int:
            if isinstance(part, Address):
                return BASE_ADDRESS + self._starts[part.section] + part.offset
            if depth > 20:
                raise Refusal(f"the symbol {part} is defined in terms of itself")
            symbols = self.program.symbols
            return self.number(symbols[part], depth + 1) if part in symbols else BASE_ADDRESS + self._starts[part]

        value = substituted(expression, replace)
        assert isinstance(value, int)
        return value

    def _arranged(self, entries: Sequence[Expression]) -> tuple[list[Section], list[str]]:
        """The sections and the C++ functions that are new, each now with its place."""
        all_sections, all_stubs = self.program.needed(entries)
        sections = [each for each in all_sections if each not in self._starts]
        stubs = [each for each in all_stubs if each not in self._starts]
        sections.sort(key=lambda section: not section.bundles)
        for stub in stubs:
            self._starts[stub], self.top = self.top, self.top + 4
        for section in sections:
            alignment = max(section.alignment, 4 if section.bundles else 8)
            self._starts[section] = self.top + -(BASE_ADDRESS + self.top) % alignment
            self.top = self._starts[section] + len(section.content) + (4 if section.bundles else 32)
        return sections, stubs

    def _check_room(self, room: int) -> None:
        if self.top > room:
            raise UsageError(f"the assembly and its data take {self.top:,} bytes, and there is room for {room:,}")

    def _fill(self, sections: Sequence[Section], stubs: Sequence[str]) -> None:
        for stub in stubs:
            self.image.add_external(self._starts[stub], self.program.externals[stub], stub)
        for section in sections:
            start, content, place = self._starts[section], section.content.copy(), Place("", 0)
            try:
                for offset, datum in section.data.items():
                    place, size = datum.place, datum.size
                    content[offset : offset + size] = (self.number(datum.value) % 256**size).to_bytes(size, "little")
                for offset, bundle in section.bundles.items():
                    decoded = []
                    for each in bundle.instructions:
                        place = each.place
                        operands = [one if isinstance(one, Register) else self.number(one) for one in each.operands]
                        each.check_ranges(operands)
                        decoded.append(Decoded(each.form, operands))
                    self.image.add_issue(start + offset, decoded, _site(bundle))
            except Refusal as refusal:
                raise place.refuse(str(refusal)) from None
            except RecursionError:
                raise place.refuse("symbols are defined too deeply in terms of others") from None
            self.image.add_section(start, content, section.is_writable)


def _site(bundle: Bundle) -> Site:
    first, last = bundle.instructions[0], bundle.instructions[-1]
    text = first.text if first is last else f"{{ {first.text}; {last.text} }}"
    return Site(
        str(first.place),
        str(last.place),
        text,
        first.place.chain(),
        first.place.macro == ".align",
        file=first.place.file,
        caller=str(first.place.outermost) if first.place.caller else "",
    )
