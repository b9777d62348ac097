"""A launch's cycles: counted from its bundles, or else modelled from its log. Neither is checked against hardware."""

import numpy as np

from vertices.machine.launch import Result
from vertices.model.hardware import WORKERS

OVERHEAD = 200  # in the model: to start the workers and wait for them
BYTES_PER_ACCESS = 8


def cycles_of(result: Result) -> tuple[int, str]:
    """The cycles, and how they were found. A thread gets every sixth cycle, and the slowest decides."""
    if result.bundles:
        return WORKERS * max(result.bundles), "counted from the bundles issued"
    log = result.log.columns  # in each of its cycles, a worker makes one access of up to 64 bits
    accesses = np.bincount(log.worker, log.accesses * -(-log.width // BYTES_PER_ACCESS), WORKERS)
    return OVERHEAD + WORKERS * int(accesses.max()), "a model, from the log"
