"""Asks a variant's kernel what has run, once its cases are done."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

from vertex_tests.run.bench import Bench, run_case
from vertex_tests.spec.findings import Outcome
from vertex_tests.spec.jobs import Case, Job


@dataclass(frozen=True)
class Survey:
    """It travels as a case does, but is not counted as one."""

    vertex: str
    description = "coverage"
    weight = 0

    def replay(self) -> list[str]:
        return []


def surveyed(job: Job) -> Job:
    def cases(job: Job) -> Iterator[Case]:
        yield from job.cases()
        yield Survey(job.name)

    return replace(job, cases=partial(cases, job))


@run_case.register
def _run(case: Survey, bench: Bench) -> Outcome:
    kernel = bench.kernels[case.vertex]
    return Outcome(coverage=kernel.coverage() if bench.settings.coverage or kernel.traits.has_history else {})
