"""A block: the cases of a variant that first go wrong at one line. It is what a report shows of a failure."""

import textwrap
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from vertex_tests.results.cures import Cure
from vertex_tests.spec.findings import Finding, Outcome
from vertex_tests.spec.jobs import Case
from vertices.text import printable

MOST_KEPT = 100_000  # cases


@dataclass(frozen=True)
class Explanation:
    when: str | None = None  # a Python expression that holds in every case
    rows: Sequence[tuple[str, str]] = ()  # for the reader: a label and a text
    cures: Sequence[Cure] = ()  # under all of which the block has gone away


@dataclass
class Block:
    name: str  # its line, or what stands for one
    least: Case
    outcome: Outcome  # of that
    count: int = 0
    cases: list[Case] = field(default_factory=list)
    kinds: dict[str, None] = field(default_factory=dict)
    sources: Counter[str] = field(default_factory=Counter)  # where an access is missing, its neighbours have many
    keys: set[str] = field(default_factory=set)
    allowances: Counter[str] = field(default_factory=Counter)  # the most that any finding has asked of a setting
    hints: Counter[str] = field(default_factory=Counter)
    explanation: Explanation = Explanation()
    also_at: set[str] = field(default_factory=set)  # other lines that store wrong values in the same calls
    joined: set[str] = field(default_factory=set)  # the names of the blocks that it has taken in

    def add(self, case: Case, outcome: Outcome) -> None:
        self.count += 1
        if self.count <= MOST_KEPT:
            self.cases.append(case)
        if case.weight < self.least.weight and "timeout" not in self.kinds:  # only the first hang had all its time
            self.least, self.outcome = case, outcome
        self.kinds |= dict.fromkeys(finding.kind for finding in outcome.findings)
        self.sources.update(finding.source for finding in self._first(outcome) if finding.source)
        self.also_at.update(each.also_at for each in self._first(outcome) if each.also_at)
        self.hints.update(each.hint for each in self._first(outcome) if each.hint)
        self.keys.update(finding.key for finding in outcome.findings)
        for setting, value in (each.cure for each in outcome.findings if each.cure):
            self.allowances[setting] = max(value, self.allowances[setting])

    @property
    def source(self) -> str | None:
        return self._first(self.outcome)[0].source or next(iter(self.sources), None)

    @property
    def hint(self) -> str:
        """One that most of its cases bear out."""
        return next((hint for hint, count in self.hints.items() if count > self.count / 2), "")

    @property
    def names(self) -> set[str]:
        return {self.name, *self.joined}

    def take_in(self, other: "Block") -> None:
        if other.least.weight < self.least.weight:
            self.least, self.outcome = other.least, other.outcome
        self.count += other.count
        self.cases += other.cases
        self.kinds |= other.kinds
        self.sources.update(other.sources)
        self.joined |= other.names
        self.also_at |= other.also_at
        self.keys |= other.keys
        self.allowances |= other.allowances
        self.hints += other.hints

    def entry(self, replay: str) -> dict[str, Any]:
        """For the JSON report."""
        (first,) = self._first(self.outcome)
        return {
            "vertex": self.least.vertex,
            "kinds": list(self.kinds),
            "field": first.field,
            "source": self.source,
            "cases": self.count,
            "when": self.explanation.when,
            "suggestion": [word for cure in self.explanation.cures for word in cure.words] or None,
            "replay": replay,
        }

    def described(self, replay: str) -> str:
        heading = " ".join(word if len(word) < 60 else f"{word[:50]}…" for word in self.least.description.split())
        rows = [(finding.kind, finding.message) for finding in self.outcome.findings]
        if self.outcome.inputs:
            rows.append(("inputs", self.outcome.inputs))
        rows += self.explanation.rows
        if self.hint and not self.explanation.cures:
            rows.append(("advice", self.hint))
        rows.append(("replay", replay))
        width = max(len(label) for label, _ in rows) + 2
        lines = [f"FAILED {self.least.vertex}  {heading}"]
        lines += [f"  {label:<{width}}" + textwrap.indent(text, " " * (width + 2)).lstrip() for label, text in rows]
        if self.count > 1:
            more = (
                "1 more case of this variant fails"
                if self.count == 2
                else f"{self.count - 1} more cases of this variant fail"
            )
            lines.append(f"  and {more} the same way; this is the smallest")
        return printable("\n".join(lines))

    def _first(self, outcome: Outcome) -> list[Finding]:
        return [finding for finding in outcome.findings if finding.block in self.names][:1]


def joined(blocks: Iterable[Block]) -> list[Block]:
    """One wrong value may be stored by a loop and by its tail. The tail's block is then that of the short calls."""
    kept = list[Block]()
    for block in sorted(blocks, key=lambda each: -each.count):
        if same := next((each for each in kept if _are_of_one_cause(each, block)), None):
            same.take_in(block)
        else:
            kept.append(block)
    return kept


def _are_of_one_cause(one: Block, other: Block) -> bool:
    """A wrong choice may store what it should not, and leave out what it should store."""
    are_wrong_values = one.kinds.keys() == other.kinds.keys() == {"mismatch"}
    if are_wrong_values and one.source and one.source == other.source:
        return True
    return bool(one.also_at & other.names or other.also_at & one.names)
