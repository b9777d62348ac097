"""A whole library: its settings, what is remembered, its baseline and its page."""

import json
import shutil
from pathlib import Path

import pytest

from vertex_tests.cli import main
from vertex_tests.results.baselines.baseline import Baseline


@pytest.fixture
def library(cli, examples, tmp_path_factory, monkeypatch):
    """Always in one place, so that its C++ is built once."""
    shutil.rmtree(folder := tmp_path_factory.getbasetemp() / "library", ignore_errors=True)
    monkeypatch.chdir(shutil.copytree(examples / "library", folder))

    def run(flags=""):
        result = cli(f"auto {flags}")
        result.afresh = {name for name, row in result.rows.items() if not row["remembered"]} if result.report else {}
        return result

    return run


def edit(path, old, new):
    assert old in Path(path).read_text()
    Path(path).write_text(Path(path).read_text().replace(old, new))


@pytest.mark.long
def test_only_what_has_changed_is_run_again(library, monkeypatch, tmp_path):
    monkeypatch.setattr("vertex_tests.run.store.cache.directory", lambda: tmp_path / "memory")
    first = library()
    assert first.status == 0 and len(first.afresh) == 4 and first.rows["Scale"]["status"] == "xfailed"
    assert (again := library()).status == 0 and not again.afresh and not again.report["cases"]
    edit("codelets/total.S", "f32add   $a0, $a6, $a7", "mov $a0, $a6")
    for _ in range(2):  # a failure is never remembered
        assert (result := library()).afresh == {"Total"} and result.rows["Total"]["status"] == "failed"
    assert (
        library("--vertexRE int --random-seed 2").afresh == library("--vertexRE int --fresh").afresh == {"Gather<int>"}
    )
    for record in (tmp_path / "memory/verdicts").iterdir():
        record.write_bytes(record.read_bytes()[:-1])  # as a full disk leaves it
    assert (result := library("--vertexRE int")).afresh == {"Gather<int>"} and result.status == 0


@pytest.mark.long
def test_a_broken_file_and_a_symbol_that_is_defined_twice_spoil_only_their_own(library):
    edit("codelets/total.S", "shr ", "shrr ")
    Path("codelets/again.S").write_text(".globl __runCodelet_Gather___int\n__runCodelet_Gather___int: exitz $mzero\n")
    Path("codelets/macros.h.S").write_text("this is a header")
    rows = (result := library()).rows
    assert result.status == 2 and rows["Gather<float>"]["status"] == "passed"
    assert "shrr" in rows["Total"]["why"] and "also defined" in rows["Gather<int>"]["why"] and len(rows) == 4


@pytest.mark.long
def test_a_waiver_that_is_no_longer_needed_fails(library):
    edit("vertex-tests.toml", 'match = "Scale"', 'match = "Scale"\nrequires = "n % 2 == 0"')
    result = library("--vertex Scale")
    assert result.status == 1 and result.rows["Scale"]["status"] == "passed" and "remove the waiver" in result.out


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("over-read = 16", "over_reed = 16", "over_reed"),
        ("over-read = 16", 'over-read = "16"', "must be a number"),
        ('"Total"', '"Totals"', "matches no vertex"),
        ("reason =", "#", "needs a `reason`"),
        ("over-read = 16", """requires = "__import__('os')" """, "__import__"),
        ('["codelets"]', '["lost"]', "nothing matches"),
        ("[[vertex]]", "[[vertex]", "line 4"),
    ],
)
def test_a_mistake_in_the_settings_is_named(old, new, words, library):
    edit("vertex-tests.toml", old, new)
    assert library().is_refused_with("vertex-tests.toml", words)


def test_settings_that_were_saved_on_windows_read_the_same(library):
    settings = Path("vertex-tests.toml")
    settings.write_bytes(b"\xef\xbb\xbf" + settings.read_bytes().replace(b"\n", b"\r\n"))
    assert library("--vertex Total").status == 0


