"""The children that `check` keeps."""

import os
import subprocess
from dataclasses import replace

import pytest

from vertex_tests import check
from vertex_tests.discover.registry import resolved
from vertex_tests.fronts.api import kept_session
from vertex_tests.options.groups import Settings
from vertex_tests.spec.cases import VertexCase
from vertex_tests.spec.jobs import Job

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
    with kept_session(Settings(codelets=(str(kernel),)), []) as session:
        *_, before = session.run([Job(HALVES, lambda: [case], is_surveyed=True)])
        list(session.run([Job.of(replace(case, size=(100,)))]))
        *_, after = session.run([Job(HALVES, lambda: [case], is_surveyed=True)])
    assert after.outcome.coverage == before.outcome.coverage
    assert set(before.outcome.coverage.values()) == {True, False}
