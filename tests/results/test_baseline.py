"""Known findings: a baseline keeps a run green until something new goes wrong, and its gates stay on."""
# ruff: noqa: E501

import json
from pathlib import Path
from types import SimpleNamespace

import pytest

from vertex_tests.results.baselines import baseline, known
from vertex_tests.results.baselines.baseline import Baseline
from vertex_tests.results.verdict import Status, Verdict
from vertex_tests.spec.findings import Finding, Outcome

FILL = """
    struct Fill : Vertex {
      Output<Flat<int>> y; unsigned short n;
      void compute() { EACH(n) y[i] = 1; if (SIDES((%s), 0)) y[n] = 1; }
    };
"""
WAIVER = '[[vertex]]\nmatch = "Fill"\nxfail = ["overrun"]\nreason = "no host does that"\n'


@pytest.fixture
def fill(codelet):
    """It stores past its end whenever the condition holds."""
    return lambda condition, above="": codelet(above + FILL % condition)


def entries(path="known.json"):
    return json.loads(Path(path).read_text())["vertices"]


def test_a_known_failure_is_green_until_it_spreads_or_goes(fill, cli):
    fill("n == 3")
    assert cli("auto . --save-baseline known.json").status == 1
    assert entries()["Fill"]["findings"] == {"overrun of y": "n == 3"}
    result = cli("auto . --baseline known.json")
    assert (result.status, result.rows["Fill"]["status"], result.rows["Fill"]["remembered"]) == (0, "xfailed", True)
    assert cli("auto .").status == 1

    saved = entries()
    for more in ("--fresh", "--random-seed 5"):
        assert cli(f"auto . --baseline known.json {more}").statuses == {"Fill": "xfailed"}
    assert cli("auto . --baseline known.json --save-baseline known.json --fresh").status == 0 and entries() == saved

    fill("n == 3 || n == 17", above="// Its lines have moved.\n")
    for more in ("", "--random-seed 5"):
        (block,) = cli(f"auto . --baseline known.json {more}").report["failures"]
        assert "--size 17 " in block["replay"] and block["when"] in ("n == 17", None)

    fill("0")
    result = cli("auto . --baseline known.json")
    assert result.status == 0 and "the known overrun of y has gone" in result.out


COPY = """
    struct Copy : Vertex {
      Input<Flat<int>> x; Output<Flat<int>> y; unsigned short n;
      void compute() { volatile unsigned spin = 0; EACH(n) y[i] = x[i]; SIDES(%s, ) }
    };
"""


@pytest.mark.parametrize(
    ("known", "when", "new", "kind"),
    [
        ("if (n == 3 || n == 10 || n == 21 || n == 38) y[0] += 1;", None, "if (n && x[0] == 123457) y[0] = 0;", "mismatch"),
        pytest.param("while (!n) spin = 1;", "n == 0", "while (n && x[0] == 123457) spin = 1;", "timeout", marks=pytest.mark.long),
        pytest.param(
            "while (!n) spin = 1; if (n > 40 && n < 64) EACH(100000) spin = 1;",
            None,
            "if (n == 47) y[n] = 0;",
            "overrun",
            marks=pytest.mark.long,
        ),
    ],
)  # fmt: skip
def test_a_new_fault_hides_neither_in_the_search_nor_behind_a_hang(known, when, new, kind, codelet, cli):
    codelet(COPY % known)
    assert cli("auto . --timeout 1 --save-baseline known.json").status == 1
    assert list(entries()["Copy"]["findings"].values()) == [when]
    codelet(COPY % f"/* Only this is new. */ {known}")
    assert cli("auto . --timeout 1 --baseline known.json").status == 0
    codelet(COPY % (known + new))
    assert cli("auto . --timeout 1 --baseline known.json").kinds_of("Copy") == {kind}


def test_a_known_fault_that_spreads_to_the_calls_of_another_is_new_each_time(codelet, cli):
    overrun, wrong = "if (n % 4 == 1) y[n] = 0;\n", "if (n && (%s)) y[0] += 1;"
    codelet(COPY % (overrun + wrong % "n % 4 == 2"))
    assert cli("auto . --save-baseline known.json").status == 1
    assert entries()["Copy"]["calls"]["maps"].keys() == {"overrun of y", "mismatch of y"}
    codelet(COPY % (overrun + wrong % "n % 4 == 2 || n == 9"))
    for _ in range(2):
        (block,) = cli("auto . --baseline known.json").report["failures"]
        assert "mismatch" in block["kinds"] and "--size 9 " in block["replay"]


def test_a_remembered_failure_is_accepted_only_under_the_condition_that_it_has_met():
    def record(condition):
        return known.record_of({"race": condition}, [], {}, {}, {})

    assert known.covers(record("n == 3"), record("n == 3")) and known.covers(record(None), record("n == 3"))
    assert not any(known.covers(record("n == 3"), record(each)) for each in (None, "n == 3 or n == 4"))


