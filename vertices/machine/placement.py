"""Where a call's operands lie in the tile, with padding around each."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from vertices.errors import UsageError
from vertices.model.call import Size
from vertices.model.hardware import BASE_ADDRESS, INTERLEAVED_START, MEMORY_ELEMENT_BYTES, TILE_BYTES
from vertices.model.layouts import Slot, check_limits, table_bytes
from vertices.model.signature import Signature

PADDING_BEFORE = 16
PADDING_AFTER = 48
_PAIRED_ELEMENT = 2 * MEMORY_ELEMENT_BYTES  # an element of the interleaved region

Addresses = Mapping[str, tuple[int, ...]]  # of each operand's rows, counted from the tile's first byte

STYLES = {
    "near": "back to back, at the bottom of the tile",
    "next": "in neighbouring memory elements",
    "far": "more than two memory elements apart",
    "ends": "at opposite ends of the tile",
    "high": "back to back, at the top of the tile",
    "straddle": "back to back, across the start of the interleaved region",
}


@dataclass(frozen=True)
class Placement:
    style: str = "near"
    reverse: bool = False  # operands and their rows in descending order
    shuffle: int = 0  # seeds the gaps. Up to 1, every operand has just its alignment; at 2, four times that
    align_start: int | None = None  # vectors start this far past an 8-byte boundary, if they may
    offset: int | None = None  # from the start of the first vector to that of the second; 0: back to back

    def __str__(self) -> str:
        name = f"{self.style}-reversed" if self.reverse else self.style
        return f"{name}:{self.shuffle}" if self.shuffle else name

    def tightest(self) -> "Placement":
        return replace(self, style="near", shuffle=0)


@dataclass(frozen=True)
class Demands:
    """What a kernel's own declaration asks of a placement."""

    slots: tuple[Slot, ...] = ()  # its vertex state, if not the family's
    reserved: int = 0  # bytes at the bottom of the tile, for code, stacks and state. Tables of rows follow them.
    apart: tuple[tuple[str, str], ...] = ()  # pairs of operands that must lie in different memory elements

    def __hash__(self) -> int:
        return self.reserved  # hashing the slots would cost more than a cache saves

    def slots_of(self, signature: Signature) -> tuple[Slot, ...]:
        return self.slots or signature.slots

    def floor(self, signature: Signature, lengths: Mapping[str, Size]) -> int:
        """Where the operands' part of the tile begins."""
        slots = self.slots_of(signature) if self.reserved else ()
        return self.reserved + sum([table_bytes(slot, len(lengths.get(slot.name, ()))) for slot in slots if slot.table])

    def are_met_by(self, signature: Signature, lengths: Mapping[str, Size], addresses: Addresses) -> bool:
        floor = self.floor(signature, lengths) + PADDING_BEFORE
        interleaved_floor = max(floor, INTERLEAVED_START)
        return all(
            start % slot.alignment == 0 and start >= (interleaved_floor if slot.interleaved else floor)
            for slot in self.slots_of(signature)
            for start in addresses.get(slot.name, ())
        )


