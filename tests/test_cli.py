import json
import subprocess
import sys
from contextlib import suppress

import pytest

from vertex_tests.cli import main
from vertex_tests.fronts import commands

POPLIBS_CALL = "scaled-add --tolerance 0.00001 0.001 --size 1 2 3 4 8 9 10 11 12 13 14 15 16 23 24 25 [47,48,49]"
ONE = "scaled-add --vertex 'ScaledAdd2D<half,half,half,true>'"


@pytest.mark.parametrize(("device", "oracle"), [("Sim2", "bound"), ("Sim2", "exact"), ("IpuModel2", "poplibs")])
def test_poplibs_own_call(cli, device, oracle):
    result = cli(f"{POPLIBS_CALL} --device-type {device} --oracle {oracle} -j1")
    assert (result.status, result.report["summary"]) == (0, {"cases": 2244, "failed": 0, "skipped": 0, "xfailed": 0})
    assert len({case["vertex"] for case in result.report["cases"]}) == 66
    assert len({case["id"] for case in result.report["cases"]}) == 2244


@pytest.mark.parametrize(("oracle", "status"), [("bound", 0), ("exact", 1), ("poplibs", 0)])
def test_the_oracles_differ_on_a_kernel_that_rounds_twice(cli, examples, oracle, status):
    assert cli(f"scaled-add --size 99 --oracle {oracle} --codelets", examples / "scaled_add.py").status == status


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("scaled-add --vertex ScaleAdd2D", ["nearest: ScaledAdd2D"]),
        ("scaled-add --vertexRE '('", ["bad regular expression"]),
        ("scaled-add --vertexRE Nothing", ["nothing is selected"]),
        ("scaled-add --vertex ScaledAdd2D --vertexRE 2D", ["not both"]),
        ("scaled-add --vertex aXPlusbY2D --data-a-type int", ["the nearest: aXPlusbY2D<"]),
        ("scaled-add --data-a-type double", ["unknown element type"]),
        ("scaled-add --size 4.5", ["a size is"]),
        ("scaled-add --size -1", ["a size is"]),
        ("scaled-add --size 65536", ["65535"]),
        ("scaled-add --size 2048", ["2047"]),
        ("scaled-add --vertex ScaledAdd2D --size 100x2000", ["a tile has"]),
        ("scaled-add --vertex ScaledAdd2D --size 99999999999x1", ["do not fit"]),
        ("scaled-add --size 99 --offset-operands 16", ["is less than"]),
        ("scaled-add --offset-operands 12", ["multiple of 8"]),
        ("scaled-add --device-type Hw", ["not validated on hardware"]),
        ("scaled-add --codelets missing.py", ["no such file"]),
        ("scaled-add @missing.txt", ["cannot read"]),
        ("scaled-add --json nowhere/report.json", ["no directory"]),
        ("scaled-add --size 1 --set scale=2", ["unknown field"]),
        ("scaled-add --frobnicate", ["unrecognized"]),
        ("scale-add", ["scaled-add"]),
        ("scaled-add --scale-a " + "1 " * 100 + "--scale-b " + "1 " * 100, ["limited to"]),
    ],
)
def test_bad_usage(cli, line, words):
    assert cli(line).is_refused_with(*words)


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("def broken(:", ["does not load", "SyntaxError"]),
        ("import os\nos.abort()", ["does not load", "SIGABRT"]),
        ("import sys\nsys.exit(0)", ["kernel.py:2 does not load"]),
        ("x = 1", ["define no kernel"]),
        ("import vertices\nvertices.kernel('ScaledAdd2D<int,int,int,true>')(print)", ["the nearest"]),
        ("import vertices\nvertices.kernel(print)", ["takes variant names"]),
    ],
)
def test_a_broken_file(cli, write, source, words):
    assert cli("scaled-add --codelets", write("kernel.py", source)).is_refused_with(*words)


def test_ordinary_spellings(cli):
    result = cli(
        "scaled-add --vertex scaledadd2d --data-a-type HALF --data-b Half --scale-type half "
        "--constrainedAB 1 --scale-b -1e-3 --size [4, 5] 2x3"
    )
    assert [case["id"].split()[1:3] for case in result.report["cases"]] == [
        ["size=[4,5]", "scaleB=-0.001"],
        ["size=[3,3]", "scaleB=-0.001"],
    ]


def test_an_options_file_saved_on_windows(cli, tmp_path):
    text = '\ufeff# mine\r\n--vertex "ScaledAdd2D<half, half, half, true>"\r\n\r\n--size [4, 5]\t7\r\n--scale-b=9\r\n'
    (tmp_path / "options.txt").write_bytes(text.encode())
    expected = cli(f"{ONE} --size [4,5] 7 --scale-b 2").report
    assert cli("scaled-add @options.txt --scale-b 2").report == expected
    assert cli("scaled-add --scale-b 2 --options-file options.txt").report == expected
    (tmp_path / "options.txt").write_bytes(text.encode("utf-16"))
    assert cli("scaled-add @options.txt").is_refused_with("UTF-8")
    (tmp_path / "options.txt").write_text("@options.txt")
    assert cli("scaled-add @options.txt").is_refused_with("nested")


def test_no_flag_is_silently_ignored(cli):
    result = cli(
        f"{ONE} --size 3 --group-tests 1 --num-tiles 2 --align-start 0 2 --scale-a 1 --report "
        "--print-buffers --random-seed 0 --scale-b 1"
    )
    assert result.report["summary"]["cases"] == 2
    for expected in (
        "--group-tests has no",
        "--num-tiles has no",
        "--scale-a has no",
        "--align-start 2 is rounded",
        "stores",
        "A out: {{300, 302, 304}}",
    ):
        assert expected in result.out


