"""A family of vertices, declared as data. A built-in is one as a user's is."""

import math
import sys
import traceback
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from types import EllipsisType
from typing import Any

import numpy as np

from vertex_tests.numerics.intervals import Arithmetic
from vertex_tests.options.declaration import Command
from vertex_tests.spec.faults import FaultyKernel
from vertex_tests.spec.request import Choice, Request
from vertex_tests.spec.variant import Tolerance, Variant
from vertices import arguments
from vertices.errors import UsageError
from vertices.model import declared, names
from vertices.model.call import Call, scope_of
from vertices.model.fields import Field
from vertices.model.formats import format_of
from vertices.model.hardware import MOST_OVER_READ
from vertices.model.signature import every, look_up
from vertices.model.templates.expansion import declare


class Family(Mapping[str, Variant]):
    """The variants of one vertex template, by name. `docs/guides/families.md` describes the arguments."""

    command: Command  # what follows `vertex-test` to run it, and its options
    operation_names: Sequence[str] = ()  # of the operations over many tiles that it runs
    faults: Sequence[FaultyKernel] = ()
    _choose: Callable[[Request], Choice] | None = None

    def __init__(
        self,
        pattern: str,
        *,
        fields: Mapping[str, Field],
        workers: int = 1,
        dims: Mapping[str, Any] | None = None,
        formula: Callable[..., Mapping[str, Any]] | EllipsisType | None = None,
        reference: Callable[..., Mapping[str, Any]] | str | None = None,
        accept: Callable[..., Any] | None = None,
        ulps: float | None = None,
        rtol: float | None = None,
        atol: float | None = None,
        cycles: Callable[..., float] | float | None = None,
        intermediates: Any = None,
        combinations: Iterable[Sequence[Any]] | None = None,
        requires: Callable[..., Any] | None = None,
        over_read: int = 0,
        apart: Iterable[Sequence[str]] = (),
        lockstep: bool = False,
        shared: Mapping[str, Callable[..., Any]] | None = None,
        **choices: Iterable[Any],
    ) -> None:
        parameters = names.split(arguments.text("a family's name", pattern))[1]
        traits = _traits(pattern, requires, over_read, apart, shared or {})
        if lockstep not in (True, False):
            raise arguments.refusal(f"{pattern}: lockstep", "True or False", lockstep)
        if combinations is None:
            if set(choices) != set(parameters):
                raise UsageError(
                    f"{pattern}: give a list of choices for each of {parameters}, or `combinations`; "
                    f"got {list(choices)}"
                )
            combinations = every(*(_listed(pattern, name, choices[name]) for name in parameters))
        elif choices:
            raise UsageError(f"{pattern}: `combinations` leaves no use for {', '.join(choices)}")
        combinations = [
            _listed(pattern, "a combination", each) for each in _listed(pattern, "combinations", combinations)
        ]
        _check_expectation(pattern, formula, reference, accept)
        tolerance = _tolerance(pattern, {"ulps": ulps, "rtol": rtol, "atol": atol}, formula, reference)

        file, is_top_level = declaring_file()
        self.pattern, self.command = pattern, Command(file, pattern)
        self._variants = {}
        for signature in declare(
            pattern, fields, workers=workers, combinations=combinations, dims=dims, origin=declared.origin(), **traits
        ):
            if not signature.results:
                raise UsageError(f"{pattern} has no Out or InOut field, and no State")
            self._variants[signature.name] = Variant(
                signature,
                command=file,
                can_be_loaded=is_top_level,
                lockstep=bool(lockstep),
                formula=formula if callable(formula) else None,
                reference=reference if callable(reference) else None,
                accept=accept,
                has_a_standard=reference == "portable",
                tolerance=tolerance,
                arithmetic=_arithmetic(
                    pattern,
                    signature.arguments.get(intermediates, intermediates)
                    if isinstance(intermediates, str)
                    else intermediates,
                ),
                estimate=None if cycles is None else partial(_estimate, cycles),
            )
        if not self._variants:
            raise UsageError(f"{pattern} has no variant: a list of choices is empty")
        declared.made(self, file)

    @classmethod
    def of(
        cls,
        command: Command,
        variants: Iterable[Variant],
        *,
        choose: Callable[[Request], Choice] | None = None,
        operation_names: Sequence[str] = (),
        faults: Sequence[FaultyKernel] = (),
    ) -> "Family":
        """From variants that are already made, of any number of templates."""
        family = cls.__new__(cls)
        family.pattern, family.command, family._variants = command.name, command, {each.name: each for each in variants}
        family._choose, family.operation_names, family.faults = choose, operation_names, faults
        return family

    def choose(self, request: Request) -> Choice:
        return self._choose(request) if self._choose else Choice(list(self.values()))

    def __getitem__(self, name: str) -> Variant:
        return look_up(name, self._variants)

    def __contains__(self, name: object) -> bool:
        return names.among(str(name), self._variants) in self._variants

    def __iter__(self) -> Iterator[str]:
        return iter(self._variants)

    def __len__(self) -> int:
        return len(self._variants)

    def __repr__(self) -> str:
        return f"Family({self.pattern!r})"


