"""What a check has to say about a case."""

import dataclasses
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, NamedTuple

from vertex_tests.spec.jobs import Case
from vertex_tests.spec.trial import Snapshot
from vertices.machine.coverage import Coverage

KINDS = (
    "mismatch",
    "overrun",
    "over-read",
    "input-written",
    "race",
    "misaligned",
    "bank-conflict",
    "uninitialised",
    "unwritten",
    "fp-exception",
    "undefined",
    "crash",
    "timeout",
)


@dataclass(frozen=True)
class Finding:
    """One fault. Whatever does not apply to its kind is None."""

    kind: str
    field: str | None
    message: str
    row: int | None = None
    offset: int | None = None  # in bytes, from the start of the operand or row
    worker: int | None = None
    source: str | None = None  # file:line
    vertex: str | None = None  # within an operation, the variant that was running
    _: KW_ONLY
    cause: str | None = dataclasses.field(
        default=None, compare=False, repr=False
    )  # what it is grouped by, if not its line
    cure: tuple[str, int] | None = dataclasses.field(
        default=None, compare=False, repr=False
    )  # a setting that may allow it

    @property
    def block(self) -> str:
        return self.cause or self.source or f"{self.kind} of {self.field}"

    def reported(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name not in ("cause", "cure")}

    def __str__(self) -> str:
        return f"{self.kind}: {self.message}"


class Timing(NamedTuple):
    """The cycles of one call."""

    cycles: int
    heading: str  # the variant, the device, and how they were found
    label: str  # the size, as it is typed
    size: tuple[int, ...]
    per_element: float | None = None  # in the steady state
    share: float = 0  # of the matrix unit's peak


@dataclass
class Outcome:
    """A case's findings, and what it has to add to the report."""

    findings: list[Finding] = field(default_factory=list)
    elements: int = 0  # judged by the oracle
    unconstrained: int = 0  # of those, how many would have passed with any value
    unchecked: tuple[str, ...] = ()
    printed: str = ""
    timings: tuple[Timing, ...] = ()
    inputs: str = ""  # of a failure: each that is a single number
    is_skipped: bool = False
    cases: int = 1  # that it stands for: passes with nothing to tell may be folded into one
    coverage: Coverage = field(default_factory=dict)  # of a survey
    measures: dict[str, int] = field(default_factory=dict)  # added up over a variant's cases
    reads_past: dict[str, int] = field(default_factory=dict)  # by how many bytes each operand was over-read
    line_counts: Sequence[tuple[str, str, int]] = ()  # with --report: each bundle, and how often it was issued
    details: dict[str, Any] = field(default_factory=dict)
    follow_ups: list[tuple[Case, "Outcome"]] = field(default_factory=list)  # further cases that it led to
    microseconds: float = 0  # of a probe: what it has cost, by a model, so that a budget lasts equally long each time
    snapshot: Snapshot | None = None  # with --save-failures, the trial that failed

    @property
    def is_fatal(self) -> bool:
        """After a crash or a hang, the variant's later cases are skipped."""
        return any(finding.kind in ("crash", "timeout") for finding in self.findings)