@pytest.mark.parametrize(
    ("source", "is_complete", "is_known"), [("k.S:9", False, True), ("k.S:9", True, False), ("k.S:2", False, False)]
)
def test_what_a_known_runaway_hits_in_another_matrix_is_not_new(source, is_complete, is_known):
    own, other = Finding("overrun", "y", "", source="k.S:9"), Finding("overrun", "x", "", source=source)
    outcome, case = Outcome([own, other], is_complete=is_complete), SimpleNamespace(description="size=0")
    assert known.Known({own.key: None}).has(case, outcome, other) == is_known


@pytest.mark.long
def test_a_waiver_hides_nothing_new_from_a_baseline_or_outside_its_when(fill, cli, write):
    fill("n == 3")
    write("vertex-tests.toml", WAIVER)
    assert cli("auto --save-baseline known.json").status == 0
    fill("n == 3 || n == 17")
    assert [cli("auto").status, cli("auto --baseline known.json").status] == [0, 1]
    write("vertex-tests.toml", WAIVER + 'when = "len(y) < 4"')
    assert cli("auto").status == 1
    write("vertex-tests.toml", WAIVER + 'when = "n in (3, 17)"')
    assert cli("auto").status == 0
    write("vertex-tests.toml", '[[vertex]]\nmatch = "Fill"\nwhen = "n == 3"')
    assert cli("auto").is_refused_with("narrows an `xfail`")


def test_a_run_of_some_files_keeps_the_other_entries(fill, cli, write):
    fill("0")
    other = {"status": "passed", "cycles": {"n=1": 9}}
    vertices = {"Kept": other | {"file": "kept.cpp"}, "Removed": other | {"file": "k.cpp"}}
    write("kept.cpp", "")
    write("known.json", json.dumps({"format": baseline.FORMAT, "version": 2, "vertices": vertices}))
    assert cli("auto k.cpp --baseline known.json").statuses == {"Fill": "passed", "Removed": "untested"}
    assert cli("auto k.cpp --save-baseline known.json").status == 0
    assert entries().keys() == {"Fill", "Kept"} and entries()["Kept"] == vertices["Kept"]
    assert cli("auto k.cpp --baseline known.json").status == 0

    saved = entries()
    fill("n > 3")
    assert cli("auto . --exclude kept.cpp --fail-fast --save-baseline known.json").status == 1 and entries() == saved


def verdict(cycles, status=Status.PASSED, **more):
    made = Verdict("Total", status, values=True, cycles=cycles, **more)
    made.record = baseline.record_of(made)
    return made


def failing(cycles):
    return verdict(cycles, Status.XFAILED, is_known=True, findings=known.record_of({"race": None}, [], {}, {}, {}))


@pytest.fixture
def after(tmp_path):
    """The baseline after a run for each of some verdicts."""

    def after(*verdicts):
        for each in verdicts:
            baseline.save(str(tmp_path / "b.json"), [each], {})
        return Baseline.load(str(tmp_path / "b.json"))

    return after


@pytest.mark.parametrize("between", [failing({"n=4": 500}), verdict({}, Status.UNTESTED), verdict({"n=8": 70})])
def test_cycles_survive_a_run_that_has_not_measured_them(after, between):
    stored = after(verdict({"n=4": 50, "n=8": 70}), between, verdict({"n=8": 70}))
    assert not stored.compared(verdict({"n=4": 50}), 0).fails and stored.compared(verdict({"n=4": 51}), 0).fails


def test_a_known_failure_has_a_gate_of_its_own(after):
    stored = after(failing({"n=4": 30}))
    assert [stored.compared(each, 0).fails for each in (failing({"n=4": 31}), verdict({"n=4": 31}))] == [True, False]


@pytest.mark.parametrize(
    ("cycles", "why"),
    [({"count=4": 50}, ""), ({"count=4": 51}, "slower"), ({"w=2,h=2": 1}, "cannot be compared"), ({}, "cannot be")],
)
def test_cycles_are_compared_across_a_new_name_or_else_that_fails(after, cycles, why):
    compared = after(verdict({"n=4": 50})).compared(verdict(cycles), 0)
    assert compared.fails == bool(why) and why in compared.why


def test_between_two_matrices_only_a_share_beyond_chance_is_new():
    def calls(failed, matrix):
        return {"calls": {"failed": failed, "of": 330, "matrix": matrix}}

    assert known.has_spread(calls(10, "a"), calls(300, "b")) and not known.has_spread(calls(160, "a"), calls(180, "b"))


@pytest.mark.parametrize("calls", [{}, {"failed": 1, "of": 2, "matrix": "a", "map": "no map"}])
def test_a_damaged_entry_is_refused(calls, cli, write):
    entry = {"status": "failed", "cycles": {}, "findings": {"race": None}, "calls": calls}
    path = write("b.json", json.dumps({"format": baseline.FORMAT, "version": 2, "vertices": {"A": entry}}))
    assert cli("scaled-add --save-baseline", path).is_refused_with("no baseline")
