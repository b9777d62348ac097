"""A user's own family of vertices, declared as data."""

import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

import cloudpickle

from vertex_tests.numerics.intervals import Arithmetic
from vertex_tests.spec.variant import Variant
from vertices.errors import UsageError
from vertices.families.catalogue import built_in
from vertices.model import names
from vertices.model.fields import Field
from vertices.model.formats import format_of
from vertices.model.signature import declare, every, look_up


class Family(Mapping[str, Variant]):
    """The variants of one vertex template, by name. `docs/families.md` describes the arguments."""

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

        # The child process that runs the cases may be unable to import the declaring module.
        caller = sys._getframe(1).f_globals
        if module := sys.modules.get(caller.get("__name__", "")):
            cloudpickle.register_pickle_by_value(module)

        self.pattern = pattern
        self._variants = {}
        for signature in declare(pattern, fields, workers=workers, combinations=combinations):
            if not signature.outputs:
                raise UsageError(f"{pattern} has no Out or InOut field")
            if signature.name in built_in():
                raise UsageError(f"{signature.name} is built in; give your family another name")
            self._variants[signature.name] = Variant(
                signature,
                command=caller.get("__file__", "FAMILY.py"),
                formula=formula,
                reference=reference,
                ulps=0.5 if ulps is None else ulps,
                arithmetic=Arithmetic(format_of(intermediates)) if intermediates else None,
            )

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
