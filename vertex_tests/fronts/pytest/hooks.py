"""The hooks that every pytest run gets. They add options; the rest is imported only once a vertex test turns up."""

import threading
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from vertex_tests.fronts.commands import IN_PYTEST
from vertex_tests.fronts.pytest.flags import flag_of, given_words
from vertex_tests.options.values import NEGATIVE_NUMBER

if TYPE_CHECKING:
    from vertex_tests.fronts.pytest.run import PytestRun

_RUN = pytest.StashKey["PytestRun"]()
_MAKING = threading.RLock()  # pytest-xdist has a thread for each worker's reports


def run_of(config: pytest.Config) -> "PytestRun":
    with _MAKING:
        if _RUN not in config.stash:
            from vertex_tests.fronts.pytest.run import PytestRun

            config.stash[_RUN] = PytestRun(config)
            config.pluginmanager.register(config.stash[_RUN])
    return config.stash[_RUN]


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("vertex-tests")
    for option in IN_PYTEST:
        # Kept as text until needed: pytest-xdist sends the options to its workers as plain data.
        keywords = option.keywords() | {"type": str, "dest": flag_of(option)[2:].replace("-", "_")}
        if option.implicit is True:  # a switch that took a value would swallow the next path
            keywords = {"action": "store_const", "const": "true", "help": option.help, "dest": keywords["dest"]}
        elif option.implicit is not None:
            keywords["const"] = str(option.implicit)
        group.addoption(flag_of(option), **keywords)
    _take_negative_numbers(parser)


def _take_negative_numbers(parser: Any) -> None:
    """pytest 9 keeps one parser of argparse's, and pytest 8 makes one for each use."""

    def taught(inner: Any) -> Any:
        inner._negative_number_matcher = NEGATIVE_NUMBER
        return inner

    if hasattr(parser, "optparser"):
        taught(parser.optparser)
    else:
        make = parser._getparser
        parser._getparser = lambda: taught(make())


def pytest_configure(config: pytest.Config) -> None:
    if given_words(config):
        run_of(config)


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    if suite := getattr(metafunc.function, "vertex_suite", None):
        run_of(metafunc.config).parametrize(metafunc, suite)


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    if file_path.name.endswith("vertex-tests.toml") and parent.session.isinitpath(file_path):
        return run_of(parent.config).library_file(file_path, parent)
    return run_of(parent.config).saved_file(file_path, parent) if file_path.name.endswith(".vertex.json") else None


@pytest.hookimpl(wrapper=True)
def pytest_report_from_serializable(config: pytest.Config, data: dict[str, Any]) -> Iterator[Any]:
    """pytest-xdist's controller collects nothing, and first hears of a vertex test from a worker."""
    if "vertex_result" in data:
        run_of(config)
    return (yield)
