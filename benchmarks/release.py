"""This checkout beside the last release, which git unpacks. The two take turns."""

import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import mixed_library

RELEASE = "4f73291"
ROOT = Path(__file__).parent.parent

_ONE_CASE = """
import sys, time, cases
bench, (n, count) = cases.Bench(cases.Settings(codelets=cases.KERNELS[sys.argv[1]])), map(int, sys.argv[2:])
print(cases.side_by_side({"": lambda: cases.checked(bench, n, count)}, rounds=5)[""] / count)
"""


class Version:
    """Its cache has only our own native parts, which a run on one small file has built."""

    def __init__(self, tree: Path, scratch: Path) -> None:
        self._tree, self._scratch, self._cache = tree, scratch, scratch / "cache"
        scratch.mkdir()
        self.seconds_of(mixed_library.EXAMPLES / "library/codelets", "--vertex", "Scale", "--ignore-data")
        self._own_parts = shutil.copytree(self._cache, scratch / "own parts")

    def forget(self) -> None:
        shutil.rmtree(self._cache)
        shutil.copytree(self._own_parts, self._cache)

    def seconds_of(self, *arguments: str | Path) -> float:
        start = time.perf_counter()
        assert self._python("-m", "vertex_tests", "auto", *arguments).returncode < 2
        return time.perf_counter() - start

    def seconds_of_a_case(self, kernel: str, n: int, count: int) -> float:
        return float(self._python("-c", _ONE_CASE, kernel, str(n), str(count)).stdout)

    def _python(self, *arguments: str | Path) -> subprocess.CompletedProcess[bytes]:
        ours = {"PYTHONPATH": f"{self._tree}:{self._tree}/benchmarks", "VERTEX_TESTS_CACHE": str(self._cache)}
        environment = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
        return subprocess.run(
            [sys.executable, *arguments], cwd=self._scratch, env=environment | ours, capture_output=True
        )


def side_by_side() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for each in ("release", "library"):
            (folder / each).mkdir()
        archive = subprocess.run(["git", "archive", RELEASE], cwd=ROOT, capture_output=True, check=True).stdout
        subprocess.run(["tar", "x"], input=archive, cwd=folder / "release", check=True)
        mixed_library.write(folder / "library")
        versions = Version(folder / "release", folder / "then"), Version(ROOT, folder / "now")

        def show(what: str, measure: Callable[[Version], float], rounds: int) -> None:
            pairs = [[measure(each) for each in versions] for _ in range(rounds)]
            then, now = map(statistics.median, zip(*pairs, strict=True))
            print(f"{what:<40}{then:10.5f} s at {RELEASE}{now:10.5f} s now  {then / now:5.2f}x as fast", flush=True)

        def library(version: Version) -> float:
            version.forget()
            return version.seconds_of(folder / "library")

        def save(version: Version) -> float:
            fields, body = mixed_library.CLASSES["Axpy"]
            edited = f"struct Axpy : Vertex {{ {fields} void compute() {{ {body} (void){time.time_ns()}; }} }};"
            (file := folder / "axpy.cpp").write_text(mixed_library.HEAD + edited)
            return version.seconds_of(file)

        show("a mixed library of 30 vertices", library, 1)
        show("from saving a C++ file to its verdict", save, 5)
        for kernel in ("assembly", "C++"):
            for n, count in ((25, 256), (65535, 4)):
                show(f"a case of {kernel}, {n} elements", partial(_case, kernel, n, count), 2)


def _case(kernel: str, n: int, count: int, version: Version) -> float:
    return version.seconds_of_a_case(kernel, n, count)
