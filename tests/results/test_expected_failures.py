"""`--xfail`."""

import pytest

SOUND = "for a, b in zip(v.A, v.B):\n    a[:] += v.scaleB[0] * b[:]"
OVERRUN = f"{SOUND}\n    if len(a) == 3:\n        a[3] = 0"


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


@pytest.mark.parametrize("how", ["raise ValueError", "os.abort()"])
def test_the_cases_after_an_expected_crash_run(how, cli, kernel_file):
    body = f"""
        if v.scaleB[0] in (1, 2, 257):
            {how}
        v.A[0][:] += v.scaleB[0] * v.B[0][:] + (v.scaleB[0] == 290)
    """
    line = f"scaled-add --codelets {kernel_file(body)} --size 3 --scale-b {' '.join(map(str, range(300)))}"
    result = cli(line, "--xfail", "ScaledAdd:crash")
    assert result.report["summary"] == {"cases": 300, "failed": 1, "skipped": 0, "xfailed": 3}
    assert [case["id"].split()[2] for case in result.report["cases"]] == [f"scaleB={each}" for each in range(300)]


def test_the_cases_after_an_expected_timeout_are_skipped_and_named(cli, kernel_file):
    result = cli("--size 1 2 3 --timeout 0.2 --xfail ScaledAdd:timeout --codelets", kernel_file("time.sleep(9)"))
    assert result.report["summary"]["skipped"] == 2 and "not checked: the cases of ScaledAdd2D<float" in result.out
