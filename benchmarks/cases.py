"""The cost of one checked case and of one swept element, beside the alternatives, in one process."""

import itertools
import statistics
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import peer_kernels
from peer_kernels import Kernel

from vertex_tests import check, load
from vertex_tests.discover.registry import resolved
from vertex_tests.generate import matrix
from vertex_tests.generate.inputs import call_of
from vertex_tests.options.groups import Settings
from vertex_tests.run import batches
from vertex_tests.run.bench import Bench
from vertex_tests.run.sweeps.launcher import launcher
from vertex_tests.run.sweeps.parts import BLOCKS_IN_A_PART, Part
from vertex_tests.run.sweeps.scores import Score
from vertex_tests.spec.cases import VertexCase
from vertex_tests.spec.trial import Trial
from vertices.machine import placement
from vertices.machine.launch import LaunchRequest
from vertices.machine.placement import Placement

HALVES = resolved("ScaledAddSupervisor<half,half,half,false>")
CPP = (str(Path(__file__).parent.parent / "examples/scaled_add.cpp"),)
ASSEMBLY = (str(Path(CPP[0]).with_suffix(".S")),)
KERNELS = {"emulator": (), "assembly": ASSEMBLY, "C++": CPP}
BATCHES = ((25, 256), (65535, 4))  # the elements of a case, and the cases
STYLES = list(placement.STYLES)
SCALE = 2.713
seeds = itertools.count(1)


def side_by_side(
    contenders: dict[str, Callable[[], object]], rounds: int = 9, seconds: float = 0.1
) -> dict[str, float]:
    """The median seconds for a call. The contenders take turns, so that a busy machine slows them alike."""
    samples: dict[str, list[float]] = {name: [] for name in contenders}
    for _, (name, run) in itertools.product(range(rounds + 1), contenders.items()):
        start, calls = time.perf_counter(), 0
        while not calls or time.perf_counter() - start < seconds:
            run()
            calls += 1
        samples[name].append((time.perf_counter() - start) / calls)
    return {name: statistics.median(times[1:]) for name, times in samples.items()}


def by_hand(n: int, kernel: Kernel | None = None) -> None:
    """The test that one would write: random data, NaN padding, and `assert_allclose`."""
    rng = np.random.default_rng(next(seeds))
    a, b = np.full((2, n + 24), np.nan, np.float16)
    a[:n], b[:n] = rng.uniform(-4, 4, n), rng.uniform(-4, 4, n)
    expected = a[:n].astype(np.float64) + float(np.float16(SCALE)) * b[:n].astype(np.float64)
    if kernel:
        a = kernel(a, b, n)
    else:
        a[:n] += np.float16(SCALE) * b[:n]
    np.testing.assert_allclose(a[:n], expected, rtol=3e-3, atol=1e-2)
    assert np.isnan(a[n:]).all()


def case(n: int) -> VertexCase:
    """As in a matrix, each has a scale, a placement and data of its own."""
    seed = next(seeds)
    where = Placement(STYLES[seed % len(STYLES)], seed % 4 < 2, seed % 100)
    return VertexCase(HALVES, (n,), {"scaleB": SCALE + seed % 97 / 128}, "plain", where, (3, 1, 2, 0, 5, 4), seed)


def checked(bench: Bench, n: int, count: int = 1) -> None:
    assert not any(outcome.findings for outcome in batches.outcomes(bench, [case(n) for _ in range(count)]))


def many_by_hand(n: int, count: int, kernel: Kernel | None = None) -> None:
    for _ in range(count):
        by_hand(n, kernel)


def one_case() -> None:
    benches = {name: Bench(Settings(codelets=files)) for name, files in KERNELS.items()}
    for n, count in BATCHES:
        contenders = {name: partial(checked, bench, n, count) for name, bench in benches.items()}
        times = side_by_side({"by hand": partial(many_by_hand, n, count), **contenders})
        for name, seconds in times.items():
            ratio = seconds / times["by hand"]
            print(f"{n:>6} elements  {name:<10}{seconds / count * 1e3:7.2f} ms  {ratio:5.2f}x by hand")


def one_check() -> None:
    arrays = {"A": np.ones(25), "B": np.ones(25), "scaleB": SCALE}
    times = side_by_side({name: partial(check, HALVES, files or None, **arrays) for name, files in KERNELS.items()})
    for name, seconds in times.items():
        print(f"{name:<10}{seconds * 1e3:7.2f} ms  {seconds / times['emulator']:5.2f}x the emulator")


def one_call() -> None:
    arrays, name = {"A": np.ones(25), "B": np.ones(25), "scaleB": SCALE}, HALVES.name
    calls: dict[str, Callable[[], object]] = {"check, emulator": partial(check, HALVES, None, **arrays)}
    calls |= {f"load, {kind}": partial(load(*files)[name], **arrays) for kind, files in KERNELS.items() if files}
    for kind, seconds in (times := side_by_side(calls)).items():
        print(f"{kind:<16}{seconds * 1e3:7.2f} ms  {seconds / times['check, emulator']:5.2f}x")


