"""`--debug` in a Python kernel."""

import subprocess
import sys

import pytest

SOUND = "for a, b in zip(v.A, v.B):\n    a[:] += v.scaleB[0] * b[:]"
OVERRUN = f"{SOUND}\n    if len(a) == 3:\n        a[3] = 0"


def debugged(kernel, commands):
    command = [
        sys.executable,
        "-m",
        "vertex_tests",
        "scaled-add",
        "--size",
        "2",
        "3",
        "4",
        "--debug",
        "--codelets",
        kernel,
    ]
    return subprocess.run(command, input=commands, capture_output=True, text=True, timeout=60)


@pytest.mark.parametrize(("body", "line"), [(OVERRUN, 9), (SOUND.replace("+=", "-="), 7), (f"{SOUND}\n    a[0.5]", 8)])
def test_debug_stops_in_the_kernels_own_frame(kernel_file, body, line):
    result = debugged(kernel_file(body), "p ('worker', worker)\nq\n")
    assert f"kernel.py({line})k()" in result.stdout and "('worker', 0)" in result.stdout
    assert result.returncode == 1


def test_debug_lets_print_and_breakpoint_work(kernel_file):
    result = debugged(kernel_file(f"print('length', len(v.A[0]))\nbreakpoint()\n{SOUND}"), "c\n" * 3)
    assert "length 4" in result.stdout and result.stdout.count("(Pdb)") == 3 and result.returncode == 0
