"""`--against`."""

import subprocess

import pytest

SOURCE = """
    #include "sign.h"
    struct Sum : Vertex {
      Input<Vector<float>> x; Output<float> y;
      void compute() { float sum = 0; EACH(x.size()) sum += SIGN x[i]; *y = sum; }
    };
"""


def git(*words):
    identity = ["-c", "user.name=tests", "-c", "user.email=tests@example.com"]
    return subprocess.run(["git", *identity, *words], check=True, capture_output=True, text=True).stdout


@pytest.fixture
def repository(cli, codelet, write, needs):
    needs("git")
    codelet(SOURCE), write("sign.h", "#define SIGN +"), write(".gitignore", "*.json")
    git("init"), git("add", "."), git("commit", "-m", "first")


@pytest.mark.long
def test_a_rewrite_passes_and_a_wrong_sign_in_a_header_fails(repository, cli, codelet, write):
    assert "has not changed" in cli("auto k.cpp --against HEAD").rows["Sum"]["why"]
    codelet(
        SOURCE.replace("x[i]", "x[x.size() - 1 - i]")
        + "struct New : Vertex { Output<int> y; void compute() { *y = 1; } };"
    )
    rows = (result := cli("auto k.cpp --against HEAD")).rows
    assert (result.status, rows["Sum"]["by"], rows["Sum"]["values"]) == (0, "revision", True)
    assert "new since" in rows["New"]["why"] and git("status", "--short") == " M k.cpp\n"
    write("sign.h", "#define SIGN -")
    assert (result := cli("auto k.cpp --against HEAD")).kinds == {"mismatch"}
    git("commit", "-am", "second")
    assert cli(result.report["failures"][0]["replay"]).kinds == {"mismatch"}


def test_a_revision_that_is_missing_or_broken_is_named(repository, cli, write, tmp_path):
    assert cli("auto k.cpp --against nowhere").is_refused_with("'nowhere'", "no revision")
    assert cli("auto k.cpp --against=--output=made").is_refused_with("no revision") and not (tmp_path / "made").exists()
    write("sign.h", "#error broken"), git("commit", "-am", "second"), write("sign.h", "#define SIGN +")
    assert cli("auto k.cpp --against HEAD").is_refused_with("Sum is untested", "broken")


def test_a_folder_is_a_revision_and_cycles_are_compared(cli, write, examples):
    for name in ("total.cpp", "total.S"):
        text = (examples / "library/codelets" / name).read_text()
        write(f"old/{name}", text), write(f"new/{name}", text.replace("2:\n", "2: nop\n"))
    result = cli("auto new --against old")
    assert result.status == 0 and result.rows["Total"]["values"] and "Total is slower at" in result.out
