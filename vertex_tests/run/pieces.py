"""A job is run piece by piece, and any process may take the next piece."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from vertex_tests.run import batches
from vertex_tests.run.bench import Bench
from vertex_tests.run.effort import Effort
from vertex_tests.spec.findings import Outcome
from vertex_tests.spec.jobs import Case
from vertices.machine.coverage import Coverage

HEAVIEST = 2**19  # a piece's cases together, so that processes finish at about the same time


class Piece(NamedTuple):
    cases: list[Case]
    effort: Effort  # of the job's earlier pieces
    wants_coverage: bool


class Answer(NamedTuple):
    outcomes: list[Outcome]  # up to the first that is fatal
    effort: Effort
    coverage: Coverage


def cut(cases: Iterable[Case]) -> Iterator[list[Case]]:
    piece, weight = list[Case](), 0
    for case in cases:
        piece.append(case)
        if len(piece) == batches.BATCH or (weight := weight + case.weight) >= HEAVIEST:
            yield piece
            piece, weight = [], 0
    if piece:
        yield piece


def answered(bench: Bench, piece: Piece, announce: batches.Announce = lambda position: None) -> Answer:
    bench.effort, kernel = piece.effort, bench.kernels.get(piece.cases[0].vertex)
    outcomes = list(batches.outcomes(bench, piece.cases, announce))
    coverage = kernel.coverage() if kernel else {}  # in any case, so that the next piece starts from none
    return Answer(outcomes, bench.effort, coverage if piece.wants_coverage else {})
