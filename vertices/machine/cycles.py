"""A model of a launch's cycles, from its log alone. It has not been compared with hardware."""

import numpy as np

from vertices.machine.tile import Tile
from vertices.model.hardware import WORKERS

OVERHEAD = 200  # to start the workers and wait for them
BYTES_PER_ACCESS = 8


def modelled_cycles(tile: Tile) -> int:
    """A worker gets every sixth cycle, and makes one access of up to 64 bits in each. The slowest decides."""
    log = tile.log.columns
    accesses = np.bincount(log.worker, log.accesses * -(-log.width // BYTES_PER_ACCESS), WORKERS)
    return OVERHEAD + WORKERS * int(accesses.max())
