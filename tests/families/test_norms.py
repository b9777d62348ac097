from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from vertex_tests.families.norms import data, reference
from vertices.model.formats import FLOAT
from vertices.ops import group_norm, group_norm_grad
from vertices.ops.norms import Norm

X = np.ones((2, 6, 3), np.float32)


@pytest.mark.parametrize(("groups", "strided"), [(None, False), (2, False), (2, True), (1, False), (6, False)])
def test_the_references_gradients_agree_with_finite_differences(groups, strided):
    norm = Norm((2, 6, 3), FLOAT, groups, eps=0.01, strided=strided)
    inputs = data.generated(norm, "varied", 1)
    results = reference.in_float64(norm, inputs)
    for name, gradient in (("x", "xGrad"), ("gamma", "gammaGrad"), ("beta", "betaGrad")):
        point = getattr(inputs, name).astype(float)
        for index in np.ndindex(point.shape):
            step = np.zeros_like(point)
            step[index] = 1e-5
            above, below = (
                reference.in_float64(norm, replace(inputs, **{name: point + sign * step}))["y"] for sign in (1, -1)
            )
            assert results[gradient][index] == pytest.approx(((above - below) * inputs.y_grad).sum() / 2e-5, abs=1e-6)


@pytest.mark.parametrize("unbiased", [False, True])
def test_the_reference_whitens_as_scipy_does(unbiased):
    norm = Norm((5, 3, 4), FLOAT, None, eps=0, unbiased=unbiased)
    inputs = replace(data.generated(norm, "varied", 1), step=np.array(-0.5))
    results = reference.in_float64(norm, inputs)
    expected = stats.zscore(inputs.x.astype(float).swapaxes(0, 1).reshape(3, -1), axis=1, ddof=unbiased)
    np.testing.assert_allclose(results["whitened"].swapaxes(0, 1).reshape(3, -1), expected, atol=1e-12)
    np.testing.assert_allclose(results["inference"], results["y"], atol=1e-12)


@settings(max_examples=30)
@given(
    st.integers(1, 3),
    st.integers(1, 4),
    st.integers(1, 3),
    st.lists(st.integers(2, 40), min_size=1, max_size=2),
    st.booleans(),
    st.booleans(),
)
def test_the_operator_agrees_with_the_reference_to_float_accuracy(batch, groups, per_group, field, stable, strided):
    norm = Norm((batch, groups * per_group, *field), FLOAT, groups, eps=0.1, strided=strided)
    inputs = data.generated(norm, "varied", 1)
    x, y_grad = inputs.x.reshape(norm.shape), inputs.y_grad.reshape(norm.shape)
    forward = group_norm(x, inputs.gamma, inputs.beta, groups, epsilon=0.1, stable=stable, strided=strided)
    backward = group_norm_grad(x, y_grad, inputs.gamma, *forward[1:], strided=strided)
    expected = reference.in_float64(norm, inputs)
    assert forward[0].shape == backward[0].shape == x.shape
    for name, actual in zip(
        ("y", "mean", "invStdDev", "xGrad", "gammaGrad", "betaGrad"), (*forward, *backward), strict=True
    ):
        assert actual.dtype == np.float32
        np.testing.assert_allclose(
            actual.ravel(), expected[name].ravel(), atol=2e-5 * max(abs(expected[name]).max(), 1)
        )


