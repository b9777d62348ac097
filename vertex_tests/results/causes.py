"""A library's failures by their few causes, and the settings that would state each."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from vertex_tests.results import cures
from vertex_tests.results.verdict import Status, Verdict, class_of


class Failure(NamedTuple):
    """One block of a verdict."""

    verdict: Verdict
    position: int

    @property
    def entry(self) -> dict[str, Any]:
        return self.verdict.failures[self.position]

    @property
    def described(self) -> str:
        return self.verdict.described[self.position]

    @property
    def headline(self) -> str:
        words = ", ".join(self.entry["kinds"])
        if self.entry["source"]:
            words += f" at {self.entry['source']}"
        return f"{words}, when {self.entry['when']}" if self.entry["when"] else words


class SharedCause(NamedTuple):
    words: str
    vertices: list[str]
    example: Failure
    settings: str = ""  # tables of `vertex-tests.toml`


def likely_bugs(verdicts: Sequence[Verdict]) -> list[SharedCause]:
    """The blocks that no option cures, by the line at which they go wrong."""
    lines = defaultdict[str, list[Failure]](list)
    for failure in failures_of(verdicts):
        if not failure.verdict.cures[failure.position]:
            lines[failure.entry["source"] or class_of(failure.verdict.vertex)].append(failure)
    return _largest_first([SharedCause(same[0].headline, _names(same), same[0]) for same in lines.values()])


def preconditions(verdicts: Sequence[Verdict], *, is_partial: bool = True) -> list[SharedCause]:
    """A run that `is_partial` cannot speak for a whole class."""
    failures, values = defaultdict[str, list[Failure]](list), defaultdict[tuple[str, str], list[Any]](list)
    for failure in failures_of(verdicts):
        for option, value in failure.verdict.cures[failure.position]:
            failures[option].append(failure)
            values[option, failure.verdict.vertex].append(value)
    variants = defaultdict[str, set[str]](set)
    for verdict in verdicts:
        if verdict.status is not Status.UNTESTED and not is_partial:
            variants[class_of(verdict.vertex)].add(verdict.vertex)
    causes = []
    for option, same in failures.items():
        stating = defaultdict[str, list[str]](list)
        for name in _names(same):
            stating[cures.setting(option, values[option, name])].append(name)
        tables = (f"[[vertex]]\nmatch = {_matching(names, variants)}\n{line}" for line, names in stating.items())
        causes.append(SharedCause(cures.KINDS[option].cause, _names(same), same[0], "\n".join(tables)))
    return _largest_first(causes)


def untested(verdicts: Sequence[Verdict]) -> dict[str, list[Verdict]]:
    """By their reason, without the names in which alone it may differ. The most common comes first."""
    reasons = defaultdict[str, list[Verdict]](list)
    for verdict in verdicts:
        if verdict.status is Status.UNTESTED and not verdict.regression:
            own_name = rf"(?<=__runCodelet_)\w+|(?<!\w){re.escape(verdict.vertex)}(?![\w.])"
            reasons[re.sub(own_name, "…", verdict.why)].append(verdict)
    return dict(sorted(reasons.items(), key=lambda each: -len(each[1])))


def failures_of(verdicts: Sequence[Verdict]) -> Iterator[Failure]:
    return (Failure(each, position) for each in verdicts for position in range(len(each.failures)))


def _names(failures: Sequence[Failure]) -> list[str]:
    return list(dict.fromkeys(each.verdict.vertex for each in failures))


def _largest_first(causes: list[SharedCause]) -> list[SharedCause]:
    return sorted(causes, key=lambda cause: -len(cause.vertices))


def _matching(names: Sequence[str], variants: dict[str, set[str]]) -> str:
    """A TOML string that selects just these. A class stands for its variants, if they are all among them."""
    templates = (name for name in names if name.startswith(f"{class_of(name)}<") and class_of(name) in variants)
    whole = {name for name in templates if variants[class_of(name)] <= set(names)}
    choices = dict.fromkeys(re.escape(class_of(name) if name in whole else name) for name in names)
    pattern = f"^({'|'.join(choices)})$"
    return f"'{pattern}'" if pattern.isprintable() and "'" not in pattern else json.dumps(pattern)
