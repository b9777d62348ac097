"""Options are the typed fields of a group. The command line and the pytest plugin are generated from the groups."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cache
from typing import Any, NamedTuple, TypeVar

from vertex_tests.options.values import boolean

Group = TypeVar("Group")


class Option(NamedTuple):
    name: str
    metavar: str  # one that ends in … takes many values; one in + may be repeated
    parse: Callable[[str], Any]
    help: str
    implicit: Any = None  # the value of the bare flag, if it may stand bare
    aliases: tuple[str, ...] = ()
    replayed: bool = True  # can change a verdict, so a replay repeats it
    saved: bool = False  # a saved case keeps it

    @property
    def flag(self) -> str:
        return flag_of(self.name)

    def keywords(self) -> dict[str, Any]:
        """For `add_argument`."""
        keywords = {"type": self.parse, "metavar": self.metavar.rstrip("…+"), "help": self.help.replace("%", "%%")}
        if self.metavar.endswith("…"):
            return keywords | {"nargs": "+", "action": "extend"}
        if self.metavar.endswith("+"):
            return keywords | {"action": "append"}
        return keywords if self.implicit is None else keywords | {"nargs": "?", "const": self.implicit}


def flag_of(name: str) -> str:
    return "--" + name.replace("_", "-")


def option(metavar: str, parse: Callable[[str], Any], help: str, default: Any = None, **traits: Any) -> Any:
    """Declares a field of a group. Its flag is its name, with dashes."""
    declared = Option("", metavar, parse, help, **traits)
    return field(default=() if metavar.endswith(("…", "+")) else default, metadata={"option": declared})


def switch(help: str, default: bool | None = False, **traits: Any) -> Any:
    return option("BOOL", boolean, help, default, implicit=True, **traits)


def options_of(*groups: Any) -> tuple[Option, ...]:
    """Where groups share a name, the first declares it."""
    found: dict[str, Option] = {}
    for each in (each for group in groups for each in _declared_by(group)):
        found.setdefault(each.name, each)
    return tuple(found.values())


@cache
def _declared_by(group: Any) -> list[Option]:
    return [each.metadata["option"]._replace(name=each.name) for each in fields(group) if each.metadata]


@dataclass(frozen=True)
class Command:
    name: str
    help: str
    home: str = ""  # `module:name` of its family or its function, imported late so that --help stays light
    own: tuple[type, ...] = ()  # its groups of options, beside those that all commands share
    selecting: tuple[type, ...] = ()  # of those, the ones that select variants: `fuzz` and `sweep` take them too
    scalars: tuple[type, ...] = ()  # and the ones that fix scalars, which `sweep` takes
    in_pytest: bool = False  # whether the plugin takes both


@dataclass(frozen=True)
class Options:
    """The options that the user gave, parsed. They are read only through a group."""

    values: Mapping[str, Any] = field(default_factory=dict)
    command: str | None = None  # a family's or a tool's name
    only: str | None = None  # the family that the run is limited to

    def of(self, group: type[Group]) -> Group:
        names = (each.name for each in fields(group))  # type: ignore[arg-type]
        chosen = {name: self.values[name] for name in names if name in self.values}
        return group(**{name: tuple(value) if isinstance(value, list) else value for name, value in chosen.items()})

    def with_values(self, **values: Any) -> "Options":
        return replace(self, values={**self.values, **values})

    def among(self, *groups: Any) -> Sequence[str]:
        """The names of those of the groups' options that were given."""
        return [each.name for each in options_of(*groups) if each.name in self.values]
