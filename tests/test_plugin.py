import json
from xml.etree import ElementTree

import pytest


@pytest.fixture
def shipped(pytester):
    return lambda *words: pytester.runpytest_subprocess("-p", "no:cacheprovider", "--pyargs", "vertex_tests", *words)


def test_selection_by_regex_name_and_keyword(shipped):
    def collected(*words):
        return [line for line in shipped("--collect-only", "-q", *words).outlines if "::" in line]

    by_regex = collected("--vertexRE", "^aX.*2D")
    assert len(by_regex) == 2 * 10 and by_regex[0].endswith("::test_matrix[aXPlusbY2D<half,half,false>]")
    assert collected("--vertex", "aXPlusbY2D", "aXMinusbY2D") == by_regex
    assert len(collected("-k", "test_matrix and ScaledSubtract2D and unsigned")) == 1


@pytest.mark.parametrize(
    "words",
    [
        ("--vertex", "ScaleAdd2D"),
        ("--vertexRE", "("),
        pytest.param(("--vertex-codelets", "no.py"), marks=pytest.mark.long),
    ],
)
def test_bad_usage(shipped, words):
    result = shipped(*words)
    assert result.ret == pytest.ExitCode.USAGE_ERROR and "Traceback" not in str(result.stderr)


@pytest.mark.long
def test_codelets_with_junit_and_remote_workers_give_one_report(shipped, pytester, examples):
    files = ["--vertex-codelets", examples / "scaled_add.py", examples / "scaled_add_overrun.py"]
    files += ["--vertex-size", "3", "4", "--vertex-scale-b", "-1e-3"]
    alone = shipped(*files, "--vertex-json", "alone.json", "--junitxml", "junit.xml")
    alone.assert_outcomes(passed=1, failed=1)
    alone.stdout.fnmatch_lines(
        ["vertex-tests: *scaled_add.py*Sim2*", "*overrun*A row 0*", "*replay*vertex-test*", "not checked: 64*"]
    )
    assert "ScaledAdd2D<half" in ElementTree.parse(pytester.path / "junit.xml").find(".//failure").text
    shipped(*files, "--vertex-json", "remote.json", "--dist", "load", "--tx", "2*popen").assert_outcomes(
        passed=1, failed=1
    )
    reports = [json.loads((pytester.path / name).read_text()) for name in ("alone.json", "remote.json")]
    assert reports[0] == reports[1] and reports[0]["summary"]["cases"] == 4


def test_xfail_is_strict(shipped, examples):
    run = [
        "--vertex-codelets",
        examples / "scaled_add_overrun.py",
        "--vertex-xfail",
        "2D:overrun",
        "2D:fp-exception",
        "--vertex-size",
    ]
    expected = shipped(*run, "1")
    assert expected.ret == 0
    expected.assert_outcomes(xfailed=1)
    assert shipped(*run, "4").ret == 1


def test_other_projects_are_left_alone(pytester):
    pytester.makepyfile("import sys\ndef test_mine():\n    assert 'vertex_tests.judge' not in sys.modules")
    result = pytester.runpytest_subprocess()
    result.assert_outcomes(passed=1)
    assert "vertex-tests:" not in str(result.stdout)


def test_a_family_in_ones_own_test_file(pytester):
    pytester.makepyfile(
        kernels="import vertices\n@vertices.kernel('Twice<int>', 'Twice<half>')\ndef k(v, worker):\n    v.x[1:] *= 2",
        test_mine="""
        from vertex_tests import Family, InOut, fuzz_test, matrix_test
        def doubled(x):
            return {"x": x + x}
        twice = Family("Twice<T>", T=["int", "half"], fields={"x": InOut("T")}, formula=doubled)
        def kernel(v, worker):
            v.x[:] *= 2
        test_function = matrix_test(twice, kernel)
        test_file = fuzz_test(twice, "kernels.py")
        """,
    )
    pytester.runpytest_subprocess("--import-mode=importlib", "--vertexRE", "int").assert_outcomes(passed=1, failed=1)


def test_a_suite_whose_file_has_no_kernel_fails_and_stops_no_other_test(pytester):
    pytester.makepyfile(
        empty="",
        test_mine="""
        from vertex_tests import Family, InOut, matrix_test
        twice = Family("Twice", fields={"x": InOut("int")}, formula=lambda x: {"x": 2 * x})
        test_twice = matrix_test(twice, "empty.py")
        def test_other(): pass
        """,
    )
    result = pytester.runpytest_subprocess()
    result.assert_outcomes(passed=1, failed=1)
    result.stdout.fnmatch_lines(["*there is no kernel for Twice*"])


def test_bad_usage_reaches_the_user_from_a_worker(shipped):
    result = shipped("-n", "1", "--vertex", "ScaleAdd2D")
    assert (
        result.ret == 1
        and "the nearest: ScaledAdd2D" in str(result.stdout)
        and "INTERNALERROR" not in str(result.stdout)
    )


@pytest.mark.long
def test_the_originals_tolerances_are_fuzzed_on_its_own_data(shipped):
    shipped("--vertex-oracle", "poplibs", "--vertex", "aXMinusbY2D<half,half,true>").assert_outcomes(passed=2)


def test_a_lone_surrogate_in_a_message_is_only_a_failure(pytester, kernel_file):
    flags = ["--vertex-codelets", kernel_file(r'raise ValueError("\ud800\x1b[2J")'), "--vertex-size", "1", "-n", "1"]
    result = pytester.runpytest_subprocess("--pyargs", "vertex_tests.families.scaled_add", *flags, "--junitxml=j.xml")
    result.assert_outcomes(failed=1)
    assert r"\ud800\x1b[2J" in result.stdout.str()


def test_a_negative_number_is_a_value(pytester):
    flags = ["--vertexRE", "aXPlusbY2D<float", "--vertex-size", "1", "--vertex-scale-b", "-1e-3"]
    pytester.runpytest("--pyargs", "vertex_tests.families.scaled_add", *flags).assert_outcomes(passed=1)


def test_a_saved_case_of_a_users_family_asks_for_that_family(pytester, cli, write, examples):
    family = (examples / "squared_loss.py").read_text()
    write("wrong.py", family + "\nimport vertices\nvertices.kernel('SquaredLoss<float>')(lambda v, worker: None)")
    assert cli("wrong.py --vertexRE float --size 1 --save-failures", pytester.path / "kept").status == 1
    result = pytester.runpytest(pytester.path / "kept", "--vertex-codelets", examples / "squared_loss.cpp")
    assert "--vertex-family" in result.stdout.str() and "--bind" not in result.stdout.str()
