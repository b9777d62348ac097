"""`check` keeps its child, `--watch` runs what has changed, and `-x` stops."""

import os
import pickle
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import replace

import pytest

from vertex_tests import check
from vertex_tests.fronts import kept
from vertex_tests.fronts.registry import built_in_variants, resolved
from vertex_tests.run.children.parcels import packed
from vertex_tests.spec.cases import VertexCase
from vertex_tests.spec.jobs import Job
from vertex_tests.spec.settings import Settings

HALVES, ROWS = "ScaledAddSupervisor<half,half,half,false>", "ScaledAdd2D<{0},{0},{0},false>"
ARRAYS = {"A": [1, 2, 3], "B": [4, 5, 6], "scaleB": 2}


def kinds(*arguments, **options):
    return {finding.kind for finding in check(*arguments, **ARRAYS, **options)}


@pytest.mark.parametrize(("suffix", "scale"), [("cpp", "scaleB[0];"), ("S", "1.0h")])
def test_a_kept_child_sees_an_edit_and_a_header_that_shadows(suffix, scale, write, examples, monkeypatch):
    text = (examples / f"scaled_add.{suffix}").read_text().replace(scale, "SCALE" + ";" * (suffix == "cpp"))
    kernel, header = write(f"k.{suffix}", f'#include "cfg.h"\n{text}'), write("inc/cfg.h", f"#define SCALE {scale}")
    assert kinds(HALVES, kernel, include_dirs=header.parent) == set()
    monkeypatch.setattr(subprocess, "Popen", None)
    assert kinds(HALVES, kernel, include_dirs=header.parent) == set()
    shadow = write("cfg.h", "#define SCALE 3")
    assert kinds(HALVES, kernel, include_dirs=header.parent) == {"mismatch"}
    times = shadow.stat().st_atime_ns, shadow.stat().st_mtime_ns
    os.utime(write("cfg.h", f"#define SCALE {scale}"), ns=times)
    assert kinds(HALVES, kernel, include_dirs=header.parent) == set()


def test_a_kept_child_runs_python_afresh_and_is_replaced_after_a_crash(write, kernel_file, tmp_path):
    write("near/deep.py", "ONE = 1")
    body = (
        f"open({str(tmp_path / 'pids')!r}, 'a').write(f'{{os.getpid()}} ')\nv.A[:] += (worker == 0) * ONE * 2 * v.B[:]"
    )
    kernel = kernel_file(f"if worker: return\n{body}", HALVES)
    kernel.write_text("from near.deep import ONE\n" + kernel.read_text())
    verdicts = []
    for one in ("1", "2 + 0", "None", "1 + 0 + 0"):
        write("near/deep.py", f"ONE = {one}")
        verdicts.append(kinds(HALVES, kernel))
    assert verdicts == [set(), {"mismatch"}, {"crash"}, set()]
    assert len(set((tmp_path / "pids").read_text().split())) == 2


def test_a_kept_child_gives_each_call_its_own_coverage(examples):
    kernel = examples / "scaled_add.S"
    case = VertexCase(resolved(HALVES), (3,), {"scaleB": 2})
    with kept.session_for(Settings(codelets=(str(kernel),)), case.variant.signature) as session:
        *_, before = session.run([Job(HALVES, lambda: [case], is_surveyed=True)])
        list(session.run([Job.of(replace(case, size=(100,)))]))
        *_, after = session.run([Job(HALVES, lambda: [case], is_surveyed=True)])
    assert after.outcome.coverage == before.outcome.coverage
    assert set(before.outcome.coverage.values()) == {True, False}


def test_a_built_in_variant_is_unpacked_once_and_a_users_each_time():
    for variant in built_in_variants().values():
        first, (second, signature) = (pickle.loads(packed(each)) for each in ([variant], [variant, variant.signature]))
        assert first[0] is second
        assert second.signature is signature
    own = replace(variant, signature=replace(variant.signature, origin="family.py"))
    assert pickle.loads(packed([own]))[0] is not pickle.loads(packed([own]))[0]


def test_fail_fast_stops_at_the_first_failure_and_says_so(cli, examples):
    result = cli("scaled-add -x --size 4 5 6 7 --codelets", examples / "scaled_add_overrun.py")
    assert (result.status, [case["status"] for case in result.report["cases"]]) == (1, ["passed", "failed"])
    assert "(--fail-fast)" in result.out
    assert (
        len(cli("scaled-add --fail-fast --size 4 8 --codelets", examples / "scaled_add_overrun.py").report["cases"])
        == 2
    )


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
        try:
            yield next_run
        finally:
            run.kill()


def edit(path, old, new):
    path.write_text(path.read_text().replace(old, new))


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
        edit(header, "(", "1.0h")
        assert next_run()[0] == [("ok", HALVES)]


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
