"""Faulty ScaledAdd kernels, each the smallest form of one kind of bug. A hash names a fix in PopLibs."""

from pathlib import Path
from typing import Any

import numpy as np

from vertex_tests.families.scaled_add.variants import VARIANTS
from vertex_tests.poplibs.scaled_add import poplibs_call
from vertex_tests.spec.faults import Catalogue
from vertices.model.formats import Array

HALVES = "ScaledAddSupervisor<half,half,half,false>"
FLOATS = "ScaledAddSupervisor<float,float,float,false>"
INTS = "ScaledAddSupervisor<int,int,int,false>"
SWITCHED = "ScaledAddSupervisor<half,half,float,false>"
TWO_SWITCHED = "aXPlusbYSupervisor<half,float,false>"
ROWS = "ScaledAdd2D<half,half,half,false>"


CATALOGUE = Catalogue(VARIANTS, poplibs_call)
fault = CATALOGUE.fault


def mine(size: int, worker: int, chunk: int = 4) -> Array:
    indices = np.arange(size)
    return indices[indices // chunk % 6 == worker]


def wide(values: Any) -> Any:
    return values.astype(np.float32)


def add(v: Any, i: Any, scale: Any = None) -> None:
    """The correct update of some elements."""
    v.A[i] = wide(v.A[i]) + wide(v.scaleB[0] if scale is None else scale) * wide(v.B[i])


def add_row(v: Any, a: Any, b: Any, n: int) -> None:
    a[:n] = wide(a[:n]) + wide(v.scaleB[0]) * wide(b[:n])


def is_accurate(scale: Any, tolerance: float) -> bool:
    return bool(abs(wide(np.float16(scale)) - scale) < abs(scale) * tolerance)


def mix(v: Any, worker: int, a: Any, b: Any) -> None:
    i = mine(v.size, worker)
    v.A[i] = wide(a) * wide(v.A[i]) + wide(b) * wide(v.B[i])


# Tails and counters


@fault("mismatch", HALVES)
def dropped_tail(v: Any, worker: int) -> None:
    """the last 1 to 3 elements are left out"""
    add(v, mine(v.size // 4 * 4, worker))


@fault("mismatch", HALVES)
def tail_of_one_worker(v: Any, worker: int) -> None:
    """worker 5 forgets the tail after its second chunk"""
    add(v, mine(v.size // 4 * 4 if worker == 5 and v.size // 4 == 11 else v.size, worker))


@fault("mismatch", HALVES)
def eight_bit_counter(v: Any, worker: int) -> None:
    """a worker's loop count wraps at 256"""
    i = mine(v.size, worker)
    add(v, i[: len(i) % 256])


@fault("mismatch", HALVES)
def signed_size(v: Any, worker: int) -> None:
    """the size is read as a signed 16-bit number"""
    add(v, mine(v.size if v.size < 2**15 else 0, worker))


@fault("mismatch", FLOATS)
def sixteen_bit_byte_count(v: Any, worker: int) -> None:
    """the size in bytes is held in 16 bits"""
    add(v, mine(v.size * 4 % 2**16 // 4, worker))


@fault("overrun", FLOATS)
def inexact_division(v: Any, worker: int) -> None:
    """the reciprocal that divides by 6 is too short for large sizes"""
    add(v, worker + 6 * np.arange((v.size + 5 - worker) * 0x2AB >> 12))


@fault("overrun", FLOATS)
def do_while(v: Any, worker: int) -> None:
    """the loop runs once even when the size is 0"""
    add(v, mine(max(v.size, 1), worker))


@fault("mismatch", ROWS)
def stops_at_empty_row(v: Any, worker: int) -> None:
    """an empty row ends the loop over rows"""
    for a, b in zip(v.A, v.B, strict=True):
        if not len(a):
            return
        add_row(v, a, b, len(a))


@fault("mismatch", ROWS)
def eight_bit_row_count(v: Any, worker: int) -> None:
    """the number of rows is held in 8 bits"""
    for row in range(len(v.A) % 256):
        add_row(v, v.A[row], v.B[row], len(v.A[row]))


@fault("mismatch", ROWS)
def ten_bit_row_length(v: Any, worker: int) -> None:
    """a row's length is unpacked with too short a mask"""
    for a, b in zip(v.A, v.B, strict=True):
        add_row(v, a, b, len(a) & 0x3FF)


# Stores and loads outside an operand


@fault("overrun", HALVES)
def rounded_up(v: Any, worker: int) -> None:
    """the size is rounded up to whole chunks"""
    add(v, mine(v.size + -v.size % 4, worker))


@fault("overrun", SWITCHED)
def slow_path_overwrites(v: Any, worker: int) -> None:
    """only the float path stores past the end (457be12f)"""
    add(v, mine(v.size, worker))
    if worker == 0 and not is_accurate(v.scaleB[0], v.tolerance):
        v.A[v.size + 2] = 0


@fault("overrun", HALVES)
def same_value_overrun(v: Any, worker: int) -> None:
    """the tail is a 64-bit read-modify-write"""
    add(v, mine(v.size, worker))
    if v.size % 4 and worker == v.size // 4 % 6:
        chunks = v.A.cast(np.uint64)
        chunks[v.size // 4] = chunks[v.size // 4]


@fault("overrun", HALVES)
def zeroed_neighbour(v: Any, worker: int) -> None:
    """the last half is stored as a word with a zero beside it"""
    add(v, mine(v.size, worker))
    if v.size % 2 and worker == v.size // 4 % 6:
        v.A[v.size] = 0


@fault("overrun", FLOATS)
def store_before_start(v: Any, worker: int) -> None:
    """a pipelined loop's first store lands before the operand"""
    if worker == 0:
        v.A[-1] = 0
    add(v, mine(v.size, worker))


@fault("overrun", FLOATS)
def store_beyond_padding(v: Any, worker: int) -> None:
    """a store a whole stride past the end jumps over 48 bytes of padding"""
    add(v, mine(v.size, worker))
    if worker == 5:
        v.A[v.size + 12] = 0


@fault("input-written", HALVES)
def b_as_scratch(v: Any, worker: int) -> None:
    """the product is kept in B"""
    i = mine(v.size, worker)
    v.B[i] = v.scaleB[0] * v.B[i]
    v.A[i] = v.A[i] + v.B[i]


@fault("input-written", "ScaledSubtract2D<float,float,false>")
def scale_negated_in_place(v: Any, worker: int) -> None:
    """the scale is negated in memory, and restored"""
    v.scaleB[0] = -v.scaleB[0]
    for a, b in zip(v.A, v.B, strict=True):
        add_row(v, a, b, len(a))
    v.scaleB[0] = -v.scaleB[0]


@fault("over-read", FLOATS)
def far_read_ahead(v: Any, worker: int) -> None:
    """a prefetch goes 64 bytes past the end"""
    v.B[v.size + 15]
    add(v, mine(v.size, worker))


@fault("over-read", FLOATS)
def load_before_start(v: Any, worker: int) -> None:
    """a pipelined loop's first load lies before the operand"""
    v.B[-2]
    add(v, mine(v.size, worker))


@fault("over-read", HALVES)
def branch_on_padding(v: Any, worker: int) -> None:
    """a comparison with the element after the last picks the path"""
    if not v.B[v.size] > 0:
        add(v, mine(v.size, worker))


@fault("fp-exception", FLOATS)
def arithmetic_on_padding(v: Any, worker: int) -> None:
    """a whole chunk is multiplied, and only its valid part stored (7e7ec775)"""
    i = mine(v.size + v.size % 2, worker)
    product = v.scaleB[0] * v.B[i]
    v.A[i[i < v.size]] += product[i < v.size]


@fault("over-read", ROWS)
def same_gaps_assumed(v: Any, worker: int) -> None:
    """B's rows are found with A's offsets"""
    for a in v.A:
        add_row(v, a, v.B[0] + (a.address - v.A[0].address) // 2, len(a))


@fault("misaligned", FLOATS)
def wide_load_undeclared(v: Any, worker: int) -> None:
    """128-bit loads from an operand aligned to 8 bytes"""
    if v.size >= 4:
        v.B.cast(np.complex128)[0]
    add(v, mine(v.size, worker))


@fault("misaligned", "ScaledAdd2D<int,int,int,false>")
def integer_rows_in_pairs(v: Any, worker: int) -> None:
    """64-bit loads from integer rows, which are aligned to 4 bytes"""
    for a, b in zip(v.A, v.B, strict=True):
        pairs = b.cast(np.uint64)[: len(a) // 2].view(np.int32)
        a[:] = a[:] + v.scaleB[0] * np.concatenate([pairs, b[len(pairs) :]])


@fault("over-read", FLOATS)
def sixteen_bit_address(v: Any, worker: int) -> None:
    """a scaled 16-bit pointer cannot reach the top of the tile"""
    i, b = mine(v.size, worker), v.B + -(v.B.address // 2**19 * 2**17)
    v.A[i] = v.A[i] + v.scaleB[0] * b[i]


# Workers


@fault("race", HALVES)
def interleaved_halves(v: Any, worker: int) -> None:
    """workers take turns by element, and so share words"""
    add(v, mine(v.size, worker, chunk=1))


@fault("race", HALVES)
def odd_blocks(v: Any, worker: int) -> None:
    """equal blocks meet in the middle of a word"""
    add(v, slice(v.size * worker // 6, v.size * (worker + 1) // 6))


@fault("race", FLOATS)
def neighbour_written_back(v: Any, worker: int) -> None:
    """a worker stores the next one's first element back unchanged"""
    i = mine(v.size, worker)
    add(v, i)
    if len(i) and i[-1] + 1 < v.size:
        v.A[i[-1] + 1] = v.A[i[-1] + 1]


@fault("race", FLOATS)
def shared_zero_test(v: Any, worker: int) -> None:
    """every worker takes a shortcut if A[0], which worker 0 stores, is zero"""
    i = mine(v.size, worker)
    v.A[i] = (0 if v.size and v.A[0] == 0 else v.A[i]) + v.scaleB[0] * v.B[i]


# Fast paths


@fault("mismatch", HALVES)
def distant_fast_path(v: Any, worker: int) -> None:
    """the loop for operands far apart drops an odd element (0d0a635e)"""
    is_far = abs(v.A.address - v.B.address) > 2 * 16384
    add(v, mine(v.size & ~1 if is_far else v.size, worker))


@fault("mismatch", "aXPlusbYSupervisor<float,float,false>")
def zero_scale_returns(v: Any, worker: int) -> None:
    """with b = 0 it returns early, and never scales A"""
    if v.scaleB[0] != 0:
        mix(v, worker, v.scaleA[0], v.scaleB[0])


@fault("mismatch", FLOATS)
def unit_scale_loses_sign(v: Any, worker: int) -> None:
    """the shortcut for b = 1 is taken for b = −1 too"""
    add(v, mine(v.size, worker), np.float32(1) if abs(v.scaleB[0]) == 1 else None)


@fault("mismatch", "aXMinusbYSupervisor<half,float,false>")
def half_path_adds(v: Any, worker: int) -> None:
    """b is not negated when the scales are accurate (2920be6b)"""
    a, b = v.scaleA[0], v.scaleB[0]
    mix(v, worker, a, b if is_accurate(a, v.tolerance) and is_accurate(b, v.tolerance) else -b)


# Precision


@fault("mismatch", SWITCHED)
def tolerance_ignored(v: Any, worker: int) -> None:
    """the scale is always narrowed to half (20da3a00)"""
    add(v, mine(v.size, worker), np.float16(v.scaleB[0]))


@fault("mismatch", SWITCHED)
def tolerance_doubled(v: Any, worker: int) -> None:
    """the threshold is twice the tolerance"""
    add(v, mine(v.size, worker), np.float16(v.scaleB[0]) if is_accurate(v.scaleB[0], 2 * v.tolerance) else None)


@fault("mismatch", SWITCHED)
def fixed_tolerance(v: Any, worker: int) -> None:
    """the threshold is a constant 1e-6, whatever the field says"""
    add(v, mine(v.size, worker), np.float16(v.scaleB[0]) if is_accurate(v.scaleB[0], 1e-6) else None)


@fault("mismatch", SWITCHED)
def absolute_tolerance(v: Any, worker: int) -> None:
    """the tolerance is taken as absolute, so tiny scales always pass"""
    scale = v.scaleB[0]
    passes = abs(wide(np.float16(scale)) - scale) < v.tolerance * min(abs(scale), 1) or abs(scale) < v.tolerance
    add(v, mine(v.size, worker), np.float16(scale) if passes else None)


@fault("mismatch", TWO_SWITCHED)
def one_scale_checked(v: Any, worker: int) -> None:
    """only b's accuracy is tested, and both are narrowed"""
    scales = (v.scaleA[0], v.scaleB[0])
    mix(v, worker, *(map(np.float16, scales) if is_accurate(scales[1], v.tolerance) else scales))


@fault("mismatch", TWO_SWITCHED)
def switch_inverted(v: Any, worker: int) -> None:
    """the scales are narrowed when they are not accurate, as in PopLibs' C++"""
    scales = (v.scaleA[0], v.scaleB[0])
    mix(v, worker, *(scales if all(is_accurate(each, v.tolerance) for each in scales) else map(np.float16, scales)))


@fault("mismatch", "ScaledAddSupervisor<half,float,half,false>")
def b_narrowed(v: Any, worker: int) -> None:
    """a float B is rounded to half before the product"""
    i = mine(v.size, worker)
    v.A[i] = v.A[i] + v.scaleB[0] * v.B[i].astype(np.float16)


@fault("mismatch", "ScaledAddSupervisor<float,half,half,false>")
def product_in_half(v: Any, worker: int) -> None:
    """the product is rounded to half, though the result is float"""
    i = mine(v.size, worker)
    v.A[i] = v.A[i] + v.scaleB[0] * v.B[i]


@fault("mismatch", HALVES)
def truncation(v: Any, worker: int) -> None:
    """the result is rounded towards zero"""
    i = mine(v.size, worker)
    exact = wide(v.A[i]) + wide(v.scaleB[0]) * wide(v.B[i])
    v.A[i] = (exact.view(np.uint32) & 0xFFFFE000).view(np.float32)


@fault("mismatch", HALVES)
def subnormals_flushed(v: Any, worker: int) -> None:
    """half subnormal results become zero"""
    i = mine(v.size, worker)
    result = v.A[i] + v.scaleB[0] * v.B[i]
    v.A[i] = np.where(abs(result) < 2.0**-14, 0, result)


@fault("mismatch", HALVES)
def nan_clamped(v: Any, worker: int) -> None:
    """saturating with min and max turns NaN into 65504"""
    i = mine(v.size, worker)
    v.A[i] = np.fmax(np.fmin(wide(v.A[i]) + wide(v.scaleB[0]) * wide(v.B[i]), 65504), -65504)


@fault("mismatch", HALVES)
def nan_lost_in_the_tail(v: Any, worker: int) -> None:
    """only the code for an odd last element turns a NaN in B into 0"""
    add(v, mine(v.size & ~1, worker))
    if v.size % 2 and worker == v.size // 4 % 6:
        last = v.B[v.size - 1]
        v.A[v.size - 1] += v.scaleB[0] * (np.float16(0) if np.isnan(last) else last)


@fault("mismatch", HALVES)
def overflow_loses_sign(v: Any, worker: int) -> None:
    """every overflow saturates to +65504"""
    i = mine(v.size, worker)
    exact = wide(v.A[i]) + wide(v.scaleB[0]) * wide(v.B[i])
    v.A[i] = np.where(abs(exact) > 65504, 65504, exact)


@fault("mismatch", INTS)
def integers_through_float(v: Any, worker: int) -> None:
    """integers are multiplied in float"""
    i = mine(v.size, worker)
    v.A[i] = v.A[i] + (wide(v.scaleB[0]) * wide(v.B[i])).astype(np.int64)


@fault("mismatch", INTS)
def sixteen_bit_scale(v: Any, worker: int) -> None:
    """an integer scale is loaded as 16 bits"""
    i = mine(v.size, worker)
    v.A[i] = v.A[i] + v.scaleB.cast(np.int16)[0] * v.B[i]


# Not finishing


@fault("crash", ROWS)
def divides_by_length(v: Any, worker: int) -> None:
    """an empty row divides by zero"""
    for a, b in zip(v.A, v.B, strict=True):
        add_row(v, a, b, len(a) ** 2 // len(a))


@fault("timeout", FLOATS)
def counts_down_past_zero(v: Any, worker: int) -> None:
    """a loop that ends on `!= 0` steps over zero"""
    left = v.size
    while left != 0:
        left -= 2
    add(v, mine(v.size, worker))


# Assembly

CATALOGUE.built(
    Path(__file__).with_suffix(".S"),
    FLOATS,
    UNSET_LANE=("uninitialised", "assembly adds in a register that it never set"),
    UNSET_ACCUMULATOR=("uninitialised", "assembly accumulates without clearing first"),
    UNSET_TAS=("uninitialised", "assembly never puts the scale into $TAS"),
    STALE_SCRATCH=("uninitialised", "assembly takes its scratch space to hold zero"),
    MISSING_SYNC=("uninitialised", "the supervisor gives up its stack while the workers still read it"),
    ONE_BANK=("bank-conflict", "one instruction loads A and B, which need not lie apart"),
    SCRATCH_OVERFLOW=("overrun", "assembly stores 4 KiB into its scratch space"),
    STORE_TO_CODE=("input-written", "assembly keeps a variable among its instructions"),
    ROUND_AHEAD=("over-read", "assembly loads a whole round of 48 bytes ahead"),
    PADDING_LANE=("fp-exception", "a lane whose result is dropped holds padding"),
    UNBALANCED_STACK=("crash", "the supervisor returns with $sp moved"),
    CALLEE_SAVED_REGISTER=("crash", "the supervisor changes $m9, which its caller keeps"),
)