def test_align_start_reaches_rows_that_allow_it(cli, kernel_file):
    kernel = kernel_file("assert v.A[0].address % 8 == 0", "ScaledAdd2D<int,int,int,false>")
    result = cli("scaled-add --size 0 --align-start 0 4 --codelets", kernel)
    assert [case["status"] for case in result.report["cases"]] == ["passed", "failed"]


def test_flags_that_turn_a_check_off(cli, kernel_file):
    line = f"scaled-add --size 3 --codelets {kernel_file('v.B[0][3] * 2')}"
    assert cli(line).kinds == {"fp-exception", "mismatch"}
    assert cli(f"{line} --disable-fp-exceptions true").kinds == {"mismatch"}
    result = cli(f"{line} --ignore-data --disable-fp-exceptions")
    assert result.status == 0 and "not checked: the results' values" in result.out


@pytest.mark.long
def test_every_failure_replays_alone_from_anywhere(cli, examples, tmp_path, monkeypatch):
    kernel = tmp_path / "my kérnels" / "it's.py"
    kernel.parent.mkdir()
    kernel.write_text((examples / "scaled_add_overrun.py").read_text())
    result = cli("scaled-add --random-seed 7 --over-read 16 --codelets", kernel.relative_to(tmp_path))
    assert result.status == 1 and "size=[1] " in result.out and "this is the smallest" in result.out
    monkeypatch.chdir(kernel.parent)
    for case in result.failed[::120]:
        assert cli(case["replay"]).report["cases"] == [case]


def test_the_default_matrix_leaves_few_elements_unconstrained(cli):
    cases = cli("scaled-add --vertex 'aXPlusbYSupervisor<half,half,false>'").report["cases"]
    small = [case for case in cases if case["elements"] < 1000]
    assert 0 < sum(case["unconstrained"] for case in small) < sum(case["elements"] for case in small) / 10


def test_results_do_not_depend_on_selection_processes_or_shards(cli):
    line = "scaled-add --size 5 [7,9] --vertexRE aX"
    whole = cli(f"{line} -j1").report
    assert cli(f"{line} -j3").report == whole
    shards = [case for shard in (1, 2, 3) for case in cli(f"{line} --shard {shard}/3").report["cases"]]
    assert sorted(map(json.dumps, shards)) == sorted(map(json.dumps, whole["cases"]))
    assert cli("scaled-add --size [7,9] --vertex 'aXPlusbY2D<float,float,false>'").report["cases"][0] in whole["cases"]


def test_list_shows_the_table(cli):
    assert len(cli("list scaled-add").out.splitlines()) == 66
    assert len(cli("list --vertexRE 'XMinus.*2D$'").out.splitlines()) == 7


def test_a_familys_flag_leaves_the_other_families_out(cli):
    cases = cli("fuzz --nl-type swish --data-type half --max-examples 1 --random-seed 1").report["cases"]
    assert {case["vertex"].partition("<")[2] for case in cases} == {"half,SWISH>"}


def assert_that_each_vertex_replays(cli, result):
    for case in {case["vertex"].partition("<")[0]: case for case in result.report["cases"]}.values():
        assert cli(case["replay"]).report["cases"] == [case]


@pytest.mark.long
def test_every_family_in_brief(cli):
    result = cli("")
    assert result.status == 0 and "not checked: most of the default matrix" in result.out
    assert {case["vertex"] for case in result.report["cases"]} == {
        line.split()[0] for line in cli("list").out.splitlines()
    }
    assert_that_each_vertex_replays(cli, result)


def test_fuzz_shrinks_and_replays(cli, kernel_file):
    kernel = kernel_file(
        "if worker == 0:\n    n = min(v.size, 20)\n    v.A[:n] += v.scaleB[0] * v.B[:n]",
        "ScaledAddSupervisor<int,int,int,false>",
    )
    result = cli("fuzz --random-seed 3 --codelets", kernel)
    (failure,) = result.failed
    assert " size=21 " in failure["id"] and failure["replay"] in result.out
    assert cli(failure["replay"]).report["cases"] == [failure]


@pytest.mark.parametrize("name", ["blas_axpy.py", "ctypes_axpy.py"])
@pytest.mark.long
def test_foreign_kernels_pass_and_the_report_says_what_was_off(cli, examples, name):
    result = cli("scaled-add --codelets", examples / name)
    assert result.status == 0 and "not checked: p.view() of A, B" in result.out
    assert "race" in result.report["not_checked"]["notes"][0]
    assert len(result.report["not_checked"]["undefined_variants"]) == 65


@pytest.mark.parametrize(
    "code",
    ["import vertex_tests.plugin", "import vertex_tests.cli as c\ntry: c.main(['--help'])\nexcept SystemExit: pass"],
)
def test_the_plugin_and_help_import_nothing_heavy(code):
    check = "\nimport sys; assert not {'numpy', 'rich', 'hypothesis'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code + check], check=True, capture_output=True)


def test_fuzzed_cases_of_every_family_replay(cli):
    result = cli("fuzz --max-examples 2 --random-seed 1 --vertexRE 'Scaled.*ADD>$|Norm|Grad1D'")
    assert_that_each_vertex_replays(cli, result)


@pytest.mark.parametrize("command", [*commands.FAMILIES, *commands.TOOLS])
def test_each_command_has_help(command, capfd):
    with suppress(SystemExit):
        main([command, "--help"])
    assert "usage:" in capfd.readouterr().out
