"""Runs a few instructions on given registers."""

import random

import numpy as np
import pytest

from vertices.backends import asm
from vertices.backends.protocol import Wanted
from vertices.families.catalogue import built_in
from vertices.machine.arena import arena
from vertices.machine.devices import device_named
from vertices.machine.launch import LaunchRequest
from vertices.machine.placement import Placement, place
from vertices.machine.tile import Tile
from vertices.model.binding import bind

SIGNATURE = built_in()["ScaledAddSupervisor<unsigned,unsigned,unsigned,false>"]
MEMORY = random.Random(0).randbytes(4 * 16 * 60)

# For each 16 words of A: loads $m0 to $m7 and $a0 to $a7, runs the code with B's address in $m8, and stores them.
PROBE = """
#include "poplar/TileConstants.hpp"
.macro EACH op
  .irp n, 0, 1, 2, 3, 4, 5, 6, 7
    \\op $m\\n, $m9, \\n
    \\op $a\\n, $m9, 8 + \\n
  .endr
.endm
.globl probe
probe:
  ld32 $m9, $mvertex_base, 0
  ld32 $m8, $mvertex_base, 1
  setzi $m10, TRIES - 1
again:
  EACH ld32
  CODE
  EACH st32
  add $m9, $m9, 64
  brnzdec $m10, again
  exitz $mzero
"""
SUPERVISOR = """
.globl probe
probe:
  ld32 $m1, $m0, 0
  put $CCCSLOAD, $m1
  SETUP
  setzi $m1, worker
  setzi $m2, TMEM_REGION0_BASE_ADDR
  sub $m0, $m0, $m2
  run $m1, $m0, 0
  sync 0
  br $lr
worker:
"""


@pytest.fixture
def probe(tmp_path):
    def probe(code, inputs, stochastic=None, on="Sim2", setup=None):
        """The registers after the code, for each list of them before it; and the bytes of B."""
        path = tmp_path / "probe.S"
        text = PROBE if setup is None else PROBE.replace(".globl probe\nprobe:", SUPERVISOR.replace("SETUP", setup))
        path.write_text(text.replace("CODE", code).replace("TRIES", str(len(inputs))))
        device = device_named(on, stochastic)
        wanted = Wanted({SIGNATURE.name: SIGNATURE}, device, None, [f"probe={SIGNATURE.name}"])
        ((_, kernel),) = asm.BACKEND.load([path], wanted).kernels
        words = np.array(inputs, np.uint32).ravel()
        call = bind(SIGNATURE, {"A": words, "B": np.resize(np.frombuffer(MEMORY, np.uint32), len(words)), "scaleB": 0})
        tile = Tile(
            arena().memory, call, place(SIGNATURE, call.lengths, Placement("high"), kernel.traits.demands), device
        )
        tile.lay()
        result, (b,) = kernel.launch(tile, LaunchRequest([0])), tile.regions["B"]
        assert not result.error
        return result.outputs["A"].reshape(-1, 16).tolist(), bytes(tile.memory.bytes[b.start : b.end])

    return probe
