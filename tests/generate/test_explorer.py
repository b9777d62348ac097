import pytest

from vertex_tests.generate.explorer import Explorer, Knob
from vertices.machine.comparisons import Compared
from vertices.model.formats import FLOAT, UNSIGNED

WORD = Knob(0, 2**32 - 1, UNSIGNED)


def compared(left, right, bytes=4):
    return Compared(bytes, left - right, left - right, left, right)


def explored(look, knobs, start, budget=200):
    looks = []

    def counting(state):
        looks.append(state)
        return look(**state)

    return list(Explorer(knobs, counting, lambda: len(looks) >= budget).explore(start)), len(looks)


@pytest.mark.parametrize(
    ("left", "right", "root"),
    [
        (lambda n: n, 777, 777),
        (lambda n: 7 * n + 3, 5442, 777),
        (lambda n: n >> 4, 100, 1600),
        (lambda n: n * 2654435761 % 2**32, 12345 * 2654435761 % 2**32, 12345),
    ],
)
def test_a_number_that_is_only_computed_is_solved_for(left, right, root):
    states, _ = explored(lambda n: {0: compared(left(n), right)}, {"n": WORD}, {"n": 5})
    assert any(left(each["n"]) == left(root) for each in states)


def test_both_neighbours_of_a_threshold_are_given():
    states, _ = explored(lambda n: {0: compared(n, 1000)}, {"n": WORD}, {"n": 5})
    assert {999, 1000, 1001} <= {each["n"] for each in states}


def test_a_comparison_that_waits_behind_another_is_reached():
    def look(n, x):
        return {0: compared(n, 41)} | ({1: compared(3 * x + 1, 8.5, 0)} if n == 41 else {})

    states, _ = explored(look, {"n": WORD, "x": Knob(-1e38, 1e38, FLOAT)}, {"n": 5, "x": 1.0})
    assert {"n": 41, "x": 2.5} in states


def test_it_keeps_to_its_budget_and_to_each_range():
    def look(n):
        return {site: compared(n, 10 * site) for site in range(400)}

    states, looks = explored(look, {"n": Knob(0, 3000)}, {"n": 5}, budget=30)
    assert looks == 30 and states and all(0 <= each["n"] <= 3000 for each in states)
