"""A whole run's verdict: the summary, what it did not check, and the JSON report."""

import json
import shutil
import tempfile
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from vertex_tests.results import files
from vertex_tests.results.coverage import as_lcov, never_run
from vertex_tests.results.tally import Tally
from vertices.machine.coverage import Coverage, Spot, merge

SCHEMA = 1
LEAST_FOR_BIAS = 2000  # elements


@dataclass
class Digest:
    """What a report needs of a job, as plain data: pytest's workers send it to their controller."""

    name: str
    statuses: dict[str, int]
    elements: int = 0
    unconstrained: int = 0
    unchecked: list[str] = field(default_factory=list)
    met_rules: list[str] = field(default_factory=list)
    coverage: list[tuple[str, int, str, bool]] = field(default_factory=list)

    @staticmethod
    def of(tally: Tally) -> "Digest":
        if tally.measures.get("tested_for_bias", LEAST_FOR_BIAS) < LEAST_FOR_BIAS:
            tally.unchecked["bias, in variants whose cases have too few results that are rounded just once"] = None
        return Digest(
            tally.name,
            dict(tally.statuses),
            tally.elements,
            tally.unconstrained,
            list(tally.unchecked),
            list(tally.met_rules),
            [(*spot, has_run) for spot, has_run in tally.coverage.items()],
        )


class Report:
    def __init__(self, unchecked: Iterable[str] = (), undefined: Iterable[str] = ()) -> None:
        self.statuses: Counter[str] = Counter()
        self.variants: dict[str, None] = {}
        self.elements = self.unconstrained = 0
        self.unchecked = dict.fromkeys(unchecked)
        self.undefined = list(undefined)  # variants of the table for which the user's files have no kernel
        self.met_rules: set[str] = set()
        self.failures: list[dict[str, Any]] = []
        self.unmet_rules: list[str] = []
        self._coverage: Coverage = {}
        self._separator = ""
        self._entries = tempfile.TemporaryFile("w+", encoding="utf-8")  # noqa: SIM115

    def add(self, digest: Digest, entries: Iterable[str]) -> None:
        self.variants[digest.name] = None
        self.statuses.update(digest.statuses)
        self.elements += digest.elements
        self.unconstrained += digest.unconstrained
        self.unchecked |= dict.fromkeys(digest.unchecked)
        self.met_rules.update(digest.met_rules)
        merge(self._coverage, {Spot(file, line, way): has_run for file, line, way, has_run in digest.coverage})
        for entry in entries:
            self._entries.write(self._separator + entry.rstrip())
            self._separator = ",\n"

    @property
    def failed(self) -> bool:
        return bool(self.statuses["failed"] or self.unmet_rules)

    def summary(self) -> str:
        counts = [f"{self.statuses[status]} {status}" for status in ("passed", "failed")]
        counts += [f"{self.statuses[status]} {status}" for status in ("skipped", "xfailed") if self.statuses[status]]
        return (
            f"{counted(self.statuses.total(), 'case')} of {counted(len(self.variants), 'variant')}: {', '.join(counts)}"
        )

    def closing_lines(self) -> list[str]:
        lines = self._notes()
        if self.statuses["skipped"]:
            lines.append(
                f"{counted(self.statuses['skipped'], 'case')}, skipped after a crash, a timeout or a debugger's stop"
                + ", or as too large" * any(line.startswith("the largest sizes") for line in self.unchecked)
            )
        if self.unconstrained:
            lines.append(
                f"{self.unconstrained} of {self.elements} elements are unconstrained, because they may become NaN"
                " or their bound is too wide to say anything"
            )
        if self.undefined:
            some = ", ".join(self.undefined[:3]) + ", …" * (len(self.undefined) > 3)
            lines.append(
                f"{counted(len(self.undefined), 'variant')} of the table, which the files do not define: {some}"
            )
        return [*(f"not checked: {line}" for line in lines), *(f"FAILED {rule}" for rule in self.unmet_rules)]

    def _notes(self) -> list[str]:
        return [*self.unchecked, *never_run(self._coverage)]

    def write_lcov(self, path: str) -> None:
        with files.replacing(path) as file:
            file.writelines(as_lcov(self._coverage))

    def write_json(self, path: str, extras: Mapping[str, Any]) -> None:
        counts = {status: self.statuses[status] for status in ("failed", "skipped", "xfailed")}
        head = {
            "schema": SCHEMA,
            "summary": {"cases": self.statuses.total(), **counts},
            "not_checked": {
                "skipped": self.statuses["skipped"],
                "elements": self.elements,
                "unconstrained": self.unconstrained,
                "undefined_variants": self.undefined,
                "notes": self._notes(),
            },
            "unmet_xfail": self.unmet_rules,
            "failures": self.failures,
            **extras,
        }
        self._entries.seek(0)
        with files.replacing(path) as file:
            file.write(json.dumps(head, indent=1).removesuffix("\n}") + ',\n "cases": [\n')
            shutil.copyfileobj(self._entries, file)
            file.write("\n]}\n")

    def __enter__(self) -> "Report":
        return self

    def __exit__(self, *exception: object) -> None:
        self._entries.close()


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}" + "s" * (count != 1)
