"""What a kernel prints."""

import subprocess
import sys

COMMAND = f"{sys.executable} -m vertex_tests scaled-add -j1"


def shell(line, folder):
    return subprocess.run(["bash", "-c", line], cwd=folder, capture_output=True, text=True)


def test_endless_printing_is_a_timeout_and_writes_no_file(kernel_file, tmp_path):
    kernel = kernel_file("while True: print('chatter ' * 1000)")
    result = shell(f"ulimit -f 1000; {COMMAND} --size 1 --timeout 0.5 --codelets {kernel}", tmp_path)
    assert result.returncode == 1 and "timeout" in result.stdout and 500 < result.stdout.count("chatter") * 8 < 2100


def test_much_printing_is_no_fault(cli, kernel_file):
    kernel = kernel_file("for _ in range(50): print('x' * 2**20)\nv.A[0][:] += v.scaleB[0] * v.B[0][:]")
    assert cli("scaled-add --size 1 --timeout 2 --codelets", kernel).status == 0
