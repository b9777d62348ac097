"""Classes with no family, held against their twins."""
# ruff: noqa: E501

from pathlib import Path

import pytest

CLASSES = Path(__file__).with_name("classes.cpp")
HEAD = "#include <poplar/Vertex.hpp>\nusing namespace poplar;\n"


@pytest.mark.long
def test_sound_twins_pass_with_many_cases(cli):
    result = cli("auto --fresh", CLASSES)
    assert result.status == 0 and {(row["status"], row["by"]) for row in result.rows.values()} == {("passed", "twin")}
    assert not any(result.rows[name]["why"] for name in ("Dot", "Segments", "Choose"))  # their sides differ
    assert len(result.rows) == 9 and result.report["summary"]["cases"] >= 9 * 300


@pytest.mark.parametrize("chosen", ["--vertex Strided Gather", pytest.param("", marks=pytest.mark.long)])
def test_each_fault_is_found_and_its_replay_fails(chosen, cli):
    result = cli(f"auto {chosen} -DBUG --codelets", CLASSES)
    assert {row["status"] for row in result.rows.values()} == {"failed"}
    failures = {each["vertex"]: each for each in result.report["failures"]}
    assert failures["Strided"]["when"] == "countM1 >= 41" and "indices_max=256" in failures["Gather"]["replay"]
    assert cli(failures["Gather"]["replay"]).kinds == {"mismatch"}


@pytest.mark.long
def test_no_empty_keeps_zeros_out_of_counts_and_not_out_of_indices(cli):
    cases = cli("auto --fresh --no-empty --vertex Counted Gather --codelets", CLASSES).report["cases"]
    assert not any("counts_min=0" in case["id"] for case in cases) and any(
        "indices_min=0" in case["id"] for case in cases
    )


EACH = "for (unsigned i = 0; i < y.size(); ++i)"
FLOATS, HALVES = (f"Input<Vector<{each}, VectorLayout::ONE_PTR>> a, b;" for each in ("float", "half"))
INDEXED = "Input<Vector<int, VectorLayout::ONE_PTR>> x; Input<Vector<unsigned, VectorLayout::ONE_PTR>> at;"
# The fields beside y, what the twin and the device store, and whether that is the same.
SIDES = {
    "Difference": (FLOATS, "(a[2 * i] - b[2 * i]) + (a[2 * i + 1] - b[2 * i + 1])", "(a[2 * i] + a[2 * i + 1]) - (b[2 * i] + b[2 * i + 1])", True),
    "Squares": (FLOATS, "a[i] * a[i] - b[i] * b[i]", "(a[i] - b[i]) * (a[i] + b[i])", True),
    "NarrowProduct": (HALVES, "float(a[i]) * float(b[i])", "half(a[i] * b[i])", False),
    "FarIndex": (INDEXED, "x[at[i]]", "*(&x[0] + at[i])", True),
    "CutIndex": (INDEXED, "x[at[i]]", "x[at[i] & 0xFFFF]", False),
}  # fmt: skip


def test_the_bound_and_the_draws_tell_these_sides_apart(cli, write):
    classes = (
        f"struct {name} : Vertex {{ {fields} InOut<Vector<float>> y; void compute() {{ {EACH} y[i] =\n"
        f"#ifdef __IPU__\n{device};\n#else\n{twin};\n#endif\n}} }};\n"
        for name, (fields, twin, device, _) in SIDES.items()
    )
    found = cli("auto", write("k.cpp", HEAD + "".join(classes))).rows
    assert {name: row["status"] == "passed" for name, row in found.items()} == {
        name: each[3] for name, each in SIDES.items()
    }


