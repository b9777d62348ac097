"""What a family's functions may answer, and what its tolerances do."""

import numpy as np
import pytest

from vertex_tests import Family, In, Out, check

FIELDS = {"x": In("int"), "y": Out("int")}


def adding(step):
    def kernel(v, worker):
        v.y[:] = v.x[:] + step

    return kernel


@pytest.mark.parametrize("answer", [(each for each in [False]), {"y": False}, "wrong", 0.3, 2, [None], print])
def test_accept_may_not_answer_with_something_that_is_merely_truthy(answer):
    with pytest.raises(ValueError, match="must return a bool"):
        check(Family("K", fields=FIELDS, accept=lambda result: answer)["K"], adding(0), x=[1])


@pytest.mark.parametrize(
    ("answer", "passes"), [(None, True), (np.ones(2, bool), True), ([True, False], False), ([], True), (0, False)]
)
def test_its_other_answers(answer, passes):
    assert (check(Family("K", fields=FIELDS, accept=lambda result: answer)["K"], adding(0), x=[1]) == []) == passes


@pytest.mark.parametrize(("step", "passes"), [(-3, False), (-2, True), (0, True), (2, True), (3, False)])
def test_atol_on_integers(step, passes):
    family = Family("K", fields=FIELDS, reference=lambda x: {"y": x}, atol=2)
    assert (check(family["K"], adding(step), x=[5, -(2**30)]) == []) == passes
