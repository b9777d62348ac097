"""A catalogue of faulty kernels, and the two procedures that it measures: ours and PopLibs'."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, TypeVar

import numpy as np

from vertex_tests.generate import matrix
from vertex_tests.judge import oracle
from vertex_tests.judge.checker import Checker
from vertex_tests.run.bench import Bench, alarm
from vertex_tests.spec.cases import Case
from vertex_tests.spec.findings import Finding, Outcome
from vertex_tests.spec.settings import Settings
from vertex_tests.spec.trial import Trial
from vertex_tests.spec.variant import Variant
from vertices.backends.python.kernels import PythonKernel
from vertices.machine.placement import PADDING_AFTER
from vertices.model.formats import Array
from vertices.model.signature import look_up

Function = TypeVar("Function", bound=Callable[[Any, int], object])
Cases = Callable[[Variant], Iterable[Case]]

SECONDS_FOR_A_KERNEL = 2.0


def default_matrix(variant: Variant) -> Iterable[Case]:
    return matrix.cases(variant, matrix.Fixed())


@dataclass(frozen=True)
class Fault:
    name: str
    kind: str  # under which it must be found
    summary: str
    variant: Variant
    kernel: Callable[[Any, int], object]
    our_cases: Cases
    original_cases: Cases

    def found_here(self) -> Finding | None:
        findings = self._findings(Bench, Settings(), self.our_cases)
        return next((finding for finding in findings if finding.kind == self.kind), None)

    def found_by_the_original(self) -> Finding | None:
        return next(self._findings(_OriginalBench, Settings(oracle="poplibs"), self.original_cases), None)

    def _findings(self, kind_of_bench: type[Bench], settings: Settings, cases: Cases) -> Iterator[Finding]:
        kernels = {self.variant.name: PythonKernel(self.kernel)}
        bench = kind_of_bench(settings, functions=kernels, watch=lambda what: alarm(SECONDS_FOR_A_KERNEL))
        return (finding for outcome in bench.run(cases(self.variant)) for finding in outcome.findings)


@dataclass
class Catalogue:
    variants: Iterable[Variant]
    original_cases: Cases
    our_cases: Cases = default_matrix
    faults: list[Fault] = field(default_factory=list)

    def fault(self, kind: str, variant: str, **cases: Cases) -> Callable[[Function], Function]:
        """Enter a kernel. Its docstring says what is wrong with it."""

        def enter(kernel: Function) -> Function:
            chosen = look_up(variant, {each.name: each for each in self.variants})
            ours, original = (cases.get("our_cases", self.our_cases), cases.get("original_cases", self.original_cases))
            name = kernel.__name__.replace("_", "-")
            self.faults.append(Fault(name, kind, kernel.__doc__ or "", chosen, kernel, ours, original))
            return kernel

        return enter


class _OriginalBench(Bench):
    """Sees what PopLibs' tests see: traps, the outputs' values, and the padding after each output."""

    def check(self, trial: Trial) -> tuple[Outcome, dict[str, Array]]:
        kernel = self.kernel_for(trial.variant)
        checker = Checker(trial, kernel, self.device_for(kernel), self.settings, self.watch)
        tile, before = checker.tile, checker.fresh_tile()
        error = checker.launch(tile, sorted(trial.order))
        if error or tile.invalid_operations or np.any(tile.log.columns.low % tile.log.columns.width):
            return Outcome([Finding("crash", None, "the simulator traps or hangs")]), {}
        outputs, findings = tile.outputs(), []
        for name in outputs:
            after = [slice(region.end, region.end + PADDING_AFTER) for region in tile.regions[name]]
            if not all(np.array_equal(tile.memory[span], before.memory[span]) for span in after):
                findings.append(Finding("overrun", name, "the padding changed"))
        if trial.variant.original:
            with np.errstate(all="ignore"):
                verdicts = oracle.judge(trial.variant, trial.call, outputs, checker.device, self.settings)
            findings += [Finding("mismatch", name, "out of tolerance") for name in outputs if len(verdicts[name].wrong)]
        return Outcome(findings), outputs
