"""The matrix unit as a matrix product and a convolution in NumPy, and the 8-bit instructions against ml_dtypes."""

import re

import ml_dtypes
import numpy as np
import pytest

from vertices.isa.table import FORMS

QUARTERS = {1: ml_dtypes.float8_e4m3fnuz, 0: ml_dtypes.float8_e5m2fnuz}
H, F = np.float16, np.float32
# For each pair of instructions: the types of x, of the partials and of the results, and the number of sets.
UNITS = {
    "f16v4siso": (H, F, F, 1),
    "f16v4siho": (H, F, H, 1),
    "f16v4hiho": (H, H, H, 1),
    "f16v4hihov4": (H, H, H, 2),
    "f8v8hihov4": (QUARTERS[1], H, H, 2),
    "f32siso": (F, F, F, 1),
    "f32sisov2": (F, F, F, 2),
}
LOAD = ".set i, 0; .rept 64; ld64putcs i; .set i, i + 1; .endr"


def small(rng, shape, dtype):
    return rng.integers(-3, 4, shape).astype(F).astype(dtype)


def register(first, bytes_):
    return f"$a{first}" + f":{first + 1}" * (bytes_ > 4)


def stream(probe, name, flags, weights, xs, partials, setup=""):
    """One instruction for each row of x and partials, with these flags in turn. Gives what each returned."""
    out = UNITS[re.sub("amp|slic", "", name)][2]
    lanes, rows = partials.shape[1], np.zeros((8 + len(xs), 64), np.uint8)
    rows[:8] = weights.view(np.uint8).reshape(8, 64)  # the supervisor loads them from here
    for at, values in ((32, xs), (40, partials)):
        rows[8:, at : at + values[0].nbytes] = values.view(np.uint8).reshape(len(values), -1)
    rows[8:, 0] = np.arange(len(xs)) % len(flags) + 1
    operands = [register(4, lanes * np.dtype(out).itemsize), register(0, xs[0].nbytes), register(2, partials[0].nbytes)]
    code = [
        f"cmpeq $m1, $m0, {at}; brz $m1, 1f; {name} {', '.join(operands)}, {flag}; 1:"
        for at, flag in enumerate(flags, 1)
    ]
    rows[8, 4] = 1
    first = "brz $m1, 1f; setzi $a6, 8; uput $FP_CLR, $a6; 1:"
    after = probe("\n".join([first, *code]), rows.view(np.uint32), on="Sim21", setup=f"{LOAD}; {setup}")[0]
    return np.array(after, np.uint32)[8:, 12:14].copy().view(out)[:, :lanes].astype(float)


def channel_rows(sets, engines):
    """The row of weights that each output channel uses."""
    return [8 * set_ + 2 * engine + unit for engine in range(engines) for set_ in range(sets) for unit in (0, 1)]


@pytest.mark.parametrize("engines", [1, 2, 4])
@pytest.mark.parametrize("types", UNITS)
def test_amp_multiplies_matrices(types, engines, probe):
    (dtype, partial, _, sets), rng = UNITS[types], np.random.default_rng(engines)
    per_word, is_float = 8 // np.dtype(dtype).itemsize, dtype is F
    phases, depth = engines * (1 + is_float), per_word * engines
    w, x = small(rng, (16, 4 * per_word), dtype), small(rng, (7, depth), dtype)
    y = small(rng, (7, 2 * sets * engines), partial)
    entering = np.repeat(y.reshape(-1, 2), 2, axis=0) if is_float and sets == 1 else y.reshape(7 * phases, -1)
    flags = [f"TAMP_{'F32' if is_float else 'F16V4'}_E{engines}_P{phase}" for phase in range(phases)]
    setup = "setzi $m1, 3; put $FP_INFMT, $m1"
    left = stream(probe, f"{types}amp", flags, w, x.reshape(7 * phases, -1), entering, setup)
    results = left[:: 2 if is_float and sets == 1 else 1].reshape(7, -1)
    product = x.astype(float) @ w.astype(float)[channel_rows(sets, engines), :depth].T
    assert results[2:].tolist() == (y[:-2] + product[1:-1]).tolist()  # partials enter a round early


