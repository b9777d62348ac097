"""The files that a run writes. One is refused if it cannot be written, or would replace what the run needs."""

import json
import os
from collections.abc import Iterable
from pathlib import Path

from vertex_tests.options.declaration import Options, flag_of
from vertex_tests.results import files
from vertex_tests.results.baselines import baseline
from vertex_tests.results.coverage import as_lcov
from vertex_tests.results.report import Report
from vertices.errors import UsageError

SCHEMA = 1
OUTPUTS = ("json", "coverage", "plot", "html", "save_baseline")

_SOURCES = (".s", ".inc", ".py", ".c", ".cc", ".cpp", ".cxx", ".h", ".hpp", ".toml", ".vertex.json")


def prepare(given: Options) -> None:
    """Before the run, so that it is not in vain."""
    check(given)
    if path := given.values.get("save_baseline"):
        baseline.Baseline.to_be_renewed(path)
    if directory := given.values.get("save_failures"):
        files.make_directory(directory)


def check(given: Options, read: Iterable[str] = ()) -> None:
    """More files are read as the run goes on, so ask again before writing."""
    others = [value for name, value in given.values.items() if name not in OUTPUTS]
    words = [word for value in others for word in (value if isinstance(value, list) else [value])]
    named = [word for word in words if isinstance(word, str) and os.path.isabs(word)]
    taken = {os.path.realpath(file): "which this run reads" for file in (*named, *read)}
    for name in OUTPUTS:
        if not (path := given.values.get(name)):
            continue
        files.check_writable(path)
        real, is_file = os.path.realpath(path), Path(path).is_file()
        is_renewed = name == "save_baseline" and path == given.values.get("baseline")
        if real in taken and not is_renewed and (is_file or not os.path.exists(path)):
            raise UsageError(f"{flag_of(name)} would overwrite {path}, {taken[real]}")
        if is_file and real.lower().endswith(_SOURCES):
            raise UsageError(f"{flag_of(name)} would overwrite {path}, which is a source or a saved case")
        taken[real] = f"which {flag_of(name)} writes"


def write(report: Report, given: Options) -> None:
    if path := given.values.get("coverage"):
        with files.replacing(path) as file:
            file.writelines(as_lcov(report.coverage()))
    if path := given.values.get("json"):
        _write_json(report, path)
    if path := given.values.get("save_baseline"):
        baseline.save(path, report.verdicts, report.preface.lost)
    if path := given.values.get("html"):
        from vertex_tests.results.views import page  # only this needs the template engine

        page.write(path, report)


def _write_json(report: Report, path: str) -> None:
    verdicts, cases = report.verdicts, report.case_counts()
    head = {
        "schema": SCHEMA,
        "summary": {"cases": cases.total(), **{status: cases[status] for status in ("failed", "skipped", "xfailed")}},
        "not_checked": {
            "skipped": cases["skipped"],
            "elements": sum(each.elements for each in verdicts),
            "unconstrained": sum(each.unconstrained for each in verdicts),
            "undefined_variants": report.preface.undefined,
            "notes": report.unchecked(),
        },
        "unmet_xfail": report.unmet_rules(),
        "failures": [failure for each in verdicts for failure in each.failures],
        "ledger": [each.row() for each in verdicts],
        "host_code": report.preface.host_code,
        **report.extras,
    }
    with files.replacing(path) as file:
        file.write(json.dumps(head, indent=1).removesuffix("\n}") + ',\n "cases": [')
        for position, case in enumerate(report.cases()):
            file.write(f",\n{case}" if position else f"\n{case}")
        file.write("\n]}\n")
