import numpy as np
import pytest

import vertices
from vertices.backends.python.declaration import collecting
from vertices.backends.python.kernels import VertexFields
from vertices.backends.python.running import PythonLaunch
from vertices.families.catalogue import built_in
from vertices.machine.devices import DEVICES
from vertices.machine.memory import Memory
from vertices.machine.placement import STYLES, Placement, place
from vertices.machine.tile import Tile
from vertices.model.binding import bind
from vertices.model.hardware import MEMORY_ELEMENT_BYTES, TILE_BYTES

HALVES = "ScaledAddSupervisor<half,half,half,false>"


@pytest.fixture
def tile():
    call = bind(built_in()[HALVES], {"A": np.arange(8), "B": np.ones(8), "scaleB": 2})
    tile = Tile(Memory(), call, place(call.signature, call.lengths, Placement()), DEVICES["Sim2"])
    tile.lay()
    return tile


@pytest.fixture
def running(tile):
    return PythonLaunch(tile)


@pytest.fixture
def v(running):
    return VertexFields(running)


@pytest.mark.parametrize(
    ("index", "expected"),
    [(3, 3), (slice(5, None), [5, 6, 7]), (slice(None, None, -3), [7, 4, 1]), ([6, 0], [6, 0]), (slice(2, 2), [])],
)
def test_loads(v, index, expected):
    assert np.array_equal(v.A[index], expected)


def test_indices_are_neither_clipped_nor_wrapped(v, running):
    assert np.isnan(v.A[-1]) and np.isnan(v.A[6:10]).tolist() == [False, False, True, True]
    start = v.A.address - 0x4C000
    log = running.result_of(list, str).log
    assert [(log[i].low - start, log[i].high - start) for i in range(len(log))] == [
        (-2, 0),
        (12, 20),
    ]


def test_a_load_is_a_copy_and_a_view_is_not(v):
    v.A[:][0] = 9
    v.A.view()[1] = 9
    assert v.A[:2].tolist() == [0, 9]


def test_arithmetic_and_casts(v):
    assert (len(v.A + 3), (np.int64(3) + v.A)[0], (v.A + 3).address - v.A.address) == (5, 3, 6)
    assert (len(v.A.cast(np.uint64)), v.A.cast(np.uint32)[0]) == (2, 0x3C00_0000)


def test_a_store_rounds_to_even_once_and_copies_bits_of_its_own_type(v):
    v.A[:3] = [2049, 2051, 2049 + 2**-30]
    v.A[3] = np.uint16(0x7C01).view(np.float16)
    assert v.A[:3].tolist() == [2048, 2052, 2050] and v.A.cast(np.uint16)[3] == 0x7C01


@pytest.mark.parametrize("misuse", [list, np.asarray, lambda p: p[1.5], lambda p: np.ones(8) * p])
def test_a_pointer_is_not_an_array(v, misuse):
    with pytest.raises(TypeError):
        misuse(v.A)


def test_python_integers_of_any_size_wrap(v):
    v.A.cast(np.uint32)[:2] = [-(2**70) - 1, 2**32 + 5]
    assert v.A.cast(np.uint32)[:2].tolist() == [2**32 - 1, 5]


def test_the_vertex_is_read_only(v):
    assert (v.size, type(v.size), v["B"]) == (8, int, v.B)
    with pytest.raises(AttributeError, match="read-only"):
        v.size = 1


def test_defining_a_kernel_leaves_the_emulator_alone():
    with collecting() as definitions:
        vertices.kernel(HALVES)(lambda v, worker: None)
    assert len(definitions) == 1
    assert vertices.run(HALVES, A=[1], B=[2], scaleB=3)["A"] == [7]


@pytest.mark.parametrize("style", STYLES)
@pytest.mark.parametrize("reverse", [False, True])
@pytest.mark.parametrize("rows", [(3, 0, 5), (2047,) * 33])
def test_placements_keep_the_constraint_and_give_no_spare_alignment(style, reverse, rows):
    signature = built_in()["ScaledAdd2D<float,float,float,true>"]
    addresses = place(signature, {"A": rows, "B": rows, "scaleB": (1,)}, Placement(style, reverse, 1))
    elements = {
        name: {
            byte // MEMORY_ELEMENT_BYTES
            for at, n in zip(addresses[name], rows, strict=True)
            for byte in (at, at + 4 * n)
        }
        for name in "AB"
    }
    assert not elements["A"] & elements["B"]
    assert all(at % 16 == 8 and 0 < at < TILE_BYTES for name in "AB" for at in addresses[name])


@pytest.mark.parametrize("constrained", ["true", "false"])
def test_an_offset_is_kept(constrained):
    signature = built_in()[f"ScaledSubtractSupervisor<half,float,half,{constrained}>"]
    addresses = place(signature, {"A": (9,), "B": (9,), "scaleB": (1,)}, Placement(offset=128))
    (a,), (b,) = addresses["A"], addresses["B"]
    assert b - a == 128
    assert ((a + 18) // MEMORY_ELEMENT_BYTES != b // MEMORY_ELEMENT_BYTES) == (constrained == "true")
