"""Runs a variant's cases on each mutant of its assembly."""

import zlib
from collections.abc import Hashable, Iterator, Sequence, Set
from dataclasses import dataclass, replace
from typing import NamedTuple

from vertex_tests.generate.inputs import call_of
from vertex_tests.run.bench import Bench, run_case
from vertex_tests.spec.cases import VertexCase
from vertex_tests.spec.findings import Outcome
from vertex_tests.spec.jobs import Case
from vertex_tests.spec.trial import Trial
from vertices.backends.asm.kernels import AsmKernel
from vertices.backends.protocol import Crash
from vertices.errors import Unrunnable
from vertices.isa.encoding import Decoded
from vertices.isa.mutations import mutations
from vertices.machine.log import Endless, Stopped
from vertices.machine.tile import Tile

SPARE_BUNDLES = 2_000_000  # beyond twice the kernel's most, a mutant is taken to hang
ALWAYS_CHECKED = 32  # cases, even if the mutant's launch is the kernel's own: its reruns may yet differ


class Mutant(NamedTuple):
    source: str
    instruction: str
    change: str
    macros: str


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


class _Witness(NamedTuple):
    """A case, and what the unchanged kernel does in it."""

    trial: Trial
    launch: Hashable
    ways: bytes


@run_case.register
def _run(job: Mutants, bench: Bench) -> Outcome:
    kernel = bench.kernels[job.vertex]
    assert isinstance(kernel, AsmKernel)
    mutants = [
        each
        for each in _mutants(kernel)
        if each[0] not in job.killed and zlib.crc32(ascii(each[0]).encode()) % job.shares == job.share
    ]
    witnesses, most = _witnesses(job.cases if mutants else (), kernel, bench)
    quick = replace(kernel, most_bundles=2 * most + SPARE_BUNDLES, tells_history=False)
    bench.kernels[job.vertex], fates = quick, []
    for mutant, word, bundle in mutants:
        with kernel.image.altered(word, bundle):
            fates.append((mutant, _is_killed(word, witnesses, quick, bench)))
    bench.kernels[job.vertex] = kernel
    return Outcome(details={"killed": fates})


def _mutants(kernel: AsmKernel) -> Iterator[tuple[Mutant, int, list[Decoded]]]:
    for word in kernel.words:
        site = kernel.image.sites[word]
        for position, instruction in enumerate(site.bundle):
            source, macros = site.aux_source if position else site.source, " ".join(site.chain.split())
            for change, mutated in mutations(instruction):
                bundle = [*site.bundle[:position], mutated, *site.bundle[position + 1 :]]
                yield Mutant(source, site.text, change, macros), word, bundle


def _witnesses(cases: Sequence[Case], kernel: AsmKernel, bench: Bench) -> tuple[list[_Witness], int]:
    """And the most bundles that any took."""
    witnesses, most = [], 0
    for case in cases:
        if isinstance(case, VertexCase):
            trial = bench.stage(case.variant, call_of(case), case.placement, case.order)
            kernel.image.forget_ways()
            launch, bundles = _observed(trial, kernel, bench)
            witnesses.append(_Witness(trial, launch, kernel.image.ways.tobytes()))
            most = max(most, bundles)
    return witnesses, most


def _observed(trial: Trial, kernel: AsmKernel, bench: Bench) -> tuple[Hashable, int]:
    """All of one launch that a check could see; and its bundles."""
    tile = Tile(trial.call, trial.addresses, bench.device_for(kernel), bench.settings.over_read)
    try:
        with bench.watch(trial.variant.name):
            kernel.launch(tile, trial.order)
    except (Stopped, Endless, Crash, Unrunnable):
        return None, 0
    results = [zlib.crc32(tile.bytes[low:high]) for _, (low, high) in tile.output_extents()]
    unset = [read.bit for read in tile.unset_reads]
    seen = (tile.path, hash(tile.log.packed), tile.invalid_operations, len(tile.faults), hash(tile.program))
    return (*seen, *results, *unset, repr(tile.states)), sum(tile.bundles)


def _is_killed(word: int, witnesses: list[_Witness], kernel: AsmKernel, bench: Bench) -> bool:
    """A case that kills moves to the front, because it will probably kill the next mutant too."""
    reaching = (index for index, witness in enumerate(witnesses) if witness.ways[word])
    for count, index in enumerate(reaching):
        trial, launch, _ = witnesses[index]
        if count >= ALWAYS_CHECKED and _observed(trial, kernel, bench)[0] == launch:
            continue
        try:
            if not bench.check(trial)[0].findings:
                continue
        except Unrunnable:
            pass
        witnesses.insert(0, witnesses.pop(index))
        return True
    return False
