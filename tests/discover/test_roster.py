"""Every file, class, symbol and kernel under the paths is accounted for."""

from pathlib import Path

import pytest

STEP = "struct Step : Vertex { InOut<int> x; void compute() { *x ^= 1; } };\n"
HOST = '#include <poplar/Graph.hpp>\n#define CODELETS "k.cpp"\nint main() { bool is = true; return is; }\n'
BASE = "#include <poplar/Vertex.hpp>\nusing namespace poplar;\n"


@pytest.mark.long
def test_host_code_is_counted_and_broken_files_have_rows(cli, codelet, write, tmp_path):
    codelet(STEP), write("host.cpp", HOST)
    write("again/k.cpp", f"{BASE}#include <lost.hpp>\n{STEP}")
    write("templates.cpp", f"{BASE}#include <lost.hpp>\ntemplate <class Element> struct Real : Vertex {{}};")
    write("unused.hpp", f"{BASE}template <class T> struct Never : Vertex {{ void compute() {{}} }};")
    (tmp_path / "wide.cpp").write_text(BASE + STEP, encoding="utf-16")
    (tmp_path / "dangling.cpp").symlink_to("nowhere")
    result = cli("auto .")
    untested = {name for name, status in result.statuses.items() if status == "untested"}
    assert untested == {"Step (again/k.cpp)", "Real", "Never", "wide.cpp", "dangling.cpp"}
    assert result.statuses["Step (k.cpp)"] == "passed" and result.status == 2
    assert [Path(each).name for each in result.report["host_code"]] == ["host.cpp"]
    excluded = [f"--exclude={each}" for each in ("again", "[twd]*.cpp", "unused.hpp")]
    assert cli("auto .", *excluded).statuses == {"Step": "passed"}


@pytest.mark.parametrize("way", ["forgotten", "CPATH", "BOM"])
@pytest.mark.long
def test_a_class_in_a_header_has_a_row(way, cli, write, monkeypatch, tmp_path):
    write("elsewhere/step.hpp", BASE + STEP)
    write("lib/k.cpp", '\ufeff#include "../elsewhere/step.hpp"' if way == "BOM" else "#include <step.hpp>")
    if way == "CPATH":
        monkeypatch.setenv("CPATH", str(tmp_path / "elsewhere"))
    assert cli("auto lib").statuses == ({"k.cpp": "untested"} if way == "forgotten" else {"Step": "passed"})


def test_assembly_that_is_not_global_is_not_left_out(cli, codelet, write):
    result = cli("auto", codelet(STEP), write("k.S", "__runCodelet_Step: exitz $mzero\n"))
    assert result.is_refused_with(".globl __runCodelet_Step")


def test_a_python_kernel_beside_its_family_has_a_row(cli, write):
    source = write("both.py", """
        import vertices
        from vertex_tests import Family, InOut
        flip = Family("Flip", fields={"x": InOut("int", scalar=True)}, formula=lambda x: {"x": x * 0})
        @vertices.kernel("Flip")
        def wrong(v, worker):
            v.x[0] = 1
    """)  # fmt: skip
    assert cli("auto", source, "--size", 1).statuses == {"Flip": "failed"}


def test_the_settings_apply_when_paths_are_given(cli, codelet, write):
    codelet(STEP.replace("1;", "BIT;")), write("vertex-tests.toml", 'define = ["BIT=1"]')
    assert cli("auto k.cpp").status == 0
