import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from vertex_tests import check

STORED = Path(__file__).parent / "stored"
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


@pytest.mark.parametrize(
    ("body", "rules", "status", "xfailed"),
    [
        (OVERRUN, "2D:overrun", 0, 1),
        (OVERRUN, "2D:race", 1, 0),
        (OVERRUN, "2D:overrun --xfail 2D:race", 1, 1),
        (OVERRUN, "2D:overrun --xfail Supervisor:race", 0, 1),
        (OVERRUN + "\n        a[0] = 0", "2D:overrun", 1, 0),
        (SOUND, "2D:overrun", 1, 0),
    ],
)
def test_xfail(cli, kernel_file, body, rules, status, xfailed):
    result = cli(f"scaled-add --size 2 3 --xfail {rules} --codelets", kernel_file(body))
    assert (result.status, result.report["summary"]["xfailed"]) == (status, xfailed)


@pytest.mark.parametrize(
    ("rule", "words"),
    [("2D", "REGEX:KIND"), ("2D:overun", "unknown kind"), ("(:race", "regular"), ("3D:race", "names no")],
)
def test_a_bad_rule(cli, rule, words):
    assert cli("scaled-add --xfail", rule).is_refused_with(words)


@pytest.mark.parametrize(
    ("command", "body"),
    [("scaled-add", f"{SOUND}\n    if len(a) == 3:\n        os._exit(1)"), ("fuzz --random-seed 1", OVERRUN)],
)
def test_a_saved_case_goes_from_red_to_green(cli, kernel_file, tmp_path, pytester, command, body):
    first = cli(f"{command} --save-failures {tmp_path}/kept --codelets", kernel_file(body))
    (path,) = (tmp_path / "kept").iterdir()
    assert json.loads(path.read_text())["size"] == [3]
    assert cli("replay", path.parent, "--codelets", tmp_path / "kernel.py").findings == first.failed[0]["findings"]
    pytester.runpytest_inprocess(path.parent, "--vertex-codelets", tmp_path / "kernel.py").assert_outcomes(failed=1)
    pytester.runpytest_inprocess(path.parent, "--vertex-codelets", kernel_file(SOUND)).assert_outcomes(passed=1)


def test_a_saved_case_keeps_its_device(cli, kernel_file):
    kernel = kernel_file(f"{SOUND}\n    b[len(b)]")
    cli("scaled-add --size 1 --device-type Cpu --save-failures kept --codelets", kernel)
    assert cli("replay kept --codelets", kernel).kinds == {"over-read"}
    assert cli("replay kept --device-type Sim2 --codelets", kernel).status == 0


def test_a_case_stored_in_format_1_still_opens(cli, examples):
    result = cli("replay", STORED, "--codelets", examples / "scaled_add_overrun.py")
    assert result.kinds == {"overrun", "fp-exception"} and result.findings[0]["offset"] == 4


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (lambda text: text[:200], "is damaged"),
        (lambda text: "[]", "is damaged"),
        (lambda text: text.replace('"size": [1]', '"size": [2]'), "checksum"),
        (lambda text: text.replace('"version": 1', '"version": 2'), "upgrade"),
    ],
)
def test_a_damaged_or_newer_file_is_named(cli, pytester, tmp_path, damage, words):
    path = Path(shutil.copy(next(STORED.iterdir()), tmp_path))
    path.write_text(damage(path.read_text()))
    assert cli("replay", path).is_refused_with(path.name, words)
    result = pytester.runpytest_inprocess(path)
    result.assert_outcomes(failed=1)
    result.stdout.fnmatch_lines([f"*{path.name}*{words}*"])


def test_check_takes_a_file_and_ones_own_arrays(kernel_file):
    variant, kernel = "ScaledAdd2D<float,float,float,false>", kernel_file(OVERRUN)
    assert check(variant, kernel, A=[[1, 2]], B=[[3, 4]], scaleB=2) == []
    assert [finding.kind for finding in check(variant, str(kernel))] == ["overrun"]
    with pytest.raises(ValueError, match="no kernel for"):
        check("ScaledAdd2D<int,int,int,false>", kernel)
