"""Whole commands: wall time, and the peak memory of all their processes together."""

import itertools
import os
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

EXAMPLES = Path(__file__).parent.parent / "examples"
POPLIBS_CALL = "scaled-add --tolerance 0.00001 0.001 --size 1 2 3 4 8 9 10 11 12 13 14 15 16 23 24 25 [47,48,49]"


class Cost(NamedTuple):
    seconds: float
    megabytes: float

    def __str__(self) -> str:
        return f"{self.seconds:6.2f} s {self.megabytes:5.0f} MB"


def resident(pid: int) -> int:
    with suppress(OSError):
        pages = int(Path(f"/proc/{pid}/statm").read_text().split()[1])
        children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
        return pages * os.sysconf("SC_PAGESIZE") + sum(resident(int(child)) for child in children)
    return 0


def cost(line: str, module: str = "vertex_tests", folder: str | None = None, **environment: str) -> Cost:
    command, start, peak = [sys.executable, "-m", module, *shlex.split(line)], time.perf_counter(), 0
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, cwd=folder, env=os.environ | environment) as process:
        while process.poll() is None:
            peak = max(peak, resident(process.pid))
            time.sleep(0.005 if time.perf_counter() - start < 2 else 0.1)
    assert process.returncode == 0, line
    return Cost(time.perf_counter() - start, peak / 1e6)


def show(lines: dict[str, str]) -> list[Cost]:
    costs = []
    for name, line in lines.items():
        costs.append(cost(line))
        print(f"{name:<52}{costs[-1]}", flush=True)
    return costs


def runs() -> None:
    one = "scaled-add --vertex ScaledAddSupervisor<half,half,half,false>"
    show({"PopLibs' ScaledAdd call": POPLIBS_CALL, "one variant's default matrix": one, "every family in brief": ""})
    show(
        {
            f"default matrix of {family}": family
            for family in ("scaled-add", "nonlinearity", "multi-slice", "norm", "conv")
        }
    )
    with tempfile.TemporaryDirectory() as folder:
        many = f"{one} --json {folder}/report.json --size 25 --scale-b"
        few, more = show({f"{count} cases": f"{many} {' '.join(map(str, range(count)))}" for count in (2000, 20000)})
    print(
        f"ten times the cases: {more.seconds / few.seconds:.1f}x the time, "
        f"{more.megabytes / few.megabytes:.2f}x the memory"
    )


def library() -> None:
    """Copies of one example, under other names, ten to a file."""
    texts = {suffix: (EXAMPLES / f"library/codelets/total.{suffix}").read_text() for suffix in ("cpp", "S")}
    costs = []
    for count in (100, 1000):
        with tempfile.TemporaryDirectory() as folder:
            for first, (suffix, text) in itertools.product(range(0, count, 10), texts.items()):
                copies = (text.replace("Total", f"Total{number}") for number in range(first, first + 10))
                Path(folder, f"part{first}.{suffix}").write_text("".join(copies))
            costs += show({f"{count} vertices": f"auto {folder}", "the same, remembered": f"auto {folder}"})[:1]
    few, many = costs
    seconds, memory = many.seconds / few.seconds, many.megabytes / few.megabytes
    print(f"ten times the vertices: {seconds:.1f}x the time, {memory:.2f}x the memory")


def operations() -> None:
    largest = "multi-slice --num-indices=65535 --data-type=float --shape=60000x16 --tiles-per-ipu=64"
    one_tile = """multi-slice --plan-constraints '{"slicedDimSplit":1,"unslicedDimSplit":1,"lookupParallelSplit":1}'"""
    norm = "norm --data-type=half --norm-type=BN --tiles-per-ipu=16 --dims"
    *_, small, large = show(
        {
            "PopLibs' largest slice": largest,
            "PopLibs' largest update": f"{largest} --update=true --operation=ADD",
            "planning for 1,472 tiles": (
                "multi-slice --shape=268800x64 --group-size 4 --num-indices=10400 --compile-only"
            ),
            "a one-tile plan, no tile idle": f"{one_tile} --tiles-per-ipu 1",
            "a one-tile plan, 1,471 tiles idle": one_tile,
            "PopLibs' largest norm": f"{norm} 2x32x28x28",
            "ten times its elements": f"{norm} 20x32x28x28",
        }
    )
    print(f"ten times a norm's elements: {large.seconds / small.seconds:.1f}x the time")


