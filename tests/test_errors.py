"""A limit of the machine is named, and is no fault of a kernel."""

import re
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
        (f"ulimit -f 8; {COMMAND} --size 9 --codelets EXAMPLES/scaled_add.S", "File too large|File size limit"),
        (f"ulimit -f 8; VERTEX_TESTS_CACHE=. {COMMAND} --size 9 --codelets EXAMPLES/scaled_add.cpp", "ulimit -"),
        (f"{COMMAND} {ONE} --size 9 >/dev/full", "No space left"),
        (f"ulimit -d 200000; {COMMAND} --size 9 --codelets EXAMPLES/scaled_add.S", "memory"),
    ],
)
def test_a_limit_that_stops_the_run_is_named(line, cause, examples, tmp_path):
    result = shell(line.replace("EXAMPLES", str(examples)), tmp_path)
    said = [each for each in result.stderr.splitlines() if not each.startswith("working for")]
    assert result.returncode == 2 and len(said) == 1 and re.search(cause, said[0]), result.stderr
    assert not list(tmp_path.glob("*r.json*"))
