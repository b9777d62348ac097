"""Each device rule at its edge, on both models."""

import numpy as np
import pytest

from vertex_tests import Family, InOut, check
from vertex_tests.families.scaled_add.faults import HALVES, ROWS, add, mine

ARRAYS = {"A": np.arange(1, 10), "B": np.ones(9), "scaleB": 2}


def findings_with(extra, device="Sim2", **options):
    """Of a sound kernel whose worker 2, which owns the ninth and last element, also does `extra`."""

    def kernel(v, worker):
        add(v, mine(v.size, worker))
        if worker == 2:
            extra(v)

    return check(HALVES, kernel, device=device, **options, **ARRAYS)


def rewrite(pointer, index):
    pointer[index] = pointer[index]


def store(pointer, index, value=0):
    pointer[index] = value


@pytest.mark.parametrize(
    ("extra", "on_sim", "on_model"),
    [
        (lambda v: v.B[9 + 11], set(), {"over-read"}),
        (lambda v: v.B[9 + 12], {"over-read"}, {"over-read"}),
        (lambda v: v.B[8], set(), set()),
        (lambda v: v.B[-1], {"over-read"}, {"over-read"}),
        (lambda v: v.B[10**12], {"over-read"}, {"over-read"}),
        (lambda v: v.B[: 2**40], {"over-read"}, {"over-read"}),
        (lambda v: v.B[9] * np.float16(2), {"fp-exception"}, {"over-read"}),
        (lambda v: np.float32(np.inf) - np.inf + v.B[8] * (v.B[9] > 0), set(), {"over-read"}),
        (lambda v: rewrite(v.A, 9), set(), {"over-read", "overrun"}),
        (lambda v: rewrite(v.A, 10), {"overrun"}, {"over-read", "overrun"}),
        (lambda v: store(v.A, 9), {"overrun"}, {"overrun"}),
        (lambda v: store(v.A, 9, v.B[9]), {"overrun"}, {"over-read", "overrun"}),
        (lambda v: store(v.A, -1), {"overrun"}, {"overrun"}),
        (lambda v: store(v.A, [-(10**9)]), {"overrun"}, {"overrun"}),
        (lambda v: store(v.B, 9), {"overrun"}, {"overrun"}),
        (lambda v: rewrite(v.B, 8), {"input-written"}, {"input-written"}),
        (lambda v: rewrite(v.A, 7), {"race"}, {"race"}),
        (lambda v: v.A[0], set(), set()),
        (lambda v: (v.B + 1).cast(np.uint32)[0], {"misaligned"}, {"misaligned"}),
        (lambda v: (v.B + 2).cast(np.uint32)[0], set(), set()),
        (lambda v: 1 / 0, {"crash"}, {"crash"}),
        (lambda v: store(v.B.view(), 0), {"input-written", "mismatch"}, {"input-written", "mismatch"}),
        (lambda v: store(np.lib.stride_tricks.as_strided(v.A.view(), (99,)), 98), {"overrun"}, {"overrun"}),
    ],
)
def test_rule(extra, on_sim, on_model):
    assert {finding.kind for finding in findings_with(extra)} == on_sim
    assert {finding.kind for finding in findings_with(extra, "IpuModel2")} == on_model


def test_the_over_read_allowance_is_adjustable():
    assert findings_with(lambda v: v.B[9 + 47], over_read=96) == []
    assert [finding.kind for finding in findings_with(lambda v: v.B[10], over_read=0)] == ["over-read"]


@pytest.mark.parametrize(("device", "kinds"), [("Sim2", ["race"]), ("Cpu", [])])
def test_halves_of_one_word_race_only_with_word_stores(device, kinds):
    findings = check(HALVES, lambda v, worker: add(v, mine(v.size, worker, 1)), device=device, **ARRAYS)
    assert [finding.kind for finding in findings] == kinds


def test_a_race_is_found_even_where_this_order_gives_the_right_result():
    def kernel(v, worker):
        if worker != 1 or v.A[0] > 0:
            add(v, mine(v.size, worker))

    (finding,) = check(HALVES, kernel, **ARRAYS)
    assert (finding.kind, finding.field, finding.worker, finding.offset) == ("race", "A", 1, 1)


def test_state_outside_the_tile_is_a_race():
    last = [5]

    def kernel(v, worker):
        if worker != 1 or last[0] == 0:
            add(v, mine(v.size, worker))
        last[0] = worker

    assert "race" in {finding.kind for finding in check(HALVES, kernel, **ARRAYS)}


def test_a_finding_says_where():
    def kernel(v, worker):
        v.A[1][4:8] = 0

    finding = check(ROWS, kernel, A=[[1], [0] * 5], B=[[0], [0] * 5], scaleB=1)[0]
    line = kernel.__code__.co_firstlineno + 1
    assert (finding.kind, finding.field, finding.row, finding.offset, finding.worker) == ("overrun", "A", 1, 12, 0)
    assert finding.source == f"test_sanitizer.py:{line}" and finding.source in finding.message
    assert "==========..XXXX...." in finding.message


def test_a_function_that_spins_times_out():
    def kernel(v, worker):
        while True:
            pass

    assert [finding.kind for finding in check(HALVES, kernel, timeout=0.2, **ARRAYS)] == ["timeout"]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("k.S", ".globl __runCodelet_K; __runCodelet_K: setzi $m0, 0x90000; ld32 $a0, $m0, 0; exitz $mzero"),
        (
            "k.cpp",
            "#include <poplar/Vertex.hpp>\nusing namespace poplar;\n"
            "struct K : Vertex { Vector<InOut<Vector<int>>> x; void compute() { int y = *(int *)0x90000; } };",
        ),
    ],
)
def test_a_stray_load_where_no_operand_has_a_row(name, text, write):
    family = Family("K", fields={"x": InOut("int", rows=True)}, formula=lambda x: {"x": x})
    assert [finding.kind for finding in check(family["K"], write(name, text), x=[])] == ["over-read"]
