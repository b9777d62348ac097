"""A family of vertices, declared as data. A built-in is one as a user's is."""

import sys
import traceback
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

from vertex_tests.numerics.intervals import Arithmetic
from vertex_tests.spec.faults import Fault
from vertex_tests.spec.options import Command
from vertex_tests.spec.request import Choice, Request
from vertex_tests.spec.variant import Variant
from vertices.errors import UsageError
from vertices.families.catalogue import built_in
from vertices.model import names
from vertices.model.fields import Field
from vertices.model.formats import format_of
from vertices.model.signature import declare, every, look_up


class Family(Mapping[str, Variant]):
    """The variants of one vertex template, by name. `docs/families.md` describes the arguments."""

    command: Command  # what follows `vertex-test` to run it, and its options
    operation_names: Sequence[str] = ()  # of the operations over many tiles that it runs
    faults: Sequence[Fault] = ()
    _choose: Callable[[Request], Choice] | None = None

    def __init__(
        self,
        pattern: str,
        *,
        fields: Mapping[str, Field],
        workers: int = 1,
        formula: Callable[..., Mapping[str, Any]] | None = None,
        reference: Callable[..., Mapping[str, Any]] | None = None,
        ulps: float | None = None,
        intermediates: Any = None,
        combinations: Iterable[Sequence[Any]] | None = None,
        **choices: Iterable[Any],
    ) -> None:
        parameters = names.split(pattern)[1]
        if combinations is None:
            if set(choices) != set(parameters):
                raise UsageError(
                    f"{pattern}: give a list of choices for each of {parameters}, or `combinations`; "
                    f"got {list(choices)}"
                )
            combinations = every(*(choices[parameter] for parameter in parameters))
        elif choices:
            raise UsageError(f"{pattern}: `combinations` leaves no use for {', '.join(choices)}")
        if not (formula or reference):
            raise UsageError(f"{pattern} needs a `formula`, or a `reference` with `ulps`")
        if formula and ulps is not None:
            raise UsageError(f"{pattern}: a formula's bound is derived, so it takes no `ulps`")

        self.pattern, self.command = pattern, Command(_declaring_file(), pattern)
        self._variants = {}
        for signature in declare(pattern, fields, workers=workers, combinations=combinations):
            if not signature.outputs:
                raise UsageError(f"{pattern} has no Out or InOut field")
            if signature.name in built_in():
                raise UsageError(f"{signature.name} is built in; give your family another name")
            self._variants[signature.name] = Variant(
                signature,
                command=self.command.name,
                formula=formula,
                reference=reference,
                ulps=0.5 if ulps is None else ulps,
                arithmetic=Arithmetic(format_of(intermediates)) if intermediates else None,
            )

    @classmethod
    def of(
        cls,
        command: Command,
        variants: Iterable[Variant],
        *,
        choose: Callable[[Request], Choice] | None = None,
        operation_names: Sequence[str] = (),
        faults: Sequence[Fault] = (),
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
        return names.canonical(str(name)) in self._variants

    def __iter__(self) -> Iterator[str]:
        return iter(self._variants)

    def __len__(self) -> int:
        return len(self._variants)

    def __repr__(self) -> str:
        return f"Family({self.pattern!r})"


def _declaring_file() -> str:
    """The file whose top level is making a family, itself or through a factory."""
    frames = [frame for frame, _ in traceback.walk_stack(sys._getframe(2))]
    imported = (
        each for each in frames if each.f_code.co_name == "<module>" and each.f_globals.get("__name__") != "__main__"
    )
    return next(imported, frames[0]).f_globals.get("__file__", "FAMILY.py")
