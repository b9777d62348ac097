"""The runner, driven directly, with kernels of one line."""

import pytest

from vertex_tests import Count, Family, In, Out
from vertex_tests.discover.families import plan_of
from vertex_tests.fronts.api import session_for
from vertex_tests.options.declaration import Options
from vertex_tests.options.groups import Settings
from vertex_tests.results.verdict import Status
from vertex_tests.run.selection import Selection
from vertex_tests.runner.runner import Listener, Runner
from vertex_tests.spec.cases import VertexCase
from vertex_tests.spec.jobs import Job
from vertex_tests.spec.reasons import Untestable
from vertex_tests.spec.request import Request

FIELDS = {"x": In("int"), "y": Out("int"), "n": Count()}
COPY = Family("Copy", fields=FIELDS, formula=lambda x: {"y": x})["Copy"]
UNCHECKED = Family("Copy", fields=FIELDS, formula=...)["Copy"]


def copies(v, worker):
    v.y[: v.n] = v.x[: v.n]


def drops_a_tail(v, worker):
    v.y[: v.n // 2 * 2] = v.x[: v.n // 2 * 2]


def run(kernel, variant=COPY, untestable=None, listeners=(), **options):
    given = Options(options)
    with session_for(kernel, [variant], given.of(Settings)) as session:
        job = Job.of(*(VertexCase(variant, (n,)) for n in range(8)))
        jobs = Selection([job], variants={variant.name: variant}, untestable=untestable or {})
        plan = plan_of(Request(given, session.settings, session.inventory), session, jobs)
        with Runner(plan, 1).run(listeners) as report:
            return report


@pytest.mark.parametrize(
    ("kernel", "options", "status", "exit_status"),
    [
        (copies, {}, Status.PASSED, 0),
        (drops_a_tail, {}, Status.FAILED, 1),
        (drops_a_tail, {"xfail": ["Copy:unwritten"]}, Status.XFAILED, 0),
        (copies, {"xfail": ["Copy:unwritten"]}, Status.PASSED, 1),
        (copies, {"requires": ["n > 99"]}, Status.UNTESTED, 2),
    ],
)
def test_a_verdict_and_the_exit_status(kernel, options, status, exit_status):
    report = run(kernel, **options)
    assert ([each.status for each in report.verdicts], report.exit_status) == ([status], exit_status)


def test_a_failure_outranks_what_is_untested():
    lost = {"Lost": Untestable("it does not build")}
    assert [run(kernel, untestable=lost).exit_status for kernel in (copies, drops_a_tail)] == [2, 1]


def test_a_row_says_whether_values_were_compared():
    reports = run(copies), run(copies, UNCHECKED), run(copies, ignore_data=True)
    assert [each.verdicts[0].row()["values"] for each in reports] == [True, False, False]


def test_a_listener_hears_of_the_explained_verdict():
    class Last(Listener):
        def verdict_done(self, verdict):
            self.failures = verdict.failures

    run(drops_a_tail, listeners=[last := Last()])
    assert [(each["when"], each["cases"]) for each in last.failures] == [("n % 2 == 1", 4)]


def test_fail_fast_stops_at_the_first_failure():
    assert run(drops_a_tail, fail_fast=True).verdicts[0].cases == {"passed": 1, "failed": 1}
