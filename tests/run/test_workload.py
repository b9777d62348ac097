import re
from random import Random

import pytest

from vertex_tests.run import workload
from vertex_tests.run.workload import Workload
from vertex_tests.twins import draws
from vertex_tests.twins.draws import Draws, Effort
from vertex_tests.twins.roles import Roles


def test_the_cases_are_thinned_out_further_each_time_that_the_budget_is_spent():
    def share(spent):
        return sum(Workload(spent=spent).can_afford(f"size={n}") for n in range(4000)) / 4000

    shares = [share(times * workload.BUDGET) for times in (0, 1, 2)]
    assert shares[0] == 1 and 0.2 < shares[1] < 0.3 and 0.04 < shares[2] < 0.09


@pytest.mark.long
def test_a_slow_class_is_cut_short_and_its_row_says_so(codelet, cli):
    source = codelet("""
        struct Slow : Vertex {
          Input<unsigned> x; Output<unsigned> y;
          void compute() { unsigned h = *x; EACH(120000) h = h * 31 + i; *y = h; }
        };
    """)
    result = cli("auto", source)
    assert result.statuses == {"Slow": "passed"} and "cut short" in result.rows["Slow"]["why"]


SPINS = """
    struct Spins : Vertex {{
      InOut<Vector<unsigned>> y;
      void compute() {{
        unsigned n = y.size(), more = 1;
        SIDES(EACH(({wrong}) * 600000) ++more;, )
        EACH(n) y[i] += more;
      }}
    }};
"""


def test_calls_that_run_away_are_cut_short_but_never_one_that_passed_in_the_baseline(codelet, cli):
    saved = cli("auto --save-baseline known.json", codelet(SPINS.format(wrong="n % 4 == 1")))
    assert "mismatch" in saved.rows["Spins"]["why"] and "cut short" in saved.rows["Spins"]["why"]
    skipped = [each["id"] for each in saved.report["cases"] if each["status"] == "skipped"]
    assert {size % 4 for each in skipped if (size := int(re.search(r"size=(\d+)", each)[1])) < 100} == {1}
    known = cli("auto k.cpp --baseline known.json")
    assert known.status == 0 and "cut short" in known.rows["Spins"]["why"]
    new = cli("auto --baseline known.json", codelet(SPINS.format(wrong="n % 4 == 1 || n == 90")))
    assert new.status == 1 and all("size=90" in each["id"] for each in new.failed)


def test_a_hang_is_one_block_wherever_it_was_stopped(codelet, cli):
    source = codelet("""
        struct Hangs : Vertex {
          InOut<Vector<unsigned>> y;
          void compute() {
            unsigned n = y.size();
            EACH(n) y[i] += 1;
            for (unsigned left = SIDES(n % 3, 0), turn = 0; left; ++turn) {
              if (turn % 7 < n % 7)
                left += 2;
              if (turn % 3)
                left |= 1;
            }
          }
        };
    """)
    result = cli("auto --timeout 1", source)
    assert len({each["source"] for each in result.findings}) > 1
    assert [each["kinds"] for each in result.report["failures"]] == [["timeout"]]


def test_a_twin_that_runs_away_gets_no_more_sizes_once_its_budget_is_spent():
    def drawn(work):
        tried = []

        def effort(point):
            tried.append(point)
            return Effort(1, True) if point["a"] == point["b"] else Effort(work)

        sizes = Draws(Roles(numbers={"a": "a", "b": "b"}), {"a": 9999, "b": 9999}, [], effort, Random(0))
        assert len(sizes.complete()) > 20
        return sizes.is_cut_short, work * sum(each["a"] != each["b"] for each in tried)

    assert not drawn(10)[0]
    is_cut_short, spent = drawn(10**6)
    assert is_cut_short and spent < 2.2 * draws.BUDGET
