"""A job is run piece by piece. Any process may take the next piece, and makes its cases itself."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from vertex_tests.results.expected_failures import Rules
from vertex_tests.run import batches
from vertex_tests.run.bench import Bench
from vertex_tests.run.workload import Workload
from vertex_tests.spec.findings import Outcome
from vertex_tests.spec.jobs import Case
from vertices.backends.protocol import HasCoverage, Kernel
from vertices.machine.coverage import Coverage

HEAVIEST = 2**19  # a piece's cases together, so that processes finish at about the same time


class Piece(NamedTuple):
    source: Iterable[Case]
    token: int  # tells the source from all others
    number: int
    part: slice = slice(0, None)  # of its cases
    workload: Workload = Workload()  # of the job's earlier pieces
    wants_coverage: bool = False
    lists_passes: bool = True
    rules: Rules = Rules()

    def cases(self) -> list[Case]:
        return next(islice(cut(self.source), self.number, None), [])[self.part]


class Answer(NamedTuple):
    results: list[tuple[Case, Outcome]]  # up to the first that is fatal
    workload: Workload
    coverage: Coverage
    is_last: bool = False  # of its source
    stops: bool = False  # the job


def cut(cases: Iterable[Case]) -> Iterator[list[Case]]:
    piece, weight = list[Case](), 0
    for case in cases:
        piece.append(case)
        if len(piece) == batches.BATCH or (weight := weight + case.weight) >= HEAVIEST:
            yield piece
            piece, weight = [], 0
    if piece:
        yield piece


class Answerer:
    """It keeps its place in the last source, because the next piece is usually a later one of that."""

    def __init__(self, bench: Bench, announce: batches.Announce = lambda position: None) -> None:
        self._bench, self._announce, self._token, self._number = bench, announce, -1, 0

    def answer(self, piece: Piece) -> Answer:
        if piece.token != self._token or piece.number < self._number:
            self._token, self._number, self._uncut = piece.token, 0, cut(piece.source)
            self._next = next(self._uncut, [])
        while self._number <= piece.number:
            cases, self._next, self._number = self._next[piece.part], next(self._uncut, []), self._number + 1
        bench = self._bench
        bench.workload, bench.rules = piece.workload, piece.rules
        kernel = bench.kernels.get(cases[0].vertex) if cases and piece.wants_coverage else None
        _coverage_of(kernel)  # which clears it
        results = list(zip(cases, batches.outcomes(bench, cases, self._announce, piece.rules), strict=False))
        stops = bench.has_debugged or any(piece.rules.ends_the_job(case, outcome) for case, outcome in results[-1:])
        results = results if piece.lists_passes else _folded(results)
        return Answer(results, bench.workload, _coverage_of(kernel), not self._next, stops)


def _coverage_of(kernel: Kernel | None) -> Coverage:
    return kernel.coverage() if isinstance(kernel, HasCoverage) else Coverage()


def _folded(results: list[tuple[Case, Outcome]]) -> list[tuple[Case, Outcome]]:
    folded, total = list[tuple[Case, Outcome]](), None
    for case, outcome in results:
        is_plain = not (
            outcome.findings
            or outcome.is_skipped
            or outcome.printed
            or outcome.timings
            or outcome.measures
            or outcome.details
        )
        if is_plain and total and outcome.unchecked == total.unchecked:
            total.cases += 1
            total.elements += outcome.elements
            total.unconstrained += outcome.unconstrained
            for name, count in outcome.reads_past.items():
                total.reads_past[name] = max(count, total.reads_past.get(name, 0))
        else:
            folded.append((case, outcome))
            total = outcome if is_plain else None
    return folded
