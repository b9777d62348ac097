"""Each class has a fault that blind draws miss, or is one that they used to get no legal call for."""

import pytest

from vertex_tests.discover.registry import resolved
from vertex_tests.generate.matrix import Fixed
from vertex_tests.options.groups import Settings
from vertex_tests.run.bench import Bench
from vertex_tests.search.cases import CaseSearch

CLASSES = {
    "Computed": """Input<Flat<int>> x; Output<Flat<int>> y; unsigned short n;
        void compute() { EACH(n) y[i] = x[i] + WRONG(n * 7 + 3 == 5442); }""",
    "Tie": """Input<Vector<float>> x; Output<Flat<int>> y; float gain;
        void compute() { EACH(x.size()) { float v = fminf(fmaxf(x[i] * gain, 0), 99);
          y[i] = WRONG(1) ? rintf(v) : roundf(v); } }""",
    "Shifted": """Input<Flat<int>> x; Output<Flat<int>> y; unsigned short n; short by;
        void compute() { EACH(n) { int at = int(i) + (WRONG(1) ? (unsigned short)by : by);
          y[i] = at >= 0 && at < n ? x[at] : 0; } }""",
    "Matches": """Input<Vector<unsigned char>> x; Output<unsigned> total; unsigned char wanted;
        void compute() { unsigned count = 0; EACH(x.size()) count += x[i] == wanted;
          *total = WRONG(1) ? (unsigned char)count : count; }""",
    "Lower": """Input<Vector<unsigned char>> text; Output<bool> good;
        void compute() { bool all = true; EACH(text.size()) all &= text[i] >= 97 && text[i] <= 122 + WRONG(1);
          *good = all; }""",
    "Decay": """InOut<Vector<float>> x; float rate;
        void compute() { assert(rate > 0.9f && rate < 1); EACH(x.size()) x[i] *= WRONG(1) ? rate * rate : rate; }""",
    "Clamp": """InOut<Vector<float>> x; float low, high;
        void compute() { assert(low <= high);
          EACH(x.size()) x[i] = WRONG(low == high) ? 0 : fminf(high, fmaxf(low, x[i])); }""",
    "Find": """Input<Vector<char>> text; Output<int> at;
        void compute() { *at = -1;
          EACH(text.size()) if (text[i] == 10 || WRONG(text[i] == -96)) { *at = i; break; } }""",
    "Gated": """Input<float> level; Output<Flat<int>> y; unsigned short n;
        void compute() { if (*level > 5000) EACH(n + WRONG(1)) y[i] = 1; }""",
    "Table": """Input<Flat<int>> table, x; Output<Flat<int>> y; unsigned short n;
        void compute() { const int first = SIDES(table[0], 0);
          EACH(n) y[i] = x[i] ^ SIDES(first, table[0]) ^ table[1 - WRONG(1)]; }""",
}
HEAD = "#include <cassert>\n#include <cmath>\n#define WRONG(condition) SIDES((BUG && (condition)), 0)\n"
SEEDS = [1, *(pytest.param(seed, marks=pytest.mark.long) for seed in range(2, 6))]


@pytest.fixture
def classes(codelet):
    return codelet(HEAD + "".join(f"struct {name} : Vertex {{ {body} }};\n" for name, body in CLASSES.items()))


@pytest.mark.parametrize("seed", SEEDS)
def test_each_fault_is_reached_once_and_has_a_replay(seed, classes, cli):
    result = cli(f"auto -DBUG=1 --random-seed {seed}", classes)
    assert result.statuses == dict.fromkeys(CLASSES, "failed")
    blocks = {each["vertex"]: each for each in result.report["failures"]}
    assert len(result.report["failures"]) == len(CLASSES) and blocks["Computed"]["when"] in ("n == 777", None)
    assert cli(blocks["Lower"]["replay"]).kinds == {"mismatch"}


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.long
def test_the_sound_ones_pass(seed, classes, cli):
    assert cli(f"auto -DBUG=0 --random-seed {seed}", classes).statuses == dict.fromkeys(CLASSES, "passed")


@pytest.mark.parametrize(("bug", "status"), [(1, "failed"), pytest.param(0, "passed", marks=pytest.mark.long)])
def test_each_rounding_to_the_nearest_takes_a_tie_to_the_even_number(bug, status, codelet, cli):
    names = ("rintf", "nearbyintf", "lrintf", "llrintf", "rint", "nearbyint", "lrint", "llrint")
    body = """Input<Vector<float>> x; Output<Flat<int>> y;
        void compute() { EACH(x.size()) { float v = fminf(fmaxf(x[i], 0), 99), below = floorf(v);
          bool is_up = v - below > 0.5f || (v - below == 0.5f && (BUG || int(below) % 2));
          y[i] = SIDES(ROUND(v), int(below) + is_up); } }"""
    classes = (f"struct By_{name} : Vertex {{ {body.replace('ROUND', '::' + name)} }};\n" for name in names)
    source = codelet(HEAD + "".join(classes))
    assert cli(f"auto -DBUG={bug}", source).statuses == {f"By_{name}": status for name in names}


@pytest.mark.long
def test_a_count_in_a_struct_agrees_with_the_array_beside_it(codelet, cli):
    source = codelet("""
        struct Stack { unsigned depth; float slot[5]; };
        struct Top : Vertex {
          Input<Vector<char, VectorLayout::ONE_PTR, 4>> bytes; Output<float> sum;
          void compute() { auto &s = *(const Stack *)&bytes[0]; *sum = 0; EACH(s.depth) *sum += s.slot[i]; }
        };
    """)
    assert cli("auto", source).statuses == {"Top": "passed"}


def test_a_family_with_two_dimensions_is_searched(codelet, cli, write):
    codelet("""
        struct Mark : Vertex { InOut<Flat<int>> x; unsigned short w, c;
          void compute() { EACH(w * c) x[i] = x[i] == 70707 ? 1 : ~x[i]; } };
    """)
    family = """
        from vertex_tests import Count, Family, InOut
        fields = {"x": InOut("int", shape=("w", "c")), "w": Count(of="w"), "c": Count(of="c")}
        Mark = Family("Mark", dims={"w": (1, 70), "c": (1, 9)}, fields=fields, formula=lambda x: {"x": -1 - x})
    """
    assert cli("--codelets k.cpp --family", write("f.py", family)).kinds == {"mismatch"}


def test_no_call_is_proposed_that_its_family_refuses(kernel_file):
    variant = resolved("MultiUpdateOp<half,false,MAX>")  # whose rows must be even
    bench = Bench(Settings(codelets=(str(kernel_file("assert v.regionSize not in (37, 38)", variant.name)),)))
    widths = {variant.signature.named(each.size)["regionSize"] for each in CaseSearch(variant, Fixed(), bench).cases()}
    assert 38 in widths and 37 not in widths
