"""How a call of C++ ends."""

import pytest

FAMILY = """
from vertex_tests import *
family = Family("K", fields={"y": Out(FLOAT, length=1)}, dims={"n": [1]}, formula=lambda: {"y": [1]})
"""


@pytest.fixture
def run(cli, write):
    def run(compute):
        write("k.py", FAMILY)
        head = "#include <poplar/Vertex.hpp>\nusing namespace poplar;\n"
        write("k.cpp", head + "struct K : Vertex {\nOutput<Vector<float>> y;\n" + compute + "};")
        return cli("k.py --codelets k.cpp --size 1")

    return run


def test_a_bool_compute_that_returns_nothing_is_undefined(run, compiler):
    result = run("bool compute() { y[0] = 1; }")
    assert result.kinds == {"undefined"} and "return" in result.findings[0]["message"]


@pytest.mark.parametrize(("before", "after", "kinds"), [(1, 2, set()), (2, 1, {"mismatch"})])
def test_an_exit_in_inline_assembly_ends_the_worker(run, before, after, kinds):
    assert run(f'void compute() {{ y[0] = {before}; asm volatile("exitz $mzero"); y[0] = {after}; }}').kinds == kinds
