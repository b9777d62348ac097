"""What the device's assembler asks of a bundle and of the body of a `rpt`, and what `.allow_optimizations` mends."""

from collections.abc import Collection

from vertices.assembler.instructions import Instruction
from vertices.assembler.places import Refusal
from vertices.assembler.unit import Section
from vertices.isa.registers import name_of
from vertices.isa.table import Pipe, Trait

OPTIMISING = ".allow_optimizations"
LENIENT = ".allow_invalid_bundles"


def bundled(inside: list[Instruction], allowed: Collection[str]) -> list[Instruction]:
    if OPTIMISING in allowed:
        inside = sorted(inside, key=lambda each: each.form.pipe is Pipe.AUX)
    if [each.form.pipe for each in inside] != [Pipe.MAIN, Pipe.AUX]:
        found = "; ".join(f"`{each.text}` is {each.form.pipe.name.lower()}" for each in inside) or "it is empty"
        raise Refusal(f"a bundle is one instruction of the main pipe, then one of the aux pipe: {found}")
    main, aux = inside
    if LENIENT in allowed:
        return inside
    if main.form.traits & Trait.ALONE:
        raise Refusal(f"`{main.text}` cannot stand in a bundle")
    if both := main.written & aux.written:
        raise Refusal(f"both halves of this bundle write {name_of(min(both))}: `{main.text}` and `{aux.text}`")
    return inside


def check_repeat(section: Section, body: int, last: object) -> None:
    """`last` is the number of the body's last bundle, if that is known."""
    if section.alignment < 8:
        raise Refusal("the body of a rpt must be aligned to 8 bytes, and its section is not; put .align 8 before it")
    if body % 8:
        raise Refusal("the body of a rpt must be aligned to 8 bytes; put the rpt in a bundle, or a nop before it")
    for offset in range(body, body + 8 * (last + 1), 4) if isinstance(last, int) else ():
        for each in section.bundles[offset].instructions if offset in section.bundles else ():
            if each.form.traits & Trait.SYSTEM:
                raise each.place.refuse(f"`{each.text}` cannot stand in the body of a rpt")
