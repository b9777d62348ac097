"""Coverage, and the search for cases that add to it."""

import pytest

from vertex_tests import check

FLOATS = "ScaledAdd2D<float,float,float,false>"
PYTHON = f"""import vertices
@vertices.kernel("{FLOATS}")
def k(v, worker):
    for a, b in zip(v.A, v.B):
        a[:] += v.scaleB[0] * b[:]
        if len(a) == 7:
            a[0] += 0
"""
CPP = """#include <poplar/Vertex.hpp>
using namespace poplar; template <class, class, class, bool> struct ScaledAdd2D : Vertex {
  Vector<InOut<Vector<float>>> A; Vector<Input<Vector<float>>> B; Input<float> scaleB;
  void compute() {
    for (unsigned i = 0; i < A[0].size(); ++i) A[0][i] += scaleB * B[0][i];
    if (A[0].size() == 7)
      A[0][0] += 0;
  }
};
template struct ScaledAdd2D<float, float, float, false>;
"""


@pytest.mark.parametrize(("name", "text"), [("k.py", PYTHON), ("k.cpp", CPP)], ids=["python", "cpp"])
def test_a_line_counts_once_a_case_reaches_it(name, text, cli, write, tmp_path):
    write(name, text)
    for size, count in ((3, 0), (7, 1)):
        result = cli(f"scaled-add --codelets {name} --size {size} --coverage lcov.info")
        assert (result.status, len(result.report["cases"])) == (0, 1)
        assert f"DA:7,{count}\n" in (tmp_path / "lcov.info").read_text()
        assert (f"lines that never ran: {name}:7" in result.out) == (not count)
        assert f"{name}:6 ({'always' if count else 'never'} taken)" in result.out


ALL_ROWS = {
    "for (unsigned i = 0; i < A[0].size(); ++i) A[0][i] += scaleB * B[0][i];": (
        "for (int r = 0; r < A.size(); ++r) for (int i = 0; i < A[r].size(); ++i) A[r][i] += scaleB * B[r][i];"
    )
}
WAITING = {
    "k.py": (PYTHON, {"len(a) == 7": "len(a) == 777 and v.scaleB[0] == 0.375", "+= 0": "+= 1"}),
    "k.cpp": (CPP, {"A[0].size() == 7": "A[0].size() && B[0][0] == 42.5f", "+= 0": "+= 1", **ALL_ROWS}),
    "k.S": (None, {".Lend:": ".Lend: cmpeq $spare, $count, 12345; brz $spare, 3f\n trap 1\n3:"}),
}


@pytest.mark.parametrize("name", WAITING)
@pytest.mark.long
def test_a_search_reaches_code_that_waits_for_a_rare_number(name, cli, write, examples):
    text, changes = WAITING[name]
    text = text or (examples / "scaled_add.S").read_text()
    for old, new in changes.items():
        text = text.replace(old, new)
    result = cli("scaled-add -j1 --codelets", write(name, text))
    assert result.report["cases"].index(result.failed[0]) > 400  # the matrix itself has passed
    assert cli(result.failed[0]["replay"]).kinds == {result.failed[0]["findings"][0]["kind"]}


def test_what_no_case_can_reach_is_listed_by_every_front(cli, write, pytester, tmp_path):
    path = write("k.py", PYTHON.replace("len(a) == 7", "len(a) < 0"))
    lines = ["lines that never ran: k.py:7", "branches that went only one way: k.py:6 (never taken)"]
    assert set(lines) <= set(check(FLOATS, path).not_checked)
    flags = ["--vertex-codelets", path, "--vertex-coverage", tmp_path / "lcov.info", "-k", "matrix"]
    pytester.runpytest("--pyargs", "vertex_tests.families.scaled_add", *flags).stdout.fnmatch_lines(
        [f"not checked: {line}" for line in lines]
    )
    assert {"BRDA:6,0,0,0", "BRDA:6,0,1,1", "DA:7,0"} <= {*(tmp_path / "lcov.info").read_text().split()}


def test_any_condition_keeps_its_meaning_when_its_ways_are_marked(compiler, cli, write):
    conditions = """
        constexpr auto even = [](int n) { while (n > 1) n -= 2; return !n; }; static_assert(even(4));
        if (auto *first = &A[0][0]) if (unsigned n = A[0].size(); n <= 9) do { } while (0);
        for (int i = 0, j = 1; i != j; ++i) if (float f = i) return; else if (sizeof(f) == 8) return;
        for (float each : B[0]) for (;;) { break; }"""
    result = cli(
        "scaled-add --size 3 --coverage lcov.info --codelets",
        write("k.cpp", CPP.replace("compute() {", "compute() {" + conditions)),
    )
    assert result.status == 0 and "k.cpp:6 (always taken)" in result.out


def test_every_tail_reaches_all_of_the_assembly_example(cli, examples, tmp_path):
    result = cli("scaled-add --size 4 5 6 7 --coverage lcov.info --codelets", examples / "scaled_add.S")
    lcov = (tmp_path / "lcov.info").read_text()
    assert "BRF:6\nBRH:6\n" in lcov and ",0\n" not in lcov and "never" not in result.out
