"""Each kernel has one fault, whose condition, least case and operand are known from its text."""

import re

import pytest

FAMILIES = """
    from vertex_tests import Count, Family, In, InOut, Out, Value

    def scaling(name):
        fields = {"x": In("float"), "y": Out("float"), "k": Value("float"), "n": Count(domain=(0, 9000))}
        return Family(name, fields=fields, formula=lambda x, k: {"y": x * k})

    def grid(name):
        fields = {"x": InOut("int", shape=("w", "c")), "w": Count(of="w"), "c": Count(of="c")}
        return Family(name, dims={"w": (0, 60), "c": (0, 60)}, fields=fields, formula=lambda x: {"x": x + 1})

    def ragged(name):
        return Family(name, fields={"x": InOut("int", rows=True)}, formula=lambda x: {"x": x + 1})
"""
CLASSES = {
    "scaling": """Input<Vector<float>> x; Output<Vector<float>> y; float k; unsigned short n;
        void compute() { for (unsigned i = 0; i < n; ++i) y[i] = x[i] * k;""",
    "grid": """InOut<Vector<int>> x; unsigned short w, c;
        void compute() { unsigned n = w * c; for (unsigned i = 0; i < n; ++i) x[i] += 1;""",
    "ragged": """Vector<InOut<Vector<int>>> x;
        void compute() { for (auto &row : x) for (int &each : row) each += 1;""",
}
FAULTS = {  # its family, its last statements, when it fails, and its least size
    "Tail": ("scaling", "if (n % 2 && n > 24) y[n] = 0;", "n % 2 == 1 and n >= 25", "25"),
    "Long": ("scaling", "if (n > 5042) y[n - 1] += 1;", "n >= 5043", "5043"),
    "Window": ("scaling", "if (n > 30 && n < 77) y[n] = 0;", "n >= 31 and n <= 76", "31"),
    "Empty": ("scaling", "if (!n) y[0] = 0;", "n == 0", "0"),
    "Negative": ("scaling", "if (k < 0) y[n] = 0;", "k < 0", "0"),
    "Third": ("scaling", "if (n % 6 == 4) y[n] = 0;", "n % 6 == 4", "4"),
    "Page": ("scaling", "if (n % 512 == 0) y[n] = 0;", "n % 512 == 0", "0"),
    "Odd": ("grid", "if (n % 2) x[n] = 0;", "w * c % 2 == 1", "w=1,c=1"),
    "Area": ("grid", "if (n >= 300) x[n] = 0;", "w * c >= 300", None),
    "Wide": ("grid", "if (w > c) x[n] = 0;", "w > c", "w=1,c=0"),
    "Hole": ("ragged", "for (auto &row : x) if (!row.size()) row[0] = 0;", "0 in rows", "[0]"),
    "OddRow": (
        "ragged",
        "for (auto &r : x) if (r.size() % 4 == 3) r[r.size()] = 0;",
        "any(r % 4 == 3 for r in rows)",
        "[3]",
    ),
}
OTHERS = {
    "Two": ("scaling", "if (n == 3) y[n] = 0;\n if (n > 900) y[n] = 0;"),
    "Beside": ("scaling", "if (n % 2) y[n] = 0;\n if (n) y[0] += 1; else y[0] = 0;"),
    "Fourth": ("ragged", "if (x.size() > 3 && x[3].size()) x[3][0] += 1;"),
    "Data": ("scaling", "for (unsigned i = 0; i < n; ++i) if (x[i] != x[i]) y[i] = 0;"),
    "Aligned": ("scaling", "if (n > 1) { volatile float2 two = *(const float2 *)&x[0]; }"),
    "Reads": ("scaling", "volatile float next = x[n + 9];"),
    "Wild": ("scaling", "if (n) y[0] = x[-int(n) - 700];"),
}


@pytest.fixture
def run(cli, write):
    """One library for all, which the build cache keeps."""
    every = FAULTS | OTHERS
    families = "".join(f"    {kind}({name!r})\n" for name, (kind, *_) in every.items())
    classes = "".join(
        f"struct {name} : Vertex {{ {CLASSES[kind]}\n{fault} }} }};\n" for name, (kind, fault, *_) in every.items()
    )
    write("families.py", FAMILIES + families)
    write("k.cpp", f"#include <poplar/Vertex.hpp>\nusing namespace poplar;\n{classes}")
    return lambda name, *more: cli(f"families.py --codelets k.cpp --vertex {name}", *more)


FEW = ("--size", *range(0, 100, 7))


def size_of(failure):
    return re.search(r"--size '?([^ ']+)", failure["replay"])[1]


@pytest.mark.parametrize(
    "name", [each if each == "Tail" else pytest.param(each, marks=pytest.mark.long) for each in FAULTS]
)
def test_a_block_has_its_condition_and_its_least_size(run, cli, name):
    result = run(name)
    (failure,), (_, _, when, least) = result.report["failures"], FAULTS[name]
    assert (result.status, failure["when"]) == (1, when), result.out
    assert least in (None, size_of(failure))
    assert failure["cases"] == len(result.failed)
    assert "is that a precondition?" in result.out
    assert cli(failure["replay"]).kinds == set(failure["kinds"])


@pytest.mark.long
def test_two_bugs_of_one_kind_are_two_blocks(run):
    failures = run("Two").report["failures"]
    assert [each["when"] for each in failures] == ["n == 3", "n >= 901"]
    assert len({each["source"] for each in failures}) == 2


def test_wrong_values_at_the_other_sizes_do_not_blur_a_condition(run):
    result = run("Beside", "--size", *range(1, 40))
    assert {each["kinds"][0]: each["when"] for each in result.report["failures"]}["overrun"] == "n % 2 == 1"


@pytest.mark.long
def test_a_condition_is_not_called_exact_if_the_order_of_the_rows_matters(run):
    assert "when      fails from" not in (result := run("Fourth")).out and result.status == 1


def test_the_explanation_is_the_same_with_more_processes(run):
    assert run("Window", "-j1", *FEW).report == run("Window", "-j3", *FEW).report


@pytest.mark.parametrize(
    ("name", "need"), [("Data", "a kind of data"), pytest.param("Aligned", "an alignment", marks=pytest.mark.long)]
)
@pytest.mark.long
def test_a_block_says_what_else_it_needs(run, name, need):
    assert re.search(f"needs +{need}", run(name).out)


def test_a_flag_is_advised_only_if_it_clears_the_block(run):
    assert "--over-read 40" in run("Reads", *FEW).out
    assert run("Reads", "--over-read", 40, *FEW).status == 0
    assert "advice" not in run("Wild", *FEW).out


@pytest.mark.parametrize(
    ("fault", "more", "when", "least"),
    [
        ("n >= 700", "requires=lambda n: n % 50 == 0", "n >= 700", "700"),
        ("v.k == 3 or n == 5", "", None, "0"),
    ],
)
def test_gaps_between_legal_sizes_and_faults_with_two_causes(cli, write, fault, more, when, least):
    write(
        "k.py",
        f"""
        from vertex_tests import Count, Family, Out, Value
        from vertices import kernel

        fields = {{"y": Out("int", scalar=True), "k": Value("unsigned", values=range(5)), "n": Count(domain=(0, 2000))}}
        family = Family("K", fields=fields, formula=lambda: {{"y": 1}}, {more})

        @kernel("K")
        def k(v, worker):
            n = v.n
            v.y[0] = 2 if {fault} else 1
        """,
    )
    (failure,) = cli("k.py -j1").report["failures"]
    assert (failure["when"], size_of(failure)) == (when, least)