def test_no_pass_is_hollow(cli, write):
    fields = "Output<Vector<float>> y;"
    write("k.cpp", HEAD + f"""
        struct Empty : Vertex {{ {fields} void compute() {{}} }};
        struct Declared : Vertex {{ {fields} void compute(); }};
        struct Picky : Vertex {{ {fields} void compute() {{ assert(y.size() == 123457); y[0] = 0; }} }};
        struct Alone : Vertex {{ {fields} void compute() {{ for (float &each : y) each = 1; }} }};
    """)  # fmt: skip
    write("k.S", ".globl __runCodelet_Orphan\n__runCodelet_Orphan: exitz $mzero\n")
    found = cli("auto k.cpp k.S").rows
    assert {name for name, row in found.items() if row["status"] == "untested"} == {
        "Empty",
        "Declared",
        "Picky",
        "Orphan",
    }
    assert (
        "empty" in found["Empty"]["why"] and "123457" in found["Picky"]["why"] and "no twin" in found["Orphan"]["why"]
    )
    assert found["Alone"]["status"] == "passed" and "only one side" in found["Alone"]["why"]


@pytest.mark.parametrize("command", ["mutate", "fuzz"])
@pytest.mark.long
def test_an_inferred_family_is_an_ordinary_one(command, cli, examples):
    files = [examples / f"library/codelets/total.{each}" for each in ("cpp", "S")]
    result = cli(f"{command} auto", *files)
    assert result.status == 0 and "Total" in result.out
    assert command == "fuzz" or result.report["mutants"]["killed"] > 0.8 * result.report["mutants"]["total"]


@pytest.mark.long
def test_a_saved_case_fails_until_the_fault_is_mended(pytester, cli, write, examples, tmp_path):
    source, text = examples / "library/codelets/gather.cpp", (examples / "library/codelets/gather.S").read_text()
    write("gather.S", text.replace("ld32      $a0", "and $m4, $m4, 255; ld32 $a0"))
    assert cli(f"auto {source} gather.S --vertexRE int --save-failures kept").status == 1
    assert cli(f"replay kept --codelets {source} gather.S").kinds == {"mismatch"}
    given = [tmp_path / "kept", "--rootdir", tmp_path, "--vertex-codelets", source, tmp_path / "gather.S"]
    pytester.runpytest(*given).stdout.fnmatch_lines(["*mismatch*", "*1 failed*"])
    write("gather.S", text)
    assert cli(f"replay kept --codelets {source} gather.S").status == 0


@pytest.mark.long
def test_a_vector_of_single_elements_is_rows_of_one(cli, write):
    fields = "Vector<InOut<Vector<float>>> y; Vector<Input<float>, VectorLayout::ONE_PTR> b;"
    classes = (
        f"struct {name} : Vertex {{ {fields} void compute() {{ for (unsigned r = 0; r < y.size(); ++r)\n"
        f"#ifdef __IPU__\n{{ const float own = {device}; for (auto &each : y[r]) each += own; }}\n"
        "#else\nfor (auto &each : y[r]) each += b[r];\n#endif\n} };\n"
        for name, device in {"Hoisted": "b[r]", "First": "b[0]", "Adjacent": "(&*b[0])[r]"}.items()
    )
    found = cli("auto", write("k.cpp", HEAD + "".join(classes))).rows
    assert [found[name]["status"] for name in ("Hoisted", "First", "Adjacent")] == ["passed", "failed", "failed"]


def test_a_twin_that_exits_is_none(cli, write):
    body = "\n#ifdef __IPU__\nfor (auto &each : y) each = 1;\n#else\nexit(1);\n#endif\n"
    source = f"#include <cstdlib>\n{HEAD}struct Stub : Vertex {{ Output<Vector<float>> y; void compute() {{{body}}} }};"
    row = cli("auto", write("k.cpp", source)).rows["Stub"]
    assert (row["status"], row["values"]) == ("passed", False) and "only a stub" in row["why"]


def test_a_twin_rules_out_a_quarter_that_overflows(cli, write):
    nan = "\n#ifdef __IPU__\nfalse\n#else\ntrue\n#endif\n"
    body = f"for (unsigned i = 0; i < x.size(); ++i) y[i] = toQuarter(x[i], unpackMetadata(y.getMetadata()), {nan});"
    fields = "Input<Vector<float>> x; Output<Vector<quarter, VectorLayout::ONE_PTR>> y;"
    found = cli(
        "auto", write("k.cpp", f"{HEAD}struct Narrow : Vertex {{ {fields} void compute() {{ {body} }} }};")
    ).rows
    assert (found["Narrow"]["status"], found["Narrow"]["why"]) == ("passed", None)
