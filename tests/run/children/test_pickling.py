"""What goes to a child."""

import functools
import pickle
import runpy
import sys
import threading
from dataclasses import replace

import pytest

from vertex_tests import Family, In, Out, check
from vertex_tests.discover.registry import built_in_variants
from vertex_tests.run.children.pickling import packed


def test_a_built_in_variant_is_unpacked_once_and_a_users_each_time():
    for variant in built_in_variants().values():
        first, (second, signature) = (pickle.loads(packed(each)) for each in ([variant], [variant, variant.signature]))
        assert first[0] is second
        assert second.signature is signature
    own = replace(variant, signature=replace(variant.signature, origin="family.py"))
    assert pickle.loads(packed([own]))[0] is not pickle.loads(packed([own]))[0]


ORDINARY = """
import ctypes, functools, sys, threading
from pathlib import Path
from vertex_tests import *
sys.path.insert(0, str(Path(__file__).parent / "elsewhere"))
import one_more
libc, lock, file = ctypes.CDLL(None), threading.Lock(), open(__file__, "rb")
print("loading")

@functools.cache
def step(depth=1):
    return step(depth - 1) if depth else 1

def formula(x):
    with lock:
        return {"y": x + step() * libc.abs(-1) * one_more.ONE * (not file.closed)}

fields = {"x": In("int", length=lambda n: n * step()), "y": Out("int")}
family = Family("Next", fields=fields, formula=formula)
"""
KERNEL = "import vertices\n@vertices.kernel('Next')\ndef k(v, _):\n    v.y[:] = v.x[:] + {}\n"


@pytest.fixture
def ordinary(write, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    write("elsewhere/one_more.py", "ONE = 1")
    return write("ordinary.py", ORDINARY), write("good.py", KERNEL.format(1)), write("bad.py", KERNEL.format(2))


@pytest.mark.parametrize("line", ["ordinary.py --size 3 4 -j2", "fuzz ordinary.py --max-examples 5"])
def test_any_ordinary_python_works_in_a_family_file(line, ordinary, cli):
    assert [cli(line, "--codelets", file).status for file in ordinary[1:]] == [0, 1]


def test_and_in_one_that_a_test_imports(ordinary):
    variant = runpy.run_path(str(ordinary[0]))["family"]["Next"]
    assert [len(check(variant, file, x=[1, 2])) for file in ordinary[1:]] == [0, 1]


def test_a_family_of_a_function_goes_whole_or_says_why_not(ordinary):
    step, lock, fields = functools.cache(lambda: 1), threading.Lock(), {"x": In("int"), "y": Out("int")}
    assert check(Family("Next", fields=fields, formula=lambda x: {"y": x + step()})["Next"], ordinary[1], x=[1]) == []
    with pytest.raises(ValueError, match="top level of a module"):
        check(Family("Next", fields=fields, formula=lambda x: lock and {"y": x + 1})["Next"], ordinary[1], x=[1])
