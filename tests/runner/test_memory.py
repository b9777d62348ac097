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


@pytest.mark.parametrize(
    "header",
    [
        "#include <at.h>",
        pytest.param("#define HEADER <at.h>\n#include HEADER", marks=pytest.mark.long),
        pytest.param('#include "../below/at.h"', marks=pytest.mark.long),
        pytest.param("#ifdef __IPU__\n#define AT 0\n#else\n#define HEADER <at.h>\n#include HEADER\n#endif", marks=pytest.mark.long),
    ],
)  # fmt: skip
def test_a_folder_of_headers_matters_only_if_it_has_one_that_is_asked_for(header, cli, codelet, write):
    source = codelet(f"{header}\n{STEP}")
    (
        write("right/below/at.h", "#define AT 0"),
        write("wrong/below/at.h", "#define AT 1"),
        write("other/below/other.h", ""),
    )
    right, wrong, other = (f"-I {each}/below" for each in ("right", "wrong", "other"))
    assert cli(f"auto {source} {right}").status == 0
    assert cli(f"auto {source} {other} {right}").rows["Step"]["remembered"]
    assert cli(f"auto {source} {right} {wrong}").status == 0
    assert cli(f"auto {source} {wrong} {right}").status != 0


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


def test_an_unchanged_twin_is_not_inferred_again(cli, codelet, write, tmp_path):
    def run(device, step):
        """Its status, its cases, and how often the twin has run."""
        (calls := tmp_path / "calls").unlink(missing_ok=True)
        source = codelet(f"""
            #include <cstdio>
            struct Fill : Vertex {{
              Output<Flat<int>> y; unsigned short n;
              void compute() {{
            #ifdef __IPU__
                EACH(n) y[i] = {device};
            #else
                {{ FILE *calls = fopen("calls", "a"); fputc('.', calls), fclose(calls); }}
                assert(n % {step} == 0);
                EACH(n) y[i] = i;
            #endif
              }}
            }};
        """)
        result = cli("auto", source)
        return result.status, [each["id"] for each in result.report["cases"]], calls.stat().st_size

    status, cases, calls = run("i", 1)
    again = run("i + 0", 1)
    assert (status, cases) == (0, again[1]) and again[0] == 0 and again[2] < calls - 300
    assert run("i % 256", 1)[0] == 1
    assert run("i", 2)[1] != cases
