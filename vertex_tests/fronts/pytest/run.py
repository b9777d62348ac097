"""The plugin's hooks, for a pytest run that has vertex tests or `--vertex-*` options."""

from argparse import ArgumentTypeError, Namespace
from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any

import pytest

from vertex_tests.fronts import registry
from vertex_tests.fronts.api import session_for
from vertex_tests.fronts.commands import FAMILIES, IN_PYTEST
from vertex_tests.fronts.fuzzing import fuzz
from vertex_tests.fronts.pytest.items import RESULT, SavedFile, SavedItem, Unrunnable, Work
from vertex_tests.fronts.suites import Suite
from vertex_tests.plugin import flag_of, given_words
from vertex_tests.report import files
from vertex_tests.report.report import Digest, Report
from vertex_tests.run.session import Session
from vertex_tests.run.sweeps.parts import sweep_jobs
from vertex_tests.spec.cases import Case, Job
from vertex_tests.spec.family import Family
from vertex_tests.spec.findings import Outcome
from vertex_tests.spec.request import Request, rules_of
from vertex_tests.spec.settings import Settings
from vertex_tests.spec.variant import Variant
from vertices.errors import UsageError, unknown
from vertices.machine.devices import device_named

EXAMPLES = 20  # for each variant, unless --vertex-max-examples says otherwise


