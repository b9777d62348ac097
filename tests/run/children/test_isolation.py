"""Whatever a kernel does to its process, the run and its report complete."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from vertex_tests.options.groups import Settings
from vertex_tests.run.children import process
from vertex_tests.run.session import Session
from vertices.errors import UsageError

SOUND = "for a, b in zip(v.A, v.B):\n    a[:] += v.scaleB[0] * b[:]"


@pytest.mark.parametrize(
    ("misdeed", "kind", "words"),
    [
        ("assert len(v.A[0]) < 2, 'too long'", "crash", ["AssertionError: too long", "kernel.py:9", "hello 2"]),
        ("sys.exit(0)", "crash", ["SystemExit"]),
        ("os._exit(0)", "crash", ["exit status 0", "hello 2"]),
        ("os.abort()", "crash", ["SIGABRT", "kernel.py:9", "hello 2"]),
        ("__import__('ctypes').string_at(0)", "crash", ["SIGSEGV", "kernel.py:9"]),
        ("bytearray(2**33)", "crash", ["MemoryError"]),
        ("while True: pass", "timeout", ["1 s", "kernel.py:9"]),
        ("time.sleep(99)", "timeout", ["kernel.py:9"]),
    ],
)
@pytest.mark.long
def test_the_variant_fails_and_the_run_goes_on(cli, kernel_file, misdeed, kind, words):
    bad = kernel_file(f"print('hello', len(v.A[0]))\nbreakpoint()\nif len(v.A[0]) == 2:\n    {misdeed}\n{SOUND}")
    good = kernel_file(SOUND, "ScaledAdd2D<int,int,int,false>", "good.py")
    result = cli("scaled-add -j1 --size 1 2 3 --timeout 1 --codelets", bad, good)
    assert [case["status"] for case in result.report["cases"]] == ["passed", "failed", "skipped", *["passed"] * 3]
    (finding,) = result.findings
    assert (result.status, finding["kind"]) == (1, kind)
    assert all(word in finding["message"] for word in words), finding["message"]
    assert "hello 1" not in result.out and "not checked: 1 case, skipped" in result.out


@pytest.mark.parametrize(
    ("fault", "words"), [("1 / 0", "not in your code: ZeroDivisionError"), ("os.abort()", "none of your code")]
)
def test_a_fault_of_our_own_is_not_the_kernels(cli, kernel_file, fault, words):
    breaks_us = f"__import__('vertex_tests.run.pieces').run.pieces.Answer = lambda *_: {fault}\n{SOUND}"
    result = cli("scaled-add -j1 --size 1 --codelets", kernel_file(breaks_us), may_be_our_fault=True)
    assert (result.status, result.err.count("\n")) == (2, 1) and words in result.err, result.out + result.err


def is_running(pid):
    stat = Path(f"/proc/{pid}/stat")
    return stat.exists() and stat.read_text().rpartition(")")[2].split()[0] != "Z"


def eventually(condition):
    deadline = time.monotonic() + 30
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.02)
    return condition()


STUCK = (
    "open('pid.new', 'w').write(str(os.getpid()))\nos.rename('pid.new', 'pid')\nsum(__import__('itertools').count())"
)
INITIALISER = """
#include <cstdio>
extern "C" int getpid();
static bool stuck = [] {
  FILE *file = fopen("pid.new", "w");
  fprintf(file, "%d", getpid()), fclose(file), rename("pid.new", "pid");
  for (volatile bool always = true; always;) {}
  return true;
}();
"""


def test_a_static_initialiser_is_under_the_timeout(cli, write):
    result = cli("scaled-add -j 2 --timeout 0.5 --codelets", write("k.cpp", INITIALISER))
    assert result.is_refused_with("a static initialiser of k.cpp did not finish within 0.5 s")


def test_it_is_so_whichever_child_meets_it(examples, write, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    kernel = write("k.cpp", (examples / "scaled_add.cpp").read_text())
    with Session(Settings(codelets=(str(kernel),), timeout=0.5)) as session:
        session.start_child()
        session.ask(str)
        session.children()[1].wait_until_loaded([])
        monkeypatch.setattr(session.children()[0], "send", lambda request: None)
        write("k.cpp", INITIALISER)
        with pytest.raises(UsageError, match=r"a static initialiser of k\.cpp did not finish"):
            session.load([])


def test_a_child_has_the_folder_and_the_environment_of_its_time(cli, kernel_file, tmp_path, monkeypatch):
    kernel = kernel_file(f"open('seen', 'w').write(os.environ['GREETING'])\n{SOUND}")
    for folder, greeting in (("one", "hello"), ("two", "hello"), ("three", "bye")):
        (tmp_path / folder).mkdir()
        monkeypatch.chdir(tmp_path / folder)
        monkeypatch.setenv("GREETING", greeting)
        assert cli("scaled-add --size 1 --codelets", kernel).status == 0
        assert Path("seen").read_text() == greeting


def test_a_fork_server_that_has_ended_is_replaced(cli, kernel_file):
    (server := process.fork_server()).popen.kill()
    server.popen.wait()
    assert cli("scaled-add --size 1 --codelets", kernel_file(SOUND)).status == 0


@pytest.mark.parametrize("stuck", ["formula=lambda: forever()", "formula=..."])
def test_a_declared_function_stuck_in_one_c_call_is_under_the_timeout(stuck, cli, write):
    length = "lambda n: " + ("n" if "forever" in stuck else "forever()")
    write(
        "k.py",
        f"""
        import itertools, vertices
        from vertex_tests import *
        forever = lambda: sum(itertools.count())
        k = Family("K", fields={{"y": Out("int", length={length})}}, {stuck})
        vertices.kernel("K")(lambda v, worker: 0)
    """,
    )
    assert cli("k.py --timeout 0.2").is_refused_with("k.py:5", "did not finish within 0.2 s")


@pytest.mark.parametrize(
    ("number", "language"), [(signal.SIGINT, "py"), (signal.SIGTERM, "py"), (signal.SIGKILL, "cpp")]
)
def test_no_process_outlives_the_run_and_an_old_report_survives(kernel_file, write, tmp_path, number, language):
    kernel = kernel_file(STUCK) if language == "py" else write("k.cpp", INITIALISER)
    (tmp_path / "report.json").write_text("old")
    command = [sys.executable, "-m", "vertex_tests", "--codelets", kernel, "--timeout", "99", "--json", "report.json"]
    with subprocess.Popen(
        command,
        cwd=tmp_path,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as run:
        assert eventually((tmp_path / "pid").exists)
        os.kill(run.pid, number)
        assert "Traceback" not in run.communicate(timeout=30)[1]
    assert run.returncode == (130 if number == signal.SIGINT else -number)
    assert eventually(lambda: not is_running((tmp_path / "pid").read_text()))
    assert (tmp_path / "report.json").read_text() == "old"
