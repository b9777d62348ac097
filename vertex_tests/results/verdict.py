"""What a run has found out about one variant: its row of the ledger, and what stands behind that."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from vertex_tests.spec.reasons import HeldAgainst, Reason, Untestable


class Status(StrEnum):
    PASSED = "passed"
    FAILED = "failed"
    XFAILED = "xfailed"
    UNTESTED = "untested"


@dataclass
class Verdict:
    """It is plain data, because it is remembered, and because pytest's workers send it to their controller."""

    vertex: str
    status: Status
    by: HeldAgainst | None = None
    why: str = ""
    asides: list[str] = field(default_factory=list)  # the end of `why`, which holds whatever its status
    reason: Reason | None = None  # if it is untested
    values: bool = False  # its outputs were compared with something else
    assumes: list[str] = field(default_factory=list)
    remembered: bool = False
    regression: str = ""  # what has become worse since the baseline
    is_known: bool = False  # only the baseline accepts its findings, or that it is untested
    is_partial: bool = False  # --fail-fast has ended it, so neither a baseline nor the store may take it
    file: str = ""  # that holds it, in a library
    findings: dict[str, Any] = field(default_factory=dict)  # and their calls, as `known.record_of` gives them
    record: dict[str, Any] = field(default_factory=dict)  # what a baseline keeps of it

    cases: dict[str, int] = field(default_factory=dict)  # how many passed, failed, were skipped or xfailed
    elements: int = 0
    unconstrained: int = 0
    unchecked: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)  # its counts under --report, and how far it reads
    met_rules: list[str] = field(default_factory=list)
    coverage: list[tuple[str, int, str, bool]] = field(default_factory=list)  # file, line, way, and whether it ran
    cycles: dict[str, int] = field(default_factory=dict)  # by size
    issued: dict[str, int] = field(default_factory=dict)  # by `file:line`, in the calls whose cycles were counted

    failures: list[dict[str, Any]] = field(default_factory=list)  # each block, as in the JSON report
    described: list[str] = field(default_factory=list)  # and for a reader
    cures: list[list[tuple[str, Any]]] = field(default_factory=list)  # of each block
    saved: list[str] = field(default_factory=list)  # the files of --save-failures

    @staticmethod
    def untested(vertex: str, obstacle: Untestable) -> "Verdict":
        return Verdict(vertex, Status.UNTESTED, why=" ".join(str(obstacle).split()), reason=obstacle.reason)

    @staticmethod
    def of_plain(data: dict[str, Any]) -> "Verdict":
        by, reason = data["by"] and HeldAgainst(data["by"]), data["reason"] and Reason(data["reason"])
        typed: dict[str, Any] = {"status": Status(data["status"]), "by": by, "reason": reason}
        return Verdict(**data | typed)

    def plain(self) -> dict[str, Any]:
        return dict(vars(self))

    @property
    def case_count(self) -> int:
        return sum(self.cases.values())

    @property
    def fails(self) -> bool:
        return self.status is Status.FAILED or bool(self.regression)

    @property
    def has_faults(self) -> bool:
        """That no waiver expects, whether the baseline knows them or not."""
        return bool(self.failures) or (self.is_known and self.status is Status.XFAILED)

    @property
    def is_left_open(self) -> bool:
        """Untested, and no baseline knows that."""
        return self.status is Status.UNTESTED and not (self.is_known or self.regression)

    @property
    def lacks_values(self) -> bool:
        return self.status is Status.PASSED and not self.values

    @property
    def could_have_values(self) -> bool:
        """As one that has not changed since the revision could not."""
        return self.lacks_values and self.by is not HeldAgainst.REVISION

    def row(self) -> dict[str, Any]:
        """Of the JSON report's ledger."""
        return {
            "vertex": self.vertex,
            "status": self.status,
            "by": self.by,
            "why": self.why or None,
            "values": self.values,
            "assumes": self.assumes,
            "cycles": self.cycles or None,
            "remembered": self.remembered,
        }


def class_of(vertex: str) -> str:
    return vertex.partition("<")[0].partition("___")[0]
