from dataclasses import replace

import pytest
from fakes import FakeLab, grid, line, ragged

from vertex_tests.explain import clauses
from vertex_tests.explain.conditions import Condition, Search


def found(is_faulty, least, *other_sizes):
    lab, failed = FakeLab(is_faulty), [least, *(replace(least, size=size) for size in other_sizes)]
    assert all(map(lab.fails, failed))
    return Search(lab, least, failed).condition()


def condition_of(points, *texts, is_exact=True):
    by_text = {clause.text: clause for clause in clauses.all_true_of(points, list(points[0]))}
    return Condition([by_text[text] for text in texts], is_exact)


@pytest.mark.parametrize(
    ("is_faulty", "lengths", "text"),
    [
        (lambda case, n, k: n % 6 == 4, (4, 10, 40), "n % 6 == 4"),
        (lambda case, n, k: n % 2 and n > 24, (25, 27, 97), "n % 2 == 1 and n >= 25"),
        (lambda case, n, k: n == 0, (0,), "n == 0"),
        (lambda case, n, k: True, (0, 1, 50), ""),
    ],
    ids=["remainder", "tail", "empty", "always"],
)
def test_a_condition_on_the_length_is_exact(is_faulty, lengths, text):
    condition = found(is_faulty, line(lengths[0]), *((n,) for n in lengths[1:]))
    assert (condition.text, condition.is_exact) == (text, True)


def test_the_far_end_of_a_window_is_found_by_bisection():
    condition = found(lambda case, n, k: 30 < n < 77, line(31), (32,), (33,))
    assert sorted(clause.text for clause in condition.clauses) == ["n <= 76", "n >= 31"]


def test_a_float_threshold_is_written_with_its_plainest_number():
    assert found(lambda case, n, k: k > 1, line(0, k=1.5), (1,), (50,)).text == "k > 1.0"


def test_two_dimensions_are_compared():
    assert found(lambda case, w, c: w > c, grid(1, 0), (9, 8), (40, 3)).text == "w > c"


def test_an_empty_row_is_found():
    assert found(lambda case, n, rows: 0 in rows, ragged(0), (3, 0), (0, 7, 2)).text == "0 in rows"


def odd_and_unlucky(case, n, k):
    return n % 2 == 1 and case.seed % 2 == 1


def test_a_remainder_that_many_failures_share_is_necessary_but_not_exact():
    condition = found(odd_and_unlucky, line(1), *((n,) for n in range(3, 61, 2)))
    assert (condition.text, condition.is_exact) == ("n % 2 == 1", False)


def test_a_remainder_that_few_failures_share_may_be_chance():
    assert found(odd_and_unlucky, line(1), (3,), (5,)) is None


def test_the_words_put_thresholds_last():
    condition = condition_of([{"n": 25}, {"n": 27}], "n >= 25", "n % 2 == 1")
    assert condition.words == "fails when n is odd, from n = 25 on"


def test_the_words_say_when_a_condition_is_not_enough():
    condition = condition_of([{"n": 25}], "n % 2 == 1", is_exact=False)
    assert condition.words == "fails only when n is odd, and not always then"


def test_no_clause_means_every_size():
    assert Condition([], True).words == "fails at every size that was tried"


def test_names_come_once_and_can_be_parameters():
    assert condition_of([{"in": 3, "n": 2}], "in_ > n", "n == 2").names == ["in_", "n"]


@pytest.mark.parametrize(
    ("point", "texts", "opposite"),
    [
        ({"n": 25}, ["n >= 25"], "n < 25"),
        ({"n": 25}, ["n % 2 == 1"], "n % 2 == 0"),
        ({"n": 25}, ["n % 2 == 1", "n >= 25"], "not (n % 2 == 1 and n >= 25)"),
        ({"rows": (3,)}, ["any(r % 4 == 3 for r in rows)"], "not any(r % 4 == 3 for r in rows)"),
    ],
)
def test_the_opposite_is_a_precondition(point, texts, opposite):
    assert condition_of([point], *texts).opposite == opposite
