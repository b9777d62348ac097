"""The plugin's hooks, for a pytest run that has vertex tests or `--vertex-*` options."""

import json
from argparse import ArgumentTypeError
from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any

import pytest

from vertex_tests.discover import registry
from vertex_tests.discover.library import Library
from vertex_tests.families import FAMILIES
from vertex_tests.fronts import outputs
from vertex_tests.fronts.api import session_for
from vertex_tests.fronts.commands import Fuzzing, SweepingInPytest
from vertex_tests.fronts.fuzzing import fuzz
from vertex_tests.fronts.pytest.flags import flag_of, given_words
from vertex_tests.fronts.pytest.items import RESULT, Runnable, Unrunnable, Work, WorkFile, WorkItem, fail
from vertex_tests.fronts.pytest.library import library_at, work_in
from vertex_tests.fronts.suites import Suite
from vertex_tests.options.declaration import Options
from vertex_tests.options.groups import Reporting, Settings
from vertex_tests.results.expected_failures import Rules
from vertex_tests.results.report import Digest, Report
from vertex_tests.run import selection
from vertex_tests.run.saved import is_inferred
from vertex_tests.run.selection import Selection
from vertex_tests.run.session import Session
from vertex_tests.run.sweeps.parts import sweep_parts
from vertex_tests.spec.family import Family
from vertex_tests.spec.findings import Outcome
from vertex_tests.spec.jobs import Case, Job
from vertex_tests.spec.request import Request
from vertices.errors import UsageError, of_the_machine, unknown
from vertices.machine.devices import device_named
from vertices.text import printable

EXAMPLES = 20  # for each variant, unless --vertex-max-examples says otherwise


