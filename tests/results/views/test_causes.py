import re
import tomllib

from vertex_tests.results import causes
from vertex_tests.results.report import Report
from vertex_tests.results.verdict import Status, Verdict
from vertex_tests.results.views import failures, ledger, page
from vertices.model.names import selects


def failed(name, *cures, source="k.S:2", **more):
    entry = {"kinds": ["overrun"], "source": source, "when": None}
    return Verdict(name, Status.FAILED, failures=[entry], described=[f"FAILED {name}"], cures=[list(cures)], **more)


def test_a_table_selects_just_the_vertices_of_its_cause():
    empty = ["All<half>", "All<float>", "Some<a::b,'c'>", "Twice (x.cpp)"]
    verdicts = [failed(name, ("no_empty", True)) for name in empty]
    verdicts += [Verdict(name, Status.PASSED) for name in ("Some<int>", "Allow", "Twice (y.cpp)")]
    verdicts += [failed("Far", ("over_read", 40)), failed("Bug")]
    first, second = tomllib.loads("\n".join(failures.by_cause(verdicts, is_partial=False)))["vertex"]
    assert [each.vertex for each in verdicts if selects(re.compile(first["match"]), each.vertex)] == empty
    assert "(All|" in first["match"] and "(All|" not in causes.preconditions(verdicts, is_partial=True)[0].settings
    assert (first["no-empty"], second["over-read"]) == (True, 40)
    assert [each.vertices for each in causes.likely_bugs(verdicts)] == [["Bug"]]


def test_of_many_blocks_one_is_shown_for_each_cause_and_bugs_come_first():
    verdicts = [*(failed(f"V{number}", ("no_empty", True)) for number in range(300)), failed("Bug")]
    assert [each.split(",")[0] for each in failures.blocks(verdicts)] == ["FAILED Bug", "FAILED V0", "299 more blocks"]


def test_rows_that_are_untested_for_one_reason_are_one_line():
    verdicts = [Verdict(name, Status.UNTESTED, why=f"no file defines __runCodelet_{name}") for name in "ABCDE"]
    (line,) = ledger.by_class(verdicts)
    assert line.startswith("untested 5 vertices")


def test_the_page_opens_on_the_causes_and_links_to_the_line(write, tmp_path):
    source = str(write("lib/k.S", "nop\nst32 <b>\n"))
    report = Report()
    report.add(0, Verdict("Fine", Status.PASSED, values=True))
    report.add(1, failed("Zed<half>", coverage=[(source, 2, "", True)], file=source))
    page.write(path := str(tmp_path / "page.html"), report)
    text = (tmp_path / path).read_text()
    assert text.index("Likely bugs") < text.index("<code>Zed</code>") < text.index("<code>Fine</code>")
    assert 'href="#s0-2"' in text and 'id="s0-2"' in text and "st32 &lt;b&gt;" in text and str(tmp_path) not in text
