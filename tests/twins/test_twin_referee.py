"""What a class is held against, and what its row says of that."""

import pytest

EMPTY = "struct Fill : Vertex {{ Output<Vector<int>> y; void compute() {{ {} }} }};"
PORTABLE = """
    from vertex_tests import Family, Out
    fill = Family("Fill", fields={"y": Out("int")}, reference="portable")
"""


@pytest.mark.parametrize(
    "device",
    ["#include <ipu_no_such_header>", "int f() { return __builtin_ipu_no_such(); }"],
    ids=["header", "builtin"],
)
def test_the_plain_side_does_not_stand_in(device, cli, codelet):
    result = cli("auto", codelet(f"#ifdef __IPU__\n{device}\n#endif\n" + EMPTY.format("EACH(y.size()) y[i] = 1;")))
    assert result.is_refused_with("Fill is untested", "no_such") and result.statuses == {"Fill": "untested"}


def test_a_plain_side_that_does_not_build_is_no_pass(cli, codelet, write):
    source = codelet(EMPTY.format("EACH(y.size()) y[i] = SIDES(1, undeclared);"))
    assert cli("auto", source).is_refused_with("plain side", "undeclared")
    assert cli("--size 3 --family", write("family.py", PORTABLE), "--codelets", source).is_refused_with("undeclared")


def test_a_plain_side_that_calls_assembly_is_told_so(cli, codelet, write):
    source = codelet('extern "C" int one();\n' + EMPTY.format("EACH(y.size()) y[i] = SIDES(one(), 0 + one());"))
    assembly = write("one.S", ".globl one\none:\n  setzi $m0, 1\n  br $lr\n")
    assert cli("auto", source, assembly).is_refused_with("it calls one, which only assembly defines")


def test_a_portable_reference_needs_two_sides(cli, codelet, write):
    source = codelet(EMPTY.format("EACH(y.size()) y[i] = 1;"))
    assert cli("--size 3 --family", write("family.py", PORTABLE), "--codelets", source).is_refused_with("no assembly")


def test_values_count_as_compared_only_if_the_code_differs(cli, codelet):
    result = cli("auto", codelet("""
        #include <cmath>
        struct Pair { float a, b; };
        static float sum(Pair pair) { return pair.a + pair.b; }
        static float first(Pair pair) { return pair.a; }
        struct Same : Vertex { InOut<Vector<int>> x; void compute() { EACH(x.size()) x[i] ^= 1; } };
        struct Other : Vertex { InOut<Vector<int>> x; void compute() { EACH(x.size()) x[i] ^= SIDES(3 & 1, 1); } };
        struct Lost : Vertex {
          InOut<Vector<float>> x;
          void compute() { EACH(x.size()) x[i] = SIDES(x[i] * 0 + (x[i] > 0), float(x[i] > 0)); }
        };
        struct ByValue : Vertex {
          Input<Vector<float, VectorLayout::SPAN, 8>> x; Output<int> y;
          void compute() { *y = x.size(); SIDES(first(((const Pair *)&x[0])[x.size() / 2 + 6]), 0); }
        };
    """))  # fmt: skip
    assert [result.rows[name]["values"] for name in ("Same", "Other")] == [False, True]
    assert result.kinds_of("Lost") == {"mismatch"} and result.kinds_of("ByValue") == {"over-read"}


def test_assembly_is_checked_beside_a_stub_and_after_a_hang(cli, codelet, write):
    source = codelet("""
        struct Mark : Vertex { Output<int> y; void compute() {} };
        struct Clear : Vertex { InOut<Vector<int>> x; void compute() { EACH(x.size()) x[i] = 0; } };
    """)
    assembly = write("k.S", """
        .globl __runCodelet_Mark, __runCodelet_Clear
        __runCodelet_Mark: ld32 $m0, $mvertex_base, 0; st32 $mzero, $m0, 0; st32 $mzero, $m0, 1; exitz $mzero
        __runCodelet_Clear: ld32 $m1, $mvertex_base, 1
        1: brz $m1, 1b
           exitz $mzero
    """)  # fmt: skip
    result = cli("auto --timeout 2", source, assembly)
    assert result.kinds_of("Mark") == {"overrun"} and result.kinds_of("Clear") == {"timeout", "mismatch"}
