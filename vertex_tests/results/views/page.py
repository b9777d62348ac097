"""`--html`: the ledger, the failures and the sources, as one page that needs nothing else."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import jinja2

from vertex_tests.results import files
from vertex_tests.results.report import Report
from vertex_tests.results.verdict import Verdict
from vertex_tests.results.views.ledger import totals
from vertices.text import printable

WIDTH, HEIGHT = 320, 130  # of a plot


class SourceLine(NamedTuple):
    number: int
    text: str
    state: str  # run, partly or never; empty if it has no code
    vertices: int  # that ran it
    issued: int


def write(path: str, report: Report) -> None:
    rows, unchecked = report.verdicts, [*report.left_out(), *report.unmet_rules()]
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, ""),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: printable(value) if type(value) is str else value,
    )
    content = {
        "rows": rows,
        "totals": totals(rows),
        "unchecked": unchecked,
        "sources": dict(_sources(rows)),
        "plot_of": _plot,
    }
    with files.replacing(path) as file:
        file.writelines(environment.get_template("page.html").generate(content, width=WIDTH, height=HEIGHT))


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


def _plot(cycles: Mapping[str, int]) -> dict[str, Any] | None:
    """Against the product of a size's numbers, on logarithmic axes."""
    sizes = {label: math.prod(max(int(each), 1) for each in re.findall(r"=(\d+)", label)) for label in cycles}
    if not sizes:
        return None

    def scaled(value: int, values: Sequence[int], length: int) -> int:
        low, high = (math.log(max(end(values), 1)) for end in (min, max))
        return round(length * ((math.log(max(value, 1)) - low) / (high - low) if high > low else 0.5))

    xs, ys = list(sizes.values()), list(cycles.values())
    points = [
        (scaled(sizes[label], xs, WIDTH), HEIGHT - scaled(count, ys, HEIGHT), label, count)
        for label, count in cycles.items()
    ]
    return {"points": points, "sizes": (min(xs), max(xs)), "cycles": (min(ys), max(ys))}
