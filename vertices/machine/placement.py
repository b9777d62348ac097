"""Where a call's operands lie in the tile, with padding around each."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

from vertices.errors import UsageError
from vertices.model.call import Size
from vertices.model.hardware import MEMORY_ELEMENT_BYTES, TILE_BYTES
from vertices.model.signature import Signature

PADDING_BEFORE = 16
PADDING_AFTER = 48

Addresses = Mapping[str, tuple[int, ...]]  # of each operand's rows

STYLES = {
    "near": "back to back, at the bottom of the tile",
    "next": "in neighbouring memory elements",
    "far": "more than two memory elements apart",
    "ends": "at opposite ends of the tile",
    "high": "back to back, at the top of the tile",
    "straddle": "back to back, across the 64 KiB boundary",
}


@dataclass(frozen=True)
class Placement:
    style: str = "near"
    reverse: bool = False  # operands and their rows in descending order
    shuffle: int = 0  # seeds the gaps. Up to 1, every operand has just its alignment; at 2, four times that
    align_start: int | None = None  # vectors start this far past an 8-byte boundary, if they may
    offset: int | None = None  # from the start of the first vector to that of the second; 0: back to back

    def __str__(self) -> str:
        return self.style + "-reversed" * self.reverse + (f":{self.shuffle}" if self.shuffle else "")

    def tightest(self) -> "Placement":
        return replace(self, style="near", shuffle=0)


def place(
    signature: Signature,
    lengths: Mapping[str, Size],
    placement: Placement,
    *,
    alignments: Mapping[str, int] | None = None,
    over_read: int = 0,
) -> Addresses:
    """Addresses in the requested style, or as near to it as the tile has room for."""
    padding = max(PADDING_AFTER, -(-over_read // 16) * 16)
    for attempt in _concessions(placement):
        addresses, top = _lay_out(signature, lengths, attempt, alignments or {}, padding)
        if top <= TILE_BYTES:
            return _raised(signature, addresses, attempt, TILE_BYTES - top)
    raise UsageError(
        f"{signature.name}: the operands take {top:,} bytes with their padding, and a tile has {TILE_BYTES:,}"
    )


def _concessions(placement: Placement) -> Iterator[Placement]:
    yield placement
    if placement.style != "near":
        yield replace(placement, style="near")
    if placement.shuffle:
        yield placement.tightest()


def _lay_out(
    signature: Signature, lengths: Mapping[str, Size], placement: Placement, alignments: Mapping[str, int], padding: int
) -> tuple[dict[str, tuple[int, ...]], int]:
    gaps = _noise(placement.shuffle) if placement.shuffle else None
    step = -1 if placement.reverse else 1
    cursor = 2**16 - 2 * PADDING_BEFORE if placement.style == "straddle" else PADDING_BEFORE
    addresses: dict[str, tuple[int, ...]] = {}
    vectors: list[str] = []
    for name, operand in list(signature.operands.items())[::step]:
        alignment = max(alignments.get(name, operand.alignment), operand.format.size)
        is_vector = not operand.scalar
        if is_vector and vectors:
            cursor = _after_gap(cursor, placement.style, name in signature.apart)
        starts = []
        for length in lengths[name][::step]:
            cursor += PADDING_BEFORE
            if gaps and operand.rows:
                cursor += 8 * (next(gaps) % 8)
            if is_vector and placement.align_start is not None:
                start = _next(cursor, max(8, alignment), placement.align_start // alignment * alignment)
            elif gaps and placement.shuffle > 1:
                start = _next(cursor, 4 * alignment, alignment * (next(gaps) % 4) * (placement.shuffle > 2))
            else:
                start = _next(cursor, 2 * alignment, alignment)
            starts.append(start)
            cursor = start + length * operand.format.size + padding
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
        return _next(cursor, MEMORY_ELEMENT_BYTES, 0)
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
    slide = -(start + offset) % MEMORY_ELEMENT_BYTES + (start + offset) % 8 if signature.apart else 0
    moved = start + slide + offset - min(addresses[second])
    addresses[first] = tuple(at + slide for at in addresses[first])
    addresses[second] = tuple(at + moved for at in addresses[second])
    return moved


def _raised(signature: Signature, addresses: dict[str, tuple[int, ...]], placement: Placement, room: int) -> Addresses:
    """Lift the operands that belong at the top of the tile."""
    if placement.style not in ("high", "ends"):
        return addresses
    grain = MEMORY_ELEMENT_BYTES if signature.apart else 1024  # keeps alignments and boundaries
    lift = room // grain * grain
    names = list(addresses)
    if placement.style == "ends":
        lowest_vector = next((name for name in names if not signature.operands[name].scalar), names[0])
        names = names[names.index(lowest_vector) + 1 :]
    return addresses | {name: tuple(at + lift for at in addresses[name]) for name in names}


def _next(address: int, modulus: int, remainder: int) -> int:
    return address + (remainder - address) % modulus
