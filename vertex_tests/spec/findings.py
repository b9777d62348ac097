"""What a check has to say about a case."""

import dataclasses
from collections.abc import Mapping, Sequence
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
# These show in a launch whatever its results are, so a wrong value cannot hide them.
BEFORE_VALUES = ("overrun", "input-written", "misaligned", "bank-conflict", "crash", "timeout")


def _hidden(default: Any) -> Any:
    """A field that only the run itself needs."""
    return dataclasses.field(default=default, compare=False, repr=False)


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
    cause: str | None = _hidden(None)  # what it is grouped by, if not its line
    cure: tuple[str, int] | None = _hidden(None)  # a setting that may allow it
    hint: str = _hidden("")  # a change to the code that may be its cure
    also_at: str | None = _hidden(None)  # the line that has stored the last of its wrong elements
    is_harmless: bool = _hidden(False)  # of a crash or a timeout: it has done nothing to its process

    @property
    def is_fatal(self) -> bool:
        return self.kind in ("crash", "timeout") and not self.is_harmless

    @property
    def key(self) -> str:
        """What a baseline knows it by."""
        return f"{self.kind} of {self.field}" if self.field else self.kind

    @property
    def block(self) -> str:
        return self.cause or self.source or f"{self.kind} of {self.field}"

    def reported(self) -> dict[str, Any]:
        return {each.name: getattr(self, each.name) for each in dataclasses.fields(self) if each.compare}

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
    assumes: str = ""  # in dropping a draw
    printed: str = ""
    timings: tuple[Timing, ...] = ()
    inputs: str = ""  # of a failure: each that is a single number
    lengths: Mapping[str, Sequence[int]] = field(default_factory=dict)  # of a failure: each operand's rows
    is_skipped: bool = False
    is_complete: bool = False  # its launch has finished, and nothing in it was so wrong that anything may follow
    cases: int = 1  # that it stands for: passes with nothing to tell may be folded into one
    coverage: Coverage = field(default_factory=dict)  # of a survey
    measures: dict[str, int] = field(default_factory=dict)  # added up over a variant's cases
    reads_past: dict[str, int] = field(default_factory=dict)  # by how many bytes each operand was over-read
    line_counts: Sequence[tuple[str, str, int]] = ()  # with --report: each bundle, and how often it was issued
    details: dict[str, Any] = field(default_factory=dict)
    follow_ups: list[tuple[Case, "Outcome"]] = field(default_factory=list)  # further cases that it led to
    proposed: list[Case] = field(default_factory=list)  # by a search: cases that are yet to be run
    microseconds: float = 0  # of a probe: what it has cost, by a model, so that a budget lasts equally long each time
    work: int = 0  # of a probe: its operands' elements, or 0 if it has stored nothing
    snapshot: Snapshot | None = None  # with --save-failures, the trial that failed

    @property
    def is_fatal(self) -> bool:
        """Whether it may have harmed its process."""
        return any(finding.is_fatal for finding in self.findings)
