"""`@vertex_tests.reference`: a plain function that says what a class should compute."""

import warnings
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from vertex_tests.spec import expectation
from vertex_tests.spec.family import declaring_file
from vertex_tests.spec.variant import Tolerance
from vertices import arguments
from vertices.errors import NoCase, UsageError
from vertices.model import declared, names
from vertices.model.call import Call, scope_of, spelled_dims
from vertices.model.fields import Operand
from vertices.model.formats import Array

Decorated = TypeVar("Decorated", bound=Callable[..., Any])


def reference(
    vertex: str, /, *, rtol: float | None = None, atol: float | None = None, ulps: float | None = None
) -> Callable[[Decorated], Decorated]:
    """Declares the function to be the reference of a C++ class, or of one variant of it."""
    if not isinstance(vertex, str):
        raise UsageError('@vertex_tests.reference takes the name of a class, as in @vertex_tests.reference("Sum")')
    tolerance, (file, _) = Tolerance.stated(vertex, rtol=rtol, atol=atol, ulps=ulps), declaring_file()

    def declare(function: Decorated) -> Decorated:
        if not callable(function):
            raise arguments.refusal("what @vertex_tests.reference decorates", "a function", function)
        declared.made(Reference(names.canonical(vertex), function, tolerance), file)
        return function

    return declare


def named_for(variant: str, references: Iterable[str]) -> str | None:
    """The name of its reference. One for just this variant comes before one for its class."""
    own = (variant, names.merged(variant), names.split(variant)[0])
    return next((each for each in own if each in references), None)


@dataclass(frozen=True)
class Reference:
    vertex: str
    function: Callable[..., Any]
    tolerance: Tolerance | None

    def __str__(self) -> str:
        return f"the reference {getattr(self.function, '__name__', '')} at {declared.place_of(self.function)}"

    def answers(self, call: Call) -> dict[str, Array]:
        """Flat, and each in its field's type. Raises `NoCase` if an `assert` refuses the call."""
        signature = call.signature
        what = f"{signature.name}: the reference {getattr(self.function, '__name__', '')}"
        given = scope_of(call).arguments_for(self.function, expectation.plain_converter(call), what, {})
        if outputs := given.keys() & signature.pure_outputs.keys():  # which have a length, and as yet no values
            given |= {name: np.zeros_like(given[name]) for name in outputs}
        try:
            with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
                answer = declared.call(self.function, given, what, passing=AssertionError)
        except AssertionError as error:
            raise NoCase(f"{what} rules this case out at {declared.place_of(self.function, error)}") from None
        except UsageError as error:
            raise UsageError(f"{error}, in a call with {spelled_dims(signature.named(call.size))}") from None
        wanted = list(signature.outputs) or list(signature.results)
        if not isinstance(answer, Mapping) and len(wanted) == 1:
            answer = {wanted[0]: answer}
        keys = answer if isinstance(answer, Mapping) else ()
        by_field = {key if key in signature.fields else str(key).removesuffix("_"): answer[key] for key in keys}
        if not set(wanted) <= by_field.keys() <= signature.results.keys():
            found = f"has the keys {list(keys)}" if isinstance(answer, Mapping) else "is no dict"
            raise self._mistake(call, f"must return a dict of {wanted}, and what it returns {found}")
        return {name: self._elements(call, name, each) for name, each in by_field.items()}

    def _elements(self, call: Call, name: str, answer: Any) -> Array:
        field = call.signature.fields[name]
        has_rows = isinstance(field, Operand) and field.rows
        try:
            parts = [np.ravel(row) for row in answer] if has_rows and isinstance(answer, list) else [np.ravel(answer)]
            elements = expectation.stored(field.format, np.concatenate(parts) if parts else np.empty(0))
        except (ValueError, TypeError, RuntimeError):
            raise self._mistake(call, f"returns no array of numbers for {name}, but {answer!r:.60}") from None
        may_be_resized = name in call.signature.pure_outputs and not (has_rows or getattr(field, "scalar", True))
        if not may_be_resized and len(elements) != (length := np.size(call.values[name])):
            where = spelled_dims(call.signature.named(call.size))
            raise self._mistake(call, f"returns {len(elements)} elements for {name}, which has {length} when {where}")
        return elements

    def _mistake(self, call: Call, what: str) -> UsageError:
        return UsageError(f"{call.signature.name}: {self} {what}")
