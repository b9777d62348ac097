"""A host that we cannot serve gets one line, and any Python will do."""

import subprocess
import sys

import pytest

from vertices.errors import MachineError
from vertices.toolchain.compiler import Compiler


def test_another_system(cli, monkeypatch):
    monkeypatch.setattr("platform.system", lambda: "Darwin")
    result = cli("list")
    assert (result.status, result.err.count("\n")) == (2, 1) and "runs Darwin" in result.err


@pytest.mark.parametrize(
    ("name", "value", "words"), [("platform.machine", lambda: "s390x", "has s390x"), ("mmap.PAGESIZE", 2**16, "64 KiB")]
)
def test_another_processor(name, value, words, monkeypatch):
    monkeypatch.setattr(name, value)
    with pytest.raises(MachineError, match=words):
        Compiler.find()


def test_a_python_without_memfd_create():
    code = "import os; vars(os).pop('memfd_create', None); from vertices.machine.arena import arena; arena()"
    subprocess.run([sys.executable, "-c", code], check=True)
