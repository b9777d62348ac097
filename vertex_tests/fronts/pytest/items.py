"""A pytest item's work: run one job, and turn its tally into a pass, a failure or an expected failure."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from typing import Any, NoReturn, Protocol

import pytest

from vertex_tests.explain.explanation import explain
from vertex_tests.results.report import Digest
from vertex_tests.results.tally import Tally
from vertex_tests.run import saved
from vertex_tests.run.selection import Selection
from vertex_tests.run.session import Session
from vertex_tests.spec.findings import Outcome
from vertex_tests.spec.jobs import Case
from vertex_tests.spec.request import Request
from vertices.errors import UsageError, of_the_machine
from vertices.text import printable

RESULT = pytest.StashKey[str]()


@dataclass(frozen=True, repr=False)
class Work:
    name: str
    request: Request
    session: Session
    selection: Selection[Any]  # that it is part of
    results: Callable[[], Iterable[tuple[Case | None, Outcome | None]]]

    def run(self, item: pytest.Item) -> None:
        request = self.request
        tally = Tally(self.name, request)
        try:
            with _terminal_lent(item.config, request.settings.debug):
                for case, outcome in self.results():
                    tally.add(case, outcome)
            explain(tally.blocks, request, self.session)
            directory = request.settings.save_failures
            paths = saved.save(tally.blocks, directory) if directory else []
        except UsageError as error:
            fail(error)
        except (OSError, MemoryError) as error:
            pytest.exit(printable(str(of_the_machine(error))), returncode=2)
        result = {
            "digest": asdict(Digest.of(tally)),
            "entries": list(tally.entries()),
            "failures": tally.failure_entries(),
            "notes": self.selection.notes,
            "unchecked": self.selection.unchecked,
            "undefined": self.selection.undefined,
        }
        item.stash[RESULT] = json.dumps(result)  # pytest-xdist's channel takes no lone surrogate
        print(*tally.printed(), sep="", end="")
        if request.settings.report:
            print(
                *(f"{count} {measure}" for measure, count in tally.measures.items()),
                *tally.how_far_it_reads(),
                sep=", ",
            )
        if tally.statuses["failed"]:
            fail("\n\n".join([*tally.failure_reports(), *(f"saved {path}" for path in paths)]))
        if tally.statuses["xfailed"]:
            pytest.xfail(f"{tally.statuses['xfailed']} cases fail as --vertex-xfail expects")
        if not tally.statuses["passed"]:
            pytest.skip("the debugger has stopped the run")


@dataclass(frozen=True, repr=False)
class Unrunnable:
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
