import json

import ml_dtypes
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

import vertices
from vertex_tests import check
from vertex_tests.families.multi_slice.faults import lookups
from vertices.ops import Quarter, multi_slice, multi_update

BASE = np.arange(12, dtype=np.float32).reshape(4, 3)


@st.composite
def problems(draw):
    groups, rows, columns, count = (draw(st.integers(1, most)) for most in (3, 12, 7, 20))
    op = draw(st.sampled_from([None, "add", "max", "mul"]))
    parallel = draw(st.integers(1, min(count, 3))) if op else 1
    constraints = {
        "groupSplit": draw(st.integers(1, groups)),
        "slicedDimSplit": str(draw(st.integers(1, min(rows, 3)))),
        "unslicedDimSplit": draw(st.integers(1, min(columns, 2))),
        "lookupParallelSplit": parallel,
        "lookupSerialSplit": draw(st.integers(1, min(count // parallel, 3))) if op else 1,
    }
    rng = np.random.default_rng(draw(st.integers(0, 99)))
    dtype = draw(st.sampled_from([np.float16, np.float32, np.int32, np.uint32]))
    # Values for which every order of evaluation is exact.
    slices = rng.choice([1, 1, 1, 2] if op == "mul" else range(9), (groups, count, columns)).astype(dtype)
    indices = rng.integers(rows, size=(groups, count))
    if draw(st.booleans()):
        indices.sort()
    return rng.integers(0, 4, (groups, rows, columns)).astype(dtype), slices, indices, op, constraints


@settings(max_examples=150)
@given(problems())
def test_any_plan_agrees_with_a_plain_loop(problem):
    base, slices, indices, op, constraints = problem
    expected = base.copy()
    for (group, position), row in np.ndenumerate(indices):
        old, new = expected[group, row], slices[group, position]
        expected[group, row] = {None: new, "add": old + 2 * new, "max": np.maximum(old, new), "mul": old * new}[op]
    scale = 2 if op == "add" else 1
    assert np.array_equal(multi_update(base, slices, indices, op=op, scale=scale, constraints=constraints), expected)
    sliced = multi_slice(base, indices, constraints=constraints)
    assert sliced.dtype == base.dtype and np.array_equal(sliced, np.take_along_axis(base, indices[..., None], 1))


def test_add_agrees_with_scipys_sparse_product():
    rng = np.random.default_rng(0)
    base, slices, indices = (
        rng.random((900, 33), np.float32),
        rng.random((5000, 33), np.float32),
        rng.integers(900, size=5000),
    )
    one_hot = sparse.csr_array((np.ones(5000), (indices, np.arange(5000))), shape=(900, 5000))
    updated = multi_update(base, slices, indices, op="add", scale=0.3, tiles=4)
    np.testing.assert_allclose(updated, base + 0.3 * (one_hot @ slices), rtol=2e-6)


def test_max_drops_a_nan_in_the_base_under_any_plan():
    base, slices = np.float32([[np.nan], [np.nan], [1]]), np.float32([[2], [np.nan]])
    for parallel in (1, 2):
        result = multi_update(base, slices, [0, 2], op="max", constraints={"lookupParallelSplit": parallel})
        assert np.array_equal(result, [[2], [np.nan], [np.nan]], equal_nan=True)


@pytest.mark.parametrize(("device", "expected"), [("Sim2", 65504 - 2**15), ("Cpu", np.inf)])
def test_half_saturates_at_each_duplicate(device, expected):
    fields = {"offsets": [0, 0], "baseT": [6e4], "subT": [6e4, -(2**15)], "numBaseElements": 1, "regionSize": 1}
    assert vertices.run("ScaledMultiUpdateOp<half,half,true,ADD>", **fields, scale=1, device=device)["baseT"] == [
        expected
    ]


@pytest.mark.parametrize("format", ["F143", "F152"])
def test_every_quarter_code_and_the_metadata_survive(format):
    codes, backwards = np.arange(256, dtype=np.uint8).reshape(256, 1), np.arange(256)[::-1]
    sliced = multi_slice(Quarter(codes, format, -3), backwards, constraints={"slicedDimSplit": 5})
    assert (sliced.format, sliced.scale, sliced.codes.tolist()) == (format, -3, codes[::-1].tolist())
    updated = multi_update(Quarter(codes * 0, format, -3), sliced, backwards, constraints={"slicedDimSplit": 5})
    assert (updated.format, updated.scale, updated.codes.tolist()) == (format, -3, codes.tolist())
    assert multi_slice(codes.view(ml_dtypes.float8_e4m3fnuz), [128]).dtype == ml_dtypes.float8_e4m3fnuz


def test_quarter_saturates():
    assert Quarter.from_values([1e9, -1e9, 3], "F143", 1).values().tolist() == [480, -480, 3]
    assert Quarter.from_values([1e9], "F152").values() == [57344]


def test_nothing_to_look_up():
    assert multi_slice(BASE, []).shape == (0, 3)
    assert np.array_equal(multi_update(BASE, np.empty((0, 3)), [], op="add"), BASE)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"indices": [4]}, "index 4 is out of range"),
        ({"indices": [-1]}, "index -1 is out of range"),
        ({"indices": [0.5]}, "must be integers"),
        ({"constraints": "{"}, "malformed JSON"),
        ({"constraints": "[" * 10**5}, "limited to"),
        ({"constraints": {"slicedSplit": 2}}, "slicedDimSplit"),
        ({"constraints": {"slicedDimSplit": 0}}, "positive whole number"),
        ({"constraints": {"slicedDimSplit": 5}}, "cannot be met"),
        ({"constraints": {"slicedDimSplit": 4}, "tiles": 2}, "cannot be met on 2 tiles"),
        ({"constraints": {"lookupSerialSplit": 2}}, "plain update"),
        ({"base": np.zeros((10**5, 3), np.float32), "tiles": 1}, "does not fit"),
        ({"base": BASE.astype(float)}, "not float64"),
        ({"slices": np.ones((2, 3))}, "shape"),
        ({"op": "min"}, "op is"),
        ({"scale": 2}, "scale applies only"),
        ({"base": Quarter(BASE.astype(np.uint8)), "op": "add"}, "does not take quarter"),
        (
            {"base": Quarter(BASE.astype(np.uint8)), "slices": Quarter(np.ones((1, 3), np.uint8), "F152")},
            "format and scale",
        ),
    ],
)
def test_a_bad_call_names_its_cause_and_changes_nothing(change, message):
    with pytest.raises(ValueError, match=message):
        multi_update(**{"base": BASE, "slices": np.ones((1, 3)), "indices": [1], **change})
    assert BASE.ravel().tolist() == list(range(12))