@pytest.mark.parametrize(("taps", "column"), [(4, 0), (4, 1), (3, 3)])
@pytest.mark.parametrize("types", [each for each in UNITS if each != "f32sisov2"])
def test_slic_convolves(types, taps, column, probe):
    (dtype, partial, _, sets), rng = UNITS[types], np.random.default_rng(taps)
    per_word, steps = 8 // np.dtype(dtype).itemsize, 1 + (dtype is F)
    w, x, y = (
        small(rng, (16, 4, per_word), dtype),
        small(rng, (14, per_word), dtype),
        small(rng, (14, 2 * sets), partial),
    )
    flags = [f"TSLIC_{'F32' if dtype is F else 'F16V4'}_1x{taps}_W{column}"]
    setup = "setzi $m1, 3; put $FP_INFMT, $m1"
    left = stream(probe, f"{types}slic", flags, w, x.reshape(14 * steps, -1), np.repeat(y, steps, axis=0), setup)
    by_tap = w.astype(float)[channel_rows(sets, taps), column].reshape(taps, -1, per_word)[::-1]
    window = sum(x[tap : tap + 14 - taps].astype(float) @ by_tap[tap].T for tap in range(taps))
    assert left[::steps][taps:].tolist() == (y[:-taps] + window).tolist()


def test_slic_on_floats_with_two_sets_gives_one_in_each_step(probe):
    rng = np.random.default_rng(0)
    w, x, y = small(rng, (16, 4, 2), F), small(rng, (12, 2), F), small(rng, (12, 2, 2), F)
    left = stream(probe, "f32sisov2slic", ["TSLIC_F32_1x4_W0"], w, x.reshape(-1, 1), y.reshape(-1, 2)).reshape(12, 2, 2)
    for set_ in (0, 1):  # the second set is shifted after its step, so its inputs are one later
        by_tap = w[8 * set_ : 8 * set_ + 8, 0].reshape(4, 2, 2)[::-1]
        window = sum(x[tap + set_ :][:7] @ by_tap[tap].T for tap in range(4))
        assert left[4:11, set_].tolist() == (y[:7, set_] + window).tolist()


