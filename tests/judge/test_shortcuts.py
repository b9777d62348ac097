"""The shortcuts pass what is sound, and change no outcome."""

from dataclasses import replace
from random import Random

import pytest

from vertex_tests import Family, In, InOut, Out
from vertex_tests.discover.registry import resolved
from vertex_tests.generate import matrix
from vertex_tests.options.groups import Settings
from vertex_tests.run import batches
from vertex_tests.run.bench import Bench
from vertex_tests.run.workload import Workload
from vertex_tests.spec.cases import VertexCase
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


def both_ways(bench, cases):
    bench.workload = Workload()
    outcomes = list(batches.outcomes(bench, cases))
    bench.workload = Workload()
    with bench.adjusted(no_shortcuts=True):
        assert list(batches.outcomes(bench, cases)) == outcomes
    return {finding.kind for outcome in outcomes for finding in outcome.findings} or {"none"}


def test_a_sound_case_needs_no_full_check(sound, monkeypatch):
    bench, cases = sound
    assert both_ways(bench, cases) == {"none"}
    for name in ("sanitizer.check", "reruns.Reruns._rerun", "values.judging.Values.judge"):
        monkeypatch.setattr(f"vertex_tests.judge.{name}", None)
    assert not any(outcome.findings for outcome in batches.outcomes(bench, cases))


def test_no_shortcuts_takes_none(cli, monkeypatch):
    for name in ("accesses", "values"):
        monkeypatch.setattr(f"vertex_tests.judge.shortcuts.{name}.passed", None)
    assert cli(f"scaled-add --vertex {HALVES.name} --size 7 --no-shortcuts").status == 0


def test_each_mutant_in_a_few_cases(sound):
    (bench, cases), kinds = sound, set()
    ((name, kernel),), bench.tells_history = bench.kernels.items(), False
    for _, _, bench.kernels[name] in kernel.mutants(40_000):
        kinds |= both_ways(bench, cases)
    assert kinds >= {"none", "mismatch", "overrun", "over-read", "race", "uninitialised", "crash"}


@pytest.mark.parametrize(
    ("files", "family", "count"),
    [
        (["matvec.S", "matvec.cpp"], ["matvec.py"], 1),
        (["scaled_add.S"], [], 12),
    ],
)
@pytest.mark.long
def test_some_mutants_in_the_whole_matrix(files, family, count, examples):
    bench = Bench(
        Settings(
            codelets=tuple(str(examples / file) for file in files),
            family=tuple(str(examples / each) for each in family),
        )
    )
    ((name, kernel),), bench.tells_history = bench.kernels.items(), False
    variant = bench.inventory.variants.get(name, HALVES)
    cases = list(matrix.cases(variant, matrix.Fixed(demands=kernel.traits.demands, is_a_users_kernel=True)))
    chosen, kinds = Random(2).sample([mutant for mutant, _, _ in kernel.mutants(0)], count), set()
    for mutant, _, bench.kernels[name] in kernel.mutants(2_000_000):
        if mutant in chosen:
            kinds |= both_ways(bench, cases)
    assert kinds - {"none"}


NEIGHBOUR = "  sort4x16lo $a0, $a0, $a1\n  st32 "
SKIPS_THE_STORE = "ldz16 $m6, $ptrA, $offset, 1; cmpeq $m6, $m6, 0; {}; and $m6, $m6, $m7; brnz $m6, .Lend\n"
STEPS_A_VARIABLE = """
    .pushsection .data; at: .int 0; .popsection
    get $m7, $WSR; and $m7, $m7, 7; setzi $m8, at; brnz $m7, 8f
    setzi $m7, 64; st32 $m7, $m8, 0; nop; nop; st32 $mzero, $m8, 0
8:  nop; nop; ld32 $m7, $m8, 0; ld32 $azero, $ptrB, $m7, 0; nop
"""


@pytest.mark.parametrize(
    ("old", "new", "kind"),
    [
        # Only workers that take turns step a shared variable past the operand.
        ("  get ", STEPS_A_VARIABLE, "over-read"),
        # Padding of zero, and a register with its usual rubbish: varying both at once hides it.
        (NEIGHBOUR, SKIPS_THE_STORE.format("shr $m7, $m9, 28; cmpult $m7, $m7, 7"), "over-read"),
        # Padding of zero, and other rubbish: varying each alone hides it.
        (NEIGHBOUR, SKIPS_THE_STORE.format("shr $m7, $m9, 28; cmpeq $m7, $m7, 7"), "over-read"),
    ],
)
def test_a_fault_that_needs_the_schedule_or_one_step_of_the_plan(old, new, kind, examples, write):
    text = (examples / "scaled_add.S").read_text()
    bench = Bench(Settings(codelets=(str(write("k.S", text.replace(old, new + old))),)))
    assert both_ways(bench, [VertexCase(HALVES, (5,), {"scaleB": 2}, order=tuple(range(6)))]) == {kind}


# Each worker loads all of y, of which the others store five in six, and then all store one word of z.
CROWDED = """
    .globl __runCodelet_Crowded
    __runCodelet_Crowded:
      get $m6, $WSR
      and $m6, $m6, 7
      ld32 $m0, $mvertex_base, 0
      ld32 $m1, $mvertex_base, 1
      bri 2f
    1:
      ld32 $m2, $m0, $m1
      st32 $m2, $mworker_base, 0
    2:
      brnzdec $m1, 1b
      ld32 $m1, $mvertex_base, 1
      mov $m4, $m6
    3:
      cmpult $m2, $m4, $m1
      brz $m2, 4f
      stm32 $mzero, $m0, $m4
      add $m4, $m4, 6
      bri 3b
    4:
      ld32 $m3, $mvertex_base, 2
      st32 {stored}, $m3, 0
      exitz $mzero
"""


@pytest.mark.parametrize(("stored", "kind"), [("$mzero", "none"), ("$m6", "race")])
def test_shared_words_and_many_foreign_loads_stay_in_the_native_pass(stored, kind, write, monkeypatch):
    fields = {"y": InOut("unsigned"), "z": Out("unsigned", scalar=True)}
    (crowded,) = Family("Crowded", fields=fields, workers=6, formula=...).values()
    bench = Bench(Settings(codelets=(str(write("k.S", CROWDED.format(stored=stored))),)), [crowded.signature])
    cases = [VertexCase(crowded, (n,), order=tuple(range(6))) for n in (0, 5, 100)]
    assert both_ways(bench, cases) == {kind}
    monkeypatch.setattr("vertex_tests.judge.sanitizer.check", None)
    assert {bool(outcome.findings) for outcome in batches.outcomes(bench, cases)} == {kind == "race"}
