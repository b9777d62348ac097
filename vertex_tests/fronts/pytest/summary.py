"""Joins the items' verdicts into one report, in pytest's own process or in pytest-xdist's controller."""

import json
from typing import Any

import pytest

from vertex_tests.options.declaration import Options
from vertex_tests.results import outputs
from vertex_tests.results.report import Preface, Report
from vertex_tests.results.verdict import Verdict
from vertex_tests.results.views import terminal
from vertices.errors import UsageError, of_the_machine
from vertices.text import printable


class Summary:
    def __init__(self, config: pytest.Config) -> None:
        self._config, self._report = config, Report()
        self._outputs: dict[str, str] = {}  # a settings file may name them too, and only an item knows that
        self._prefaces: dict[int, Preface] = {}
        self._lines: list[str] = []

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if not (sent := vars(report).pop("vertex_result", None)):
            return
        position, result = sent[0], json.loads(sent[1])
        self._prefaces[position] = Preface(**result["preface"])
        self._outputs |= result["outputs"]
        self._report.add_cases(position, result["cases"])
        for plain in result["verdicts"]:
            self._report.add(position, verdict := Verdict.of_plain(plain))
            vars(report)["vertex_lacks_values"] = verdict.lacks_values
        if report.vertex_is_untested:
            report.when = "setup"  # pytest calls a failure there an error
        if result["stops"]:
            self._config.option.maxfail = 1

    def pytest_report_teststatus(self, report: pytest.TestReport) -> tuple[str, str, str] | None:
        if report.passed and getattr(report, "vertex_lacks_values", False):
            return "passed", "m", "PASSED without values"
        return None

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        """Before the JUnit report is written."""
        try:
            if self._prefaces:
                self._conclude(session)
        except (UsageError, OSError) as error:
            self._lines = [f"error: {of_the_machine(error) if isinstance(error, OSError) else error}"]
            session.exitstatus = pytest.ExitCode.INTERRUPTED

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if self._lines:
            terminalreporter.section("vertex-tests")
            terminalreporter.write_line(printable("\n".join(self._lines)))

    def _conclude(self, session: pytest.Session) -> None:
        with self._report as report:
            for position in sorted(self._prefaces):
                report.preface.join(self._prefaces[position])
            for number, words in enumerate(report.unmet_rules(), 1):
                self._fail_a_waiver(number, words)
            if report.exit_status and session.exitstatus == pytest.ExitCode.OK:
                session.exitstatus = pytest.ExitCode.TESTS_FAILED
            if session.exitstatus != pytest.ExitCode.INTERRUPTED:
                outputs.write(report, Options(self._outputs))
            notes = [f"note: {note}" for note in report.notes()]
            self._lines = [*notes, *terminal.closing_lines(report), terminal.summary(report)]

    def _fail_a_waiver(self, number: int, words: str) -> None:
        """As a test of its own, so that every reporter shows it."""
        name = f"unneeded-waiver-{number}"
        for when, outcome in (("call", "failed"), ("teardown", "passed")):
            why = printable(words) if outcome == "failed" else None
            report = pytest.TestReport(f"vertex-tests::{name}", ("vertex-tests", None, name), {}, outcome, why, when)  # type: ignore[arg-type]
            self._config.hook.pytest_runtest_logreport(report=report)
