"""Assembly under test: its verdicts, its vertex state, and the fronts that take it."""

import re
import subprocess
import sys

import pytest

from vertex_tests import check

FLOATS = "ScaledAddSupervisor<float,float,float,false>"
HALVES = "ScaledAddSupervisor<half,half,half,false>"
SYMBOL = "__runCodelet_mine__ScaledAddSupervisor___float_float_float_false"

# Correct, with room for more code at the start, in the loop and at the end.
KERNEL = """\
.globl {symbol}
{symbol}:
  {start}
  ld32 $m0, $mvertex_base, 0
  ld32 $m1, $mvertex_base, 1
  ldz16 $m4, $mvertex_base, 4
  shl $m4, $m4, 4
  ld32 $a7, $m4, 0
  ldz16 $m2, $mvertex_base, 5
  get $m3, $WSR
  and $m3, $m3, 7
  bri 2f
1:
  ld32 $a0, $m0, $m3
  ld32 $a1, $m1, $m3
  f32mul $a1, $a1, $a7
  f32add $a0, $a0, $a1
  {loop}
  st32 $a0, $m0, $m3
  add $m3, $m3, 6
2:
  cmpult $m4, $m3, $m2
  brnz $m4, 1b
  {end}
  exitz $mzero
"""
LINES = {"start": 3, "loop": 18, "end": 24}


@pytest.fixture
def run(cli, write):
    def run(flags="", symbol=SYMBOL, **code):
        write("k.S", KERNEL.format(symbol=symbol, **dict.fromkeys(LINES, "") | code))
        return cli(f"scaled-add --codelets k.S --size 1 13 {flags}")

    return run


@pytest.mark.parametrize(
    ("place", "code", "kind", "words"),
    [
        ("loop", "f32add $a0, $a0, $a5", "uninitialised", "read $a5 before anything set it, and A depends on that"),
        ("end", "brz $m7, 3f; nop; 3:", "uninitialised", "an address or a branch depends"),
        ("loop", "f32v2gina $a2:3, $azeros, 0; f32add $a0, $a0, $a2", "uninitialised", "accumulator 0"),
        ("loop", "ld32 $a2, $mworker_base, 3; f32max $a0, $a0, $a2", "uninitialised", "stack or scratch space"),
        ("end", "st32 $m3, $mworker_base, 128", "overrun", "512 of scratch space"),
        ("end", "add $sp, $mworker_base, -2052; st32 $m3, $sp, 0", "overrun", "2048 bytes of stack"),
        ("end", "st32 $a7, $m0, $m2", "overrun", "A: worker"),
        ("end", f"setzi $m4, {SYMBOL}; st32 $m3, $m4, 0", "input-written", "which is code"),
        ("end", "st32 $m0, $mvertex_base, 0", "input-written", "the vertex's own state"),
        ("loop", "st32 $a1, $m1, $m3", "input-written", "B: worker"),
        ("end", "add $m4, $m2, 6; ld32 $azero, $m1, $m4", "over-read", "--over-read allows 24"),
        ("end", "ld32 $a0, $m1, $m2; f32add $azero, $a0, $a0", "fp-exception", "padding"),
        ("end", "add $m4, $m0, 4; ld64 $a0:1, $m4, 0", "misaligned", "multiple of 8"),
        ("end", "ld32 $a0, $m0, 0; st32 $a0, $m0, 0", "race", "worker"),
        ("end", "tapack $m4:5, $m0, $m0, $m0; ld2x64pace $a0:1, $a2:3, $m4:5+=, $m2, 0", "bank-conflict", "one bank"),
        ("end", "andc $m4, $mvertex_base, 15; ld128 $a0:3, $m4, 0", "bank-conflict", "not in the interleaved region"),
        ("end", "trap 3", "crash", "trap 3"),
        ("end", "br $m0", "crash", "where there is no instruction"),
        ("end", "3: bri 3b", "timeout", "still running"),
    ],
)  # fmt: skip
def test_a_fault_is_found_with_its_line(place, code, kind, words, run):
    result = run("--timeout 0.5", **{place: code})
    found = [each for each in result.findings if each["kind"] == kind]
    assert result.status == 1 and words in found[0]["message"], result.out
    assert kind == "race" or found[0]["source"] == f"k.S:{LINES[place]}"


@pytest.mark.parametrize(
    "code",
    [
        {},
        {"loop": "f32v2mul $a2:3, $a4:5, $a4:5"},  # rubbish that reaches no result
        {"loop": "st32 $a0, $mworker_base, 127; ld32 $a0, $mworker_base, 127"},
        {"end": "add $m4, $m2, 5; ld32 $a0, $m1, $m4; f32max $a0, $a0, $a7"},  # padding, with no arithmetic on it
        {"end": "exitpos $m2; f8v2tof16 $a0, $a0"},  # Sim2 lacks it, but it is out of reach
    ],
)
def test_a_harmless_oddity_passes(code, run):
    assert run(**code).status == 0


