"""What the options and the user's files ask for."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from vertex_tests.options.declaration import Options
from vertex_tests.options.groups import Cases, Names, Seeding, Settings
from vertex_tests.spec.jobs import Job, Operation
from vertex_tests.spec.reasons import Untestable
from vertex_tests.spec.variant import Variant
from vertices.backends.protocol import Traits
from vertices.errors import UsageError
from vertices.machine.devices import device_named
from vertices.machine.placement import Demands
from vertices.model.names import among, canonical, merged, selects

_USUAL = Traits()


@dataclass
class Inventory:
    """What the user's files hold, in a form that can leave the process that loaded them. Only `variants` cannot."""

    defined: dict[str, Traits] | None = None  # None: the built-in emulators are under test
    variants: dict[str, Variant] = field(default_factory=dict)  # of the user's own families
    family_digests: dict[str, str] = field(default_factory=dict)  # for each of those, of its declaration
    references: dict[str, str] = field(default_factory=dict)  # by the class or variant: which function, in words
    with_class: list[str] = field(default_factory=list)  # the variants whose kernels have one in C++
    without_family: list[str] = field(default_factory=list)  # with --infer: the classes that need one
    untestable: dict[str, Untestable] = field(default_factory=dict)  # that can have none, or lack their assembly
    notes: list[str] = field(default_factory=list)
    unchecked: list[str] = field(default_factory=list)
    declaring_files: dict[str, None] = field(default_factory=dict)

    def has_replaced(self, variant: Variant) -> bool:
        return variant.signature.is_built_in and variant.name in self.variants

    def demands_of(self, variant: Variant) -> Demands:
        """Refuses a variant whose kernel cannot run."""
        traits = _USUAL if self.has_replaced(variant) else (self.defined or {}).get(variant.name, _USUAL)
        if traits.refusal:
            raise UsageError(traits.refusal)
        return traits.demands


@dataclass(frozen=True)
class Request:
    given: Options
    settings: Settings
    inventory: Inventory
    every_size: bool = field(default=False, kw_only=True)
    brief: bool = False

    @cached_property
    def names(self) -> Names:
        return self.given.of(Names)

    @property
    def seed(self) -> int:
        return self.given.of(Seeding).random_seed

    @property
    def fixes_cases(self) -> bool:
        return bool(fixing_cases(self.given))

    def notes(self) -> list[str]:
        """What the files have to say, and the options that have no effect."""
        settings, values = self.settings, self.given.values
        idle = {
            f"--ulps has no effect under --oracle {settings.oracle}": settings.ulps and settings.oracle != "bound",
            f"--over-read allows nothing on {settings.device_type}, only on a simulator": (
                "over_read" in values and not device_named(settings.device_type).simulator
            ),
            "--cycle-threshold has no effect without --compare-cycles or --baseline": (
                "cycle_threshold" in values and not (settings.compare_cycles or "baseline" in values)
            ),
        }
        return [*self.inventory.notes, *(note for note, applies in idle.items() if applies)]

    def unchecked(self) -> list[str]:
        """What the files and the options leave out of every case."""
        off = {
            "the results' values (--ignore-data)": self.settings.ignore_data,
            "arithmetic on padding (--disable-fp-exceptions)": self.settings.disable_fp_exceptions,
            "most of the default matrix; name a family to run all of it": self.brief,
        }
        named = [traits for name, traits in (self.inventory.defined or {}).items() if self.is_named(name)]
        of_kernels = dict.fromkeys(line for traits in named for line in traits.unchecked)
        return [*self.inventory.unchecked, *of_kernels, *(what for what, is_off in off.items() if is_off)]

    def is_named(self, name: str) -> bool:
        """Whether --vertex and --vertexRE let a variant or an operation through."""
        if self.names.vertexRE:
            return selects(self.names.vertexRE, name)
        return not self.names.vertex or bool(self.words_for(name))

    def words_for(self, name: str) -> list[str]:
        """Those of --vertex that name a variant or its class."""
        own = name.lower(), name.partition("<")[0].lower()
        near = (word for each in own for word in self._words.get(merged(each), ()))
        return [word for word in near if among(word, self.inventory.variants).lower() in own]

    @cached_property
    def _words(self) -> dict[str, list[str]]:
        """By their plainest spelling, because a library's script may give a thousand."""
        words = dict[str, list[str]]()
        for word in self.names.vertex:
            words.setdefault(merged(canonical(word).lower()), []).append(word)
        return words

    def select(self, variants: Iterable[Variant]) -> list[Variant]:
        """Those that are named and, if the user gave kernels, that have one."""
        defined, variants = self.inventory.defined, [each for each in variants if not self.inventory.has_replaced(each)]
        named = [each for each in variants if self.is_named(each.name) and each.name not in self.inventory.untestable]
        return [each for each in named if defined is None or each.name in defined]

    def undefined(self, variants: Sequence[Variant]) -> list[str]:
        """Those that are named but have no kernel, if any other has."""
        selected = self.select(variants)
        lacking = [
            each.name for each in variants if each not in selected and each.name not in self.inventory.untestable
        ]
        return list(filter(self.is_named, lacking)) if selected else []


@dataclass(frozen=True)
class Choice:
    """What a family makes of a request."""

    variants: Sequence[Variant] = ()  # to be run by the default matrix, as far as the request selects them
    scalars: Callable[[Variant], Mapping[str, Sequence[Any]]] = lambda variant: {}  # that its own flags fix
    jobs: Sequence[Job] = ()  # of its operations
    operations: Sequence[Operation] = ()  # to be fuzzed
    notes: Sequence[str] = ()


def fixing_cases(given: Options) -> list[str]:
    """The options under which the cases are no whole matrix. --align-start only states what the host does."""
    return [name for name in given.among(Cases) if name != "align_start"]
