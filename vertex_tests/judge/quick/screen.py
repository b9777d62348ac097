"""Passes a log in which the sanitizer would find nothing, in one native call."""

import ctypes
import struct
from collections.abc import Callable
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from vertex_tests.judge.reruns import refills
from vertices.machine import padding
from vertices.machine.log import RECORD_BYTES
from vertices.machine.tile import Tile
from vertices.model.signature import Signature
from vertices.toolchain.loops import compiled_loop

_Foreign = ctypes.c_long * (1 + 4 * 24)


class Span(NamedTuple):
    """Bytes of an output that one worker loads, and another stores."""

    worker: int
    start: int
    end: int
    field: str


class Screened(NamedTuple):
    padded: list[str]  # the operands whose padding was loaded, within the rules
    reads_past: dict[str, int]
    foreign: list[Span]


def screen(tile: Tile, has_threads: bool) -> Screened | None:
    """None if anything needs a closer look, such as a load of a pure output."""
    if not (native := _compiled()):
        return None
    log, operands = tile.log, tile.call.signature.operands
    phases = [*log.phases, len(records := log.packed) // RECORD_BYTES]
    seen = (ctypes.c_long * (2 * len(operands)))()
    foreign = _Foreign()
    is_sound = native(
        records,
        np.concatenate(log.listed, None).tobytes() if log.listed else b"",
        struct.pack(f"{len(phases)}q", *phases),
        len(phases),
        tile.outline.table(),
        len(tile.outline.regions),
        operand_table(tile.call.signature),
        struct.pack("3q", tile.device.simulator, tile.over_read, has_threads),
        ctypes.byref(ctypes.c_char.from_buffer(tile.bytes)),
        seen,
        foreign,
    )
    if not is_sound:
        return None
    if not (foreign[0] or any(seen)):
        return Screened([], {}, [])
    padded = {name: seen[2 * position + 1] for position, name in enumerate(operands) if seen[2 * position]}
    numbers, names = iter(foreign[1 : 1 + 4 * foreign[0]]), list(operands)
    spans = [
        Span(worker, start, end, names[position]) for worker, start, end, position in zip(*[numbers] * 4, strict=True)
    ]
    return Screened([*padded], {name: past for name, past in padded.items() if past}, spans)


@lru_cache(maxsize=64)
def operand_table(signature: Signature) -> bytes:
    return b"".join(
        struct.pack("3q3Q", each.reads, each.writes, each.format.size, *refills(each.format))
        + padding.guard(each.format, position)
        for position, each in enumerate(signature.operands.values())
    )


@cache
def _compiled() -> Callable[..., bool] | None:
    if not (library := compiled_loop(Path(__file__).with_suffix(".cpp"))):
        return None
    # This keeps the interpreter's lock, because the masks are static.
    return ctypes.PYFUNCTYPE(ctypes.c_bool)(ctypes.c_void_p.in_dll(library, "is_sound").value or 0)
