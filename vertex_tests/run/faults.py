"""Runs a kernel of the fault catalogue."""

from collections.abc import Iterable, Iterator

from vertex_tests.generate import matrix
from vertex_tests.run.bench import Bench, alarm
from vertex_tests.spec.faults import Fault
from vertex_tests.spec.findings import Finding
from vertex_tests.spec.jobs import Case
from vertex_tests.spec.settings import Settings
from vertices.backends.python.kernels import PythonKernel

SECONDS_FOR_A_KERNEL = 2.0


def found_here(fault: Fault) -> Finding | None:
    cases = fault.our_cases(fault.variant) if fault.our_cases else matrix.cases(fault.variant, matrix.Fixed())
    return next((each for each in findings_on(fault, cases, Bench, Settings()) if each.kind == fault.kind), None)


def findings_on(fault: Fault, cases: Iterable[Case], bench: type[Bench], settings: Settings) -> Iterator[Finding]:
    kernels = {fault.variant.name: PythonKernel(fault.kernel)}
    outcomes = bench(settings, functions=kernels, watch=lambda what: alarm(SECONDS_FOR_A_KERNEL)).run(cases)
    return (finding for outcome in outcomes for finding in outcome.findings)
