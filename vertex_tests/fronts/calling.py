"""`load`: each vertex of some files as a function, to be called on your own arrays."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from vertex_tests.discover.paths import has_kernels
from vertex_tests.fronts.api import File, files_of, kept_session, run_alone, settings_of
from vertex_tests.options.groups import Settings
from vertex_tests.runner.own_calls import OwnCall, build_ahead
from vertex_tests.spec.findings import Finding
from vertex_tests.spec.jobs import Job
from vertices import arguments
from vertices.errors import UsageError
from vertices.model.signature import look_up
from vertices.text import printable


class VertexError(AssertionError):
    """A call has broken a rule. `outputs` is empty if it did not finish."""

    def __init__(self, vertex: str, findings: Sequence[Finding], outputs: dict[str, Any]) -> None:
        super().__init__(vertex, findings, outputs)
        self.vertex, self.findings, self.outputs = vertex, list(findings), outputs

    def __str__(self) -> str:
        return printable("\n".join([self.vertex, *map(str, self.findings)]))


class UnknownVertex(UsageError, KeyError):
    pass


class Callables(Mapping[str, Callable[..., dict[str, Any]]]):
    """Each call is of the files as they are then."""

    def __init__(self, settings: Settings, align_start: int | None) -> None:
        self._settings, self._align_start = settings, align_start
        if not self._names():
            raise UsageError(
                f"there is no vertex in {', '.join(settings.codelets)}. Instantiate a template with "
                "`template class Name<...>;`. Assembly and Python need their class or their family's file too"
            )
        with kept_session(settings, []) as session:
            defined = list((session.inventory.defined or {}).values())
            if all(each.refusal for each in defined):
                raise UsageError(str(defined[0].refusal))
            session.ask(build_ahead)

    def __getitem__(self, name: str) -> Callable[..., dict[str, Any]]:
        try:
            known = self._names()
            whole_class = arguments.text("a vertex's name", name).partition("<")[0]  # if it does not build
            return partial(self._call, known.get(whole_class) or look_up(name, known))
        except UsageError as error:
            raise UnknownVertex(str(error)) from None

    def __iter__(self) -> Iterator[str]:
        return iter(self._names())

    def __len__(self) -> int:
        return len(self._names())

    def __repr__(self) -> str:
        return f"<the vertices {', '.join(self)}>"

    def _names(self) -> dict[str, str]:
        with kept_session(self._settings, []) as session:
            return {name: name for name in session.inventory.defined or ()}

    def _call(self, vertex: str, /, *unnamed: Any, **fields: Any) -> dict[str, Any]:
        __tracebackhide__ = True
        if unnamed:
            raise UsageError(f"{vertex} takes its fields by name")
        case = OwnCall(vertex, {name: _plain(name, each) for name, each in fields.items()}, self._align_start)
        with kept_session(self._settings, []) as session:
            look_up(vertex, session.inventory.defined or {})
            (outcome,) = run_alone(Job.of(case), session).outcomes
        if "error" in outcome.details:
            raise outcome.details["error"]
        outputs = outcome.details.get("outputs", {})
        if outcome.findings:
            raise VertexError(vertex, outcome.findings, outputs)
        return outputs


def load(*files: File, align_start: int | None = None, lockstep: bool = False, **options: Any) -> Callables:
    """The vertices of C++, assembly or Python files, by name. The options are those of `check`.

    A vertex takes its fields as keywords, and returns a dict of its outputs. It runs with every check but that of
    values, in two placements and orders of its workers, and raises `VertexError` at a finding.
    """
    if not files:
        raise UsageError("load takes one or more files")
    if align_start not in (None, *range(8)):
        raise arguments.refusal("align_start", "a number from 0 to 7", align_start)
    paths = tuple(path for each in files for path in files_of(each))
    families = tuple(each for each in paths if each.lower().endswith(".py") and not has_kernels(each))
    codelets = tuple(each for each in paths if each not in families)
    settings = replace(settings_of(**options), codelets=codelets, family=families, infer=True, lockstep=bool(lockstep))
    return Callables(settings, align_start)


def _plain(name: str, value: Any) -> Any:
    """A tensor of another library becomes an array here, so that the kernel's process need not import that."""
    if isinstance(value, int | float | np.ndarray | np.generic):
        return value
    if isinstance(value, list | tuple):
        return type(value)(_plain(name, each) for each in value) if type(value) in (list, tuple) else list(value)
    try:
        array = np.asarray(value)
    except (ValueError, TypeError, RuntimeError) as error:
        raise UsageError(f"{name} is no array: {error}") from None
    if array.dtype == object:
        raise arguments.refusal(name, "numbers", value)
    return array
