"""A pytest item's work: judge one subject, and turn its verdict into pytest's words."""

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any, NoReturn, Protocol

import pytest

from vertex_tests.discover.plan import Plan, Subject
from vertex_tests.options.groups import Running, Settings
from vertex_tests.results.outputs import OUTPUTS
from vertex_tests.results.report import Report
from vertex_tests.results.tally import Tally
from vertex_tests.results.verdict import Status, Verdict
from vertex_tests.runner.runner import Listener, Runner
from vertices.errors import UsageError, of_the_machine
from vertices.text import printable

RESULT, UNTESTED = pytest.StashKey[str](), pytest.StashKey[bool]()


def work_in(plan: Plan) -> list["VertexWork"]:
    """pytest-xdist has its own way to use more cores."""
    runner = Runner(plan, plan.given.of(Running).jobs or 1)
    return [VertexWork(subject.name, plan, runner, subject) for subject in runner.subjects]


class _Printer(Listener):
    def cases_done(self, verdict: Verdict, tally: Tally | None) -> None:
        print(*tally.printed() if tally else (), sep="", end="")
        if verdict.remarks:
            print(", ".join(verdict.remarks))


@dataclass(frozen=True, repr=False)
class VertexWork:
    name: str
    plan: Plan
    runner: Runner
    subject: Subject

    def run(self, item: pytest.Item) -> None:
        try:
            with _terminal_lent(item.config, self.plan.given.of(Settings).debug):
                report = self.runner.run([_Printer()], [self.subject])
        except UsageError as error:
            fail(error)
        except (OSError, MemoryError) as error:
            pytest.exit(printable(str(of_the_machine(error))), returncode=2)
        with report:
            item.stash[RESULT] = self._result(report)
        for verdict in report.verdicts:
            _end(item, verdict)

    def _result(self, report: Report) -> str:
        """As text, because pytest-xdist's channel takes no lone surrogate."""
        waivers = {rule: each for rule, each in report.preface.waivers.items() if self.name in each[1]}
        values = self.plan.given.values
        return json.dumps(
            {
                "verdicts": [each.plain() for each in report.verdicts],
                "cases": list(report.cases()),
                "preface": vars(replace(report.preface, waivers=waivers)),
                "outputs": {name: values[name] for name in OUTPUTS if name in values},
                "stops": self.plan.given.of(Running).fail_fast and report.exit_status == 1,
            }
        )


def _end(item: pytest.Item, verdict: Verdict) -> None:
    """As pytest's word for the verdict."""
    item.user_properties += [("values", verdict.values), *(("assumes", each) for each in verdict.assumes)]
    if verdict.fails:
        blocks = [*verdict.described, *(f"saved {path}" for path in verdict.saved)]
        fail("\n\n".join(blocks) or f"{verdict.vertex}: {verdict.why}")
    if verdict.status is Status.XFAILED:
        pytest.xfail(printable(verdict.why))
    if verdict.is_left_open:
        item.stash[UNTESTED] = True
        fail(f"{verdict.vertex} is untested: {verdict.why}")
    if verdict.status is Status.UNTESTED:
        pytest.skip(printable(f"untested, as in the baseline: {verdict.why}"))


@dataclass(frozen=True, repr=False)
class RefusedWork:
    """One failing item in place of those that a bad file would have given, so that it stops no other test."""

    error: UsageError
    name = "unrunnable"

    def run(self, item: pytest.Item) -> None:
        fail(self.error)


class Runnable(Protocol):
    @property
    def name(self) -> str: ...

    def run(self, item: pytest.Item) -> None: ...


class WorkFile(pytest.File):
    """A saved case, or the settings of a library."""

    work: Callable[[], Sequence[Runnable]]

    def collect(self) -> Iterator[pytest.Item]:
        for work in self.work():
            item = WorkItem.from_parent(self, name=work.name)
            item.work = work
            yield item


class WorkItem(pytest.Item):
    work: Runnable

    def runtest(self) -> None:
        self.work.run(self)

    def reportinfo(self) -> tuple[Any, int, str]:
        return self.path, 0, f"saved case {self.path.name}" if self.path.suffix == ".json" else self.name


def fail(why: object) -> NoReturn:
    raise pytest.fail.Exception(printable(str(why)), pytrace=False) from None


@contextmanager
def _terminal_lent(config: pytest.Config, debugging: bool) -> Iterator[None]:
    capture = config.pluginmanager.getplugin("capturemanager") if debugging else None
    if capture:
        capture.suspend_global_capture(in_=True)
    try:
        yield
    finally:
        if capture:
            capture.resume_global_capture()
