"""The plugin's hooks, for a pytest run that has vertex tests or `--vertex-*` options."""

from argparse import ArgumentTypeError
from collections.abc import Callable, Generator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any

import pytest

from vertex_tests.discover import library, registry
from vertex_tests.discover.families import check_references, matrix_plan, plan_of
from vertex_tests.discover.revisions import with_earlier_files
from vertex_tests.discover.settings_file import Config
from vertex_tests.families import FAMILIES
from vertex_tests.fronts import fuzzing
from vertex_tests.fronts.api import files_of, session_for
from vertex_tests.fronts.commands import Fuzzing, SweepingInPytest, options_for
from vertex_tests.fronts.pytest.flags import flag_of, given_words
from vertex_tests.fronts.pytest.items import (
    RESULT,
    UNTESTED,
    RefusedWork,
    Runnable,
    VertexWork,
    WorkFile,
    WorkItem,
    fail,
    work_in,
)
from vertex_tests.fronts.pytest.summary import Summary
from vertex_tests.fronts.suites import Suite
from vertex_tests.options.declaration import Options
from vertex_tests.options.groups import Reporting, Revisions, Settings, Watching
from vertex_tests.results import outputs
from vertex_tests.results.expected_failures import Rules
from vertex_tests.run import selection
from vertex_tests.run.saved import is_inferred
from vertex_tests.run.selection import Selection
from vertex_tests.run.session import Session
from vertex_tests.run.sweeps.parts import sweep_parts
from vertex_tests.spec.family import Family
from vertex_tests.spec.jobs import Job
from vertex_tests.spec.request import Request
from vertices.errors import UsageError, unknown
from vertices.machine.devices import device_named
from vertices.text import printable

EXAMPLES = 20  # for each variant, unless --vertex-max-examples says otherwise


