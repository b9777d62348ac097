"""Which calls are illegal, and which show a fault of the code's own."""

import pytest


def test_a_fault_at_some_length_is_the_codes_own(cli, codelet):
    source = codelet("""
        struct InPairs : Vertex {
          InOut<Vector<int>> x;
          void compute() { EACH((x.size() + 1) / 2) x[2 * i] = x[2 * i + 1] = 1; }
        };
        struct Held : Vertex {
          InOut<Vector<float>> x;
          void compute() { float all[20]; EACH(x.size()) all[i] = x[i]; EACH(x.size()) x[i] = -all[i]; }
        };
        struct OnlyThePlainSide : Vertex {
          Output<Vector<int>> y;
          void compute() { EACH(SIDES(y.size(), y.size() + y.size() % 2)) y[i] = 1; }
        };
    """)
    result = cli("auto", source)
    assert result.kinds_of("InPairs") == result.kinds_of("OnlyThePlainSide") == {"overrun"}
    assert result.kinds_of("Held") == {"undefined"} and "in its plain C++" in result.out
    assert [each["when"] for each in result.report["failures"]][:2] == ["n >= 21", "n % 2 == 1"]


def test_inputs_that_disagree_are_assumed_away(cli, codelet):
    source = codelet("""
        struct Scatter : Vertex {
          Input<Vector<unsigned>> at; InOut<Vector<float>> y;
          void compute() { EACH(y.size()) y[i] = 0; EACH(at.size()) y[at[i]] += 1; }
        };
        struct Quotients : Vertex {
          Input<Vector<int>> a, b; Output<int> sum;
          void compute() { int all = b.size(); EACH(a.size()) all += a[i] / b[i]; *sum = all; }
        };
    """)
    result = cli("auto", source)
    assert result.status == 0 and "at < y.size()" in result.rows["Scatter"]["assumes"]
    assert "b.size() >= a.size()" in result.rows["Quotients"]["assumes"]
    assert "assumes" in result.out and "2 passed without values" in result.out and "ok " not in result.out


@pytest.mark.long
def test_no_fault_of_its_own_hides_behind_an_assumption(cli, codelet):
    result = cli("auto", codelet("""
        #include <array>
        #include <cstring>
        struct Guard : Vertex {
          Input<Vector<unsigned>> at; InOut<Vector<int>> y;
          void compute() { EACH(at.size()) if (at[i] <= y.size()) y[at[i]] = 1; }
        };
        struct Stride : Vertex {
          InOut<Vector<int>> a; unsigned rows, cols;
          void compute() { assert(a.size() == rows * cols); EACH(rows * cols) a[i / cols * rows + i % cols] = 1; }
        };
        struct Divisor : Vertex { InOut<Vector<int>> x; void compute() { EACH(x.size()) x[i] /= x.size() % 4; } };
        struct Half : Vertex { Output<Vector<int>> y; void compute() { EACH(y.size() / 2 * 2) y[i] = 1; } };
        struct Copy : Vertex {
          InOut<Vector<int>> x;
          void compute() { int all[8]; if (x.size() > 8) std::memcpy(all, &x[0], 36), x[0] = all[1]; }
        };
        struct Counts : Vertex {
          Input<Vector<unsigned>> at; Output<int> first;
          void compute() { std::array<int, 8> all = {}; EACH(at.size()) ++all[at[i]]; *first = all[0]; }
        };
        struct Large : Vertex {
          Input<Flat<float>> a; Output<Flat<float>> b; unsigned short rows, cols;
          void compute() { EACH(rows * cols) b[i % cols * rows + i / cols] = a[i]; }
        };
    """))  # fmt: skip
    assert {name: result.kinds_of(name) for name in result.rows} == {
        "Guard": {"overrun"},
        "Stride": {"overrun"},
        "Divisor": {"undefined"},
        "Half": {"unwritten"},
        "Copy": {"undefined"},
        "Counts": set(),
        "Large": set(),
    }
    assert result.statuses["Counts"] == result.statuses["Large"] == "passed"


def test_counts_whose_product_outgrows_the_tile_are_no_fault(cli, codelet):
    source = codelet("""
        struct Walk : Vertex {
          Input<Flat<int>> x; Input<Flat<unsigned short>> shape; Output<int> y;
          void compute() { *y = 0; EACH(shape[0] + 1) *y ^= x[i * shape[1] * shape[2] * 4]; }
        };
    """)
    assert cli("auto", source).statuses == {"Walk": "passed"}