def test_strided_groups_by_hand():
    _, mean, _ = group_norm(np.float16([[0, 10, 2, 14]]), np.ones(4), np.zeros(4), 2, strided=True)
    assert mean.dtype == np.float16 and mean.tolist() == [1, 12]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: group_norm(X, np.ones(6), np.ones(6), 4), "4 groups do not divide the 6 channels"),
        (lambda: group_norm(X, np.ones(6), np.ones(6), 0), "do not divide"),
        (lambda: group_norm(X.ravel(), np.ones(6), np.ones(6), 1), "rank"),
        (lambda: group_norm(X, np.ones(5), np.ones(6), 2), "scale must have the shape"),
        (lambda: group_norm(X, np.ones(6), np.ones(6), 2, epsilon=-1), "not negative"),
        (lambda: group_norm(np.broadcast_to(X[..., :1], (2, 6, 10**8)), np.ones(6), np.ones(6), 2), "does not fit"),
        (lambda: group_norm_grad(X, X, np.ones(6), np.ones(3), np.ones(3)), "batch size"),
        (lambda: group_norm_grad(X, X[:1], np.ones(6), np.ones(4), np.ones(4)), "y_grad must have"),
    ],
)
def test_a_bad_call_names_its_cause(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.parametrize(
    "line",
    [
        "norm --eps=0.00001 --learning-rate=0.01 --data-type=half --unbiased-var-est=1 "
        "--partials-type=float --tiles-per-ipu=16 "
        "--dims={2,32,28,28} --num-groups=2 --norm-type=GN --strided-channel-grouping=true",
        "norm --data-type=float --partials-type=half --dims={2,4,6,7,8,9} --norm-type=in --oracle poplibs",
        "norm --dims={1,2,40000} --tiles-per-ipu 2 --norm-type=BN --device-type Cpu",
        "group-norm --dims 4 2048 --num-groups 64 --enableStableNorm --groupNormStridedChannelGrouping",
    ],
)
def test_one_norm_passes_and_replays(cli, line):
    result = cli(line)
    assert result.status == 0 and cli(result.report["cases"][0]["replay"]).report == result.report


def test_notes_profile_and_compile_only(cli):
    out = cli("norm --dims 8x256 --num-groups 16 --norm-type LN --profile").out
    assert "--num-groups has no effect on LN" in out and "peak bytes" in out and "gammaGrad" in out
    result = cli("norm --dims 8x256 --compile-only")
    assert result.status == 0 and result.report["not_checked"]["elements"] == 0


def test_the_report_shows_what_the_stable_algorithm_buys(cli):
    words = cli("norm --dims 4x2x99 --data-type float --data-pattern offset").out.split()
    stable, plain = float(words[words.index("up") + 2]), float(words[words.index("without") - 1])
    assert stable < 1e-5 and plain > 0.1


def test_the_files_values_are_used(cli):
    np.save("x.npy", np.float16([[1, 10], [3, 20]]))
    np.save("dy.npy", np.float16([[1, 2], [3, 4]]))
    result = cli("norm --fwd-in-file x.npy --bwd-in-file dy.npy --norm-type BN --print-buffers")
    assert result.status == 0 and "  mean: {2, 15}" in result.out and "betaGrad: {4, 6}" in result.out


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--dims 2x6 --num-groups 4 --norm-type GN", "do not divide"),
        ("--dims 6", "rank"),
        ("--dims 6 --norm-type IN", "rank"),
        ("--eps -1e-5", "negative"),
        ("--dims 64x64x64x64 --tiles-per-ipu 4", "does not fit"),
        ("--data-type int", "half or float"),
        ("--fwd-in-file x.npy --bwd-in-file other.npy", "do not match"),
        ("--fwd-in-file x.npy --dims 2x6x3", "cannot be given too"),
        ("--fwd-in-file absent.npy", "cannot read"),
        ("--fwd-in-file text.npy", "not a readable .npy"),
    ],
)
def test_bad_usage(cli, write, flags, words):
    np.save("x.npy", X)
    np.save("other.npy", X[:1])
    write("text.npy", "1 2 3")
    assert cli(f"norm {flags}").is_refused_with(words)


@pytest.mark.parametrize(
    "variant", ["ScaledAddSupervisor<half,half,half,false>", "ScaledAdd2D<float,float,float,true>"]
)
@pytest.mark.long
def test_a_faulty_scaled_add_shows_up_in_a_norm(cli, kernel_file, variant):
    kernel = kernel_file("pass", variant)
    result = cli("norm --norm-type LN --codelets", kernel)
    assert result.status == 1 and {finding["vertex"] for finding in result.findings} == {variant}
    assert cli(result.failed[0]["replay"]).failed == result.failed[:1]
    assert cli("norm --norm-type LN --xfail ScaledAdd:mismatch --codelets", kernel).status == 0
