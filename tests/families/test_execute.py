import numpy as np
import pytest

import vertices
from vertex_tests import check
from vertices.families.scaled_add.table import SIGNATURES

TIE = 1 + 2**-11


def test_the_table_has_66_variants():
    assert len({signature.name for signature in SIGNATURES}) == 66


@pytest.mark.parametrize(("device", "expected"), [("Sim2", 65504), ("IpuModel2", np.inf)])
def test_half_overflow(device, expected):
    out = vertices.run("ScaledAddSupervisor<half,half,half,true>", A=[6e4], B=[6e4], scaleB=1, device=device)
    assert out["A"] == [expected]


@pytest.mark.parametrize(("device", "expected"), [("Sim2", 2**-20), ("Cpu", 0)])
def test_the_assembly_rounds_once_and_the_cpp_at_each_step(device, expected):
    x = 1 + 2**-10
    out = vertices.run("ScaledAddSupervisor<half,half,half,false>", A=[-1 - 2**-9], B=[x], scaleB=x, device=device)
    assert out["A"] == [expected]


@pytest.mark.parametrize("device", ["Sim2", "IpuModel2"])
@pytest.mark.parametrize(("tolerance", "expected"), [(1e-5, 0.5), (1e-3, 0)])
def test_the_tolerance_switch(device, tolerance, expected):
    fields = {"A": [1024], "B": [1024], "scaleA": TIE, "scaleB": -1, "tolerance": tolerance}
    assert vertices.run("aXPlusbYSupervisor<half,float,false>", **fields, device=device)["A"] == [expected]


def test_rows_integers_and_spellings():
    a = [np.array([2**32 - 1, 5], np.uint32), np.array([], np.uint32)]
    out = vertices.run("popops::ScaledSubtract2D<uint, unsigned int, false>", A=a, B=[[1, 2], []], scaleB=3)
    assert [row.tolist() for row in out["A"]] == [[2**32 - 4, 2**32 - 1], []]
    assert a[0].tolist() == [2**32 - 1, 5]


@pytest.mark.parametrize(
    ("variant", "fields", "message"),
    [
        ("ScaledAdd2D<int,int,int,true>", {}, "the nearest: ScaledAdd2D<int,int,int,false>"),
        ("ScaleAdd2D<int,int,int,false>", {}, "the nearest: ScaledAdd2D"),
        ("ScaledAddSupervisor<int,int,int,false>", {"A": [1], "B": [1, 2], "scaleB": 1}, "B has 2 elements, not 1"),
        ("ScaledAddSupervisor<int,int,int,false>", {"A": [1], "B": [1]}, "needs a value for scaleB"),
        ("ScaledAddSupervisor<int,int,int,false>", {"A": [1], "B": [1], "scaleB": 0.5}, "cannot hold 0.5"),
        ("ScaledAddSupervisor<int,int,int,false>", {"A": [1] * 65536, "B": [1] * 65536, "scaleB": 1}, "65535"),
        ("ScaledAdd2D<int,int,int,false>", {"A": [1], "B": [1], "scaleB": 1}, "list of rows"),
        ("ScaledAdd2D<int,int,int,false>", {"A": [[1]], "B": [[1]], "scaleB": 1, "device": "Hw"}, "not validated"),
    ],
)
def test_bad_calls(variant, fields, message):
    with pytest.raises(ValueError, match=message):
        vertices.run(variant, **fields)


@pytest.mark.parametrize(
    "name", [each.name for each in SIGNATURES if each.workers == 6 and "half" in each.name and "false" in each.name]
)
@pytest.mark.long
def test_the_cpp_arithmetic_passes_the_default_matrix(name):
    assert check(name, device="IpuModel2") == []
