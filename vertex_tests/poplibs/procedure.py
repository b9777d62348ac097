"""What PopLibs' procedure finds in a faulty kernel."""

import numpy as np

from vertex_tests.judge.values import oracle
from vertex_tests.options.groups import Settings
from vertex_tests.run.bench import Bench
from vertex_tests.run.faults import findings_on
from vertex_tests.spec.faults import FaultyKernel
from vertex_tests.spec.findings import Finding, Outcome
from vertex_tests.spec.trial import Trial
from vertices.machine.launch import LaunchRequest
from vertices.machine.placement import PADDING_AFTER
from vertices.model.formats import Array


def found_by_the_original(fault: FaultyKernel) -> Finding | None:
    cases = fault.original_cases(fault.variant) if fault.original_cases else ()
    return next(findings_on(fault, cases, _OriginalBench, Settings(oracle="poplibs")), None)


class _OriginalBench(Bench):
    """Sees what PopLibs' tests see: traps, the outputs' values, and the padding after each output."""

    def check(self, trial: Trial) -> tuple[Outcome, dict[str, Array]]:
        launcher = self.launcher(self.kernel_for(trial.variant), trial)
        tile, result = launcher.tile, launcher.launch(LaunchRequest(sorted(trial.order)))
        log = result.log.columns
        if result.error or result.faults or result.invalid_operations or np.any(log.low % log.width):
            return Outcome([Finding("crash", None, "the simulator traps or hangs")]), {}
        outputs, findings, strays = result.outputs, [], tile.strays(result.outputs)
        for name in outputs:
            if any(np.any((row.end <= strays) & (strays < row.end + PADDING_AFTER)) for row in tile.regions[name]):
                findings.append(Finding("overrun", name, "the padding changed"))
        if trial.variant.original:
            with np.errstate(all="ignore"):
                verdicts = oracle.judge(trial.variant, trial.call, outputs, tile.device, self.settings)
            findings += [Finding("mismatch", name, "out of tolerance") for name in outputs if len(verdicts[name].wrong)]
        return Outcome(findings), outputs
