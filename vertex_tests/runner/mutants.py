"""Runs a variant's cases on each mutant of its assembly."""

import zlib
from collections.abc import Sequence, Set
from dataclasses import dataclass

from vertex_tests.run import batches
from vertex_tests.run.bench import Bench, run_case
from vertex_tests.spec.cases import VertexCase
from vertex_tests.spec.findings import Outcome
from vertex_tests.spec.jobs import Case
from vertex_tests.spec.trial import Trial
from vertices.backends.protocol import HasMutants, Mutant
from vertices.errors import Unrunnable

SPARE_BUNDLES = 2_000_000  # beyond twice the kernel's most, a mutant is taken to hang


@dataclass(frozen=True)
class Mutants:
    """A share of a variant's mutants. Its outcome's details say of each whether it was killed."""

    vertex: str
    cases: Sequence[Case]
    share: int
    shares: int
    killed: Set[Mutant]  # already, by a variant that has the same code
    description = "mutants"
    weight = 0

    def replay(self) -> list[str]:
        return []


def variants_with_mutants(bench: Bench) -> list[str]:
    return [name for name, kernel in bench.kernels.items() if isinstance(kernel, HasMutants)]


@run_case.register
def _run(job: Mutants, bench: Bench) -> Outcome:
    kernel, fates = bench.kernels[job.vertex], []
    assert isinstance(kernel, HasMutants)
    kernel.bundles_run()
    # Each case, with the bundles that its checks issue. A change to any other cannot show in it.
    cases, most = list[tuple[Case, bytes]](), 0
    for case in job.cases:
        if isinstance(case, VertexCase) and isinstance(trial := bench.trial_of(case), Trial):
            bench.finish(checker := bench.start(trial), 0)
            cases.append((case, kernel.bundles_run()))
            most = max(most, sum(checker.result.bundles))
    bench.tells_history = False
    for mutant, word, bench.kernels[job.vertex] in kernel.mutants(2 * most + SPARE_BUNDLES):
        if mutant not in job.killed and zlib.crc32(ascii(mutant).encode()) % job.shares == job.share:
            fates.append((mutant, _is_killed(word, cases, bench)))
    bench.kernels[job.vertex], bench.tells_history = kernel, True
    return Outcome(details={"killed": fates})


def _is_killed(word: int, cases: list[tuple[Case, bytes]], bench: Bench) -> bool:
    """A case that kills moves to the front, because it will probably kill the next mutant too."""
    reaching = [index for index, (_, bundles) in enumerate(cases) if bundles[word]]
    for batch in (reaching[:1], reaching[1:16], reaching[16:]):
        try:
            for index, outcome in zip(batch, batches.outcomes(bench, (cases[each][0] for each in batch)), strict=False):
                if outcome.findings:
                    cases.insert(0, cases.pop(index))
                    return True
        except Unrunnable:
            return True
    return False
