"""What PopLibs' procedure finds in a faulty kernel."""

import numpy as np

from vertex_tests.judge import oracle
from vertex_tests.judge.checker import Checker
from vertex_tests.run.bench import Bench
from vertex_tests.run.faults import findings_on
from vertex_tests.spec.faults import Fault
from vertex_tests.spec.findings import Finding, Outcome
from vertex_tests.spec.settings import Settings
from vertex_tests.spec.trial import Trial
from vertices.machine.placement import PADDING_AFTER
from vertices.model.formats import Array


def found_by_the_original(fault: Fault) -> Finding | None:
    cases = fault.original_cases(fault.variant)
    return next(findings_on(fault, cases, _OriginalBench, Settings(oracle="poplibs")), None)


class _OriginalBench(Bench):
    """Sees what PopLibs' tests see: traps, the outputs' values, and the padding after each output."""

    def check(self, trial: Trial, claim: object = None) -> tuple[Outcome, dict[str, Array]]:
        kernel = self.kernel_for(trial.variant)
        checker = Checker(trial, kernel, self.device_for(kernel), self.settings, self.watch)
        tile, before = checker.tile, checker.fresh_tile()
        error = checker.launch(tile, sorted(trial.order))
        if error or tile.faults or tile.invalid_operations or np.any(tile.log.columns.low % tile.log.columns.width):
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
