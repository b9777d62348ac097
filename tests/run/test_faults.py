"""Every fault of the catalogue is caught, and correct kernels of many styles pass."""

from dataclasses import replace

import numpy as np
import pytest

from vertex_tests import check
from vertex_tests.families.scaled_add.faults import (
    FLOATS,
    HALVES,
    ROWS,
    SWITCHED,
    TWO_SWITCHED,
    add,
    is_accurate,
    mine,
    wide,
)
from vertex_tests.fronts.cli.faults import catalogue
from vertex_tests.poplibs.procedure import found_by_the_original
from vertex_tests.run.faults import found_here


@pytest.mark.parametrize("fault", catalogue(), ids=lambda fault: fault.name)
def test_the_fault_is_caught_under_its_kind(fault):
    assert found_here(fault)


def test_the_original_procedure_passes_a_sound_kernel_and_catches_a_gross_fault():
    dropped_tail = catalogue("scaled-add")[0]
    assert found_by_the_original(dropped_tail)
    assert not found_by_the_original(replace(dropped_tail, kernel=lambda v, worker: add(v, mine(v.size, worker))))


def blocks(v, worker):
    per_worker = -(-v.size // 12) * 2
    add(v, slice(worker * per_worker, min((worker + 1) * per_worker, v.size)))


def last_worker_backwards(v, worker):
    if worker == 5:
        add(v, slice(None, None, -1))


def in_half(v, worker):
    i = mine(v.size, worker, 8)
    v.A[i] += v.scaleB[0] * v.B[i]


def in_float64(v, worker):
    i = mine(v.size, worker, 2)
    v.A[i] = v.A[i].astype(float) + float(v.scaleB[0]) * v.B[i].astype(float)


def clipped(v, worker):
    i = mine(v.size, worker)
    v.A[i] = np.clip(wide(v.A[i]) + np.clip(wide(v.scaleB[0]) * wide(v.B[i]), -65504, 65504), -65504, 65504)


def word_wide_tail(v, worker):
    add(v, mine(v.size & ~1, worker))
    if v.size % 2 and worker == v.size // 4 % 6:
        words = v.A.cast(np.uint32)
        pair = words[v.size // 2 : v.size // 2 + 1].view(np.float16)
        pair[0] += v.scaleB[0] * v.B[v.size - 1]
        words[v.size // 2] = pair.view(np.uint32)[0]


def reads_ahead_and_others_words(v, worker):
    i = mine(v.size, worker)
    a, b = v.A[: v.size + 6].astype(np.float64), v.B[: v.size + 6].astype(np.float64)
    v.A[i] = a[i] + v.scaleB[0] * b[i]


def skips_a_zero_scale(v, worker):
    if v.scaleB[0] != 0:
        add(v, mine(v.size, worker))


def flushes_float_subnormals(v, worker):
    def flushed(x):
        return np.where(abs(x) < 2.0**-126, np.float32(0), x)

    i = mine(v.size, worker, 1)
    v.A[i] = flushed(flushed(v.A[i]) + flushed(flushed(v.scaleB[0]) * flushed(v.B[i])))


def stores_twice(v, worker):
    i = mine(v.size, worker)
    before = v.A[i]
    v.A[i] = v.scaleB[0] * v.B[i]
    v.A[i] += before


def narrows_when_accurate(v, worker):
    scale = v.scaleB[0]
    i = mine(v.size, worker)
    accurate = abs(float(np.float16(scale)) - float(scale)) <= abs(float(scale)) * v.tolerance
    v.A[i] += np.float16(scale) * v.B[i] if accurate else (scale * wide(v.B[i])).astype(np.float16)


def narrows_both_or_neither(v, worker):
    scales = [v.scaleA[0], v.scaleB[0]]
    a, b = map(np.float16, scales) if all(is_accurate(each, v.tolerance) for each in scales) else scales
    i = mine(v.size, worker)
    v.A[i] = a * v.A[i] + b * v.B[i]


def factored(v, worker):
    i = mine(v.size, worker)
    v.A[i] = (1 - v.scaleA[0]) * v.A[i] + v.scaleB[0] * v.B[i]


def reassociated(v, worker):
    i = mine(v.size, worker)
    v.A[i] = v.A[i] + (v.scaleB[0] * v.B[i] - v.scaleA[0] * v.A[i])


def narrows_b(v, worker):
    i = mine(v.size, worker)
    v.A[i] -= v.scaleB[0] * v.B[i].astype(np.float16)


def through_views(v, worker):
    for a, b in zip(reversed(v.A), reversed(v.B), strict=True):
        a.view()[:] += v.scaleB.view()[0] * b.view()


@pytest.mark.parametrize(
    ("variant", "kernel"),
    [
        *(
            (HALVES, each)
            for each in (
                blocks,
                last_worker_backwards,
                in_half,
                in_float64,
                clipped,
                word_wide_tail,
                skips_a_zero_scale,
                stores_twice,
            )
        ),
        *((FLOATS, each) for each in (in_float64, reads_ahead_and_others_words, flushes_float_subnormals)),
        (SWITCHED, narrows_when_accurate),
        (SWITCHED, blocks),
        (TWO_SWITCHED, narrows_both_or_neither),
        ("XMinusaXPlusbYSupervisor<half,true>", factored),
        ("XMinusaXPlusbYSupervisor<half,false>", reassociated),
        ("ScaledSubtractSupervisor<half,float,half,true>", narrows_b),
        (ROWS, through_views),
    ],
)
@pytest.mark.long
def test_a_correct_kernel_passes(variant, kernel, short_matrix):
    assert check(variant, kernel) == []
