"""Whose pointer went astray, and at which line, in each language."""

import pytest

FAMILY = """
import vertices
from vertex_tests import *
fields = {{name: kind("int", length=8, layout="ONE_PTR") for name, kind in (("y", Out), ("table", In), ("other", In))}}
Family("K", workers={workers}, fields=fields, formula=lambda table: {{"y": table}})
"""
CPP = """#include <poplar/Vertex.hpp>
using namespace poplar;
struct K : Vertex {{
  Output<Vector<int, VectorLayout::ONE_PTR>> y;
  Input<Vector<int, VectorLayout::ONE_PTR>> table, other;
  void compute() {{ for (int i = 0; i < {count}; ++i) y[i] = table[i + {shift}]; }}
}};
"""
ASSEMBLY = """.globl __runCodelet_K
__runCodelet_K:
  ld32 $m0, $mvertex_base, 0; ld32 $m1, $mvertex_base, 1
  add $m1, $m1, 4 * {shift}; setzi $m2, {count} - 1
1:
  ld32 $a0, $m1, $m2; st32 $a0, $m0, $m2
  brnzdec $m2, 1b
  exitz $mzero
"""
PYTHON = """@vertices.kernel("K")
def k(v, worker):
    for i in range({count}): v.y[i] = v.table[i + {shift}]
"""


@pytest.fixture(params=["cpp", "S", "py"])
def run(request, cli, write):
    def run(shift=0, count=8):
        text = {"cpp": CPP, "S": ASSEMBLY, "py": PYTHON}[request.param].format(shift=shift, count=count)
        write("f.py", FAMILY.format(workers=1))
        write(name := f"k.{request.param}", "import vertices\n\n\n" * (request.param == "py") + text)
        (failure,) = cli(f"f.py --codelets {name} --size 1 --placement near far high").report["failures"]
        assert failure["source"] == f"{name}:6"
        return failure

    return run


@pytest.mark.parametrize("shift", [-24, 30, -700])
@pytest.mark.long
def test_a_stray_load_is_one_block_on_the_operand_of_its_pointer(run, shift):
    failure = run(shift)
    assert (failure["field"], failure["kinds"][0], failure["cases"]) == ("table", "over-read", 3)


def test_an_element_that_was_never_stored_gets_the_line_of_its_neighbour(run):
    assert run(count=7)["kinds"] == ["unwritten"]


SUPERVISED = """
    .data
    word: .int 0
    .text
    .globl __runCodelet_K
    __runCodelet_K:
      setzi $m1, word; st32 $mzero, $m1, 0; setzi $m2, work
      runall $m2, $m0, 0
      {between}
      st32 $m1, $m1, 0
      sync 0
      br $lr
    work:
      ld32 $m0, $mvertex_base, 0; ld32 $m1, $mvertex_base, 1; setzi $m2, 7
      setzi $m3, word; ld32 $m3, $m3, 0
    1:
      ld32 $a0, $m1, $m2; st32 $a0, $m0, $m2
      brnzdec $m2, 1b
      exitz $mzero
"""


@pytest.mark.parametrize(("between", "kinds"), [("sync 0", set()), ("", {"race"})])
def test_a_supervisor_must_wait_before_it_overwrites_what_workers_load(cli, write, between, kinds):
    write("f.py", FAMILY.format(workers=6))
    write("k.S", SUPERVISED.format(between=between))
    assert cli("f.py --codelets k.S --size 1").kinds == kinds
