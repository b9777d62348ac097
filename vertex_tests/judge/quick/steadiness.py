"""Passes a launch whose results depend on no padding and on nothing unset, by varying all of those at once."""

from collections.abc import Sequence

from vertex_tests.judge.reruns import refills
from vertex_tests.judge.unset import PATTERNS
from vertices.backends.protocol import Kernel, Watch
from vertices.machine.log import Endless, Rubbish, Stopped
from vertices.machine.tile import Tile


def is_steady(tile: Tile, kernel: Kernel, order: Sequence[int], padded: Sequence[str], watch: Watch) -> bool:
    """The tile is being held, has had its launch, and is left as it was."""
    signature = tile.call.signature
    kept = [(low, high, tile.bytes[low:high].tobytes()) for low, high in tile.extents.values()]
    results = [tile.stored(name) for name in signature.outputs]
    rubbish = [Rubbish(pattern, -1) for pattern in PATTERNS] if tile.unset_reads else [Rubbish()] * 3
    repeat = kernel.repeater(tile, order)
    try:
        for index, each in enumerate(rubbish):
            for name in padded:
                tile.pad(name, refills(signature.operands[name].format)[index % 3])
            for name in signature.outputs:
                tile.write(name, tile.call.values[name])
            with watch(signature.name):
                path = repeat(each)
            if path != tile.path or [tile.stored(name) for name in signature.outputs] != results:
                return False
    except (Exception, SystemExit, Endless, Stopped):
        return False
    finally:
        for low, high, content in kept:
            tile.bytes[low:high] = content
    return True