@pytest.mark.parametrize(("formats", "scale"), [(0, 0), (1, 2), (2, -3)])
def test_the_formats_and_the_scale_apply_to_the_products_alone(formats, scale, probe):
    rng = np.random.default_rng(formats)
    w, x, y = (
        small(rng, (16, 32), QUARTERS[formats % 2]),
        small(rng, (4, 8), QUARTERS[formats // 2]),
        small(rng, (4, 4), H),
    )
    setup = f"setzi $m1, {formats}; put $FP_INFMT, $m1; setzi $m1, {scale % 64 + 128}; put $FP_ISCL, $m1"
    left = stream(probe, "f8v8hihov4amp", ["TAMP_F16V4_E1_P0"], w, x, y, setup)
    product = x.astype(float) @ w.astype(float)[channel_rows(2, 1), :8].T
    assert left[2:].tolist() == (y[:2] + product[1:3] * 2.0**scale).tolist()


def test_a_bit_of_cr_zeroes_the_weights(probe):
    ones = np.ones((4, 4), H)
    left = stream(
        probe, "f16v4hihov4amp", ["TAMP_F16V4_E1_P0"], np.ones((16, 16), H), ones, ones, "setzi $m1, 4; put $CR, $m1"
    )
    assert left[2:].tolist() == ones[2:].tolist()


def cast(probe, code, values, width, format, scale):
    rows = np.zeros((values.nbytes // width, 64), np.uint8)
    rows[:, 32 : 32 + width] = values.view(np.uint8).reshape(-1, width)
    setup = f"setzi $a7, {3 * format}; uput $FP_NFMT, $a7; setzi $a7, {scale % 64}; uput $FP_SCL, $a7; "
    return np.array(probe(setup + code, rows.view(np.uint32), on="Sim21")[0], np.uint32)[:, 12:14].copy()


@pytest.mark.parametrize("scale", [0, 3, -5])
@pytest.mark.parametrize("format", [0, 1])
def test_the_casts(format, scale, probe):
    codes = np.arange(256, dtype=np.uint8)
    wide = np.clip(codes.view(QUARTERS[format]).astype(float) * 2.0**scale, -65504, 65504).astype(H)
    assert np.array_equal(
        cast(probe, "f8v4tof16 $a4:5, $a0", codes, 4, format, scale).view(H).ravel(), wide, equal_nan=True
    )
    assert np.array_equal(
        cast(probe, "f8v2tof16 $a4, $a0", codes, 2, format, scale).view(H)[:, :2].ravel(), wide, equal_nan=True
    )
    halves = (np.arange(2**11, dtype=np.uint16) << 5).view(H)  # with every tie
    halves = np.where(np.isfinite(halves), halves, H(0))
    largest = float(ml_dtypes.finfo(QUARTERS[format]).max)
    narrow = (
        np.clip(halves.astype(F) * F(2.0**scale), -largest, largest).astype(QUARTERS[format]).view(np.uint8).tolist()
    )
    assert cast(probe, "f16v8tof8 $a4:5, $a0:3", halves, 16, format, scale).view(np.uint8).ravel().tolist() == narrow
    assert cast(probe, "f16v2tof8 $a4, $a0", halves, 4, format, scale).view(np.uint8)[:, :2].ravel().tolist() == narrow


def test_the_classes_of_quarters(probe):
    codes = np.array([0x80, 0xFF, 0x81, 0, 7, 8, 0x7F, 0x88], np.uint8)
    assert cast(probe, "f8v4class $a4, $a0", codes, 4, 1, 0).view(np.uint8)[:, :4].ravel().tolist() == [
        2,
        4,
        5,
        7,
        8,
        9,
        9,
        4,
    ]


def test_ldb8_repeats_a_byte(probe):
    (after,), memory = probe(
        "ldb8 $a0, $m8, 3; ldb8step $a1, $mzero, $m8+=, 2; ldb8 $a2, $m8, 0", [[0] * 16], on="Sim21"
    )
    assert after[8:11] == [memory[at] * 0x01010101 for at in (3, 0, 2)]


def test_no_form_is_left_out():
    assert {name for name in FORMS if re.search("(?<!cl)amp$|slic$", name)} == {
        each + how for each in UNITS for how in ("amp", "slic")
    }


@pytest.fixture
def matmul(cli, write, examples):
    def matmul(*edits, flags="--size 7 40"):
        text = (examples / "matmul.S").read_text()
        for old, new in zip(edits[::2], edits[1::2], strict=True):
            assert old in text
            text = text.replace(old, new)
        return cli(f"{examples / 'matmul.py'} {flags} --codelets", write("matmul.S", text))

    return matmul


RELOAD = "runall    $m1, $m0, 0\n"


@pytest.mark.parametrize(
    ("old", "new", "kind", "words"),
    [
        (".rept 32", ".rept 31", "uninitialised", "the weight $CWEI_7_3"),
        ("uput $FP_CLR, $a0", "fnop", "uninitialised", "accumulator"),
        (RELOAD, f"{RELOAD} setzi $m2, 4; put $CR, $m2\n", "race", "while workers that use it were running"),
        ("STEP($azeros, P1)", "STEP($a0:1, P0)", "over-read", "depends on the padding"),
        ("STEP($azeros, P2)", "STEP($azeros, P0)", "mismatch", "sums["),
        (RELOAD, f"put $FP_ICTL, $mzero; {RELOAD}", "undefined", "left $FP_ICTL at 0x0"),
    ],
)
def test_each_fault_is_found(old, new, kind, words, matmul):
    result = matmul(old, new, *["STEP($azeros, P2)", "STEP($azeros, P0)"] * (kind == "over-read"))
    assert kind in result.kinds and words in result.out


def test_weights_that_no_worker_uses_may_be_loaded_meanwhile(matmul):
    result = matmul(RELOAD, f"{RELOAD} ld32 $m2, $m0, 1; put $CCCSLOAD, $m2; ld64putcs 0; ld64putcs 40\n")
    assert result.status == 0 and "how the matrix unit rounds" in result.out


def test_a_supervisor_that_restores_fp_ictl_passes_with_a_doubt(matmul):
    edits = RELOAD, f"get $m3, $FP_ICTL; put $FP_ICTL, $mzero; {RELOAD} put $FP_ICTL, $m3\n"
    assert (result := matmul(*edits)).status == 0 and "not checked: stochastic rounding" in result.out
    assert "not checked: stochastic rounding, in" not in matmul(*edits, flags="--size 7 --stochastic-rounding").out