class Run:
    def __init__(self, config: pytest.Config) -> None:
        self.config = config
        self.sessions: dict[Any, Session] = {}
        self.own_variants: dict[str, Variant] = {}
        self.positions: dict[str, int] = {}
        self.results: dict[int, dict[str, Any]] = {}
        self.verdict: list[str] = []
        self.refusal: UsageError | None = None
        self.options = Namespace(**dict.fromkeys(option.name for option in IN_PYTEST))
        try:
            self._parse_options()
        except UsageError as error:
            raise pytest.UsageError(str(error)) from None

    def parametrize(self, metafunc: pytest.Metafunc, suite: Suite) -> None:
        work = self._or_unrunnable(partial(self._work_of, suite), blames_options=not suite.kernel)
        metafunc.parametrize("vertex", work or [None], ids=_ids(work) or ["nothing selected"])

    def saved_file(self, path: Path, parent: pytest.Collector) -> pytest.Collector:
        def saved_work() -> Iterator[Work]:
            request, session = self._open(None, None)
            if case := registry.saved_case(request, path):
                yield Work(case.vertex, request, session, partial(_results, session, Job(case.vertex, lambda: [case])))

        file = SavedFile.from_parent(parent, path=path)
        file.work = lambda: next(iter(self._or_unrunnable(saved_work, blames_options=False)), None)
        return file

    def pytest_report_header(self) -> str:
        settings = self.settings
        under_test = ", ".join(settings.codelets) or settings.family or "the built-in emulators"
        return f"vertex-tests: {under_test} on {settings.device_type}, oracle {settings.oracle}"

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        work = {item: _work_in(item) for item in items}
        ours = [item for item in items if work[item]]
        dropped = {item for item in items if work[item] is None}
        if self.sessions:
            request = Request(self.options, self.settings, next(iter(self.sessions.values())).inventory)
            dropped |= set(ours) - set(request.share(ours))
            try:
                request.check_names([*registry.names(request), *self.own_variants])
            except UsageError as error:
                self.refusal = self.refusal or error
        if self.refusal and not hasattr(self.config, "workerinput"):
            raise pytest.UsageError(str(self.refusal))
        if self.refusal:  # a pytest-xdist worker can only tell its controller through a test
            dropped = set(items[1:])
        items[:] = [item for item in items if item not in dropped]
        self.config.hook.pytest_deselected(items=list(dropped))
        self.positions = {item.nodeid: position for position, item in enumerate(ours)}

    def pytest_runtest_setup(self) -> None:
        if self.refusal:
            pytest.fail(str(self.refusal), pytrace=False)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(self, item: pytest.Item) -> Generator[None, Any, Any]:
        report = yield
        if report.when == "call" and RESULT in item.stash:
            report.vertex_result = item.stash[RESULT] | {"position": self.positions[item.nodeid]}
            del item.stash[RESULT]
        return report

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if not hasattr(self.config, "workerinput") and (result := vars(report).pop("vertex_result", None)):
            self.results[result["position"]] = result

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if not self.results:
            return
        results = [self.results[position] for position in sorted(self.results)]

        def gathered(key: str) -> list[str]:
            return list(dict.fromkeys(line for result in results for line in result[key]))

        with Report(gathered("unchecked"), gathered("undefined")) as report:
            for result in results:
                report.add(Digest(**result["digest"]), result["entries"])
            if not self.options.shard:
                report.unmet_rules = self.rules.unmet(report.variants, report.met_rules)
            if report.unmet_rules and session.exitstatus == pytest.ExitCode.OK:
                session.exitstatus = pytest.ExitCode.TESTS_FAILED
            if self.options.json and session.exitstatus != pytest.ExitCode.INTERRUPTED:
                report.write_json(self.options.json)
            self.verdict = [*(f"note: {note}" for note in gathered("notes")), *report.closing_lines(), report.summary()]

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if self.verdict:
            terminalreporter.section("vertex-tests")
            terminalreporter.write_line("\n".join(self.verdict))

    def pytest_unconfigure(self) -> None:
        for session in self.sessions.values():
            session.close()

    def _parse_options(self) -> None:
        for option, words in given_words(self.config).items():
            try:
                value = list(map(option.parse, words)) if isinstance(words, list) else option.parse(words)
            except ArgumentTypeError as error:
                raise UsageError(f"{flag_of(option)}: {error}") from None
            setattr(self.options, option.name, value)
        self.settings = Settings.from_options(self.options)
        self.rules = rules_of(self.options)
        device_named(self.settings.device_type)
        if self.options.json:
            files.check_writable(self.options.json)

    def _or_unrunnable(self, work: Callable[[], Iterator[Work]], blames_options: bool) -> Sequence[Work | Unrunnable]:
        try:
            return list(work())
        except UsageError as error:
            if blames_options:
                self.refusal = self.refusal or error
            return [Unrunnable(error)]

    def _open(self, family: Family | None, kernel: Any) -> tuple[Request, Session]:
        """Suites with the same kernels share a session, and so a child process."""
        kernel = None if self.settings.codelets else kernel
        key = (id(family), tuple(kernel) if isinstance(kernel, list) else kernel)
        if key not in self.sessions:
            settings = replace(self.settings, family=None) if family else self.settings
            self.sessions[key] = session_for(kernel, list(family.values()) if family else [], settings)
        session = self.sessions[key]
        self.own_variants |= {**(family or {}), **session.inventory.variants}
        return Request(self.options, session.settings, session.inventory), session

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
            parts = sweep_jobs(request, self.options.sweep) if self.options.sweep else []
            yield from (Work(job.name, request, session, partial(_results, session, job)) for job in parts)
            return
        if isinstance(family, str):
            if not (module := registry.chosen_modules(request, family).get(family)):
                return
            subjects: Any = partial(registry.subjects, request, module)
            jobs = partial(module.jobs, request)
        else:
            own = list((session.inventory.variants if family is None else family).values())
            subjects, jobs = partial(request.select, own), partial(request.jobs, own)
        if suite.kind == "matrix":
            yield from (Work(job.name, request, session, partial(_results, session, job)) for job in jobs())
        elif not request.fixes_cases:
            examples, seed = self.options.max_examples or EXAMPLES, self.options.random_seed or 1
            for subject in subjects():
                yield Work(subject.name, request, session, partial(fuzz, subject, session, self.rules, examples, seed))


def _ids(work: Sequence[Work | Unrunnable]) -> list[str]:
    """A sweep's parts share a name."""
    runs = [list(same) for _, same in groupby(each.name for each in work)]
    return [name + f"-{index}" * (len(run) > 1) for run in runs for index, name in enumerate(run)]


def _results(session: Session, job: Job) -> Iterator[tuple[Case, Outcome | None]]:
    return ((case, outcome) for _, case, outcome in session.run([job]) if case)


def _work_in(item: pytest.Item) -> Any:
    """False for another project's test; None for a suite with nothing selected."""
    if isinstance(item, SavedItem):
        return item.work
    if hasattr(getattr(item, "function", None), "vertex_suite"):
        return item.callspec.params["vertex"]  # type: ignore[attr-defined]
    return False