def _listed(pattern: str, name: str, given: Any) -> list[Any]:
    if not isinstance(given, Iterable):
        raise arguments.refusal(f"{pattern}: {name}", "a list", given)
    return list(given)


def _traits(pattern: str, requires: Any, over_read: Any, apart: Any, shared: Any) -> dict[str, Any]:
    if not (requires is None or callable(requires)):
        raise arguments.refusal(f"{pattern}: requires", "a function", requires)
    if not (isinstance(over_read, int | np.integer) and 0 <= over_read <= MOST_OVER_READ):
        raise arguments.refusal(f"{pattern}: over_read", f"a number of bytes from 0 to {MOST_OVER_READ}", over_read)
    pairs = _listed(pattern, "apart", apart)
    for pair in pairs:
        if not (isinstance(pair, tuple | list) and [*map(type, pair)] == [str, str] and pair[0] != pair[1]):
            raise arguments.refusal(f"{pattern}: apart", 'a list of pairs of operands, such as [("a", "b")]', pairs)
    if not (isinstance(shared, Mapping) and all(map(callable, shared.values()))):
        raise arguments.refusal(f"{pattern}: shared", "a dict of functions, by name", shared)
    return {"shared": shared, "requires": requires, "over_read": int(over_read), "apart": tuple(map(tuple, pairs))}


def _check_expectation(pattern: str, formula: Any, reference: Any, accept: Any) -> None:
    if formula is None and reference is None and accept is None:
        raise UsageError(f"{pattern} needs a `formula`, a `reference` or `accept`; or formula=... to check no values")
    for name, given, others, expected in (
        ("formula", formula, (None, ...), "a function"),
        ("reference", reference, (None, "portable"), 'a function or "portable"'),
        ("accept", accept, (None,), "a function"),
    ):
        if not (callable(given) or given in others):
            raise UsageError(f"{pattern}: `{name}` must be {expected}, not {given!r}")
    if callable(formula) and reference == "portable":
        raise UsageError(f'{pattern}: a formula leaves no use for reference="portable"')


def _tolerance(pattern: str, given: Mapping[str, Any], formula: Any, reference: Any) -> Tolerance | None:
    tolerance = Tolerance.stated(pattern, **given)
    for name in (name for name, value in given.items() if value is not None):
        if not (callable(formula) and name == "ulps") and (callable(formula) or not reference):
            raise UsageError(f"{pattern}: {name} is a tolerance for a `reference`, and a formula's bound is derived")
    return tolerance


def _arithmetic(pattern: str, intermediates: Any) -> Arithmetic | None:
    """A template parameter may stand for an integer type, which leaves nothing to round."""
    try:
        format = format_of(intermediates) if intermediates else None
    except (UsageError, TypeError) as error:
        raise UsageError(f"{pattern}: intermediates: {error}") from None
    return Arithmetic(format) if format and format.is_float else None


def _estimate(cycles: Any, call: Call, device: object) -> int:
    estimate = scope_of(call).ask(cycles, about="`cycles`")
    if not (isinstance(estimate, int | float | np.number) and 0 <= estimate < math.inf):
        raise UsageError(
            f"{call.signature.name} at {call.signature.origin}: `cycles` must be a number, not {estimate!r}"
        )
    return int(estimate)


def declaring_file() -> tuple[str, bool]:
    """The file whose top level is making a family, itself or through a factory; or else the caller's, and False."""
    frames = [frame for frame, _ in traceback.walk_stack(sys._getframe(2))]
    imported = (
        each for each in frames if each.f_code.co_name == "<module>" and each.f_globals.get("__name__") != "__main__"
    )
    top = next(imported, None)
    return (top or frames[0]).f_globals.get("__file__", "FAMILY.py"), bool(top and "__file__" in top.f_globals)
