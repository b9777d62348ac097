"""A user's text stays text."""

import subprocess
import sys


def shell(line, folder):
    return subprocess.run(["bash", "-c", line], cwd=folder, capture_output=True, text=True)


def test_an_escape_reaches_no_terminal_and_a_replay_still_runs(cli, kernel_file, tmp_path):
    kernel = kernel_file(r'print("\x1b[1m"); raise ValueError("\x1b[2J\r\x9b")', name="a\x1b[2J'b.py")
    result = cli("scaled-add --size 1 --codelets", kernel)
    assert r"\x1b[2J\r\x9b" in result.out and not {*"\x1b\r\x9b"} & {*result.out}
    assert "\x1b[2J" in result.findings[0]["message"]
    replay = result.failed[0]["replay"].replace("vertex-test", f"{sys.executable} -m vertex_tests", 1)
    assert shell(replay, tmp_path).returncode == 1
    assert "\x1b" not in cli("scaled-add --codelets", kernel_file("pass\n" + r'("\x1b[2J"', name="\x1b[2J.py")).err
