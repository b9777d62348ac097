"""The ledger as a terminal shows it."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from vertex_tests.results import causes
from vertex_tests.results.verdict import Status, Verdict, class_of
from vertices.text import counted, some_of

MOST_REASONS = 8  # below one class
WIDEST_NAME = 40
FEW = 2  # classes, which keep their own lines although they are untested for one reason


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
    """A line for each class, and below it the reasons of its variants. A reason that classes share is said once."""
    shared = {why: same for why, same in causes.untested(verdicts).items() if len(classes_of(same)) > FEW}
    said = {each.vertex for same in shared.values() for each in same}
    classes = classes_of([each for each in verdicts if each.vertex not in said])
    width = min(max(map(len, classes), default=0), WIDEST_NAME)
    for name, same in classes.items():
        yield f"{mark_of(same):<8} {name:<{width}}  {', '.join(counts(same))}"
        yield from (f"{'':<10} {line}" for line in _reasons(name, same))
    for why, same in shared.items():
        yield f"untested {counted(len(same), 'vertex', 'vertices')} of {some_of(list(classes_of(same)), 3)}: {why}"


def classes_of(verdicts: Sequence[Verdict]) -> dict[str, list[Verdict]]:
    classes = defaultdict[str, list[Verdict]](list)
    for verdict in verdicts:
        classes[class_of(verdict.vertex)].append(verdict)
    return dict(sorted(classes.items()))


def counts(verdicts: Sequence[Verdict]) -> Iterator[str]:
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
