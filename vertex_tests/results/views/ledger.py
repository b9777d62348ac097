"""The ledger as a terminal shows it."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby

from vertex_tests.results.verdict import Status, Verdict
from vertices.text import counted, some_of

MOST_REASONS = 8  # below one class
WIDEST_NAME = 40


def mark_of(verdicts: Sequence[Verdict]) -> str:
    """The worst that applies."""
    statuses = {each.status for each in verdicts}
    if any(each.fails for each in verdicts):
        return "FAIL"
    if Status.UNTESTED in statuses:
        return "untested"
    if Status.XFAILED in statuses:
        return "xfail"
    return "memory" if any(each.lacks_values for each in verdicts) else "ok"


def by_class(verdicts: Sequence[Verdict]) -> Iterator[str]:
    """A line for each class, and below it the reasons of its variants."""
    classes = [(name, list(same)) for name, same in groupby(sorted(verdicts, key=class_of), class_of)]
    width = min(max((len(name) for name, _ in classes), default=0), WIDEST_NAME)
    for name, same in classes:
        yield f"{mark_of(same):<8} {name:<{width}}  {', '.join(_counts(same))}"
        yield from (f"{'':<10} {line}" for line in _reasons(name, same))


def _counts(verdicts: Sequence[Verdict]) -> Iterator[str]:
    yield from _by_status(verdicts)
    if judges := sorted({each.by for each in verdicts if each.by and each.values}):
        yield f"by its {' and its '.join(judges)}"
    if cases := sum(each.case_count for each in verdicts):
        yield counted(cases, "case")
    if remembered := sum(each.remembered for each in verdicts):
        yield "remembered" if remembered == len(verdicts) else f"{remembered} remembered"


def _by_status(verdicts: Sequence[Verdict], always: Sequence[Status] = ()) -> Iterator[str]:
    statuses = Counter(each.status for each in verdicts if not each.lacks_values)
    for status in Status:
        if statuses[status] or status in always:
            yield f"{statuses[status]} {status}"
        if status is Status.PASSED and (lacking := sum(each.lacks_values for each in verdicts)):
            yield f"{lacking} passed without values"


def _reasons(name: str, verdicts: Sequence[Verdict]) -> Iterator[str]:
    reasons = dict[str, list[str]]()
    for verdict in verdicts:
        if verdict.why and not verdict.described:
            reasons.setdefault(verdict.why, []).append(verdict.vertex)
        if verdict.assumes:
            reasons.setdefault(f"assumes {'; '.join(verdict.assumes)}", []).append(verdict.vertex)
        if verdict.remarks:
            reasons.setdefault(", ".join(verdict.remarks), []).append(verdict.vertex)
    for why, vertices in list(reasons.items())[:MOST_REASONS]:
        yield why if vertices == [name] else f"{some_of(vertices, 2)}: {why}"
    if len(reasons) > MOST_REASONS:
        yield f"and {len(reasons) - MOST_REASONS} more reasons, which --json and --html give"


def totals(verdicts: Sequence[Verdict]) -> str:
    counts = ", ".join(_by_status(verdicts, always=(Status.PASSED, Status.FAILED)))
    line = f"{counted(len(verdicts), 'vertex', 'vertices')}: {counts}"
    remembered = sum(each.remembered for each in verdicts)
    return f"{line}; {remembered} remembered" if remembered else line


def class_of(verdict: Verdict) -> str:
    return verdict.vertex.partition("<")[0].partition("___")[0]
