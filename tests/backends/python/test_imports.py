"""What a user's Python files import."""

import py_compile

import pytest

from vertex_tests import check

ROWS = "ScaledAdd2D<{0},{0},{0},false>"
KERNEL = """
import vertices
{top}
@vertices.kernel("{variant}")
def k(v, worker):
    {inner}
    for a, b in zip(v.A, v.B):
        a[:] += v.scaleB[0] * b[:] + consts.ERROR
"""


def kernel(write, name, top="import consts", inner="", type="float"):
    return write(name, KERNEL.format(top=top, inner=inner, variant=ROWS.format(type)))


def kinds(files):
    return [each.kind for each in check(ROWS.format("float"), files, A=[[1, 2]], B=[[3, 4]], scaleB=2)]


@pytest.mark.parametrize("where", ["top", "inner"])
@pytest.mark.parametrize("package", [True, False])
def test_an_edit_within_the_second_to_a_module_with_bytecode(where, package, write, monkeypatch):
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
    write("lib/__init__.py", "") if package else None
    file = kernel(write, "k.py", **{"top": "", where: "from lib import consts"})
    for error, expected in enumerate([[], ["mismatch"]] * 2):
        consts = write("lib/consts.py", f"ERROR = {error % 2}")
        py_compile.compile(consts) if not error else None
        assert kinds(file) == expected


def test_each_file_gets_the_module_beside_it(write):
    write("good/consts.py", "ERROR = 0"), write("bad/consts.py", "ERROR = 1")
    good, bad, other = kernel(write, "good/k.py"), kernel(write, "bad/k.py"), kernel(write, "good/i.py", type="int")
    assert [kinds(each) for each in (good, bad, [other, bad], good)] == [[], ["mismatch"], ["mismatch"], []]


def test_a_late_import_that_could_be_either_is_not_guessed(write):
    write("good/consts.py", "ERROR = 0"), write("bad/consts.py", "ERROR = 1")
    assert kinds([kernel(write, "good/i.py", type="int"), kernel(write, "bad/k.py", "", "import consts")]) == ["crash"]
