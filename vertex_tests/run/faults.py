"""Runs a kernel of the fault catalogue."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from vertex_tests.generate import matrix
from vertex_tests.options.groups import Settings
from vertex_tests.run import batches
from vertex_tests.run.bench import Bench, alarm
from vertex_tests.spec.faults import Built, FaultyKernel
from vertex_tests.spec.findings import Finding
from vertex_tests.spec.jobs import Case
from vertices.backends.python.kernels import PythonKernel

SECONDS_FOR_A_KERNEL = 2.0


def found_here(fault: FaultyKernel) -> Finding | None:
    cases = fault.our_cases(fault.variant) if fault.our_cases else matrix.cases(fault.variant, matrix.Fixed())
    return next((each for each in findings_on(fault, cases, Bench, Settings()) if each.kind == fault.kind), None)


def findings_on(
    fault: FaultyKernel, cases: Iterable[Case], bench: type[Bench], settings: Settings
) -> Iterator[Finding]:
    watch = alarm(SECONDS_FOR_A_KERNEL)
    if isinstance(fault.kernel, Built):
        settings = replace(settings, codelets=(str(fault.kernel.path),), define=(fault.kernel.macro,))
        ready = bench(settings, watch=watch)
    else:
        ready = bench(settings, functions={fault.variant.name: PythonKernel(fault.kernel)}, watch=watch)
    return (finding for outcome in batches.outcomes(ready, cases) for finding in outcome.findings)
