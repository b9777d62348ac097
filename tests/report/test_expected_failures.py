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
