"""Test functions for a family, to be assigned to a `test_` name in any pytest file."""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pytest

from vertex_tests.fronts.api import KernelSource, files_of
from vertex_tests.spec.family import Family
from vertices import arguments


@dataclass(frozen=True, eq=False)
class Suite:
    family: Family | str | None  # the name of a built-in one; None for those of --vertex-family
    kernel: KernelSource
    kind: str  # matrix, fuzz or sweep


def matrix_test(family: Family | str, kernel: KernelSource = None) -> Callable[..., None]:
    """One test for each variant, which runs its default matrix.

    The kernel is a function, or files relative to the calling one. `--vertex-codelets` takes its place.
    """
    return suite_function(Suite(_checked(family), _beside_the_caller(kernel), "matrix"))


def fuzz_test(family: Family | str, kernel: KernelSource = None) -> Callable[..., None]:
    """As `matrix_test`, with cases drawn by Hypothesis."""
    return suite_function(Suite(_checked(family), _beside_the_caller(kernel), "fuzz"))


def suite_function(suite: Suite) -> Callable[..., None]:
    def test(vertex: Any, request: pytest.FixtureRequest) -> None:
        vertex.run(request.node)

    test.vertex_suite = suite  # type: ignore[attr-defined]
    return test


def _checked(family: object) -> Family | str:
    if not isinstance(family, Family | str):
        raise arguments.refusal("the family", "a Family, or a built-in one's name", family)
    return family


def _beside_the_caller(kernel: KernelSource) -> KernelSource:
    if kernel is None or callable(kernel):
        return kernel
    folder = Path(sys._getframe(2).f_globals.get("__file__", ".")).parent
    return list(files_of(kernel, folder))
