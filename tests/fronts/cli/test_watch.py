"""`--watch`."""

import os
import subprocess
import sys
from contextlib import contextmanager

import pytest

HALVES, ROWS = "ScaledAddSupervisor<half,half,half,false>", "ScaledAdd2D<{0},{0},{0},false>"


@contextmanager
def watching(line, folder):
    """Gives a function that waits for the next run, and returns its verdicts on variants, and all its text."""

    def next_run():
        lines = []
        while not lines or not lines[-1].startswith("Watching"):
            lines.append(run.stdout.readline())
            assert lines[-1], lines
        return [tuple(each.split()[:2]) for each in lines if each.startswith(("ok ", "FAIL "))], "".join(lines)

    command = [sys.executable, "-m", "vertex_tests", *line.split(), "--watch"]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as run:
        next_run.pid = run.pid
        try:
            yield next_run
        finally:
            run.kill()


def edit(path, old, new):
    path.write_text(path.read_text().replace(old, new))


@pytest.mark.long
def test_watching_assembly_and_its_header(write, examples, tmp_path):
    header = write("cfg.h", "#define ONE 1.0h")
    kernel = write("k.S", '#include "cfg.h"\n' + (examples / "scaled_add.S").read_text().replace("1.0h", "ONE"))
    with watching("scaled-add --codelets k.S --size 0 5 -x", tmp_path) as next_run:
        verdicts, text = next_run()
        assert verdicts == [("ok", HALVES)] and "Watching 2 files" in text
        edit(kernel, "// A correct", "\n// Still a correct")
        assert "not run again: 1 variant" in next_run()[1]
        edit(header, "1.0h", "2.0h")
        assert "2 cases of 1 variant: 1 passed, 1 failed" in next_run()[1]
        edit(header, "2.0h", "3.0h")
        assert "1 case of 1 variant: 0 passed, 1 failed" in next_run()[1]
        edit(header, "3.0h", "(")
        assert "cannot read the expression" in next_run()[1]
        edit(header, "(", "1.00h")
        assert "0 failed" in next_run()[1]


FAMILIES = """
from vertex_tests import *
fields = {"x": In("int"), "y": Out("int"), "n": Count()}
first = Family("First", fields=fields, formula=lambda x: {"y": x + 1})
second = Family("Second", fields=fields, formula=lambda x: {"y": x + 2})
"""
KERNELS = {
    "k.py": "import vertices\n"
    + "".join(
        f"@vertices.kernel('{name}')\ndef k{n}(v, _):\n    v.y[:] = v.x[:] + {n}\n"
        for n, name in ((1, "First"), (2, "Second"))
    ),
    "k.cpp": "#include <poplar/Vertex.hpp>\nusing namespace poplar;\n"
    + "".join(
        f"struct {name} : Vertex {{ Input<Vector<int>> x; Output<Vector<int>> y; unsigned n;\n"
        f"  void compute() {{ for (unsigned i = 0; i < n; ++i) y[i] = x[i] + {n}; }} }};\n"
        for n, name in ((1, "First"), (2, "Second"))
    ),
}


@pytest.mark.parametrize("name", KERNELS)
def test_only_what_has_changed_runs_again_and_failures_first(name, write, tmp_path):
    families, kernels = write("families.py", FAMILIES), write(name, KERNELS[name])
    with watching(f"families.py --codelets {name} --size 3", tmp_path) as next_run:
        assert next_run()[0] == [("ok", "First"), ("ok", "Second")]
        edit(kernels, "] + 2", "] + 3")
        assert next_run()[0] == [("FAIL", "Second")]
        edit(families, "x + 1", "1 + x")
        assert next_run()[0] == [("FAIL", "Second"), ("ok", "First")]
        edit(families, "x + 2", "x + 3")
        assert next_run()[0] == [("ok", "Second")]


def test_there_must_be_something_to_watch(cli):
    assert cli("scaled-add --watch").is_refused_with("--codelets")


READERS = {
    "a module that a formula imports": ("lib/step.py", "STEP = 1", "__import__('lib.step').step.STEP"),
    "a module that is run by its path": (
        "my-packages/step.py",
        "STEP = 1",
        "__import__('importlib.machinery').machinery.SourceFileLoader('s', 'my-packages/step.py').load_module().STEP",
    ),
    "a file that a formula reads": ("step.json", "1", "json.loads(Path('step.json').read_text())"),
    "a file that NumPy reads": ("step.txt", "1", "int(np.loadtxt('step.txt'))"),
    "a file that another program reads": ("step.txt", "1", "int(subprocess.check_output(['cat', 'step.txt']))"),
}


