"""The host side: checks vertices against the device rules and a reference."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from vertex_tests.fronts.api import check
    from vertex_tests.fronts.calling import VertexError, load
    from vertex_tests.fronts.suites import fuzz_test, matrix_test
    from vertex_tests.spec.family import Family
    from vertex_tests.spec.findings import Finding
    from vertex_tests.spec.references import reference
    from vertices.model.fields import Count, In, InOut, Out, Scratch, State, Value
    from vertices.model.formats import FLOAT, HALF

_EXPORTS = {
    "vertex_tests.fronts.api": ["check"],
    "vertex_tests.fronts.calling": ["VertexError", "load"],
    "vertex_tests.spec.references": ["reference"],
    "vertex_tests.spec.family": ["Family"],
    "vertex_tests.spec.findings": ["Finding"],
    "vertex_tests.fronts.suites": ["fuzz_test", "matrix_test"],
    "vertices.model.fields": ["Count", "In", "InOut", "Out", "Scratch", "State", "Value"],
    "vertices.model.formats": ["FLOAT", "HALF"],
}

__all__ = [
    "FLOAT",
    "HALF",
    "Count",
    "Family",
    "Finding",
    "In",
    "InOut",
    "Out",
    "Scratch",
    "State",
    "Value",
    "VertexError",
    "check",
    "fuzz_test",
    "load",
    "matrix_test",
    "reference",
]


def __getattr__(name: str) -> Any:
    """Imported on first use: the pytest plugin loads this package into every project's test run."""
    for module, names in _EXPORTS.items():
        if name in names:
            return getattr(import_module(module), name)
    raise AttributeError(f"module 'vertex_tests' has no attribute {name!r}")