@pytest.mark.parametrize(
    "code", ["exitnz $mzero", "exitneg $m2", "not $a0, $azero; mov $m4, $a0; exitpos $m4", "exitz $m9"]
)
@pytest.mark.long
def test_an_exit_status_is_noted_and_the_results_are_judged(code, run):
    result = run(end=code)
    assert result.status == 0 and "the exit status at k.S:24, which reports failure" in result.out
    assert run(end=code, loop="f32add $a0, $a0, $a0").kinds == {"mismatch"}
    assert "exit status" not in run().out


@pytest.mark.parametrize("code", ["ld64putcs 0", "put $CCCSLOAD, $m0", "get $m4, $FP_ICTL"])
def test_a_worker_cannot_have_what_is_the_supervisors(code, run):
    assert run(end=code).is_refused_with("k.S:24", "a worker has no")


@pytest.mark.parametrize(("code", "kinds"), [("", set()), ("f32add $a0, $a0, $a2", {"over-read"})])
@pytest.mark.parametrize("flag", ["", "--no-shortcuts"])
def test_the_eight_bytes_in_which_an_operand_starts_may_be_loaded(code, kinds, flag, write, cli):
    text = KERNEL.format(symbol=SYMBOL, start="", end="", loop=f"andc $m5, $m1, 7; ld64 $a2:3, $m5, 0; {code}")
    write("k.S", text)
    write("k.py", UNALIGNED)
    line = f"k.py --codelets k.S --bind {SYMBOL}=K --size 9 --align-start 4 --disable-fp-exceptions {flag}"
    assert cli(line).kinds - {"mismatch"} == kinds
    write("k.S", text.replace("andc $m5, $m1, 7", "add $m5, $m1, -12"))
    assert "over-read" in cli(line).kinds


UNALIGNED = """
    from vertex_tests import *
    fields = {"A": InOut(FLOAT, layout="ONE_PTR"), "B": In(FLOAT, layout="ONE_PTR"),
              "s": In(FLOAT, scalar=True, layout="SCALED_PTR128"), "size": Count()}
    Family("K", workers=6, fields=fields, formula=lambda A, B, s: {"A": A + s * B})
"""


def test_a_load_of_another_workers_result_is_a_race_though_every_value_is_right(run):
    square_less_itself = "ld32 $a2, $m0, 0; f32mul $a2, $a2, $a2; f32sub $a2, $a2, $a2; f32add $a0, $a0, $a2"
    assert run("--pattern plain --scale-b 2", loop=square_less_itself).kinds == {"race"}


def test_a_finding_shows_the_last_bundles_and_debug_shows_all(run):
    message = run(end="setzi $m5, 0x1234; trap 1").findings[0]["message"]
    assert re.search(r"its last bundles:.*k.S:24 +setzi \$m5, 0x1234 +→ \$m5=0x1234", message, re.DOTALL)
    assert "k.S:4 " not in message
    assert re.search(r"worker 0 +k.S:4 +ld32", run("--debug", end="trap 1").out)


def test_cycles_are_counted_from_the_bundles(run):
    result = run("--cycles --report")
    assert [case["bundles"] for case in result.report["cases"]] == [12 + 8, 12 + 3 * 8]
    assert "8 for each element in the steady state" in result.out and "cycles beyond one turn" in result.out
    assert re.search(r"\b14 +k.S:16 +f32mul", result.out)


def test_a_symbol_is_bound_or_the_nearest_is_named(run):
    assert run(f"--bind 'axpy={FLOATS}'", symbol="axpy").status == 0
    assert run(symbol="axpy").is_refused_with("--bind")
    assert run(symbol=SYMBOL + "x").is_refused_with("The nearest is", FLOATS)


def test_what_cannot_be_run_is_refused(run):
    assert run(end="f16v4sisoamp $a0:1, $a0:1, $a0:1, 0").is_refused_with("k.S:24", "f16v4sisoamp", "named flag")
    assert run(end="f8v2tof16 $a0, $a0").is_refused_with("k.S:24", "needs Sim21")
    assert run(end="get $m0, 77").is_refused_with("k.S:24", "cannot be emulated")
    assert run("--device-type IpuModel2").is_refused_with("only assembly")