def peers() -> None:
    bench = Bench(Settings())
    for name, (packages, make) in peer_kernels.PEERS.items():
        if not all(map(find_spec, packages)):
            print(f"{name}: skipped; it needs {' and '.join(packages)}")
            continue
        kernel = make(SCALE)
        for n, count in BATCHES:
            contenders = {"ours": partial(checked, bench, n, count), name: partial(many_by_hand, n, count, kernel)}
            times = side_by_side(contenders, rounds=5)
            ratio = times[name] / times["ours"]
            print(f"{n:>6} elements  {name:<8}{times[name] / count * 1e3:7.1f} ms  {ratio:5.1f}x ours")


def sweep() -> None:
    a, rng = np.arange(2**16, dtype=np.uint16).view(np.float16), np.random.default_rng(0)

    def plain_loop() -> None:
        for b in rng.choice(a, 8):
            row = np.full_like(a, b)
            np.isclose(
                (a + np.float16(0.3) * row).astype(np.float64),
                a.astype(np.float64) + 0.3 * row.astype(np.float64),
                3e-3,
            )

    part = Part(HALVES, {"scaleB": 0.3}, 1, 0)
    kernels = {
        "built-in": Settings(),
        "built-in, C++ rules": Settings(device_type="Cpu"),
        "C++": Settings(codelets=CPP),
        "assembly": Settings(codelets=ASSEMBLY),
    }
    benches = {name: Bench(settings) for name, settings in kernels.items()}

    def launch_only(bench: Bench) -> None:
        """The floor of a sweep: as many inputs go in and the results come out, and nothing is judged."""
        launch = launcher(Score(bench, HALVES, part.scalars))
        for block in range(BLOCKS_IN_A_PART):
            launch({"A": a, "B": np.full(2**16, block * 63, np.uint16).view(np.float16)})

    with np.errstate(all="ignore"):
        parts = {name: partial(bench.outcome_of, part) for name, bench in benches.items()}
        floors = {f"{name}, unjudged": partial(launch_only, benches[name]) for name in ("C++", "assembly")}
        times = side_by_side({"plain": plain_loop, **parts, **floors}, rounds=5, seconds=0.2)
    plain = times.pop("plain") / 8 / 2**16
    print(f"{'plain NumPy loop':<22}{plain * 1e9:6.1f} ns an element")
    for name, seconds in times.items():
        print(f"{name:<22}{seconds / 2**26 * 1e9:6.1f} ns an element  {seconds / 2**26 / plain:.3f}x the plain loop")


def scaling() -> None:
    bench, rows = Bench(Settings()), resolved("ScaledAdd2D<half,half,half,false>")
    pairs = {
        "elements": [partial(checked, bench, n) for n in (6553, 65530)],
        "rows": [partial(bench.outcome_of, VertexCase(rows, (7,) * count, {"scaleB": SCALE})) for count in (200, 2000)],
    }
    for what, (few, many) in pairs.items():
        times = side_by_side({"few": few, "many": many}, rounds=5)
        print(f"ten times the {what}: {times['many'] / times['few']:.1f}x the time")


def assembly() -> None:
    bench = Bench(Settings(codelets=ASSEMBLY))
    trial = bench.stage(HALVES, call_of(case(65535)), Placement("far"), range(6))
    launch = partial(bench.launcher(bench.kernel_for(HALVES), trial).launch, LaunchRequest(trial.order))

    def default_run(bench: Bench) -> None:
        cases = matrix.cases(HALVES, matrix.Fixed(demands=bench.inventory.demands_of(HALVES)))
        assert not any(outcome.findings for outcome in batches.outcomes(bench, cases))

    runs = {"assembly": partial(default_run, bench), "emulator": partial(default_run, Bench(Settings()))}
    runs["full"] = partial(default_run, Bench(Settings(codelets=ASSEMBLY, no_shortcuts=True)))
    times = side_by_side({"launch": launch, **runs}, rounds=5)
    print(f"{sum(launch().bundles) / times['launch'] / 1e6:.0f} million bundles a second, with the log on")
    print(f"without the shortcuts, a default run takes {times['full'] / times['assembly']:.1f}x as long")
    print(f"a default run: {times['assembly']:.2f} s, {times['assembly'] / times['emulator']:.2f}x the emulator's")


def matrix_unit() -> None:
    family, code = (str(Path(CPP[0]).with_name(f"matmul.{suffix}")) for suffix in ("py", "S"))
    bench = Bench(Settings(codelets=(code,), family=(family,)))
    variant = bench.inventory.variants["MatMul"]
    trial = bench.stage(variant, call_of(VertexCase(variant, (4096,))), Placement("far"), range(1))
    launch = partial(bench.launcher(bench.kernel_for(variant), trial).launch, LaunchRequest(trial.order))
    seconds = side_by_side({"launch": launch})["launch"]
    print(f"an AMP loop: {sum(launch().bundles) / seconds / 1e6:.0f} million bundles a second, with the log on")


def optimiser() -> None:
    bench = Bench(Settings(codelets=CPP))
    cases = list(matrix.cases(HALVES, matrix.Fixed(demands=bench.inventory.demands_of(HALVES))))
    trials = [bench.stage_case(each, call_of(each)) for each in cases]

    def run(trials: list[Trial]) -> None:
        assert not any(bench.check(each)[0].findings for each in trials)

    traced = [replace(each, is_optimised_too=False) for each in trials]
    times = side_by_side({"both": partial(run, trials), "traced": partial(run, traced)}, rounds=3)
    print(f"with the optimised build, the checks of a default run take {times['both'] / times['traced']:.2f}x as long")
