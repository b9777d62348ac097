"""A launch of Python code while it lasts: what it has done so far, and the device's rounding."""

import struct
from bdb import BdbQuit
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any

import numpy as np

from vertices.machine.launch import Result, Trap
from vertices.machine.log import Log
from vertices.machine.rounding import narrow_quickly, narrow_stochastically
from vertices.machine.tile import Tile
from vertices.model.formats import Array, Format

RUNNING: ContextVar["PythonLaunch"] = ContextVar("the launch that is under way")


class PythonLaunch:
    def __init__(self, tile: Tile, trap: Trap | None = None) -> None:
        self.tile, self.call, self.device, self.trap = tile, tile.call, tile.device, trap
        self.worker = self.invalid_operations = 0
        self.pass_the_turn: Callable[[], None] | None = None  # in lock step, before each access
        self.records: list[int] = []  # of the log, end to end
        self.listed: list[Array] = []  # the cells of the scattered records
        self.sites: list[Any] = []  # for each record: the code that made it, and the offset in that
        self.viewed: set[str] = set()
        self.states = {name: tile.call.values[name] for name in tile.call.signature.states}
        self._generators: dict[int, np.random.Generator] = {}

    def result_of(self, work: Callable[[], object], locate: Callable[[int], str]) -> Result:
        error, token = None, RUNNING.set(self)
        try:
            work()
        except (KeyboardInterrupt, BdbQuit):
            raise
        except BaseException as raised:  # sys.exit included
            error = raised
        finally:
            RUNNING.reset(token)
        log = Log(self.tile.numbered, struct.pack(f"{len(self.records)}q", *self.records), self.listed)
        seen = (self.tile.outputs(), log, error, self.worker, locate, self.invalid_operations)
        return Result(*seen, viewed=frozenset(self.viewed), states=self.states)

    def write(self, message: str) -> None:
        """NumPy's word of an invalid step. Some of its casts flag a signalling NaN, and none is arithmetic."""
        self.invalid_operations += "in cast" not in message

    def saturates(self, format: Format) -> bool:
        return self.device.simulator and format.size < 4

    def round(self, values: Any, format: Format) -> Array:
        """Narrow a result in the device's rounding mode. Each worker has random bits of its own."""
        if (seed := self.device.rounding_seed) is None or format.size == 4 or not format.is_float:
            return narrow_quickly(values, format, saturate=self.saturates(format))
        if self.worker not in self._generators:
            self._generators[self.worker] = np.random.default_rng([seed, self.worker])
        return narrow_stochastically(values, format, self._generators[self.worker], saturate=self.saturates(format))