class PytestRun:
    def __init__(self, config: pytest.Config) -> None:
        self.config = config
        self.sessions: dict[Any, Session] = {}
        self.resources, self.has_a_library = ExitStack(), False
        self.own_families: list[Family] = []
        self.positions: dict[str, int] = {}
        self.refusal: UsageError | None = None
        try:
            self._parse_options()
        except UsageError as error:
            raise pytest.UsageError(printable(str(error))) from None
        if not hasattr(config, "workerinput"):
            config.pluginmanager.register(Summary(config))

    def parametrize(self, metafunc: pytest.Metafunc, suite: Suite) -> None:
        work = self._or_refused(partial(self._work_of, suite), blames_options=not suite.kernel)
        metafunc.parametrize("vertex", work or [None], ids=_ids(work) or ["nothing selected"])

    def saved_file(self, path: Path, parent: pytest.Collector) -> pytest.Collector:
        def saved_work() -> Sequence[Runnable]:
            registry.check_family_is_given(self.settings, path)
            request, session = self._open(None, None, infers=is_inferred(path))
            if not (case := registry.saved_case(request, path)):
                return []
            variants = {case.vertex: case.trial.variant}
            jobs = Selection([Job.of(case)], request.notes(), request.unchecked(), variants=variants)
            return work_in(plan_of(request, session, jobs))

        file = WorkFile.from_parent(parent, path=path)
        file.work = partial(self._or_refused, saved_work, blames_options=False)
        return file

    def library_file(self, path: Path, parent: pytest.Collector) -> pytest.Collector:
        def library_work() -> Sequence[Runnable]:
            self.has_a_library, known = True, options_for("auto")
            taken = {each.name for each in known}
            if strange := [each for each in given_words(self.config) if each.name not in taken]:
                raise UsageError(f"{flag_of(strange[0])} does not apply to {path.name}")
            config = Config.of(replace(self.given.with_values(codelets=[str(path)]), command="auto"), known)
            if config.given.of(Watching).watch:
                raise UsageError(f"{path}: pytest cannot watch; remove `watch`, and use `vertex-test auto --watch`")
            return work_in(self.resources.enter_context(library.planned(config)))

        file = WorkFile.from_parent(parent, path=path)
        file.work = partial(self._or_refused, library_work, blames_options=True)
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
        unshared = [item for item in ours if not _is_of_a_library(work[item])]  # a library's plan is shared already
        dropped |= set(unshared) - set(Selection(unshared).share(self.given.of(Reporting).shard).items)
        if self.sessions and not self.has_a_library:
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
            report.vertex_is_untested = UNTESTED in item.stash
            del item.stash[RESULT]
        return report

    def pytest_unconfigure(self) -> None:
        self.resources.close()

    def _parse_options(self) -> None:
        values = {}
        for option, words in given_words(self.config).items():
            try:
                value = list(map(option.parse, words)) if isinstance(words, list) else option.parse(words)
            except ArgumentTypeError as error:
                raise UsageError(f"{flag_of(option)}: {error}") from None
            values[option.name] = value
        self.given = Options(values)
        self.settings = self.given.of(Settings)
        Rules.of(self.given)
        device_named(self.settings.device_type)
        outputs.prepare(self.given)

    def _or_refused(self, work: Callable[[], Sequence[Runnable]], blames_options: bool) -> Sequence[Runnable]:
        try:
            return work()
        except UsageError as error:
            if blames_options:
                self.refusal = self.refusal or error
            return [RefusedWork(error)]

    def _open(self, family: Family | None, kernel: Any, *, infers: bool = False) -> tuple[Request, Session]:
        """Suites with the same kernels share a session, and so a child process."""
        kernel = None if self.settings.codelets else kernel
        key = (id(family), tuple(kernel) if isinstance(kernel, list) else kernel, infers)
        if is_new := key not in self.sessions:
            settings = replace(self.settings, family=()) if family else self.settings
            settings = replace(settings, infer=True) if infers else settings
            if self.given.among(Revisions):
                files = settings.codelets or (files_of(kernel) if kernel and not callable(kernel) else ())
                settings = with_earlier_files(self.given.with_values(codelets=list(files))).of(Settings)
            self.sessions[key] = session_for(kernel, list(family.values()) if family else [], settings)
            self.resources.enter_context(self.sessions[key])
            if not family:
                self.sessions[key].load_families_here()
        session = self.sessions[key]
        outputs.check(self.given, session.reading.own_files)
        request = Request(self.given, session.settings, session.inventory)
        if is_new:
            session.infer_families(request)
            check_references(request, session.inventory.with_class, is_whole=True)
        self.own_families += [registry.own(request), *([family] if family else [])]
        return request, session

    def _work_of(self, suite: Suite) -> Sequence[Runnable]:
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
            if not (share := self.given.of(SweepingInPytest).sweep):
                return []
            parts = sweep_parts(request, registry.willing(request, None), share)
            return work_in(plan_of(request, session, parts.with_items(list(map(Job.of, parts.items)))))
        families = registry.willing(request, family) if isinstance(family, str) else [family or registry.own(request)]
        if suite.kind == "matrix":
            return work_in(matrix_plan(request, session, families, selection.jobs(request, families)))
        if request.fixes_cases:
            return []
        examples = self.given.of(Fuzzing).max_examples or EXAMPLES
        return work_in(
            fuzzing.plan(request, session, selection.subjects(request, families), examples, request.seed or 1)
        )


def _ids(work: Sequence[Runnable]) -> list[str]:
    """A sweep's parts share a name."""
    runs = [list(same) for _, same in groupby(each.name for each in work)]
    return [f"{name}-{index}" if len(run) > 1 else name for run in runs for index, name in enumerate(run)]


def _is_of_a_library(work: object) -> bool:
    return isinstance(work, VertexWork) and work.plan.is_a_library


def _work_in(item: pytest.Item) -> Any:
    """False for another project's test; None for a suite with nothing selected."""
    if isinstance(item, WorkItem):
        return item.work
    if hasattr(getattr(item, "function", None), "vertex_suite"):
        return item.callspec.params["vertex"]  # type: ignore[attr-defined]
    return False