def place(
    signature: Signature,
    lengths: Mapping[str, Size],
    placement: Placement,
    demands: Demands = Demands(),
    over_read: int = 0,
) -> Addresses:
    """Addresses in the requested style, or as near to it as the tile has room for."""
    padding = max(PADDING_AFTER, -(-max(over_read, signature.over_read) // 16) * 16)
    slots, apart = demands.slots_of(signature), signature.apart + demands.apart
    try:
        check_limits(slots, lengths)
    except UsageError as error:
        raise UsageError(f"{signature.name}: {error}") from None
    by_name, floor = {slot.name: slot for slot in slots}, demands.floor(signature, lengths)
    for attempt, names in _concessions(placement, list(signature.operands), by_name):
        addresses, top = _lay_out(signature, lengths, attempt, [by_name[name] for name in names], floor, padding, apart)
        if top <= TILE_BYTES:
            return _raised(signature, addresses, attempt, TILE_BYTES - top, bool(apart))
    what = "the operands take" if not floor else "the code, the stacks and the operands take"
    raise UsageError(f"{signature.name}: {what} {top:,} bytes with their padding, and a tile has {TILE_BYTES:,}")


def _concessions(
    placement: Placement, names: list[str], slots: Mapping[str, Slot]
) -> Iterator[tuple[Placement, list[str]]]:
    """Each with the operands in ascending order."""
    names = names[:: -1 if placement.reverse else 1]
    yield placement, names
    if placement.style != "near":
        yield replace(placement, style="near"), names
    if placement.shuffle:
        yield placement.tightest(), names
    if any(slot.interleaved for slot in slots.values()):
        yield placement.tightest(), sorted(names, key=lambda name: slots[name].interleaved)


def _lay_out(
    signature: Signature,
    lengths: Mapping[str, Size],
    placement: Placement,
    slots: list[Slot],
    floor: int,
    padding: int,
    apart: Sequence[tuple[str, str]],
) -> tuple[dict[str, tuple[int, ...]], int]:
    gaps = _noise(placement.shuffle)
    step = -1 if placement.reverse else 1
    cursor = max(floor + PADDING_BEFORE, INTERLEAVED_START - 2 * PADDING_BEFORE if placement.style == "straddle" else 0)
    addresses: dict[str, tuple[int, ...]] = {}
    vectors: list[str] = []
    for slot in slots:
        name, operand = slot.name, signature.operands[slot.name]
        alignment, is_vector = max(slot.alignment, operand.format.size), not operand.scalar
        if slot.interleaved or (placement.offset and any(each.interleaved for each in slots)):
            cursor = max(cursor, INTERLEAVED_START)
        has_a_partner = apart and any(name in pair and addresses.keys() & set(pair) for pair in apart)
        if (is_vector and vectors) or has_a_partner:
            cursor = _after_gap(cursor, placement.style, bool(has_a_partner))
        starts, size, has_gaps = [], operand.format.size, placement.shuffle and operand.rows
        # A row starts where its address leaves this remainder.
        modulus, remainder, is_drawn = 2 * alignment, alignment, False
        if is_vector and placement.align_start is not None:
            modulus, remainder = max(8, alignment), placement.align_start // alignment * alignment
        elif placement.shuffle > 1:
            modulus, is_drawn = 4 * alignment, True
        for length in lengths[name][::step]:
            cursor += PADDING_BEFORE + 8 * (next(gaps) % 8) if has_gaps else PADDING_BEFORE
            if is_drawn:
                drawn = next(gaps) % 4  # even if it is not used, so that the later gaps stay the same
                remainder = alignment * drawn if placement.shuffle > 2 else 0
            starts.append(cursor := cursor + (remainder - cursor - BASE_ADDRESS) % modulus)
            cursor += length * size + padding
        addresses[name] = tuple(starts[::step])
        if is_vector and starts:
            vectors.append(name)
            if placement.offset and len(vectors) == 2:
                cursor += _keep_offset(signature, lengths, addresses, vectors, placement.offset, padding)
    return addresses, cursor


def _noise(seed: int) -> Iterator[int]:
    """A linear congruential sequence: seeding `random.Random` would take as long as all the rest of a layout."""
    state = seed * 2654435761
    while True:
        state = (state * 1664525 + 1013904223) % 2**32
        yield state >> 24


def _after_gap(cursor: int, style: str, must_be_apart: bool) -> int:
    if style in ("far", "ends"):
        return cursor + 3 * MEMORY_ELEMENT_BYTES
    if style == "next" or must_be_apart:
        is_interleaved = cursor > INTERLEAVED_START or style == "high"
        return _next(cursor, _PAIRED_ELEMENT if is_interleaved else MEMORY_ELEMENT_BYTES, 0)
    return cursor


def _keep_offset(
    signature: Signature,
    lengths: Mapping[str, Size],
    addresses: dict[str, tuple[int, ...]],
    vectors: list[str],
    offset: int,
    padding: int,
) -> int:
    """Move the second vector to `offset` past the first. Returns how far it moved."""
    first, second = vectors
    start = min(addresses[first])
    size = signature.operands[first].format.size
    end = max(at + length * size for at, length in zip(addresses[first], lengths[first], strict=True))
    if offset < end - start + padding:
        raise UsageError(
            f"{signature.name}: --offset-operands {offset} is less than the {end - start + padding} bytes "
            f"of {first} and its padding"
        )
    # Sliding both up until the second starts a memory element puts a boundary between them.
    slide = (
        _next(start + offset, _PAIRED_ELEMENT, 0) - (start + offset) + (start + offset) % 8 if signature.apart else 0
    )
    moved = start + slide + offset - min(addresses[second])
    addresses[first] = tuple(at + slide for at in addresses[first])
    addresses[second] = tuple(at + moved for at in addresses[second])
    return moved


def _raised(
    signature: Signature, addresses: dict[str, tuple[int, ...]], placement: Placement, room: int, keeps_apart: bool
) -> Addresses:
    """Lift the operands that belong at the top of the tile."""
    if placement.style not in ("high", "ends"):
        return addresses
    grain = _PAIRED_ELEMENT if keeps_apart else 1024  # keeps alignments and boundaries
    lift = room // grain * grain
    names = list(addresses)
    if placement.style == "ends":
        lowest_vector = next((name for name in names if not signature.operands[name].scalar), names[0])
        names = names[names.index(lowest_vector) + 1 :]
    return addresses | {name: tuple(at + lift for at in addresses[name]) for name in names}


def _next(offset: int, modulus: int, remainder: int) -> int:
    """The first offset from this one whose address has that remainder."""
    return offset + (remainder - offset - BASE_ADDRESS) % modulus
