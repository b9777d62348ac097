"""`requires`, and ragged rows beside `dims`."""

import numpy as np
import pytest
from hypothesis import given, settings

from vertex_tests import FLOAT, Count, Family, In, InOut, Value, check, strategies
from vertex_tests.generate import matrix
from vertex_tests.generate.inputs import call_of
from vertices.errors import UsageError


def variant(requires, dims=None, rows=False):
    shape = {"shape": tuple(dims)} if dims and not rows else {"rows": rows}
    fields = {"y": InOut("int", **shape), "k": Value("int"), "s": In(FLOAT, scalar=True)}
    return Family("K", fields=fields, dims=dims, requires=requires, formula=lambda y: {"y": y + 1})["K"]


@pytest.mark.parametrize(
    ("requires", "options"),
    [
        (lambda n: n % 48 == 0 and n > 0, {}),
        (lambda n: 1000 <= n <= 5000, {}),
        (lambda k, s: k % 4 == 0 and 0 < s < 1, {}),
        (lambda n, k: k > 0 and n % k == 0, {}),
        (lambda w, c: w * c % 8 == 0 and w > c, {"dims": {"w": range(300), "c": range(300)}}),
        (lambda rows: all(each and each % 4 == 0 for each in rows) and len(rows) < 9, {"rows": True}),
        (lambda rows, g: sum(rows) % g == 0, {"rows": True, "dims": {"g": range(1, 5)}}),
    ],
)
def test_the_matrix_keeps_to_it_and_stays_as_large(requires, options):
    cases, all_cases = (list(matrix.cases(variant(each, **options), matrix.Fixed())) for each in (requires, None))
    for case in cases[::7]:
        call_of(case)  # which refuses what breaks it
    assert len(cases) > 0.85 * len(all_cases)
    assert max(case.weight for case in cases) >= 2000

    @settings(max_examples=15)
    @given(strategies.cases(variant(requires, **options)))
    def drawn_cases_keep_to_it(case):
        call_of(case)

    drawn_cases_keep_to_it()


def test_its_limits_are_among_the_sizes():
    sizes = {case.size[0] for case in matrix.cases(variant(lambda n: 777 <= n <= 5003), matrix.Fixed())}
    assert (min(sizes), max(sizes)) == (777, 5003)


FAMILY = """
import vertices
from vertex_tests import *
Family("K", fields={{"y": InOut("int"), "k": Value("int")}}, formula=lambda y: {{"y": y + 1}}, requires={})
@vertices.kernel("K")
def k(v, worker):
    v.y[: len(v.y) // 2 * 2] += 1
"""


def test_from_the_command_line(cli, write):
    write("k.py", FAMILY.format("lambda n: n % 2 == 0"))
    result = cli("k.py --size 2 3 4")
    assert (result.status, len(result.report["cases"])) == (0, 2) and "excludes 1 of the 3 cases" in result.out
    assert cli("k.py --size 3").is_refused_with("k.py:4", "leaves no case")
    assert cli("fuzz k.py --max-examples 20").status == 0


@pytest.mark.parametrize(
    ("requires", "words"),
    [
        ("lambda n: n < 0", "leaves no case"),
        ("lambda y: True", "may take only"),
        ("lambda n: None", "True or False"),
        ("3", "a function"),
    ],
)
def test_a_mistake_in_it_is_refused(requires, words, cli, write):
    write("k.py", FAMILY.format(requires))
    assert cli("k.py").is_refused_with(words)


def test_arrays_that_break_it_are_refused():
    with pytest.raises(UsageError, match="excludes n=3"):
        check(variant(lambda n: n % 2 == 0), lambda v, worker: None, y=[1, 2, 3], k=1, s=1)


RAGGED = """
import numpy as np
import vertices
from vertex_tests import *
family = Family(
    "K", dims={{"c": range(1, 40), "rows": range(0, 65, 2)}},
    fields={{"x": In("int", rows=True, length=lambda n, c: n * c), "bias": In("int", shape="c"),
            "y": Out("int", rows=True, length=lambda n, c: n * c)}},
    formula=lambda x, bias, c: {{"y": x.reshape(-1, c) + bias}},
)
@vertices.kernel("K")
def k(v, worker):
    for x, y in zip(v.x, v.y):
        assert len(x) % (2 * v.c) == 0 and len(x) <= 64 * v.c
        y[:] = x[:] + np.resize(v.bias[: min(v.c, {})], len(x))
"""


@pytest.mark.long
def test_ragged_rows_beside_dimensions(cli, write, short_matrix):
    write("k.py", RAGGED.format(99))
    assert cli("k.py --debug").status == cli("fuzz k.py --max-examples 20").status == 0
    assert cli("k.py --size c=2,rows=[3]").is_refused_with("a row's length may be 0, 2")
    write("k.py", RAGGED.format(38))
    result = cli("k.py -x --save-failures kept")
    assert result.kinds == {"mismatch"} and "size=c=39,rows=" in result.failed[0]["id"]
    assert cli(result.failed[0]["replay"]).findings == result.failed[0]["findings"]
    assert cli("replay kept --family k.py").kinds == {"mismatch"}


def test_arrays_give_the_rows_and_the_dimensions():
    fields = {"y": InOut("int", rows=True), "bias": In("int", shape="c"), "count": Count(of="n")}
    family = Family("K", dims={"c": range(9)}, fields=fields, formula=lambda y, bias: {"y": y + bias.sum()})

    def kernel(v, worker):
        for row in v.y[: v.count]:
            row[:] += np.sum(v.bias[: v.c])

    assert check(family["K"], kernel, y=[[1, 2], [], [3]], bias=[4, 5, 6, 7]) == []
