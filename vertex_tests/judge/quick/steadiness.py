"""Passes a launch whose results depend on no padding, no other worker and nothing unset, by varying all at once."""

from collections.abc import Iterator, Sequence

from vertex_tests.judge.quick.screen import Screened, Span
from vertex_tests.judge.reruns import refills
from vertex_tests.judge.unset import PATTERNS
from vertices.backends.protocol import Kernel, Watch
from vertices.machine.log import Endless, Rubbish, Stopped
from vertices.machine.padding import repeated
from vertices.machine.tile import Tile

_USUAL, _VARIED = [Rubbish()] * 3, [Rubbish(pattern, -1) for pattern in PATTERNS]


def is_steady(tile: Tile, kernel: Kernel, order: Sequence[int], screened: Screened, watch: Watch) -> bool:
    """The tile is being held, has had its launch, and is left as it was."""
    if not (screened.padded or screened.foreign or tile.unset_reads):
        return True
    if screened.foreign and kernel.traits.supervises:  # nothing can be hidden between the turns of its workers
        return False
    signature, memory, repeat = tile.call.signature, tile.bytes, kernel.repeater(tile)
    kept = {name: (slice(low, high), memory[low:high].tobytes()) for name, (low, high) in tile.extents.items()}
    results = [tile.stored(name) for name in signature.outputs]
    try:
        for index, rubbish in enumerate(_VARIED if tile.unset_reads else _USUAL):
            for name in kept:
                if name in screened.padded:
                    tile.pad(name, refills(signature.operands[name].format)[index % 3])
                elif name in signature.outputs:
                    tile.write(name, tile.call.values[name])
            with watch(signature.name):
                path = repeat(_hiding(screened.foreign, index % 3, tile, order) if screened.foreign else order, rubbish)
            if path != tile.path or [tile.stored(name) for name in signature.outputs] != results:
                return False
    except (Exception, SystemExit, Endless, Stopped):
        return False
    finally:
        for extent, content in kept.values():
            memory[extent] = content
    return True


def _hiding(foreign: Sequence[Span], refill: int, tile: Tile, order: Sequence[int]) -> Iterator[int]:
    """While a worker runs, the bytes that it loads of others' hold a pattern."""
    memory, operands = tile.bytes, tile.call.signature.operands
    for worker in order:
        hidden = []
        for reader, start, end, name in foreign:
            if reader == worker:
                format = operands[name].format
                hidden.append((start, end, memory[start:end].tobytes()))
                memory[start:end] = repeated(refills(format)[refill].to_bytes(format.size, "little"), start, end)
        yield worker
        for start, end, content in hidden:
            memory[start:end] = content
