"""`vertex-test auto`: a verdict for every vertex of some files or folders, with nothing written."""

import sys
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing

from vertex_tests.discover import registry
from vertex_tests.discover.library import Library, Verdict
from vertex_tests.discover.roster import Vertex
from vertex_tests.discover.settings_file import Config
from vertex_tests.fronts import outputs
from vertex_tests.fronts.cli import watch
from vertex_tests.fronts.commands import Running, Watching, options_for
from vertex_tests.options.declaration import Options
from vertex_tests.options.groups import Auto, Reporting, Settings
from vertex_tests.results import baseline, files, ledger
from vertex_tests.results.ledger import Row
from vertex_tests.results.report import Report
from vertex_tests.results.ticker import Ticker
from vertex_tests.run.selection import Selection
from vertex_tests.spec.request import Inventory, Request
from vertices.errors import UsageError
from vertices.text import printable, some_of
from vertices.toolchain.reading import Reading

MOST_LINES = 25  # of what was not checked


def main(given: Options) -> int:
    if not Config.of(given, options_for("auto")).given.of(Watching).watch:
        return _run(given, lambda paths: None)
    while True:
        reading = Reading()
        try:
            _run(given, reading.add_all_data)
        except UsageError as error:
            print(printable(f"vertex-test: error: {error}"), file=sys.stderr, flush=True)
        watch.announce_and_wait(reading)


def _run(given: Options, note: Callable[[Iterable[str]], object]) -> int:
    """`note` is told of the files and folders that the run depends on, as soon as they are known."""
    started = time.monotonic()
    note(given.values.get("codelets") or [str(Config.nearest())])
    config = Config.of(given, options_for("auto"))
    given, options, running = config.given, config.given.of(Auto), config.given.of(Running)
    note([*given.values["codelets"], *given.values.get("family", ())])
    outputs.check(given)
    if options.save_baseline:
        baseline.check_can_save(options.save_baseline)
    if directory := given.of(Settings).save_failures:
        files.make_directory(directory)
    with closing(
        Library(config, registry.built_in_variants(), running.processes, fails_fast=running.fail_fast)
    ) as library:
        note([*library.sources.folders, *library.memory.seen])
        everything, chosen, verdicts = _verdicts(library)
        note(library.memory.seen)
    return _conclude(library, everything, chosen, verdicts, started)


def _verdicts(library: Library) -> tuple[list[str], Selection[Vertex], list[Verdict]]:
    with Ticker(lambda: f"compiling and loading {some_of(sorted(library.roster.loading), 5) or 'the files'}"):
        vertices = library.vertices()
    if not (named := [each for each in vertices if library.is_selected(each.name)]):
        raise UsageError(f"nothing is selected; the vertices: {some_of([each.name for each in vertices], 4)}")
    chosen, verdicts = Selection(named).share(library.config.given.of(Reporting).shard), list[Verdict]()
    with Ticker(lambda: f"{len(verdicts)} of {len(chosen.items)} vertices are done"):
        for verdict in library.verdicts(chosen.items):
            verdicts.append(verdict)
            if verdict.row.status == "failed" and library.config.given.of(Running).fail_fast:
                break
    return [each.name for each in vertices], chosen, sorted(verdicts, key=lambda each: each.row.vertex)


def _conclude(
    library: Library, everything: Sequence[str], chosen: Selection[Vertex], verdicts: Sequence[Verdict], started: float
) -> int:
    given, settings = library.config.given, library.settings
    options, reporting, request = given.of(Auto), given.of(Reporting), Request(given, settings, Inventory())
    rows = [library.compared(each.row) for each in verdicts]
    if library.baseline and (reporting.shard or (1, 1))[0] == 1:
        rows += library.baseline.gone(everything, library.is_selected)
    has_stopped = len(verdicts) < len(chosen.items)
    with Report(
        [*request.unchecked(), *["the vertices after the first failure (--fail-fast)"] * has_stopped]
    ) as report:
        for verdict in verdicts:
            row = verdict.row
            report.add(row.for_a_report(), verdict.cases())
            report.failures += row.failures
            sys.stdout.write(verdict.printed)
        tested = [row.vertex for row in rows if row.status != "untested"]
        left_out = set(everything) - {row.vertex for row in rows}
        report.unmet_rules = [
            library.config.in_its_words(each) for each in library.rules.unmet(tested, report.met_rules, left_out)
        ]
        _show(rows, [*request.notes(), *(note for row in rows for note in row.notes)], report)
        seconds = time.monotonic() - started
        print(f"{ledger.totals(rows)} ({report.statuses.total()} cases, {settings.device_type}, {seconds:.1f} s)")
        read = Reading()
        read.add_all_data(
            {*library.memory.seen} & {reporting.json, settings.coverage, options.html, options.save_baseline}
        )
        outputs.check(given, read)
        if settings.coverage:
            report.write_lcov(settings.coverage)
        if reporting.json:
            report.write_json(reporting.json, {"ledger": [row.entry() for row in rows]})
        if options.save_baseline:
            baseline.save(options.save_baseline, [each.row for each in verdicts], everything)
        if options.html:
            from vertex_tests.results import page  # only this needs the template engine

            page.write(options.html, rows, [line.removeprefix("not checked: ") for line in report.closing_lines()])
        if any(row.fails for row in rows) or report.unmet_rules:
            return 1
    if rows and not tested and not (reporting.shard and chosen.elsewhere):
        raise UsageError(f"no vertex could be tested; {rows[0].vertex}: {rows[0].why}")
    return 0


def _show(rows: Sequence[Row], notes: Sequence[str], report: Report) -> None:
    lines = list(ledger.by_class(rows))
    lines += [f"\n{text}" for row in rows for text in row.described]
    lines += ["", *(f"FAILED {row.vertex}: {row.why}" for row in rows if row.has_regressed)]
    lines += [f"note: {note}" for note in dict.fromkeys(notes)]
    closing_lines = report.closing_lines()
    open_ones = [line for line in closing_lines if line.startswith("not checked")]
    if len(open_ones) > MOST_LINES:
        open_ones[: 1 - MOST_LINES] = [
            f"not checked: {len(open_ones) + 1 - MOST_LINES} more things, which --json and --html list"
        ]
    print(printable("\n".join([*lines, *open_ones, *(line for line in closing_lines if line.startswith("FAILED"))])))
