"""Passes a log in which the sanitizer would find nothing; and where native code can launch the kernel, its reruns."""

import ctypes
from array import array
from functools import cache, lru_cache
from itertools import compress
from pathlib import Path

import numpy as np

from vertex_tests.judge import plan
from vertex_tests.judge.evidence import Evidence
from vertex_tests.judge.plan import Suspects
from vertex_tests.judge.sanitizer import Accesses, check_store_races
from vertices.backends.protocol import Traits
from vertices.machine import padding
from vertices.machine.arena import numbers
from vertices.machine.launch import SPAN_BYTES
from vertices.model.fields import Out
from vertices.model.signature import Signature
from vertices.toolchain.loops import compiled_loop


class OperandRules(ctypes.Structure):
    _fields_ = (*numbers("reads writes must_be_stored"), ("guard", ctypes.c_uint8 * padding.GUARD_BYTES))


class LoggedLaunch(ctypes.Structure):
    _fields_ = (
        *((name, ctypes.c_char_p) for name in ("records", "cells", "phases", "regions", "operands")),
        *numbers("memory phase_count region_count is_simulator over_read has_threads bytes_past loaded_outputs"),
        *numbers("shares_words spans span_count"),
    )


class Rerun(ctypes.Structure):
    _fields_ = (*numbers("rubbish varied hides pads"), ("covers", ctypes.c_char_p))


def passed(evidence: Evidence, traits: Traits, has_threads: bool) -> Accesses | None:
    """None if anything needs a closer look. The suspects are those still to rerun."""
    tile, result = evidence.tile, evidence.result
    if result.error or result.faults or result.viewed or not tile.extents or not (native := compiled()):
        return None
    log, names = result.log, tile.regions
    regions = [each for at, rows in enumerate(names.values()) for row in rows for each in (row.start, row.end, at)]
    bytes_past = array("q", [-1]) * len(names)  # from 0 up: its padding was loaded
    shares_words = array("q", [0]) * (len(log.phases) + 1)
    launch = LoggedLaunch(
        log.packed, np.concatenate(log.listed, None).tobytes() if log.listed else b"",
        array("q", [*log.phases, len(log)]).tobytes(), array("q", regions).tobytes(), _operands(tile.call.signature),
        tile.memory.address, len(log.phases) + 1, len(tile.numbered), tile.device.simulator, tile.over_read,
        has_threads, bytes_past.buffer_info()[0], 0, shares_words.buffer_info()[0],
    )  # fmt: skip
    if not native.is_sound(ctypes.byref(launch)):
        return None
    phases = compress(evidence.footprint.phases(), shares_words) if any(shares_words) else ()
    shared = [each for phase in phases for each in check_store_races(evidence, phase)]
    padded = {name: past for name, past in zip(names, bytes_past, strict=True) if past >= 0}
    reruns = _plan(tile.call.signature, bool(result.unset_reads), bool(launch.span_count), bool(padded))
    reads_past = {name: past for name, past in padded.items() if past}
    loaded = [name for at, name in enumerate(names) if launch.loaded_outputs >> at & 1]
    may_trap, is_steady = bool(padded and result.invalid_operations), not (reruns or loaded)
    needs_python = loaded or may_trap or traits.has_leftovers or (traits.supervises and launch.span_count)
    if reruns and result.again and not (needs_python or any(shares_words)):
        before, after = (
            b"".join([each[name].tobytes() for name in result.outputs]) for each in (tile.call.values, result.outputs)
        )
        is_steady = native.is_steady(
            ctypes.byref(launch), ctypes.byref(result.again), reruns, len(reruns), before, after
        )
    if is_steady and not traits.unlogged_stores:
        tile.vouch()
    if is_steady:
        return Accesses(Suspects(), reads_past, {}, shared)
    unwritten = {name: np.zeros(len(result.outputs[name]), bool) for name in loaded}
    foreign = ctypes.string_at(launch.spans, SPAN_BYTES * launch.span_count)
    return Accesses(Suspects(-bool(result.unset_reads), foreign, loaded, list(padded)), reads_past, unwritten, shared)


@lru_cache(maxsize=64)
def _plan(signature: Signature, *causes: bool) -> "ctypes.Array[Rerun]":
    unset, foreign, padded = causes
    spans = bytes(SPAN_BYTES) if foreign else b""
    steps = plan.steps(Suspects(-unset, spans, (), [""] if padded else []))
    reruns = [
        Rerun(*step.rubbish(round_), bool(step.foreign), bool(step.padded), plan.covers(signature, round_))
        for _, step in steps
        for round_ in step.rounds
    ]
    return (Rerun * len(reruns))(*reruns)


@lru_cache(maxsize=64)
def _operands(signature: Signature) -> bytes:
    return b"".join(
        bytes(OperandRules(each.reads, each.writes, isinstance(each, Out), (*padding.guard(each.format, position),)))
        for position, each in enumerate(signature.operands.values())
    )


@cache
def compiled() -> ctypes.PyDLL | None:
    """It keeps the interpreter's lock, because the masks are static."""
    if not (library := compiled_loop(Path(__file__).with_suffix(".cpp"))):
        return None
    locking = ctypes.PyDLL(None, handle=library._handle)
    locking.is_sound.restype = locking.is_steady.restype = ctypes.c_bool
    return locking
