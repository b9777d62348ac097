"""Runs a variant's cases on each mutant of its assembly."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice

from vertex_tests.run.bench import Bench, run_case
from vertex_tests.spec.findings import Outcome
from vertex_tests.spec.jobs import Case
from vertices.backends.asm.kernels import AsmKernel
from vertices.errors import Unrunnable
from vertices.isa.encoding import Decoded
from vertices.isa.mutations import mutations

BUNDLES_FOR_A_CASE = 2_000_000  # beyond which a mutant is taken to hang, if the kernel itself needs no more


@dataclass(frozen=True)
class Mutants:
    """A share of a variant's mutants. Its outcome's details say of each whether it was killed."""

    vertex: str
    cases: Sequence[Case]
    share: int
    shares: int
    description = "mutants"
    weight = 0

    def replay(self) -> list[str]:
        return []


@run_case.register
def _run(job: Mutants, bench: Bench) -> Outcome:
    kernel, cases, killed = bench.kernels[job.vertex], list(job.cases), []
    assert isinstance(kernel, AsmKernel)
    quick = replace(kernel, most_bundles=BUNDLES_FOR_A_CASE, traits=replace(kernel.traits, has_history=False))
    bench.kernels[job.vertex] = quick
    if any(outcome.findings for outcome in bench.run(cases)):
        bench.kernels[job.vertex] = replace(quick, most_bundles=kernel.most_bundles)
    has_run = kernel.image.ways.copy()
    for word, position, change, bundle in islice(_mutants(kernel), job.share, None, job.shares):
        site = kernel.image.sites[word]
        with kernel.image.altered(word, bundle):
            is_killed = bool(has_run[word]) and _is_killed(cases, bench)
        source = site.aux_source if position else site.source
        killed.append(((source, site.text, change, " ".join(site.chain.split())), is_killed))
    bench.kernels[job.vertex] = kernel
    return Outcome(details={"killed": killed})


def _mutants(kernel: AsmKernel) -> Iterator[tuple[int, int, str, list[Decoded]]]:
    for word in kernel.words:
        bundle = kernel.image.sites[word].bundle
        for position, instruction in enumerate(bundle):
            for change, mutated in mutations(instruction):
                yield word, position, change, [*bundle[:position], mutated, *bundle[position + 1 :]]


def _is_killed(cases: list[Case], bench: Bench) -> bool:
    """A case that kills moves to the front, because it will probably kill the next mutant too."""
    for index, case in enumerate(cases):
        try:
            if not bench.outcome_of(case).findings:
                continue
        except Unrunnable:
            pass
        cases.insert(0, cases.pop(index))
        return True
    return False
