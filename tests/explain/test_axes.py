import math

import pytest
from fakes import case_of, grid, line, ragged

from vertex_tests import InOut, Value
from vertex_tests.explain import axes
from vertex_tests.generate.points import point_of


def with_k(field, k):
    return case_of((4,), {"x": InOut("int"), "k": field}, {"k": k})


def test_a_point_has_the_dimensions_and_the_scalars_as_stored():
    assert point_of(line(7, k=0.1)) == {"n": 7, "k": 0.0999755859375}


def test_a_point_has_the_rows_and_their_number():
    assert point_of(ragged(5, 0, 3)) == {"n": 3, "rows": (5, 0, 3)}


@pytest.mark.parametrize(("n", "size"), [(6, (6,)), (7, None), (9002, None)])
def test_a_size_must_be_legal_and_meet_the_precondition(n, size):
    case = axes.with_size(line(4, requires=lambda n: n % 2 == 0), (n,))
    assert (case and case.size) == size


def test_each_dimension_is_an_axis():
    found = [(axis.name, axis.value, axis.at(9).size) for axis in axes.of_size(grid(3, 5))]
    assert found == [("w", 3, (9, 5)), ("c", 5, (3, 9))]


def test_an_axis_counts_its_legal_values_and_has_nothing_beyond_them():
    (axis,) = axes.of_size(case_of((12,), {"x": InOut("int")}, dims={"n": range(4, 17, 4)}))
    assert axis.index == 2
    assert (axis.at(-1), axis.at(0).size, axis.at(3).size, axis.at(4)) == (None, (4,), (16,), None)


def test_the_number_of_rows_starts_at_one_and_grows_by_repeating_the_last():
    count = axes.of_size(ragged(5, 3))[0]
    assert (count.name, count.at(0).size, count.at(3).size) == ("n", (5,), (5, 3, 3, 3))


def test_each_of_a_few_rows_is_an_axis():
    assert [axis.put(9).size for axis in axes.of_size(ragged(5, 0, 3))[1:]] == [(9, 0, 3), (5, 9, 3), (5, 0, 9)]


def test_of_many_rows_only_the_longest_the_first_and_the_last_are_axes():
    sizes = [axis.put(4).size for axis in axes.of_size(ragged(1, 8, 6, 8, 2))[1:]]
    assert sizes == [(1, 4, 4, 4, 2), (4, 8, 6, 8, 2), (1, 8, 6, 8, 4)]


def test_a_half_moves_through_every_finite_number_in_order():
    axis = axes.of_scalar(line(1, k=1.0), "k")
    assert [axis.at(axis.index + step).values["k"] for step in (-1, 1)] == [1 - 2**-11, 1 + 2**-10]
    assert (len(axis.legal), axis.legal[0], axis.legal[63486]) == (63487, -65504, 65504)


def test_an_integer_moves_through_its_type():
    assert axes.of_scalar(with_k(Value("short"), 3), "k").legal == range(-32768, 32768)


def test_listed_values_are_sorted():
    axis = axes.of_scalar(with_k(Value("int", values=[8, 2, 4]), 4), "k")
    assert (axis.legal, axis.index) == ([2, 4, 8], 1)


def test_a_scalar_stays_in_its_domain():
    case = with_k(Value("float", domain=(1, 2)), 1.5)
    assert axes.with_scalar(case, "k", 2.0).values == {"k": 2.0}
    assert axes.with_scalar(case, "k", 2.5) is None
    assert axes.with_scalar(case, "k", math.nan) is None


def test_a_scalar_with_no_domain_may_be_nan():
    assert math.isnan(axes.with_scalar(line(1), "k", math.nan).values["k"])
