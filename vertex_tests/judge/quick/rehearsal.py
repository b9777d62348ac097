"""Passes a launch of a kernel that has an engine, in one native call and with no tile. Its values are left to judge."""

import ctypes
import struct
from collections.abc import Callable
from functools import cache
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np

from vertex_tests.judge.quick.screen import operand_table
from vertex_tests.judge.unset import PATTERNS
from vertex_tests.spec.trial import Trial
from vertices.backends.protocol import Engine
from vertices.machine.arena import NativeLog, arena, numbers
from vertices.machine.outline import Outline
from vertices.model.formats import Array
from vertices.model.signature import Signature
from vertices.toolchain.loops import compiled_library


class Passed(NamedTuple):
    outputs: dict[str, Array]
    reads_past: dict[str, int]
    work: tuple[int, int, int]  # accesses, records and bundles


class _Stage(ctypes.Structure):
    _fields_ = (
        *(("engine", ctypes.c_void_p), ("log", ctypes.POINTER(NativeLog)), ("operands", ctypes.c_char_p)),
        *numbers("operand_count is_simulator over_read has_threads"),
        ("patterns", ctypes.c_char_p),
        *numbers("pattern_count seen accesses records bundles"),
    )


class Rehearsal:
    """For the calls of one variant, on a simulator."""

    def __init__(self, engine: Engine, signature: Signature, over_read: int, has_threads: bool) -> None:
        self._engine, self._signature, self._over_read = engine, signature, over_read
        self._seen = (ctypes.c_long * (2 * len(signature.operands)))()
        self._stage = _Stage(
            *(ctypes.addressof(engine.native), ctypes.pointer(arena().blank_log())),
            *(operand_table(signature), len(signature.operands), True, over_read, has_threads),
            *(struct.pack(f"{len(PATTERNS)}q", *PATTERNS), len(PATTERNS), ctypes.addressof(self._seen)),
        )

    def of(self, trial: Trial) -> Passed | None:
        """None if anything needs a closer look."""
        call, operands, stage = trial.call, self._signature.operands, self._stage
        outline, state = Outline(call, trial.addresses, self._over_read), self._engine.state(call, trial.addresses)
        if len(outline.extents) < len(operands):  # one has no rows
            return None
        table = [*chain(*outline.regions, *outline.extents.values(), *outline.borders())]
        inputs = [call.values[name] for name in self._signature.outputs]
        results = bytearray(sum([each.nbytes for each in inputs]) or 1)
        if not _compiled()(
            *(ctypes.byref(stage), struct.pack(f"{len(table)}q", *table), len(outline.regions)),
            b"".join([call.values[name].tobytes() for name in operands]),
            *(
                state,
                len(state),
                bytes(trial.order),
                len(trial.order),
                ctypes.byref(ctypes.c_char.from_buffer(results)),
            ),
        ):
            return None
        outputs, taken = {}, 0
        for name, before in zip(self._signature.outputs, inputs, strict=True):
            outputs[name] = np.frombuffer(results, before.dtype, len(before), taken)
            taken += before.nbytes
        reads_past = {name: past for name, past in zip(operands, self._seen[1::2], strict=True) if past}
        return Passed(outputs, reads_past, (stage.accesses, stage.records, stage.bundles))


@cache
def _compiled() -> Callable[..., bool]:
    library = compiled_library(Path(__file__).with_suffix(".cpp"), "-fvisibility=default")
    return ctypes.PYFUNCTYPE(ctypes.c_bool)(("rehearse", library))