@pytest.mark.long
def test_a_baseline_notices_a_slower_vertex_and_a_lost_test(library):
    assert library("--vertex Total Gather --save-baseline base.json").status == 0
    assert library("--vertex Total --baseline base.json").status == 0
    edit("codelets/total.S", "2:\n", "2: nop\n")
    result = library("--vertex Total --baseline base.json")
    assert result.status == 1 and "slower at" in result.rows["Total"]["why"]
    assert library("--vertex Total --baseline base.json --cycle-threshold 50").status == 0
    assert library("--size 4 --save-baseline base.json").is_refused_with("sizes of its own")
    assert "were compared" in library("--vertex Total --baseline base.json --ignore-data").rows["Total"]["why"]
    edit("codelets/total.S", "2: nop", "2: nope")
    assert (
        result := library("--vertex Total Gather --baseline base.json")
    ).status == 1 and "tested in the baseline" in result.out


def test_a_baseline_of_version_1_opens_whole(library, write):
    stored = Path(__file__).with_name("stored") / "baseline-1.json"
    assert Baseline.load(str(stored)).vertices == json.loads(stored.read_text())["vertices"]
    faster = write("faster.json", stored.read_text().replace(": 90", ": 80"))
    assert "80 → 90 cycles at n=2," in library(f"--vertex Gather --baseline {faster}").out
    later = write("later.json", stored.read_text().replace('"version": 1', '"version": 3'))
    assert library(f"--baseline {later}").is_refused_with("upgrade")
    assert library(f"--save-baseline {write('notes.txt', 'mine')}").is_refused_with("no baseline")


def test_the_page_needs_nothing_else_and_keeps_text_as_text(library):
    edit("codelets/total.S", "f32add   $a0, $a6, $a7", "mov $a0, $a6 // </pre><script>alert(1)</script>")
    assert library("--vertex Total Gather --html page.html").status == 1
    page = Path("page.html").read_text()
    assert "Gather&lt;int&gt;" in page and "&lt;script&gt;alert(1)" in page and "<script>alert" not in page
    assert "<svg" in page and "--size" in page and "://" not in page


def test_pytest_has_an_item_for_each_vertex(library, pytester, tmp_path_factory):
    pytester.runpytest(tmp_path_factory.getbasetemp() / "library" / "vertex-tests.toml").assert_outcomes(
        passed=3, xfailed=1
    )


def test_the_shards_share_the_vertices_out(library):
    one, other = (library(f"--vertex Gather --shard {each}/2").rows for each in (1, 2))
    assert sorted([*one, *other]) == ["Gather<float>", "Gather<int>"]


def test_two_jobs_give_the_verdicts_of_one(library, capfd):
    assert library("--fresh -j 2").statuses == {
        "Gather<float>": "passed",
        "Gather<int>": "passed",
        "Scale": "xfailed",
        "Total": "passed",
    }
    assert main(["auto"]) == 0 and "4 vertices: 3 passed, 0 failed, 1 xfailed" in capfd.readouterr().out


def test_pytest_writes_what_the_settings_ask_for_and_fails_an_unneeded_waiver(library, pytester, tmp_path_factory):
    settings = tmp_path_factory.getbasetemp() / "library" / "vertex-tests.toml"
    edit(settings, 'match = "Scale"', 'match = "Scale"\nrequires = "n % 2 == 0"')
    edit(settings, "sources =", 'json = "own.json"\nsources =')
    assert pytester.runpytest(settings, "--vertex", "Scale", "--junitxml", junit := pytester.path / "j.xml").ret == 1
    assert "remove the waiver" in junit.read_text() and '"ledger"' in settings.with_name("own.json").read_text()


def test_a_fault_of_our_own_costs_only_the_verdict_that_it_has_touched(cli, write, kernel_file):
    sound = "if worker == 0:\n    for a, b in zip(v.A, v.B):\n        a[:] = a[:] + b[:]"
    breaks_us = "__import__('vertex_tests.run.pieces').run.pieces.Answer = lambda *_: 1 / 0"
    kernel_file(breaks_us, name="breaks.py")
    kernel_file(sound, "ScaledAdd2D<int,int,int,false>", "sound.py")
    result = cli("auto . --size 3 --ignore-data", may_be_our_fault=True)
    assert [each["status"] for each in result.rows.values()] == ["untested", "passed"]
    assert result.is_refused_with("is untested", "not in your code: ZeroDivisionError")
