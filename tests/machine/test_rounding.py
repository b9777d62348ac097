import numpy as np
import pytest

import vertices
from vertex_tests import check
from vertex_tests.families.scaled_add.faults import HALVES, mine, truncation, wide


def rounding_with(round):
    def kernel(v, worker):
        i = mine(v.size, worker)
        v.A[i] = round(wide(v.A[i]) + wide(v.scaleB[0]) * wide(v.B[i]))

    return kernel


def with_noise(noise):
    """Adds to the 13 bits that half lacks, and cuts them off. Subnormals and the like go through the device."""

    def round(exact):
        cut = ((exact.view(np.uint32) + noise(len(exact))) & 0xFFFFE000).view(np.float32)
        return np.where((abs(exact) > 2.0**-14) & (abs(exact) < 65504), cut, vertices.device_round(exact, "half"))

    return round


def test_tiny_updates_do_not_vanish_and_the_seed_decides():
    def after_updates(seeds):
        weights = np.ones(500, np.float16)
        for seed in seeds:
            weights = vertices.run(HALVES, A=weights, B=np.ones(500), scaleB=2**-14, stochastic_rounding=seed)["A"]
        return weights.astype(float)

    assert after_updates([None] * 160).mean() == 1
    assert after_updates(range(160)).mean() - 1 == pytest.approx(160 * 2**-14, rel=0.07)  # five standard errors
    assert np.array_equal(after_updates([1, 2]), after_updates([1, 2]))
    assert not np.array_equal(after_updates([1, 2]), after_updates([1, 3]))


@pytest.mark.parametrize(
    "kernel",
    [
        rounding_with(lambda exact: vertices.device_round(exact, np.float16)),
        rounding_with(with_noise(lambda n, rng=np.random.default_rng(0): rng.integers(2**13, size=n, dtype=np.uint32))),  # noqa: B008
    ],
)
@pytest.mark.usefixtures("short_matrix")
def test_a_sound_kernel_passes(kernel):
    assert check(HALVES, kernel, stochastic_rounding=5) == []


@pytest.mark.parametrize(
    "kernel",
    [
        rounding_with(lambda exact: exact),
        truncation,
        rounding_with(with_noise(lambda n: np.random.default_rng(n).integers(2**12, size=n, dtype=np.uint32) + 2**11)),
    ],
)
def test_a_biased_kernel_fails(kernel):
    data = np.random.default_rng(0).uniform(1, 2, (2, 30_000))
    (finding,) = check(HALVES, kernel, stochastic_rounding=1, A=data[0], B=data[1], scaleB=2**-7)
    assert "biased" in finding.message


@pytest.mark.long
def test_the_default_matrix_finds_bias():
    (finding,) = check(HALVES, rounding_with(lambda exact: exact), stochastic_rounding=1)
    assert "biased" in finding.message


def test_a_stochastic_kernel_fails_the_usual_bound():
    kernel = rounding_with(with_noise(lambda n: np.random.default_rng(n).integers(2**13, size=n, dtype=np.uint32)))
    assert [finding.kind for finding in check(HALVES, kernel, A=np.ones(99), B=np.ones(99), scaleB=2**-13)] == [
        "mismatch"
    ]


@pytest.mark.parametrize(
    "line",
    [
        "scaled-add --vertex 'aXMinusbYSupervisor<half,float,true>' 'XMinusaXPlusbY2D<half,true>' --device-type Cpu",
        "multi-slice --operation ADD --shape 5x3",
        "norm --dims 4x6x50",
    ],
)
@pytest.mark.long
def test_the_emulators_pass(cli, line):
    assert cli(f"{line} --stochastic-rounding").status == 0


def test_cpp_conversions_follow_the_mode(cli, examples):
    result = cli(
        "scaled-add --stochastic-rounding 3 --size 60000 --scale-b 0.125 --codelets", examples / "scaled_add.cpp"
    )
    assert result.status == 0 and result.report["cases"][0]["tested_for_bias"] > 10_000


def test_the_report_says_where_bias_went_untested(cli):
    assert "not checked: bias" in cli("nonlinearity --size 9 --stochastic-rounding").out
