import json
import shlex
import shutil
import textwrap
from dataclasses import dataclass
from pathlib import Path

import pytest

from vertex_tests.cli import main
from vertices.errors import OUR_FAULT


@dataclass
class Result:
    status: int
    out: str
    err: str
    report: dict | None

    @property
    def failed(self):
        return [case for case in self.report["cases"] if case["status"] == "failed"]

    @property
    def findings(self):
        return [finding for case in self.report["cases"] for finding in case["findings"]]

    @property
    def rows(self):
        assert self.report, self.err
        return {row["vertex"]: row for row in self.report["ledger"]}

    @property
    def statuses(self):
        return {name: row["status"] for name, row in self.rows.items()}

    def kinds_of(self, vertex):
        return {kind for block in self.report["failures"] if block["vertex"] == vertex for kind in block["kinds"]}

    @property
    def kinds(self):
        return {finding["kind"] for finding in self.findings}

    def is_refused_with(self, *words):
        assert (self.status, "Traceback" in self.err) == (2, False), self.out + self.err
        assert all(word in self.err for word in words), self.err
        return True


@pytest.fixture
def cli(tmp_path, capfd, monkeypatch):
    """Runs `vertex-test` in a scratch directory. The first argument is split as a shell would."""
    monkeypatch.chdir(tmp_path)

    def run(line, *more, may_be_our_fault=False):
        words = [*shlex.split(line.removeprefix("vertex-test ")), *map(str, more)]
        report = tmp_path / "report.json"
        report.unlink(missing_ok=True)
        status = main(words if "--json" in words or words[:1] == ["list"] else [*words, "--json", str(report)])
        out, err = capfd.readouterr()
        assert OUR_FAULT not in out + err or may_be_our_fault, out + err
        return Result(status, out, err, json.loads(report.read_text()) if report.exists() else None)

    return run


@pytest.fixture
def write(tmp_path):
    def write(name, text):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(text))
        return path

    return write


@pytest.fixture
def codelet(write):
    """A C++ file. `SIDES(device, plain)` differs between its sides, and `Flat` is a vector with no size."""
    head = """
        #include <poplar/Vertex.hpp>
        using namespace poplar;
        template <class T> using Flat = Vector<T, VectorLayout::ONE_PTR>;
        #define EACH(n) for (unsigned i = 0; i < (n); ++i)
    """
    sides = """
        #ifdef __IPU__
        #define SIDES(device, plain) device
        #else
        #define SIDES(device, plain) plain
        #endif
    """

    def codelet(text, name="k.cpp"):
        parts = (head, sides if "SIDES" in text else "", text)
        return write(name, "".join(map(textwrap.dedent, parts)))

    return codelet


@pytest.fixture
def kernel_file(write):
    """A file whose one kernel has this body, starting on line 6."""

    def kernel_file(body, variant="ScaledAdd2D<float,float,float,false>", name="kernel.py"):
        head = (
            "import os, sys, time\nimport numpy as np\nimport "
            f"vertices\n@vertices.kernel({variant!r})\ndef k(v, worker):\n"
        )
        return write(name, head + textwrap.indent(textwrap.dedent(body).strip(), "    ") + "\n")

    return kernel_file


@pytest.fixture(scope="session")
def examples():
    return Path(__file__).parent.parent / "examples"


@pytest.fixture(scope="session")
def needs():
    """Skips a test whose optional tool is missing."""

    def needs(*names):
        found = next(filter(None, map(shutil.which, names)), None)
        if not found:
            pytest.skip(f"{names[0]} is not installed")
        return found

    return needs


@pytest.fixture(params=["g++", pytest.param("clang++", marks=pytest.mark.long)])
def compiler(request, needs, monkeypatch):
    monkeypatch.setenv("CXX", needs(request.param))


@pytest.fixture
def short_matrix(monkeypatch):
    """An emulator's matrix, for a kernel that is given as a function. A user's is several times as long."""
    monkeypatch.setattr("vertex_tests.generate.partial_cases.guaranteed", lambda variant, rng: ())


def pytest_collection_modifyitems(items):
    """The manual's pages are the longest tests, and one that starts last would leave a core idle."""
    items.sort(key=lambda item: item.path.name != "test_docs.py")