def cpp() -> None:
    with tempfile.TemporaryDirectory() as cache:
        files = {"Python": "scaled_add.py", "C++, first run": "scaled_add.cpp", "C++, built": "scaled_add.cpp"}
        costs = {
            name: cost(f"--codelets {shlex.quote(str(EXAMPLES / file))}", VERTEX_TESTS_CACHE=cache)
            for name, file in files.items()
        }
    for name, each in costs.items():
        print(f"{name:<16}{each}  {each.seconds / costs['Python'].seconds:.2f}x Python")


def watch() -> None:
    """From a save that changes the code to the verdict on the whole default matrix."""
    with tempfile.TemporaryDirectory() as folder:
        kernel, text = Path(folder, "kernel.S"), (EXAMPLES / "scaled_add.S").read_text()
        kernel.write_text(text)
        command, seconds = [sys.executable, "-m", "vertex_tests", "--codelets", str(kernel), "--watch"], []
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
            assert process.stdout
            start = time.perf_counter()
            for count in range(1, 7):
                assert " 0 failed" in next(line for line in process.stdout if " cases of 1 variant" in line)
                seconds.append(time.perf_counter() - start)
                time.sleep(1.5)
                start = time.perf_counter()
                kernel.write_text(text.replace(".Lend:", ".Lend:" + " nop;" * count))
            process.kill()
    print(f"the first run: {seconds[0]:.2f} s; from a save to its verdict: {statistics.median(seconds[1:]):.2f} s")
    show({"sweep --sizes of the assembly example": f"sweep --sizes --codelets {EXAMPLES / 'scaled_add.S'}"})


def start_up() -> None:
    print(f"--help: {statistics.median(cost('--help').seconds for _ in range(9)):.3f} s")
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "test_other.py").write_text("def test(): pass\n")
        pairs = [[cost(flags, "pytest", folder).seconds for flags in ("", "-p no:vertex_tests")] for _ in range(15)]
    print(
        f"the plugin adds {statistics.median(on - off for on, off in pairs) * 1e3:.0f} ms to another project's pytest"
    )


def _on_two_cores(line: str) -> tuple[float, float, float]:
    """Median seconds with one process and with two, and what two unrelated runs gain from running at once."""
    rounds, end = [], time.perf_counter() + 30
    while time.perf_counter() < end:
        one, two = (cost(f"{line} -j {count}").seconds for count in (1, 2))
        with ThreadPoolExecutor() as pool:
            rounds.append((one, two, max(pool.map(cost, [f"{line} -j 1"] * 2)).seconds))
    one, two, both = map(statistics.median, zip(*rounds, strict=True))
    return one, two, 2 * one / both


def parallel() -> None:
    variant = "--vertex ScaledAddSupervisor<half,half,half,false>"
    sizes = " ".join(map(str, range(3000)))
    lines = {
        "all of scaled-add": "scaled-add",
        "a sweep": f"sweep {variant}",
        "one variant, 30,000 cases": f"scaled-add {variant} --size {sizes} --scale-b 0 1 2 3 4 5 6 7 8 9",
        "one variant's default matrix": f"scaled-add {variant}",
    }
    start = statistics.median(cost(f"scaled-add {variant} --size 4 -j 1").seconds for _ in range(5))
    print(f"start-up, as a run of one case: {start:.2f} s")
    for name, line in lines.items():
        one, two, ceiling = _on_two_cores(line)
        print(
            f"{name:<32}{one:6.2f} s; -j 2 gives {one / two:.2f}x, of a ceiling of {ceiling:.2f}x; "
            f"start-up allows {one / (start + (one - start) / ceiling):.2f}x",
            flush=True,
        )
    one, two = (
        cost(f"--pyargs vertex_tests.families.nonlinearity -p no:cacheprovider -n {count}", "pytest")
        for count in (0, 2)
    )
    print(f"pytest -n 2 on the non-linearities: {one.seconds / two.seconds:.2f}x")
