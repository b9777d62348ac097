"""Saved cases."""

import json
import shutil
from pathlib import Path

import pytest

STORED = Path(__file__).parent / "stored"
SOUND = "for a, b in zip(v.A, v.B):\n    a[:] += v.scaleB[0] * b[:]"
OVERRUN = f"{SOUND}\n    if len(a) == 3:\n        a[3] = 0"


@pytest.mark.parametrize(
    ("command", "body"),
    [("scaled-add", f"{SOUND}\n    if len(a) == 3:\n        os._exit(1)"), ("fuzz --random-seed 1", OVERRUN)],
)
@pytest.mark.long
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
