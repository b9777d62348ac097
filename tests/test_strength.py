"""Coverage and mutants."""

import pytest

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


def test_every_tail_reaches_all_of_the_assembly_example(cli, examples, tmp_path):
    result = cli("scaled-add --size 4 5 6 7 --coverage lcov.info --codelets", examples / "scaled_add.S")
    lcov = (tmp_path / "lcov.info").read_text()
    assert "BRF:6\nBRH:6\n" in lcov and ",0\n" not in lcov and "never" not in result.out


def test_more_cases_kill_more_mutants(cli, examples, write):
    line = f"mutate --codelets {examples / 'scaled_add.S'} -j1 --size"
    few, more = (cli(f"{line} {sizes}").report["mutants"] for sizes in ("4", "4 7 50 61"))
    assert few["killed"] < more["killed"] == more["total"] - len(more["survived"])
    assert "st32 removed" in {each["change"] for each in few["survived"]} - {
        each["change"] for each in more["survived"]
    }
    write("bad.S", (examples / "scaled_add.S").read_text().replace("1.0h", "2.0h"))
    result = cli("mutate --codelets bad.S --size 4")
    assert result.status == 1 and "mutants" not in result.report
    assert cli("mutate --codelets", examples / "scaled_add.py").is_refused_with("assembly")
