"""What the matrix promises for a user's kernel, and the verdicts that rest on it."""

import itertools
from collections import defaultdict

import numpy as np
import pytest

from vertex_tests import FLOAT, HALF, Count, Family, In, Out, Value, check
from vertex_tests.fronts.registry import built_in_variants
from vertex_tests.generate import matrix
from vertex_tests.generate.inputs import call_of

F = np.float32


def variant(x=None, y=None, more=None, **expected):
    fields = {"x": x or In(FLOAT), "y": y or Out(FLOAT), "n": Count(), **(more or {})}
    return Family("K", fields=fields, **expected or {"formula": ...})["K"]


def cases_of(variant, seed=1):
    return list(matrix.cases(variant, matrix.Fixed(seed=seed, is_a_users=True)))


def computing(function):
    return lambda v, worker: v.y.__setitem__(slice(None), function(v.x[:]))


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


def test_a_sum_too_long_to_bound_counts_as_not_checked():
    total = variant(In(HALF), Out(HALF, length=1), formula=lambda x: {"y": x.sum()})
    findings = check(total, computing(lambda x: x.sum(dtype=F)), x=np.full(4000, 0.3))
    assert findings == [] and findings.not_checked == ["3 elements are unconstrained"]


def test_a_reciprocal_a_reordered_product_and_a_saturating_cast_pass():
    x = np.linspace(1, 9, 500)
    assert check(variant(formula=lambda x: {"y": x / 7}), computing(lambda x: x * (1 / F(7))), x=x) == []
    product = variant(In(HALF), Out(HALF), formula=lambda x: {"y": x * 2.0**-9 * x * 2.0**-9 * x})
    assert check(product, computing(lambda x: x * x * x * np.float16(2.0**-18)), x=[100]) == []
    cast, x = variant(y=Out("int"), reference=lambda x: {"y": np.trunc(x)}), [3e9, -3e9, np.nan, 2.5]
    assert check(cast, computing(lambda _: [2**31 - 1, -(2**31), 77, 2]), x=x) == []
    assert check(cast, computing(lambda _: [5, -(2**31), 77, 2]), x=x)


def test_a_nan_is_kept_or_dropped_alike_everywhere():
    relu, x = variant(formula=lambda x: {"y": np.maximum(x, 0)}), [np.nan] * 3
    verdicts = [check(relu, computing(lambda _, y=y: y), x=x) for y in (x, [0, 0, 0], [0, 0, np.nan])]
    assert verdicts[:2] == [[], []] and "kept or dropped alike" in verdicts[2][0].message


def test_half_an_ulp_admits_no_neighbour_of_a_power_of_two():
    (finding,) = check(variant(reference=lambda x: {"y": x}), computing(lambda x: np.nextafter(x, F(0))), x=[-1])
    assert "(1.00 ULP off)" in finding.message and "--ulps" in finding.message


def test_check_warns_of_a_check_that_was_turned_off():
    with pytest.warns(UserWarning, match="turns off"):
        assert check(variant(formula=lambda x: {"y": x}), lambda v, _: np.copyto(v.y.view(), v.x[:]), x=[1]).not_checked


def test_the_exact_oracle_alone_agrees_with_itself_and_says_so(cli):
    flags = "--oracle exact --stochastic-rounding 1 --size 50 --placement near:2"
    result = cli(f"nonlinearity --vertex 'NonLinearity1DInPlace<half,GELU>' {flags}")
    assert result.status == 0 and "compares an emulator with itself" in result.out


LEFTOVERS = {
    "Local": ("float sum; for (int i = 0; i < n; ++i) y[i] = sum = (i ? 0 : 1e-30f * sum) + x[i];", "local variable"),
    "Static": ("static int calls; for (int i = 0; i < n; ++i) y[i] = x[i] + calls; ++calls;", "declare it as State"),
    "Member": ("for (; n; --n) y[n - 1] = x[n - 1];", "the same call, made once before"),
    "Stale": ("for (unsigned i = 0; i < n; ++i) y[i] = last = 0 * last + x[i];", "an earlier call on other inputs"),
    "Sound": ("static float kept; for (unsigned i = 0; i < n; ++i) y[i] = last = kept = x[i];", None),
}  # fmt: skip


def test_what_a_call_finds_left_over_is_uninitialised_and_replays(cli, write):
    fields = "poplar::Input<poplar::Vector<float>> x; poplar::Output<poplar::Vector<float>> y; unsigned n; float last;"
    classes = (
        f"struct {name} : poplar::Vertex {{ {fields} void compute() {{ {body} }} }};"
        for name, (body, _) in LEFTOVERS.items()
    )
    write("k.cpp", "\n".join(["#include <poplar/Vertex.hpp>", *classes]))
    family = "Family(name, fields={'x': In('float'), 'y': Out('float'), 'n': Count()}, formula=lambda x: {'y': x})"
    write("k.py", f"from vertex_tests import *\nall = [{family} for name in {list(LEFTOVERS)}]")
    result = cli("k.py --codelets k.cpp --size 3 --save-failures kept")
    found = {case["vertex"]: case["findings"][0]["message"] for case in result.failed}
    assert result.kinds == {"uninitialised"} and "Sound" not in found
    assert all(words in found[name] for name, (_, words) in LEFTOVERS.items() if words)
    assert len(cli("replay kept --family k.py --codelets k.cpp").failed) == 4


@pytest.mark.parametrize(
    ("kept", "scale", "is_sound"),
    [
        ("{}", "kept.setdefault('scale', float(v.scaleB[0]))", False),
        ("[]", "(kept.append(float(v.scaleB[0])), kept[0])[1]", False),
        ("np.zeros(1, 'f4')", "np.maximum(kept, v.scaleB[0], out=kept)[0]", False),
        ("{}", "kept.setdefault('one', 1) * v.scaleB[0]", True),
    ],
)  # fmt: skip
def test_what_python_keeps_in_a_global_replays(kept, scale, is_sound, cli, write):
    text = f"""
        import numpy as np, vertices
        kept = {kept}
        @vertices.kernel("ScaledAdd2D<float,float,float,false>")
        def k(v, worker):
            for a, b in zip(v.A, v.B):
                a[: len(a)] += np.float32({scale}) * b[: len(a)]
    """
    result = cli("scaled-add --size 3 4 --scale-b 1 5 --pattern plain --codelets", write("k.py", text))
    assert result.kinds == (set() if is_sound else {"uninitialised"})
    for case in result.failed[-1:]:
        assert cli(case["replay"]).findings == case["findings"]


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


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_the_compilers_warning_of_an_unset_variable_is_shown(compiler, cli, write, examples, monkeypatch):
    monkeypatch.setenv("CXX", compiler)
    write(
        "k.cpp",
        (examples / "scaled_add.cpp").read_text().replace("const half scale = scaleB[0];", "float f; half scale = f;"),
    )
    result = cli("scaled-add --codelets k.cpp --size 3")
    assert "k.cpp:18:" in result.out.partition("\n")[0] and result.kinds == {"uninitialised"}


def test_a_variable_of_assembly_starts_afresh_and_must_not_carry_over(cli, write, examples):
    source = (examples / "scaled_add.S").read_text()
    once = "setzi $m7, done; get $m8, $WSR; and $m8, $m8, 7; ld32 $m9, $m7, $m8; brnz $m9, .Lend; stm32 $m7, $m7, $m8"
    write("k.S", source.replace("VERTEX:", f"VERTEX: {once}") + ".bss\n.align 4\ndone: .space 24\n")
    result = cli("scaled-add --codelets k.S --size 4")
    assert result.kinds == {"uninitialised"} and "the same call, made once before" in result.out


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
