from vertex_tests.options.groups import Settings
from vertex_tests.results.verdict import Status, Verdict
from vertex_tests.results.views.terminal import Terminal


def test_remembered_and_untested_rows_are_no_measure_of_the_time_left():
    terminal = Terminal(Settings(), list("abcdef"), by_class=True)
    terminal.show_variant(Verdict("a", Status.PASSED, cases={"passed": 9}, remembered=True), ())
    terminal.show_variant(Verdict("b", Status.UNTESTED), ())
    terminal.show_variant(Verdict("c", Status.PASSED, cases={"passed": 9}), ())
    assert terminal._how_far().startswith("25% done")
