"""`load`."""
# ruff: noqa: E501

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import vertex_tests
from vertex_tests import VertexError

SOURCE = """
#include <poplar/Vertex.hpp>
using namespace poplar;
#define EACH(n) for (unsigned i = 0; i < (n); ++i)
struct Point { float x; int weight; };
template <class T> struct Dot : MultiVertex {
  Input<Vector<T>> x, in; Output<Vector<float>> partials;
  void compute(unsigned w) { partials[w] = 0; for (unsigned i = w; i < x.size(); i += 6) partials[w] += float(x[i]) * float(in[i]); }
};
template struct Dot<half>;
struct Weigh : Vertex {
  InOut<Vector<char, VectorLayout::SPAN, 4>> points; Output<int> count; int factors[2];
  void compute() { EACH(*count = points.size() / 8) ((Point *)&points[0])[i].x *= factors[i % 2]; }
};
struct Rows : Vertex { Vector<InOut<Vector<int>>> x; void compute() { EACH(x.size()) for (int &each : x[i]) each += i; } };
struct Misdeed : Vertex {
  Output<Vector<int>> y; int which;
  void compute() {
    EACH(y.size() + (which == 1) - (which == 2)) y[i] = which == 3 ? unsigned(&y[0]) % 8 : 7;
    while (which == 4) {}
    if (which == 5) *(volatile int *)0 = 0;
  }
};
"""


@pytest.fixture(scope="module")
def codelets(tmp_path_factory):
    (source := tmp_path_factory.mktemp("load") / "k.cpp").write_text(SOURCE)
    return vertex_tests.load(source, timeout=1)


@settings(max_examples=20)
@given(st.lists(st.integers(-9, 9), max_size=30))
def test_a_call_gives_its_outputs(codelets, x):
    out = codelets["Dot<half>"](x=x, in_=np.array(x), partials=6)
    assert out["partials"].sum() == np.dot(x, x)


def test_structs_rows_and_arrays_in_the_vertex(codelets):
    points = np.array([(1, 5), (2, 6)], [("x", "f4"), ("weight", "i4")])
    out = codelets["Weigh"](points=points, factors=[2, 3])
    assert out["points"].tolist() == [(2, 5), (6, 6)] and out["count"] == 2 and points["x"].tolist() == [1, 2]
    assert [row.tolist() for row in codelets["Rows"](x=[[1, 2], [], [3]])["x"]] == [[1, 2], [], [5]]


@pytest.mark.parametrize(
    ("which", "kind"), list(enumerate(["overrun", "unwritten", "mismatch", "timeout", "crash"], 1))
)
def test_a_finding_is_raised_and_the_next_call_works(which, kind, codelets):
    with pytest.raises(VertexError, match=kind) as raised:
        codelets["Misdeed"](y=3, which=which)
    assert [each.kind for each in raised.value.findings] == [kind] and bool(raised.value.outputs) == (which < 4)
    assert codelets["Misdeed"](y=[1, 2, 3], which=2)["y"].tolist() == [7, 7, 3]


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"y": 3}, "give which"),
        ({"which": 0}, "give y its length"),
        ({"y": 3, "which": 0.5}, "which is int"),
        ({"y": 3, "which": [0, 0]}, "which has 1 element"),
        ({"y": -1, "which": 0}, "y cannot have"),
        ({"y": 3, "which": 0, "z": 1}, "'z'"),
        ({"y": np.zeros(10**6), "which": 0}, "tile"),
    ],
)
def test_a_wrong_call_names_its_field(fields, words, codelets):
    with pytest.raises(ValueError, match=words):
        codelets["Misdeed"](**fields)


def test_assembly_and_python_are_called_alike_and_an_edit_is_seen(examples, write):
    kernel = write("k.S", (examples / "library/codelets/total.S").read_text())
    total = vertex_tests.load(examples / "library/codelets/total.cpp", kernel)["Total"]
    assert total(x=[1, 2, 3, 4])["sum"] == 10
    kernel.write_text(kernel.read_text().replace("f32add ", "f32sub "))
    assert total(x=[1, 2, 3, 4])["sum"] == -2
    (axpy,) = vertex_tests.load(examples / "scaled_add_overrun.py").values()
    with pytest.raises(VertexError, match="overrun"):
        axpy(A=[[1]], B=[[1]], scaleB=2)
