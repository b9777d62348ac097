"""The pytest entry point."""

from vertex_tests.fronts.pytest.hooks import (
    pytest_addoption,
    pytest_collect_file,
    pytest_configure,
    pytest_generate_tests,
    pytest_report_from_serializable,
)

__all__ = [
    "pytest_addoption",
    "pytest_collect_file",
    "pytest_configure",
    "pytest_generate_tests",
    "pytest_report_from_serializable",
]
