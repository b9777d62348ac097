"""A native rehearsal passes the sound cases of assembly, and none that the full checks would fail."""

from collections import Counter
from dataclasses import replace

import pytest

from vertex_tests import Family, In, InOut
from vertex_tests.fronts.registry import resolved
from vertex_tests.judge.checker import Checker
from vertex_tests.run import batches, mutants
from vertex_tests.run.bench import Bench
from vertex_tests.spec.cases import VertexCase
from vertex_tests.spec.settings import Settings
from vertices.machine.arena import arena
from vertices.machine.padding import BACKGROUND
from vertices.machine.placement import STYLES, Placement

HALVES = resolved("ScaledAddSupervisor<half,half,half,false>")
(TWICE,) = Family(
    "Twice",
    fields={"x": In("float", rows=True), "y": InOut("float", rows=True)},
    workers=1,
    formula=lambda x, y: {"y": y + x + x},
).values()

# A supervisor's two phases, in which each row goes to another worker. It loads padding, and has rubbish in a lane.
ROWS = """
    .globl __runCodelet_Twice
    .supervisor
    __runCodelet_Twice:
      setzi $m1, forwards
      runall $m1, $m0, 0
      sync 0
      setzi $m1, backwards
      runall $m1, $m0, 0
      sync 0
      br $lr
    .worker
    backwards:
      get $m6, $WSR
      and $m6, $m6, 7
      sub $m6, 5, $m6
      bri 1f
    forwards:
      get $m6, $WSR
      and $m6, $m6, 7
    1:
      ld32 $m4, $mvertex_base, 1
      cmpult $m4, $m6, $m4
      brz $m4, 4f
      shl $m6, $m6, 1
      ld32 $m4, $mvertex_base, 0
      ld32 $m0, $m4, $m6
      ld32 $m5, $mvertex_base, 2
      ld32 $m1, $m5, $m6
      add $m6, $m6, 1
      ld32 $m2, $m4, $m6
      ld32 $a6, $m0, $m2
      bri 3f
    2:
      ld32 $a0, $m0, $m2
      ld32 $a2, $m1, $m2
      f32v2add $a4:5, $a0:1, $a2:3
      st32 $a4, $m1, $m2
    3:
      brnzdec $m2, 2b
    4:
      exitz $mzero
"""


@pytest.fixture(params=["workers", "supervisor"])
def sound(request, examples, write):
    """A bench, and some cases."""
    if request.param == "workers":
        bench = Bench(Settings(codelets=(str(examples / "scaled_add.S"),)))
        cases = [VertexCase(HALVES, (n,), {"scaleB": -2.7}, order=(3, 1, 2, 0, 5, 4)) for n in (0, 1, 6, 31, 200)]
    else:
        bench = Bench(Settings(codelets=(str(write("twice.S", ROWS)),)), [TWICE.signature])
        cases = [VertexCase(TWICE, size) for size in ((1,), (3, 0, 2), (1, 2, 3, 4, 5, 40))]
    return bench, [replace(case, placement=Placement(style)) for case, style in zip(cases, [*STYLES] * 2, strict=False)]


def test_a_sound_case_needs_no_checker_and_leaves_nothing_behind(sound, monkeypatch):
    bench, cases = sound
    alone = [bench.outcome_of(case) for case in cases]
    monkeypatch.setattr(Checker, "check", None)
    assert list(batches.outcomes(bench, cases)) == alone and not any(each.findings for each in alone)
    assert (arena().memory == BACKGROUND).all()


def test_each_mutant_gets_the_outcomes_of_the_full_checks(sound, monkeypatch):
    (bench, cases), kinds = sound, Counter()
    name = cases[0].vertex
    bench.kernels[name] = kernel = replace(bench.kernels[name], most_bundles=40_000, tells_history=False)
    monkeypatch.setattr("vertex_tests.judge.checker.screen", lambda *_: None)
    for _, word, bundle in mutants._mutants(kernel):
        with kernel.image.altered(word, bundle):
            in_batches = list(batches.outcomes(bench, cases))
            assert in_batches == [bench.outcome_of(case) for case in cases[: len(in_batches)]], bundle
        kinds.update({finding.kind for outcome in in_batches for finding in outcome.findings} or ["none"])
    assert kinds.keys() >= {"none", "mismatch", "overrun", "over-read", "race", "uninitialised", "crash"}
