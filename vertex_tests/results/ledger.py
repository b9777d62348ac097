"""The ledger: a row for each vertex, and what a terminal shows of them."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import Any

from vertex_tests.results.report import Digest, counted
from vertices.text import some_of

STATUSES = ("passed", "failed", "xfailed", "untested")
_MARKS = {"failed": "FAIL", "untested": "untested", "xfailed": "xfail", "passed": "ok"}  # the first that applies


@dataclass
class Row:
    vertex: str
    status: str
    by: str | None = None
    why: str = ""
    cycles: dict[str, int] = field(default_factory=dict)  # by size
    remembered: bool = False
    digest: Digest = field(default_factory=lambda: Digest("", {}))
    issued: dict[str, int] = field(default_factory=dict)  # by `file:line`, in the calls whose cycles were counted
    notes: list[str] = field(default_factory=list)
    failures: list[dict[str, Any]] = field(default_factory=list)
    described: list[str] = field(default_factory=list)  # its failures, for a reader
    has_regressed: bool = False  # against a baseline

    @property
    def cases(self) -> int:
        return sum(self.digest.statuses.values())

    @property
    def lacks_values(self) -> bool:
        return self.status == "passed" and bool(self.why)

    @property
    def fails(self) -> bool:
        return self.status == "failed" or self.has_regressed

    def for_a_report(self) -> Digest:
        """Which counts only the cases that were run this time."""
        return replace(self.digest, name=self.vertex, statuses={} if self.remembered else self.digest.statuses)

    def entry(self) -> dict[str, Any]:
        """For the JSON report."""
        entry = {key: getattr(self, key) for key in ("vertex", "status", "by", "why", "cycles", "remembered")}
        return entry | {"why": self.why or None, "cycles": self.cycles or None}


def by_class(rows: Sequence[Row]) -> Iterator[str]:
    """A line for each class, and below it the reasons of its variants."""
    classes = [(name, list(same)) for name, same in groupby(sorted(rows, key=_class_of), _class_of)]
    width = min(max((len(name) for name, _ in classes), default=0), 40)
    for name, same in classes:
        statuses = Counter(row.status for row in same)
        mark = "FAIL" if any(row.fails for row in same) else next(_MARKS[each] for each in _MARKS if statuses[each])
        parts = [f"{statuses[status]} {status}" for status in STATUSES if statuses[status]]
        if judges := sorted({row.by for row in same if row.by and row.status != "untested"}):
            parts += [f"by its {' and its '.join(judges)}", counted(sum(row.cases for row in same), "case")]
        remembered = sum(row.remembered for row in same)
        parts += ["remembered" if remembered == len(same) else f"{remembered} remembered"] * bool(remembered)
        yield f"{mark:<8} {name:<{width}}  {', '.join(parts)}"
        reasons = dict[str, list[str]]()
        for row in (each for each in same if each.why and not each.described):
            reasons.setdefault(row.why, []).append(row.vertex)
        for why, vertices in list(reasons.items())[:8]:
            yield f"{'':<10} " + f"{some_of(vertices, 2)}: " * (vertices != [name]) + why
        yield from [f"{'':<10} and {len(reasons) - 8} more reasons, which --json and --html give"] * (len(reasons) > 8)


def totals(rows: Sequence[Row]) -> str:
    statuses, remembered = Counter(row.status for row in rows), sum(row.remembered for row in rows)
    counts = [f"{statuses[status]} {status}" for status in STATUSES if statuses[status] or status in STATUSES[:2]]
    return (
        f"{len(rows)} {'vertex' if len(rows) == 1 else 'vertices'}: {', '.join(counts)}"
        + f"; {remembered} remembered" * bool(remembered)
    )


def _class_of(row: Row) -> str:
    return row.vertex.partition("<")[0].partition("___")[0]
