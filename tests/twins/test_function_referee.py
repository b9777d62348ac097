"""Classes that are held against a user's function."""
# ruff: noqa: E501

import pytest

CLASSES = """
    #include <cmath>
    template <class T> struct Variance : Vertex {
      Input<Vector<T>> x; Output<T> y;
      void compute() {
        T sum = 0, squares = 0;
        EACH(x.size()) sum += x[i], squares += x[i] * x[i];
        const T mean = sum / T(x.size());
        *y = squares / T(x.size() - BUG) - mean * mean;
      }
    };
    template struct Variance<half>;
    template struct Variance<float>;
    struct Softmax : Vertex {
      InOut<Vector<float>> x;
      void compute() {
        float most = -INFINITY, sum = 0;
        EACH(x.size()) most = std::fmax(most, x[i]);
        EACH(x.size()) sum += x[i] = std::exp(x[i] - most);
        EACH(x.size()) x[i] /= BUG ? float(half(sum)) : sum;
      }
    };
    struct RowSums : Vertex {
      Input<Flat<float>> in; Output<Flat<float>> sums; unsigned height, width;
      void compute() { EACH(height) { sums[i] = 0; for (unsigned j = 0; j + BUG < width; ++j) sums[i] += in[i * width + j]; } }
    };
    struct Twice : Vertex {
      Input<Flat<int>> x; Output<Flat<int>> y; unsigned n;
      void compute() { EACH(BUG ? n / 4 * 4 : n) y[i] = x[i] * 2u; }
    };
"""
REFERENCES = """
    import numpy as np
    from vertex_tests import reference

    reference("Variance")(lambda x: x.var())
    reference("Twice")(lambda x: 2 * x)

    @reference("Softmax")
    def softmax(x):
        return np.exp(x - x.max()) / np.exp(x - x.max()).sum()

    @reference("RowSums")
    def row_sums(in_, height, width):
        return {"sums": in_.reshape(height, width).sum(axis=1)}
"""


@pytest.mark.long
def test_sound_classes_pass_with_no_tolerance(cli, codelet, write):
    result = cli("auto -DBUG=0", codelet(CLASSES), write("references.py", REFERENCES))
    assert {(row["status"], row["by"], row["values"]) for row in result.rows.values()} == {
        ("passed", "reference", True)
    }


@pytest.mark.long
def test_faulty_ones_fail_and_their_replays_too(cli, codelet, write):
    result = cli("auto -DBUG=1", codelet(CLASSES), write("references.py", REFERENCES))
    assert result.kinds_of("Twice") == {"unwritten"} and result.kinds_of("Softmax") == {"mismatch"}
    assert (
        result.kinds_of("RowSums")
        == result.kinds_of("Variance<half>")
        == result.kinds_of("Variance<float>")
        == {"mismatch"}
    )
    assert cli(result.report["failures"][-1]["replay"]).status == 1


@pytest.mark.parametrize(
    ("declaration", "words"),
    [
        ("reference('Softmax')(lambda x: x.lost)", ["references.py:2", "AttributeError"]),
        ("reference('Softmax')(lambda x: x[:1])", ["references.py:2", "returns 1 elements for x"]),
        ("reference('Softmax')(lambda z: z)", ["references.py:2", "unknown name 'z'"]),
        ("reference('SoftMix')(lambda x: x)", ["matches no class", "Softmax"]),
        ("reference(lambda x: x)", ["takes the name of a class"]),
    ],
)
def test_a_mistake_in_the_function_is_named(declaration, words, cli, codelet, write):
    file = write("references.py", f"from vertex_tests import reference\n{declaration}")
    assert cli(f"{file} -DBUG=0 --codelets", codelet(CLASSES)).is_refused_with(*words)