def one_by_one_backwards(v, worker):
    slices, base = (cells[::-1].ravel() for cells in lookups(v, worker))
    touched, targets = np.unique(base, return_inverse=True)
    sums = np.array(v.baseT[touched])
    np.add.at(sums, targets, v.scale[0] * v.subT[slices])  # rounds to half after each term
    v.baseT[touched] = sums


def summed_first(v, worker):
    slices, base = lookups(v, worker)
    touched, targets = np.unique(base, return_inverse=True)
    v.baseT[touched] += np.float32(v.scale[0]) * np.bincount(targets.ravel(), v.subT[slices].ravel(), len(touched))


@pytest.mark.parametrize("kernel", [one_by_one_backwards, summed_first])
@pytest.mark.long
def test_duplicates_may_be_added_in_any_order(kernel):
    assert check("ScaledMultiUpdateOp<half,half,true,ADD>", kernel) == []


@pytest.mark.parametrize(
    "flags",
    [
        "--data-type half --update 1 --shape '{2001, 1}' --num-indices 901 --tiles-per-ipu 8 --operation ADD",
        """--data-type=quarter --shape=16 --shape=16 --group-size=3 """
        """--slice-options='{"planConstraints":"{\\"lookupSerialSplit\\":\\"3\\"}"}'""",
        """--shape={100,1} --update=true --operation=MAX --tiles-per-ipu=4 """
        """--plan-constraints='{"lookupParallelSplit":4}'""",
        """--operation ADD --scale 0.1 --partial-type float --plan-constraints '{"lookupParallelSplit":3}'""",
        "--num-indices 1024 --shape 16x16 --operation MUL --indices-are-sorted 1 --oracle poplibs",
        """--slice-options '{"remapOutOfBoundIndices": true, "paddingIndexUsed": "true"}' --data-type int""",
        """--update --indices 3 100 3 --slice-options '{"paddingIndexUsed": true}' --grain-size 2""",
        "--num-indices 0",
    ],
)
def test_a_planned_operation_passes_and_replays(cli, flags):
    result = cli(f"multi-slice {flags}")
    assert result.status == 0 and "plan: groupSplit=" in result.out
    assert cli(result.report["cases"][0]["replay"]).report["cases"] == result.report["cases"][:1]


def test_execution_follows_the_plan_in_a_constraints_file(cli, tmp_path):
    (tmp_path / "plan.json").write_bytes(
        b'\xef\xbb\xbf{\r\n"slicedDimSplit": 3, "unslicedDimSplit": "2",\r\n"lookupSerialSplit": 4, '
        b'"lookupParallelSplit": 1}\r\n'
    )
    assert cli("multi-slice --plan-constraints-file plan.json --profile-dir out").status == 0
    profile = json.loads((tmp_path / "out/profile.json").read_text())
    assert [tile["calls"] for tile in profile["tiles"]] == [4] * 6
    assert all(0 < tile["peak_bytes"] <= profile["plan"]["tile_bytes"] for tile in profile["tiles"])


def test_the_memory_proportion_forces_serial_steps(cli):
    def plan(proportion):
        return cli(
            "multi-slice --shape 999x64 --num-indices 2000 --tiles-per-ipu 2 --compile-only "
            f"--available-memory-proportion {proportion}"
        ).out

    assert "lookupSerialSplit=1 " in plan(0.6) and "lookupSerialSplit=1 " not in plan(0.05)
    assert "no plan keeps to" in plan(0) and "not checked: anything but the plan" in plan(0.6)


def test_a_users_vertex_takes_the_built_ins_place(cli, kernel_file):
    kernel = kernel_file("pass", "MultiUpdate<half>")
    result = cli("multi-slice --update --shape 9x3 --save-failures kept --codelets", kernel)
    assert result.kinds == {"mismatch"} and "in MultiUpdate<half>, on tile 0" in result.out
    assert cli("replay kept --codelets", kernel).kinds == {"mismatch"}
    assert "not checked: your kernels" in cli("multi-slice --shape 9x3 --codelets", kernel).out


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--operation MIN", "choose from"),
        ("--shape 1x2x3", "2 dimensions"),
        ("--indices 100", "out of range"),
        ("--data-type quarter --operation ADD --update", "does not take quarter"),
        ("--shape 9999999x99 --tiles-per-ipu 4", "does not fit"),
        ("""--slice-options '{"grainSize": 1}'""", "unknown key"),
        ("""--slice-options '{"usedForSlice": false}'""", "not used for"),
        ("--plan-constraints-file absent.json", "cannot read"),
    ],
)
def test_bad_usage(cli, flags, words):
    assert cli(f"multi-slice {flags}").is_refused_with(words)
