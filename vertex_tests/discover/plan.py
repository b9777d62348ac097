"""What discovery gives the runner: the variants to be judged, and where their kernels are."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from vertex_tests.options.declaration import Options
from vertex_tests.results.expected_failures import Rules
from vertex_tests.results.report import Preface
from vertex_tests.run.schedule import Event
from vertex_tests.run.session import Session
from vertex_tests.run.store import Store
from vertex_tests.spec.jobs import Job
from vertex_tests.spec.reasons import Untestable
from vertex_tests.spec.request import Request
from vertex_tests.spec.variant import Variant

Drive = Callable[[Session, Sequence[Job]], Iterable[Event]]


class Prepared(NamedTuple):
    job: Job
    request: Request
    variant: Variant | None = None  # an operation has none
    notes: Sequence[str] = ()
    unchecked: Sequence[str] = ()


@dataclass(frozen=True, eq=False)
class Subject:
    """What gets a row of the ledger."""

    name: str
    given: Options
    rules: Rules
    prepare: Callable[[Session], Prepared] | Untestable  # which may raise that too
    basis: Any = None  # all that its verdict depends on, apart from the options. None if that is not known.
    is_remembered: bool = False  # that it cannot be tested
    file: str = ""  # that holds it, in a library


@dataclass(frozen=True)
class Plan:
    given: Options
    subjects: Sequence[Subject]
    session_for: Callable[[Subject], AbstractContextManager[Session]]
    files_read: Callable[[], Iterable[str]]  # so far
    preface: Preface = field(default_factory=Preface)
    is_a_library: bool = False  # each subject has files of its own. Otherwise all share one session.
    is_a_matrix: bool = False  # its jobs are default matrices, as far as no option fixes their cases
    store: Store | None = None
    # For a name and a file in a baseline: why the run lacks it, if it should have had it.
    why_lost: Callable[[str, str], Untestable | None] = lambda name, file: None
    drive: Drive | None = None  # in place of just running the jobs
    cases: int | None = None  # how many there are, if that is known
    extras: dict[str, Any] = field(default_factory=dict)  # that its drive adds to the JSON report