SUPERVISED = """
    .globl __runCodelet_Twice___int
    .supervisor
    __runCodelet_Twice___int:
      setzi $m1, double
      setzi $m2, TMEM_REGION0_BASE_ADDR
      sub $m2, $m0, $m2
      run $m1, $m2, 0
      BETWEEN
      setzi $m1, SECOND
      run $m1, $m2, 0
      sync TEXCH_SYNCZONE_LOCAL
      br $lr
    .worker
    double:
      setzi $m7, 0
      bri 1f
    again:
      setzi $m7, 1
    1:
      ld32 $m0, $mvertex_base, 0      // a SHORT_SPAN
      shr $m2, $m0, 20
      shl $m0, $m0, 12
      shr $m0, $m0, 12
      ldz16 $m1, $mvertex_base, 2     // a SCALED_PTR128
      shl $m1, $m1, 4
      bri 3f
    2:
      ld32 $m3, $m0, $m2
      brz $m7, 4f
      ld32 $m4, $m1, $m2
      add $m3, $m3, $m4
    4:
      stm32 $m3, $m1, $m2
    3:
      brnzdec $m2, 2b
      exitz $mzero
"""
TWICE = """
    from vertex_tests import Family, In, Out
    family = Family("Twice<T>", T=["int"], workers=1, formula=lambda x: {"y": x + x},
                    fields={"x": In("T", layout="SHORT_SPAN"), "y": Out("T", align=16, layout="SCALED_PTR128")})
"""


def test_a_supervisor_orders_its_workers_by_sync_within_its_layouts_limits(cli, write):
    write("twice.py", TWICE)
    write("twice.S", '#include "poplar/TileConstants.hpp"\n' + SUPERVISED)
    line = "twice.py --codelets twice.S -DSECOND=again"
    synced = cli(line, "-DBETWEEN=sync 0")
    assert synced.status == 0, synced.out
    assert max(int(re.search(r"size=(\d+)", case["id"])[1]) for case in synced.report["cases"]) == 2047
    assert "race" in cli(line, "-DBETWEEN=", "--size", 9).kinds
    assert cli(line, "-DBETWEEN=", "--size", 2048).is_refused_with("2047")


CALLED = """
    #include <poplar/Vertex.hpp>
    using namespace poplar;
    float scaled(float x, const float *scale) { return x * *scale; }
    template <class, class, class, bool> class ScaledAddSupervisor : public MultiVertex {
    public:
      const unsigned size;
      Input<Vector<float, VectorLayout::SPAN>> B;
      Input<float> scaleB;
      InOut<Vector<float, VectorLayout::ONE_PTR>> A;
      static const bool isExternalCodelet = true;
      void compute(unsigned);
    };
    template class ScaledAddSupervisor<float, float, float, false>;
"""
CALLER = """
    .globl __runCodelet_ScaledAddSupervisor___float_float_float_false
    __runCodelet_ScaledAddSupervisor___float_float_float_false:
      mov $sp, $mworker_base
      get INDEX, $WSR
      and INDEX, INDEX, 7
      bri 2f
    1:
      ld32 $m0, $mvertex_base, 1
      ld32 $a0, $m0, INDEX
      ld32 $m0, $mvertex_base, 3
      call $lr, _Z6scaledfPKf
      ld32 $m0, $mvertex_base, 4
      ld32 $a1, $m0, INDEX
      f32add $a1, $a1, $a0
      st32 $a1, $m0, INDEX
      add INDEX, INDEX, 6
    2:
      ld32 $m0, $mvertex_base, 2
      cmpult $m0, INDEX, $m0
      brnz $m0, 1b
      exitz $mzero
"""


@pytest.mark.long
def test_a_class_lays_out_the_state_and_a_call_keeps_only_callee_saved_registers(write):
    called = write("called.cpp", CALLED)
    fields = {"A": range(9), "B": range(9), "scaleB": 2, "defines": ["KEPT=$m7", "LOST=$m5"]}
    assert check(FLOATS, [called, write("kept.S", CALLER.replace("INDEX", "KEPT"))], **fields) == []
    (finding,) = check(FLOATS, [called, write("lost.S", CALLER.replace("INDEX", "LOST"))], **fields)
    assert (finding.kind, "$m5" in finding.message) == ("uninitialised", True)
    odd = write("odd.S", CALLER.replace("INDEX", "KEPT").replace("mov $sp, $mworker_base", "or $sp, $mworker_base, 1"))
    assert [finding.kind for finding in check(FLOATS, [called, odd], **fields)] == ["misaligned"]