class PytestRun:
    def __init__(self, config: pytest.Config) -> None:
        self.config = config
        self.sessions: dict[Any, Session] = {}
        self.libraries: list[Library] = []
        self.own_families: list[Family] = []
        self.positions: dict[str, int] = {}
        self.results: dict[int, str] = {}
        self.verdict: list[str] = []
        self.refusal: UsageError | None = None
        try:
            self._parse_options()
        except UsageError as error:
            raise pytest.UsageError(printable(str(error))) from None

    def parametrize(self, metafunc: pytest.Metafunc, suite: Suite) -> None:
        work = self._or_unrunnable(partial(self._work_of, suite), blames_options=not suite.kernel)
        metafunc.parametrize("vertex", work or [None], ids=_ids(work) or ["nothing selected"])

    def saved_file(self, path: Path, parent: pytest.Collector) -> pytest.Collector:
        def saved_work() -> Iterator[Work]:
            registry.check_family_is_given(self.settings, path)
            request, session = self._open(None, None, infers=is_inferred(path))
            if case := registry.saved_case(request, path):
                yield from _work(request, session, Selection([Job.of(case)], request.notes(), request.unchecked()))

        file = WorkFile.from_parent(parent, path=path)
        file.work = partial(self._or_unrunnable, saved_work, blames_options=False)
        return file

    def library_file(self, path: Path, parent: pytest.Collector) -> pytest.Collector:
        def library_work() -> Iterator[Runnable]:
            self.libraries.append(library := library_at(path, self.given))
            return work_in(library)

        file = WorkFile.from_parent(parent, path=path)
        file.work = partial(self._or_unrunnable, library_work, blames_options=True)
        return file

    def pytest_report_header(self) -> str:
        settings = self.settings
        under_test = ", ".join(settings.codelets or settings.family) or "the built-in emulators"
        return printable(f"vertex-tests: {under_test} on {settings.device_type}, oracle {settings.oracle}")

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        work = {item: _work_in(item) for item in items}
        ours = [item for item in items if work[item]]
        dropped = {item for item in items if work[item] is None}
        dropped |= set(ours) - set(Selection(ours).share(self.reporting.shard).items)
        if self.sessions and not self.libraries:
            request = Request(self.given, self.settings, next(iter(self.sessions.values())).inventory)
            try:
                selection.check_names(request, [*registry.built_in(), *self.own_families])
            except UsageError as error:
                self.refusal = self.refusal or error
        if self.refusal and not hasattr(self.config, "workerinput"):
            raise pytest.UsageError(printable(str(self.refusal)))
        if self.refusal:  # a pytest-xdist worker can only tell its controller through a test
            dropped = set(items[1:])
        items[:] = [item for item in items if item not in dropped]
        self.config.hook.pytest_deselected(items=list(dropped))
        self.positions = {item.nodeid: position for position, item in enumerate(ours)}

    def pytest_runtest_setup(self) -> None:
        if self.refusal:
            fail(self.refusal)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(self, item: pytest.Item) -> Generator[None, Any, Any]:
        report = yield
        if report.when == "call" and RESULT in item.stash:
            report.vertex_result = [self.positions[item.nodeid], item.stash[RESULT]]
            del item.stash[RESULT]
        return report

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if not hasattr(self.config, "workerinput") and (result := vars(report).pop("vertex_result", None)):
            self.results[result[0]] = result[1]

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        try:
            if self.results:
                self._conclude(session)
        except (UsageError, OSError) as error:
            self.verdict = [f"error: {of_the_machine(error) if isinstance(error, OSError) else error}"]
            session.exitstatus = pytest.ExitCode.INTERRUPTED

    def _conclude(self, session: pytest.Session) -> None:
        results = [json.loads(self.results[position]) for position in sorted(self.results)]

        def gathered(key: str) -> list[str]:
            return list(dict.fromkeys(line for result in results for line in result[key]))

        with Report(gathered("unchecked"), gathered("undefined")) as report:
            for result in results:
                report.add(Digest(**result["digest"]), result["entries"])
                report.failures += result["failures"]
            ledger = [row for result in results for row in result.get("ledger", ())]
            if ledger:  # a waiver is judged only if all its vertices have run
                waivers = {rule: each for result in results for rule, each in result.get("waivers", {}).items()}
                unmet = (each for rule, each in waivers.items() if rule not in report.met_rules)
                report.unmet_rules = [words for words, vertices in unmet if report.variants.keys() >= {*vertices}]
            elif not self.reporting.shard:
                report.unmet_rules = self.rules.unmet(report.variants, report.met_rules)
            if report.unmet_rules and session.exitstatus == pytest.ExitCode.OK:
                session.exitstatus = pytest.ExitCode.TESTS_FAILED
            for each in self.sessions.values():
                outputs.check(self.given, each.reading)
            if self.reporting.json and session.exitstatus != pytest.ExitCode.INTERRUPTED:
                report.write_json(self.reporting.json, {"ledger": ledger} if ledger else {})
            if self.settings.coverage and session.exitstatus != pytest.ExitCode.INTERRUPTED:
                report.write_lcov(self.settings.coverage)
            self.verdict = [*(f"note: {note}" for note in gathered("notes")), *report.closing_lines(), report.summary()]
            if ledger and not self.reporting.shard and all(row["status"] == "untested" for row in ledger):
                raise UsageError(f"no vertex could be tested; {ledger[0]['vertex']}: {ledger[0]['why']}")

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if self.verdict:
            terminalreporter.section("vertex-tests")
            terminalreporter.write_line(printable("\n".join(self.verdict)))

    def pytest_unconfigure(self) -> None:
        for session in self.sessions.values():
            session.close()
        for library in self.libraries:
            library.close()

    def _parse_options(self) -> None:
        values = {}
        for option, words in given_words(self.config).items():
            try:
                value = list(map(option.parse, words)) if isinstance(words, list) else option.parse(words)
            except ArgumentTypeError as error:
                raise UsageError(f"{flag_of(option)}: {error}") from None
            values[option.name] = value
        self.given = Options(values)
        self.settings, self.reporting = self.given.of(Settings), self.given.of(Reporting)
        self.rules = Rules.of(self.given)
        device_named(self.settings.device_type)
        outputs.check(self.given)

    def _or_unrunnable(self, work: Callable[[], Iterator[Runnable]], blames_options: bool) -> Sequence[Runnable]:
        try:
            return list(work())
        except UsageError as error:
            if blames_options:
                self.refusal = self.refusal or error
            return [Unrunnable(error)]

    def _open(self, family: Family | None, kernel: Any, *, infers: bool = False) -> tuple[Request, Session]:
        """Suites with the same kernels share a session, and so a child process."""
        kernel = None if self.settings.codelets else kernel
        key = (id(family), tuple(kernel) if isinstance(kernel, list) else kernel, infers)
        if is_new := key not in self.sessions:
            settings = replace(self.settings, family=()) if family else self.settings
            settings = replace(settings, infer=True) if infers else settings
            self.sessions[key] = session_for(kernel, list(family.values()) if family else [], settings)
            self.sessions[key].rules = self.rules
            if not family:
                self.sessions[key].load_families_here()
        session = self.sessions[key]
        outputs.check(self.given, session.reading)
        request = Request(self.given, session.settings, session.inventory)
        if is_new and session.settings.infer:
            session.infer_families(request)
        self.own_families += [registry.own(request), *([family] if family else [])]
        return request, session

    def _work_of(self, suite: Suite) -> Iterator[Work]:
        family = suite.family
        if isinstance(family, str) and family not in FAMILIES:
            raise unknown("family", family, FAMILIES)
        if isinstance(family, str) and callable(suite.kernel):
            raise UsageError(f"the variants of {family} need different kernels: give a file, or use check()")
        request, session = self._open(family if isinstance(family, Family) else None, suite.kernel)
        if (
            isinstance(family, Family)
            and suite.kernel
            and not self.settings.codelets
            and not set(family) & set(session.inventory.defined or ())
        ):
            raise UsageError(f"{', '.join(session.settings.codelets)}: there is no kernel for {family.pattern}")
        if suite.kind == "sweep":
            if share := self.given.of(SweepingInPytest).sweep:
                parts = sweep_parts(request, registry.willing(request, None), share)
                yield from _work(request, session, replace(parts, items=list(map(Job.of, parts.items))))  # type: ignore[arg-type]
            return
        families = registry.willing(request, family) if isinstance(family, str) else [family or registry.own(request)]
        if suite.kind == "matrix":
            yield from _work(request, session, selection.jobs(request, families))
        elif not request.fixes_cases:
            examples, subjects = self.given.of(Fuzzing).max_examples or EXAMPLES, selection.subjects(request, families)
            for subject in subjects.items:
                results = partial(fuzz, subject, session, self.rules, examples, request.seed or 1)
                yield Work(subject.name, request, session, subjects, results)


def _work(request: Request, session: Session, jobs: Selection[Job]) -> Iterator[Work]:
    return (Work(job.name, request, session, jobs, partial(_results, request, session, job)) for job in jobs.items)


def _ids(work: Sequence[Runnable]) -> list[str]:
    """A sweep's parts share a name."""
    runs = [list(same) for _, same in groupby(each.name for each in work)]
    return [name + f"-{index}" * (len(run) > 1) for run in runs for index, name in enumerate(run)]


def _results(request: Request, session: Session, job: Job) -> Iterator[tuple[Case | None, Outcome | None]]:
    events = session.run([job], lists_passes=bool(request.given.of(Reporting).json))
    return ((case, outcome) for _, case, outcome in events)


def _work_in(item: pytest.Item) -> Any:
    """False for another project's test; None for a suite with nothing selected."""
    if isinstance(item, WorkItem):
        return item.work
    if hasattr(getattr(item, "function", None), "vertex_suite"):
        return item.callspec.params["vertex"]  # type: ignore[attr-defined]
    return False
