import numpy as np
import pytest

from vertex_tests.discover.registry import resolved
from vertex_tests.numerics.comparison import stored_bound
from vertex_tests.options.groups import Settings
from vertex_tests.run.bench import Bench
from vertex_tests.run.sweeps import pairs, sums
from vertex_tests.run.sweeps.parts import _STRIDE
from vertex_tests.run.sweeps.scores import Score
from vertices.model.formats import HALF

HALVES = "ScaledAddSupervisor<half,half,half,false>"


@pytest.mark.parametrize(
    ("variant", "scalars"),
    [
        (HALVES, {"scaleB": 1.0}),
        ("aXMinusbY2D<half,float,true>", {"scaleA": 2.7, "scaleB": 300.3, "tolerance": 1e-3}),
        ("XMinusaXPlusbY2D<half,true>", {"scaleA": 0.3, "scaleB": 0.0}),
    ],
)
def test_the_shortcut_passes_nothing_outside_the_bound(variant, scalars):
    score, rng = Score(Bench(Settings()), resolved(variant), scalars), np.random.default_rng(0)
    with np.errstate(all="ignore"):
        x, y = pairs.tabulated(score)
        for block in (0, 1, 0x3C00, 0xB555, 0x7BFF, 0x7C00, 0xFE00):
            term = score.expected({"A": sums.ALL_HALVES, "B": sums.ALL_HALVES[[block] * 2**16]})["A"]
            actual = (term.value.astype(np.float16).view(np.int16) + rng.integers(-2, 3, 2**16, np.int16)).view(
                np.float16
            )
            outside = ~stored_bound(term, HALF, score.arithmetic(HALF)).holds(actual.astype(float))
            assert set(np.flatnonzero(outside)) <= set(sums.sift(actual, x, y[block]).doubtful)


@pytest.mark.long
def test_a_single_wrong_pair_is_named_and_replays(cli, kernel_file):
    b = float(sums.ALL_HALVES[5 * _STRIDE % 2**16])
    kernel = kernel_file(
        f"""
        if worker == 0:
            a, b = v.A[:], v.B[:]
            v.A[:] = np.where((a == -1234) & (b == {b}), 7, a + v.scaleB[0] * b)
        """,
        HALVES,
    )
    result = cli("sweep --fraction 0.0002 --scale-b 2 --save-failures kept --codelets", kernel)
    part, pair = result.failed
    assert result.report["sweeps"][0]["failing_inputs"] == 1 and f"A=[-1234] B=[{b}]" in pair["id"]
    assert f"A = -1234, B = {b}" in part["findings"][0]["message"] and pair["replay"] in result.out
    assert cli(pair["replay"]).findings == pair["findings"] == cli("replay kept --codelets", kernel).findings
    assert cli(part["replay"]).failed == result.failed


def test_the_figures_of_an_exact_sum(cli):
    (sweep,) = cli(f"sweep --vertex {HALVES} --scale-b 1 --fraction 0.001").report["sweeps"]
    assert (sweep["inputs"], sweep["worst_ulps"], sweep["share_correctly_rounded"]) == (66 * 2**16, 0.5, 1)


def test_cpp_and_the_emulator_of_the_cpp_agree(cli, examples):
    line = f"sweep --vertex {HALVES} --fraction 0.001 --device-type Cpu"
    assert cli(f"{line} --codelets", examples / "scaled_add.cpp").report["sweeps"] == cli(line).report["sweeps"]


def test_non_linearities_are_swept_in_every_half(cli, kernel_file):
    result = cli("sweep nonlinearity --vertexRE '1D.*GELU>' --fraction 0.00002")
    assert result.status == 0 and [sweep["inputs"] for sweep in result.report["sweeps"]] == [2**16, 3 * 2**15, 2**16]
    relu = kernel_file("v.inGrad[:] = (v.out[:] > 0) & (v.out[:] != 3)", "NonLinearityGrad1D<half,RELU>")
    assert "out=[3]" in cli("sweep --codelets", relu).failed[1]["id"]


def test_a_crash_skips_the_other_parts(cli, kernel_file):
    result = cli("sweep -j1 --codelets", kernel_file("os.abort()", HALVES))
    assert result.kinds == {"crash"} and result.report["summary"]["skipped"] == 63


@pytest.mark.long
def test_sweeps_are_pytest_items(pytester):
    words = ["--pyargs", "vertex_tests.test_sweeps", "--vertex", HALVES]
    assert "test_sweep[" not in str(pytester.runpytest_inprocess(*words, "--collect-only").stdout)
    assert "64 tests collected" in str(pytester.runpytest_inprocess(*words, "--collect-only", "--vertex-sweep").stdout)
    pytester.runpytest_subprocess(*words, "--vertex-sweep", "0.001", "--dist=load", "--tx=2*popen").assert_outcomes(
        passed=1
    )


@pytest.mark.parametrize("flags", ["--data-a-type float", "--fraction 0", "--fraction 2"])
def test_bad_usage(cli, flags):
    assert cli(f"sweep {flags}").is_refused_with("error")


@pytest.mark.parametrize("line", [f"scaled-add --vertex {HALVES} --size 3", "sweep --vertexRE '1D<half,SWISH'"])
def test_a_plot_is_drawn(cli, tmp_path, line):
    assert cli(f"{line} --plot errors.png").status == 0
    assert (tmp_path / "errors.png").read_bytes().startswith(b"\x89PNG")
    assert cli(f"{line} --plot errors.doc").is_refused_with(".png")


OWN = """
import numpy as np
import vertices
from vertex_tests import HALF, Count, Family, In, Out
def family(name, formula, **inputs):
    return Family(name, fields={{**inputs, "y": Out(HALF), "n": Count()}}, formula=formula)
root = family("Root", lambda x, s: {{"y": s * np.sqrt(x)}}, x=In(HALF, domain=(0, 9)), s=In(HALF, scalar=True))
product = family("Product", lambda p, q: {{"y": p * q}}, p=In(HALF), q=In("uchar"))
flipped = family("Flipped", lambda x: {{"y": x[::-1]}}, x=In(HALF))
@vertices.kernel("Root")
def root_kernel(v, worker):
    assert (v.x[:] >= 0).all()
    v.y[:] = v.s[0] * np.sqrt(v.x[:]) + {fault} * (v.x[:] == 7.25)
@vertices.kernel("Product", "Flipped")
def product_kernel(v, worker):
    v.y[:] = v.p[:] * v.q[:] + {fault} * ((v.p[:] == 3) & (v.q[:] == 0))
"""


@pytest.mark.parametrize("fault", [0, 1])
def test_a_users_elementwise_families_are_swept_within_their_domains(cli, write, fault):
    result = cli("sweep", write("own.py", OWN.format(fault=fault)), "--set", "s=2", "--fraction", 0.02)
    sweeps = {each["vertex"]: (each["inputs"], each["failing_inputs"]) for each in result.report["sweeps"]}
    assert sweeps == {"Root": (np.float16(9).view(np.uint16) + 2, fault), "Product": (6 * 2**16, fault)}
    for case in result.failed:
        assert cli(case["replay"]).status == 1


@pytest.mark.parametrize("files", ["", "--codelets {}/scaled_add.S", "--codelets {}/scaled_add.cpp"])
@pytest.mark.long
def test_the_report_is_the_same_without_the_shortcut(files, cli, examples):
    line = f"sweep --vertex {HALVES} --fraction 0.002 --scale-b 1.7 {files.format(examples)}"
    assert cli(line).report == cli(line, "--no-shortcuts").report
