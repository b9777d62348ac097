"""Running from the command line."""


def test_fail_fast_stops_at_the_first_failure_and_says_so(cli, examples):
    result = cli("scaled-add -x --size 4 5 6 7 --codelets", examples / "scaled_add_overrun.py")
    assert (result.status, [case["status"] for case in result.report["cases"]]) == (1, ["passed", "failed"])
    assert "(--fail-fast)" in result.out
    assert (
        len(cli("scaled-add --fail-fast --size 4 8 --codelets", examples / "scaled_add_overrun.py").report["cases"])
        == 2
    )
