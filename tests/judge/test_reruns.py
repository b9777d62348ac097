"""Stores of several workers to one word, in each language; and workers in lock step."""

import pytest

FAMILY = """
import numpy as np
import vertices
from vertex_tests import *
fields = {{"x": In("int", length=1, layout="ONE_PTR", domain=(1, 99)),
          "y": InOut("{type}", length={length}, layout="ONE_PTR", align=4)}}
Family("K", workers=6, fields=fields, formula=lambda x, y: {{"y": {y}}}, {more})
"""
CPP = """
#include <poplar/Vertex.hpp>
using namespace poplar;
static volatile int shared[6];
struct K : MultiVertex {{
  Input<Vector<int, VectorLayout::ONE_PTR>> x;
  InOut<Vector<{type}, VectorLayout::ONE_PTR, 4>> y;
  void compute(unsigned w) {{ {code} }}
}};
"""
ASSEMBLY = """
.data
shared: .int 0
.text
.globl __runCodelet_K
__runCodelet_K:
  ld32 $m0, $mvertex_base, 0; ld32 $m0, $m0, 0; ld32 $m1, $mvertex_base, 1; get $m2, $WSR; setzi $m5, shared
  {code}
  exitz $mzero
"""


@pytest.fixture
def run(cli, write):
    def run(language, code, y="x", more="", type="int", length=1, flags="--worker-order 012345 543210"):
        family = FAMILY.format(y=y, more=more, type=type, length=length)
        if language == "py":
            write("k.py", f"{family}@vertices.kernel('K')\ndef k(v, w):\n    x, y = v.x, v.y\n    {code}\n")
            return cli(f"k.py --size 1 {flags}")
        write("k.py", family)
        write(f"k.{language}", (CPP if language == "cpp" else ASSEMBLY).format(code=code, type=type))
        return cli(f"k.py --codelets k.{language} --size 1 {flags}")

    return run


@pytest.mark.parametrize(
    ("language", "code", "y", "races"),
    [
        ("py", "y[0] = x[0]", "x", False),
        ("py", "y[0] = 0; y[0] = x[0]", "x", False),
        ("py", "y[0] = x[0]; assert y[0]", "x", False),
        ("py", "y[0] = x[0] * (w != 2)", "x", True),  # right in both orders that are run
        ("py", "y[0] += 1", "y + 6", True),
        ("py", "y[0] = 0; y[0] += x[0]", "x", True),
        ("py", "y[0] = y[0] * 0 + x[0]", "x", True),
        ("cpp", "shared[0] = 7; y[0] = x[0];", "x", False),
        ("cpp", "shared[0] = w; y[0] = x[0];", "x", True),
        ("cpp", "shared[0] = 0; shared[0] += x[0]; y[0] = shared[0]; shared[0] = 0;", "x", True),
        ("cpp", "y[0] += 1;", "y + 6", True),
        ("S", "st32 $m0, $m1, 0; ld32 $mzero, $m1, 0; st32 $m0, $m1, 0", "x", False),
        ("S", "st32 $m0, $m1, 0; ld32 $m3, $m1, 0; st32 $m3, $m1, 0", "x", True),
        ("S", "st32 $m0, $m5, 0; st32 $m0, $m1, 0", "x", False),
        ("S", "cmpeq $m2, $m2, 2; add $m0, $m0, $m2; st32 $m0, $m1, 0", "x", True),
        ("S", "ld32 $m3, $m1, 0; add $m3, $m3, 1; st32 $m3, $m1, 0", "y + 1", True),  # in step, all store the same
        ("S", "ld32 $m3, $m5, 0; add $m3, $m3, 1; st32 $m3, $m5, 0; st32 $m0, $m1, 0", "x", True),
        ("S", "st32 $m2, $m5, 0; st32 $m0, $m1, 0", "x", True),
    ],
)
@pytest.mark.long
def test_workers_may_all_store_the_same_value(language, code, y, races, run):
    assert run(language, code, y).kinds == ({"race"} if races else set())


def test_the_same_value_in_a_part_of_a_word_is_a_race(run):
    assert run("py", "y[0] = 1; y[1] = 1", "[1, 1]", type="short", length=2).kinds == {"race"}


def test_lock_step_does_not_excuse_parts_of_a_word(run):
    given = {"type": "short", "length": 6}
    assert "lockstep=True" not in run("py", "y[w] = 1", "[1] * 6", **given).out
    assert run("py", "y[w] = 1", "[1] * 6", "lockstep=True", **given).kinds == {"race"}


# Each worker adds what its neighbour has stored just before.
IN_STEP = {
    "py": "y[w] = x[0]; both = y[w] + y[(w + 1) % 6]; y[w] = both",
    "cpp": 'y[w] = x[0]; int both = y[w] + y[(w + 1) % 6]; asm volatile("nop"); y[w] = both;',
    "S": "stm32 $m0, $m1, $m2; add $m3, $m2, 1; cmpult $m4, $m3, 6; mul $m3, $m3, $m4; "
    "ld32 $m3, $m1, $m3; add $m3, $m3, $m0; stm32 $m3, $m1, $m2",
}


@pytest.mark.parametrize("language", IN_STEP)
def test_workers_that_rely_on_taking_turns(language, run):
    right, wrong = "np.repeat(2 * x, 6)", "np.repeat(3 * x, 6)"
    result = run(language, IN_STEP[language], right, length=6)
    assert "race" in result.kinds and "lockstep=True" in result.out
    result = run(language, IN_STEP[language], right, "lockstep=True", length=6)
    assert result.status == 0 and "not checked: races in K" in result.out
    assert run(language, IN_STEP[language], wrong, "lockstep=True", length=6).kinds == {"mismatch"}


@pytest.mark.parametrize(("language", "code"), [("py", "y[0] += 1"), ("cpp", "y[0] += 1;")])
def test_a_lost_update_shows_in_lock_step(language, code, run):
    assert "lockstep=True" not in run(language, code, "y + 6").out
    assert run(language, code, "y + 6", "lockstep=True").kinds == {"mismatch"}


SPINS = "shared[w] = x[0]; for (int i = 0; i < 6 && !w; ++i) { while (!shared[i]) {} y[0] += shared[i]; }"


def test_cpp_workers_spin_on_each_others_flags(run, compiler):
    assert run("cpp", SPINS, "y + 6 * x", "lockstep=True").status == 0


@pytest.mark.parametrize(
    ("language", "code", "kind"),
    [
        ("py", "y[0] = 1 // (w - 3)", "crash"),
        ("py", "while x[0]: pass", "timeout"),
        ("cpp", "volatile int deep[20000]; deep[0] = x[0]; y[0] = deep[0];", "overrun"),
    ],
)
def test_a_worker_that_fails_in_lock_step_ends_the_launch(language, code, kind, run):
    assert run(language, code, more="lockstep=True", flags="--timeout 1").kinds == {kind}
