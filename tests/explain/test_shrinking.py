from dataclasses import replace

import pytest
from fakes import FakeLab, grid, line, ragged

from vertex_tests.explain import shrinking
from vertices.machine.placement import Placement

UNUSUAL = replace(line(9), pattern="special", placement=Placement("far", True, 5), order=(2, 0, 1))


def least_size(case, is_faulty):
    return [case, *shrinking.smaller(FakeLab(is_faulty), case)][-1].size


def simplest(is_faulty, others=(), fixed=()):
    case = [UNUSUAL, *shrinking.simpler(FakeLab(is_faulty), UNUSUAL, others, set(fixed))][-1]
    return case.pattern, str(case.placement), case.order


@pytest.mark.parametrize(
    ("is_faulty", "start", "least"),
    [
        (lambda case, n, k: True, 8000, 0),
        (lambda case, n, k: n > 5042, 8000, 5043),
        (lambda case, n, k: n % 2 and n > 24, 4097, 25),
        (lambda case, n, k: n % 48 == 47, 4799, 47),
        (lambda case, n, k: n in (3, 777), 777, 3),
        (lambda case, n, k: n == 777, 777, 777),
    ],
    ids=["always", "threshold", "odd", "remainder", "far apart", "alone"],
)
def test_the_least_length_is_found(is_faulty, start, least):
    assert least_size(line(start), is_faulty) == (least,)


def test_sizes_that_the_precondition_excludes_are_stepped_over():
    assert least_size(line(7000, requires=lambda n: n % 7 == 0), lambda case, n, k: n > 100) == (105,)


def test_dimensions_shrink_in_turn_until_none_can():
    assert least_size(grid(50, 40), lambda case, w, c: w > c) == (1, 0)


def test_only_the_row_at_fault_is_kept():
    assert least_size(ragged(8, 20, 43, 4, 16), lambda case, n, rows: any(r % 4 == 3 for r in rows)) == (3,)


def test_each_step_is_smaller_and_still_fails():
    lengths = [case.size[0] for case in shrinking.smaller(FakeLab(lambda case, n, k: n >= 90), line(100))]
    assert lengths == [99, 93, 90]


def test_what_does_not_matter_becomes_plain():
    assert simplest(lambda case, **_: True) == ("plain", "near", (0, 1, 2))


def test_what_matters_is_kept():
    def is_faulty(case, **_):
        return case.pattern == "special" and case.placement.style == "far" and case.order[0] == 2

    assert simplest(is_faulty) == ("special", "far", (2, 1, 0))


def test_what_the_options_chose_is_kept():
    fixed = ["pattern", "placement", "worker_order"]
    assert simplest(lambda case, **_: True, fixed=fixed) == ("special", "far-reversed:5", (2, 0, 1))


def test_the_commonest_pattern_is_taken_if_no_plain_one_fails():
    others = [replace(UNUSUAL, pattern=each) for each in ("special", "wide", "wide")]
    assert simplest(lambda case, **_: case.pattern not in shrinking.PLAIN, others)[0] == "wide"


def test_a_pattern_that_fails_on_one_seed_gives_way_to_one_that_fails_on_all():
    assert simplest(lambda case, **_: case.seed == 1 or case.pattern == "integers")[0] == "integers"


@pytest.mark.parametrize(("seeds", "is_steady"), [({1, 2, 3}, True), ({1, 2}, False), ({2, 3}, False)])
def test_a_steady_case_fails_on_its_seed_and_the_next_two(seeds, is_steady):
    assert shrinking.is_steady(FakeLab(lambda case, **_: case.seed in seeds), line(1)) is is_steady
