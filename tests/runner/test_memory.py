"""A verdict is remembered only if all that it depends on is known."""
# ruff: noqa: E501

import shutil

import pytest

STEP = "struct Step : Vertex { InOut<int> x; void compute() { (&*x)[AT] = 1; } };\n"


@pytest.mark.long
def test_a_header_that_shadows_another_is_seen(cli, codelet, write):
    source = codelet("#define HEADER <at.h>\n#include HEADER\n" + STEP)
    write("second/at.h", "#define AT 0"), write("first/other.h", "")
    line = f"auto {source} -I first -I second"
    assert cli(line).status == 0 and cli(line).rows["Step"]["remembered"]
    write("first/at.h", "#define AT 1")
    assert cli(line).status == 1


@pytest.mark.long
def test_the_compiler_behind_a_wrapper_counts_and_its_failure_is_forgotten(cli, codelet, write, monkeypatch):
    real, source = shutil.which("g++") or shutil.which("clang++"), codelet(STEP)
    wrapper = write(
        "cxx", f'#!/bin/sh\ncase "$*" in *.ii*) [ -e broken ] && exit 1;; esac\nexec {real} -DAT=$(cat at) "$@"'
    )
    wrapper.chmod(0o755)
    monkeypatch.setenv("CXX", str(wrapper))
    write("at", "0"), write("broken", "")
    assert cli("auto", source).statuses == {"Step": "untested"}
    wrapper.with_name("broken").unlink()
    assert cli("auto", source).status == 0
    write("at", "1")
    assert cli("auto", source).status == 1


@pytest.mark.long
def test_what_python_has_judged_is_not_remembered(cli, codelet, write, monkeypatch):
    family = write("family.py", """
        import os
        from vertex_tests import Family, InOut
        step = Family("Step", fields={"x": InOut("int", scalar=True)}, formula=lambda x: {"x": x * 0 + int(os.environ["STEP"])})
    """)  # fmt: skip
    source = codelet(STEP.replace("AT", "0"))
    for step, status in (("1", 0), ("2", 1)):
        monkeypatch.setenv("STEP", step)
        assert cli("auto", source, family).status == status