@pytest.mark.parametrize("reader", READERS)
@pytest.mark.long
def test_whatever_a_family_reads_counts(reader, write, tmp_path):
    name, text, step = READERS[reader]
    data, kernels = write(name, text), write("k.py", KERNELS["k.py"])
    head = "import json, subprocess, numpy as np\nfrom pathlib import Path"
    write("families.py", head + FAMILIES.replace("x + 1", f"x + {step}"))
    with watching("families.py --codelets k.py --size 3 -j1", tmp_path) as next_run:
        assert next_run()[0] == [("ok", "First"), ("ok", "Second")]
        edit(kernels, "] + 2", "] + 1 + 1")  # First may be left out, and what it read must still be watched
        assert ("ok", "Second") in next_run()[0]
        edit(data, "1", "5")
        if "program" in reader:  # which cannot be watched, so no pass is kept
            edit(kernels, "1 + 1", "2")
        assert ("FAIL", "First") in next_run()[0]


@pytest.mark.parametrize("text", ["STEP = (", None])
def test_a_helper_that_is_broken_or_missing_at_the_start(text, write, tmp_path):
    write("helper.py", text) if text else None
    write("k.py", KERNELS["k.py"]), write("families.py", "from helper import STEP" + FAMILIES)
    with watching("families.py --codelets k.py --size 3", tmp_path) as next_run:
        assert "does not load" in next_run()[1]
        write("helper.py", "STEP = 1")
        assert next_run()[0] == [("ok", "First"), ("ok", "Second")]


def test_a_section_that_becomes_read_only(write, examples, tmp_path):
    store = ".Lend: brnz $worker, 9f; setzi $m0, spare_word; st32 $mzero, $m0, 0; 9:"
    kernel = write(
        "k.S", (examples / "scaled_add.S").read_text().replace(".Lend:", store) + ".data; spare_word: .int 0"
    )
    with watching("--codelets k.S --size 4", tmp_path) as next_run:
        assert next_run()[0] == [("ok", HALVES)]
        edit(kernel, ".data", ".rodata")
        assert next_run()[0] == [("FAIL", HALVES)]


def test_the_reports_stay_whole_and_a_bad_save_leaks_nothing(write, examples, tmp_path):
    kernel, counts = write("k.S", (examples / "scaled_add.S").read_text()), []
    with watching("--codelets k.S --size 4 --json r.json --coverage r.info -j1", tmp_path) as next_run:
        next_run()
        before = [(tmp_path / name).read_text() for name in ("r.json", "r.info")]
        edit(kernel, "// A correct", "// Still a correct")
        next_run()
        assert [(tmp_path / name).read_text() for name in ("r.json", "r.info")] == before
        for _ in range(3):
            edit(kernel, ".Lend:", ".Lend: oops;")
            assert "unknown instruction" in next_run()[1]
            counts.append(len(os.listdir(f"/proc/{next_run.pid}/fd")))
    assert max(counts) - counts[0] < 2


def test_a_file_that_a_family_reads_once_it_is_there(write, tmp_path):
    head = "import os\nSTEP = int(open('step').read()) if os.path.exists('step') else 1\n"
    write("k.py", KERNELS["k.py"])
    families = write("families.py", head + FAMILIES.replace("x + 1", "x + STEP"))
    with watching("families.py --codelets k.py --size 3 -j1", tmp_path) as next_run:
        assert ("ok", "First") in next_run()[0]
        write("step", "5")
        edit(families, "import os", "import os ")
        assert ("FAIL", "First") in next_run()[0]


def test_auto_sees_a_new_file_that_a_glob_matches(codelet, write, tmp_path):
    source = "struct {} : Vertex {{ InOut<int> x; void compute() {{ (&*x)[{}] = 1; }} }};"
    codelet(source.format("One", 0), "lib/one.cpp"), write("vertex-tests.toml", 'sources = ["lib/*.cpp"]')
    with watching("auto", tmp_path) as next_run:
        assert "1 passed without values" in next_run()[1]
        codelet(source.format("Two", 1), "lib/two.cpp")
        assert next_run()[0] == [("FAIL", "Two")]
