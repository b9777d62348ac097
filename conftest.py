"""Set-up for the project's own test run."""

import os

import pytest
from hypothesis import HealthCheck, settings

pytest_plugins = ["pytester"]

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True, scope="session")
def _private_build_cache(tmp_path_factory):
    own = tmp_path_factory.getbasetemp()
    os.environ["VERTEX_TESTS_CACHE"] = str((own.parent if "PYTEST_XDIST_WORKER" in os.environ else own) / "build-cache")


@pytest.fixture(autouse=True, scope="session")
def _one_core_for_each_worker():
    """The cores are all busy, so a run that starts a process for each only pays for the starts. `-j` still works."""
    if worker := os.environ.get("PYTEST_XDIST_WORKER"):
        cores = sorted(os.sched_getaffinity(0))
        os.sched_setaffinity(0, {cores[int(worker.removeprefix("gw")) % len(cores)]})


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """CI installs every optional tool, so there a skipped test is a failure."""
    report = yield
    if report.skipped and not hasattr(report, "wasxfail") and os.environ.get("VERTEX_TESTS_SKIP_NOTHING"):
        report.outcome, report.longrepr = "failed", f"CI skips nothing. {report.longrepr[-1]}"
    return report
