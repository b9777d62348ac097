"""What the default matrix promises."""

import itertools
from collections import defaultdict

import numpy as np
import pytest

from vertex_tests import FLOAT, HALF, Count, Family, In, Out, Value
from vertex_tests.discover.registry import built_in_variants
from vertex_tests.generate import matrix
from vertex_tests.generate.inputs import call_of

F = np.float32


def variant(x=None, y=None, more=None, **expected):
    fields = {"x": x or In(FLOAT), "y": y or Out(FLOAT), "n": Count(), **(more or {})}
    return Family("K", fields=fields, **expected or {"formula": ...})["K"]


def cases_of(variant, seed=1):
    return list(matrix.cases(variant, matrix.Fixed(seed=seed, is_a_users_kernel=True)))


@pytest.mark.parametrize("seed", [1, 77])
def test_each_special_value_fills_every_tail_and_each_binade_has_every_remainder(seed):
    cases, filling = cases_of(variant(formula=lambda x: {"y": 2 * x}), seed), defaultdict(set)
    for case in cases:
        if 0 < case.size[0] < 1200 and len(bits := set(call_of(case).values["x"].view(np.uint32).tolist())) == 1:
            filling[bits.pop()].add((case.size[0] % 48, case.size[0] > 1000))
    specials = F([np.nan, np.inf, -np.inf, 0, -0.0, 2.0**-149, np.finfo(F).max, np.finfo(F).min]).view(np.uint32)
    assert all(filling[each] == {*itertools.product(range(48), (False, True))} for each in specials.tolist())
    sizes = {case.size[0] for case in cases}
    assert {(n.bit_length(), n % 48) for n in sizes} >= {*itertools.product(range(8, 17), range(48))}
    assert sizes >= {6 * 2**power + step for power in range(14) for step in (-1, 0, 1)}


@pytest.mark.parametrize("seed", [1, 77])
def test_in_a_reduction_each_special_value_stands_alone_in_each_place(seed):
    places = defaultdict(set)
    for case in cases_of(variant(y=Out(FLOAT, length=1), formula=lambda x: {"y": x.sum()}), seed):
        x = call_of(case).values["x"] if 0 < case.size[0] < 1300 else np.ones(1)
        if len(odd := np.flatnonzero(~((abs(x) >= 1) & (abs(x) < 4)))) == 1:
            n, at = len(x), int(odd[0])
            places[x[at].tobytes(), n > 1000] |= {at, (n % 8, at - n)}
    wanted = {*range(48), *((length % 8, -back) for length in range(1, 9) for back in range(1, length + 1))}
    assert sum(each >= wanted for each in places.values()) == 8 * 2


def test_whole_array_shapes_reach_the_largest_size():
    longest = [call_of(case).values["x"] for case in cases_of(variant()) if case.size == (65535,)]
    for holds in (
        lambda x: (x < 0).all() and np.isfinite(x).all(),
        lambda x: (x[1:] >= x[:-1]).all() and x[0] < x[-2],
        lambda x: (x[1:] <= x[:-1]).all() and x[1] > x[-1],
        lambda x: np.count_nonzero(x[1:] < x[:-1]) == 1 and x[0] < x[-2],
        lambda x: (x[:-1] == x[0]).all() and x[-1] > x[0],
        lambda x: x.mean(dtype=float) > 1000 * x.std(dtype=float) > 0,
    ):
        assert any(map(holds, longest))


def test_ties_of_the_output_and_small_domains_are_covered():
    cases = cases_of(variant(y=Out(HALF), more={"k": Value("int", domain=range(-5, 70))}))
    seen = np.concatenate([call_of(case).values["x"] for case in cases if "boundaries" in case.pattern])
    assert np.isin([2.0**power * (1 + 2.0**-11) for power in range(-14, 16)], seen).all()
    assert {case.values["k"] for case in cases if case.size[0] > 100} == {*range(-5, 70)}


def test_a_corner_is_tried_on_data_that_does_not_cancel():
    switching = built_in_variants()["aXPlusbY2D<half,float,false>"]
    tried = {
        (F(case.values["scaleA"]), F(case.values["scaleB"])) for case in cases_of(switching) if case.pattern == "wide"
    }
    assert tried > {(F(corner["scaleA"]), F(corner["scaleB"])) for corner in switching.corners}


def test_a_sweep_of_sizes_takes_every_legal_one(cli, write):
    family = "k = Family('K', dims={'h': range(1, 4), 'w': [2, 700]}, fields={'y': Out('int', shape='w')}, formula=...)"
    write("k.py", f"import vertices\nfrom vertex_tests import *\n{family}\nvertices.kernel('K')(lambda v, _: 0)")
    ids = [case["id"].split()[1] for case in cli("sweep k.py --sizes").report["cases"]]
    assert ids == [f"size=h={h},w={w}" for h in (1, 2, 3) for w in (2, 700)]


def test_special_values_meet_across_operands():
    (case,) = [case for case in cases_of(variant(more={"z": In(FLOAT)})) if case.pattern == "meeting"]
    x, z = (call_of(case).values[name].view(np.uint32).tolist() for name in "xz")
    assert len({*zip(x, z, strict=True)}) == 8 * 8


@pytest.mark.parametrize(
    ("formula", "faulty"),
    [
        (lambda x: x.any(), lambda x: np.delete(x, np.s_[5::8]).any()),
        (
            lambda x: (x[1:] >= x[:-1]).all(),
            lambda x: np.delete(x[1:] >= x[:-1], np.s_[1100 % 8 :: 8] if len(x) > 999 else []).all(),
        ),
    ],
)
def test_one_exception_among_like_elements_reaches_each_place(formula, faulty):
    flag = variant(In("int"), Out("int", length=1), formula=lambda x: {"y": int(formula(x))})
    calls = [call_of(case) for case in cases_of(flag) if 90 < case.size[0] < 1300 and "@" in case.pattern]
    assert any(faulty(call.values["x"]) != formula(call.values["x"]) for call in calls)


def test_a_single_row_of_a_matrix_gets_each_shape_of_data(cli, write):
    write("k.py", """
        import numpy as np, vertices
        from vertex_tests import *
        fields = {"x": In(FLOAT, shape=("h", "w")), "y": Out(FLOAT, shape="h")}
        Family("RowMax", dims={"h": range(1, 9), "w": range(1, 200)}, fields=fields, formula=lambda x: {"y": x.max(1)})

        @vertices.kernel("RowMax")
        def kernel(v, worker):
            x = v.x[:].reshape(v.h, -1)
            is_wide_and_alone = v.w > 20 and np.isfinite(x).any()
            v.y[:] = x.max(1, initial=np.finfo(np.float32).min if is_wide_and_alone else -np.inf)
    """)  # fmt: skip
    failed = cli("k.py").failed
    assert len(failed) >= 3 and all("pattern=minus-inf@r" in case["id"] for case in failed)
    assert cli(failed[0]["replay"]).kinds == {"mismatch"}
