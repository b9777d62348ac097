"""`--html`: the causes, the ledger, the failures and the sources, as one page that needs nothing else."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import jinja2

from vertex_tests.results import causes, files
from vertex_tests.results.causes import Failure
from vertex_tests.results.report import Report
from vertex_tests.results.verdict import Verdict
from vertex_tests.results.views import ledger
from vertices.text import printable

_MARKS = ("FAIL", "untested", "xfail", "memory", "ok")  # in the order of the page


class SourceLine(NamedTuple):
    number: int
    text: str
    state: str  # run, partly or never; empty if it has no code
    vertices: int  # that ran it
    issued: int


def write(path: str, report: Report) -> None:
    rows, sources = report.verdicts, dict(_sources(report.verdicts))
    root = _root_of([*sources, *(each.file for each in rows if each.file)])
    below_the_root = re.compile(rf"{re.escape(root)}(/|(?=[\s']|$))")

    def shown(value: object) -> object:
        if type(value) is not str:
            return value
        return printable(below_the_root.sub(lambda found: "" if found[1] else ".", value) if root else value)

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, ""),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=shown,
    )
    content = {
        "totals": ledger.totals(rows),
        "root": Path(root).name,
        "regressions": [each for each in rows if each.regression],
        "bugs": causes.likely_bugs(rows),
        "preconditions": causes.preconditions(rows, is_partial=report.preface.is_partial),
        "untested": causes.untested(rows),
        "classes": sorted(ledger.classes_of(rows).items(), key=lambda each: _MARKS.index(ledger.mark_of(each[1]))),
        "numbers": {each.vertex: number for number, each in enumerate(rows)},
        "unchecked": [*report.left_out(), *report.unmet_rules()],
        "sources": sources,
        "ledger": ledger,
        "marks": _MARKS,
        "failures_of": causes.failures_of,
        "anchor_of": partial(_anchor_of, {file: number for number, file in enumerate(sources)}),
    }
    with files.replacing(path) as file:
        file.writelines(environment.get_template("page.html").generate(content))


def _root_of(paths: Sequence[str]) -> str:
    """From which the page names files: the current folder, if they all lie below it."""
    folders = [os.path.dirname(each) for each in paths if os.path.isabs(each)]
    common = os.path.commonpath(folders or [os.getcwd()])
    return (os.getcwd() if Path(common).is_relative_to(os.getcwd()) else common).removesuffix("/")


def _anchor_of(numbers: Mapping[str, int], failure: Failure) -> str:
    """Of its line. A finding has only its file's name, but its own vertex has run that file."""
    name, _, line = (failure.entry["source"] or "").rpartition(":")
    own = dict.fromkeys(file for file, *_ in failure.verdict.coverage)
    file = next((each for each in (*own, *numbers) if Path(each).name == name and each in numbers), None)
    return f"s{numbers[file]}-{line}" if file else ""


def _sources(rows: Sequence[Verdict]) -> Iterator[tuple[str, list[SourceLine]]]:
    spots, vertices, issued = defaultdict[str, dict[tuple[int, str], bool]](dict), Counter[Any](), Counter[Any]()
    for row in rows:
        for file, line, way, has_run in row.coverage:
            spots[file][line, way] = has_run or spots[file].get((line, way), False)
            if has_run and not way:
                vertices[file, line] += 1
                issued[file, line] += row.issued.get(f"{Path(file).name}:{line}", 0)
    for file in sorted(spots):
        with suppress(OSError):
            texts = Path(file).read_text(encoding="utf-8-sig", errors="replace").removesuffix("\n").split("\n")
            yield (
                file,
                [
                    SourceLine(at, text, _state(spots[file], at), vertices[file, at], issued[file, at])
                    for at, text in enumerate(texts, 1)
                ],
            )


def _state(spots: Mapping[tuple[int, str], bool], line: int) -> str:
    if (line, "") not in spots:
        return ""
    went_both_ways = all(spots.get((line, way), True) for way in ("taken", "not taken"))
    return "never" if not spots[line, ""] else "run" if went_both_ways else "partly"
