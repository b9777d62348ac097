"""A model of a launch's cycles, from its log alone. It has not been compared with hardware."""

from vertices.machine.tile import Tile
from vertices.model.hardware import WORKERS

OVERHEAD = 200  # to start the workers and wait for them
BYTES_PER_ACCESS = 8


def modelled_cycles(tile: Tile) -> int:
    """A worker gets every sixth cycle, and makes one access of up to 64 bits in each. The slowest decides."""
    accesses = [0] * WORKERS
    for access in tile.log:
        accesses[access.worker] += access.count * -(-access.width // BYTES_PER_ACCESS)
    return OVERHEAD + WORKERS * max(accesses)
