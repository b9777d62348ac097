import pytest

from vertex_tests.run import workload
from vertex_tests.run.workload import Workload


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