@pytest.mark.long
def test_every_front_takes_assembly(cli, write, examples):
    example = examples / "scaled_add.S"
    assert check(HALVES, example, oracle="exact") == []
    for line in ("fuzz --max-examples 20", "sweep --fraction 0.0002", "scaled-add --stochastic-rounding 1 --size 9999"):
        assert cli(line, "--codelets", example).status == 0, line
    write("bad.S", example.read_text().replace("$count, 1", "$count, 0"))
    assert cli("scaled-add --codelets bad.S --size 5 --save-failures saved").kinds == {"mismatch"}
    assert cli("replay saved --codelets bad.S").kinds == {"mismatch"}
    words = [sys.executable, "-m", "pytest", "-q", "--pyargs", "vertex_tests", "-k", "matrix"]
    assert "1 failed" in subprocess.run([*words, "--vertex-codelets", "bad.S"], capture_output=True, text=True).stdout


SLICE = """
    .globl __runCodelet_MultiSlice___float
    __runCodelet_MultiSlice___float:
      exitz $mzero
"""


def test_an_operation_runs_assembly(cli, write):
    write("slice.S", SLICE)
    result = cli("multi-slice --codelets slice.S --shape 10x4 --num-indices 3 --data-type float --tiles-per-ipu 2")
    assert result.status == 1 and result.findings[0]["vertex"] == "MultiSlice<float>"


def test_a_misspelt_entry_is_named_beside_the_missing_one(cli, write):
    write("class.cpp", CALLED.replace("void compute(unsigned);", "void compute(unsigned) {}"))
    write("k.S", ".globl VERTEX_SCALED_ADD_FLOAT_FLOATT\nVERTEX_SCALED_ADD_FLOAT_FLOATT: exitz $mzero\n")
    out = cli("scaled-add --codelets class.cpp k.S --size 0").out
    assert "no file defines __runCodelet_ScaledAddSupervisor___float_float_float_false (the nearest is VERTEX_SC" in out


def test_a_neighbour_that_is_copied_from_other_padding_is_an_overrun(cli, write, examples):
    write("k.S", (examples / "scaled_add.S").read_text().replace("$offset, 1        //", "$offset, 2 //"))
    assert cli("scaled-add --codelets k.S --size 5").kinds == {"overrun"}


KEEPING = """
    .globl __runCodelet_K
    __runCodelet_K:
      setzi $m7, first
      runall $m7, $m0, 0
      sync 0
      setzi $m8, second
      runall $m8, $m0, 0
      sync 0
      {supervisor}
      br $lr
    first:
      ld32 $m1, $mvertex_base, 0
      ld32 $a1, $m1, 0
      ld32 $m1, $mvertex_base, 1      // a COMPACT_PTR has four bytes, however it is aligned
      {worker}
      exitz $mzero
    second:
      st32 $a1, $m1, 0
      exitz $mzero
"""


@pytest.mark.parametrize(
    ("supervisor", "worker", "status", "words"),
    [
        ("", "", 0, "ok"),
        ("setzi $m9, 0", "", 1, "$m9 changed"),
        ("get $m1, $WSR", "", 2, "k.S:10: a supervisor has no"),
        ("", "put $FP_ICTL, $m1", 2, "k.S:16: a worker has no"),
    ],
)
def test_a_supervisor_uses_m7_and_m8_and_its_workers_keep_their_registers(
    supervisor, worker, status, words, cli, write
):
    write("k.S", KEEPING.format(supervisor=supervisor, worker=worker))
    write(
        "k.py",
        """
        from vertex_tests import *
        one = dict(scalar=True, align=16, layout="COMPACT_PTR")
        Family("K", fields={"x": In("int", **one), "y": Out("int", **one)}, formula=lambda x: {"y": x})
    """,
    )
    result = cli("k.py --codelets k.S --size 1")
    assert result.status == status and words in result.out + result.err


@pytest.mark.parametrize(("more", "status"), [("", 0), ("ld128putcs 0; " * 9, 1)])
def test_a_supervisors_loads_of_weights_step_their_address(more, status, cli, write):
    code = f"ld32 $m1, $m0, 0; put $CCCSLOAD, $m1; ld128putcs 0; {more} ld64putcs 2; get $m2, $CCCSLOAD"
    code += "; sub $m2, $m2, $m1; ld32 $m1, $m0, 1; st32 $m2, $m1, 0; br $lr"
    write("k.S", f".globl __runCodelet_K\n.supervisor\n__runCodelet_K: {code}")
    write(
        "k.py",
        """
        from vertex_tests import *
        fields = {"w": In("int", length=6, align=16, interleaved=True, layout="ONE_PTR"), "y": Out("int", scalar=True)}
        Family("K", fields=fields, formula=lambda: {"y": 24})
    """,
    )
    result = cli("k.py --codelets k.S --size 1")
    assert result.status == status and ("over-read" in result.kinds) == status
