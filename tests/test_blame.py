"""Troubles of the machine are not a kernel's, and a user's text stays text."""

import subprocess
import sys

import pytest

COMMAND = f"{sys.executable} -m vertex_tests scaled-add -j1"
ONE = "--vertex 'ScaledAddSupervisor<half,half,half,false>'"


def shell(line, folder):
    return subprocess.run(["bash", "-c", line], cwd=folder, capture_output=True, text=True)


@pytest.mark.parametrize("file", ["scaled_add.cpp", "scaled_add.S"])
def test_a_limit_on_addresses_fails_no_kernel(file, examples, tmp_path):
    assert shell(f"ulimit -v 6000000; {COMMAND} --size 9 --codelets {examples / file}", tmp_path).returncode == 0


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (f"ulimit -f 8; {COMMAND} {ONE} --size {{1..99}} --json r.json", "File too large"),
        (f"ulimit -f 8; {COMMAND} --size 9 --codelets EXAMPLES/scaled_add.S", "File too large"),
        (f"ulimit -f 8; VERTEX_TESTS_CACHE=. {COMMAND} --size 9 --codelets EXAMPLES/scaled_add.cpp", "ulimit -"),
        (f"{COMMAND} {ONE} --size 9 >/dev/full", "No space left"),
        (f"ulimit -d 200000; {COMMAND} --size 9 --codelets EXAMPLES/scaled_add.S", "allocate memory"),
    ],
)
def test_a_limit_that_stops_the_run_is_named(line, cause, examples, tmp_path):
    result = shell(line.replace("EXAMPLES", str(examples)), tmp_path)
    assert result.returncode == 2 and cause in result.stderr and result.stderr.count("\n") == 1, result.stderr
    assert not list(tmp_path.glob("*r.json*"))


def test_endless_printing_is_a_timeout_and_writes_no_file(kernel_file, tmp_path):
    kernel = kernel_file("while True: print('chatter ' * 1000)")
    result = shell(f"ulimit -f 1000; {COMMAND} --size 1 --timeout 0.5 --codelets {kernel}", tmp_path)
    assert result.returncode == 1 and "timeout" in result.stdout and 500 < result.stdout.count("chatter") * 8 < 2100


def test_much_printing_is_no_fault(cli, kernel_file):
    kernel = kernel_file("for _ in range(50): print('x' * 2**20)\nv.A[0][:] += v.scaleB[0] * v.B[0][:]")
    assert cli("scaled-add --size 1 --timeout 2 --codelets", kernel).status == 0


def test_an_escape_reaches_no_terminal_and_a_replay_still_runs(cli, kernel_file, tmp_path):
    kernel = kernel_file(r'print("\x1b[1m"); raise ValueError("\x1b[2J\r\x9b")', name="a\x1b[2J'b.py")
    result = cli("scaled-add --size 1 --codelets", kernel)
    assert r"\x1b[2J\r\x9b" in result.out and not {*"\x1b\r\x9b"} & {*result.out}
    assert "\x1b[2J" in result.findings[0]["message"]
    replay = result.failed[0]["replay"].replace("vertex-test", f"{sys.executable} -m vertex_tests", 1)
    assert shell(replay, tmp_path).returncode == 1
    assert "\x1b" not in cli("scaled-add --codelets", kernel_file("pass\n" + r'("\x1b[2J"', name="\x1b[2J.py")).err
