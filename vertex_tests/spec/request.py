"""What the options ask for: which variants, and which of their cases."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, TypeVar

from vertex_tests.generate import matrix, patterns
from vertex_tests.generate.matrix import Fixed
from vertex_tests.generate.scalars import scope_of_scalars
from vertex_tests.report.expected_failures import Rule, Rules
from vertex_tests.spec.cases import Job
from vertex_tests.spec.settings import Settings
from vertex_tests.spec.variant import Variant
from vertices.backends.protocol import Traits
from vertices.errors import UsageError, unknown
from vertices.families.catalogue import built_in
from vertices.machine.devices import device_named
from vertices.machine.placement import STYLES, Placement, place
from vertices.model import names
from vertices.model.call import Size, check_size
from vertices.model.fields import Count
from vertices.model.signature import MOST_ROWS, look_up

MOST_CASES = 5_000_000
_FIXING = ("size", "set", "pattern", "placement", "worker_order", "align_start", "scale_a", "scale_b", "tolerance")

Named = TypeVar("Named", bound=Any)


@dataclass
class Inventory:
    """What the user's files hold, in a form that can leave the process that loaded them."""

    defined: dict[str, Traits] | None = None  # None: the built-in emulators are under test
    variants: dict[str, Variant] = field(default_factory=dict)  # of the user's own families
    notes: list[str] = field(default_factory=list)
    unchecked: list[str] = field(default_factory=list)


@dataclass
class Request:
    options: Any  # as the option table parses them
    settings: Settings
    inventory: Inventory
    brief: bool = False
    notes: dict[str, None] = field(default_factory=dict)
    undefined: dict[str, None] = field(default_factory=dict)
    extras: dict[str, Any] = field(default_factory=dict)  # more keys for the JSON report
    elsewhere: list[str] = field(default_factory=list)  # the names of other shards' jobs

    def __post_init__(self) -> None:
        self.rules = rules_of(self.options)
        if self.settings.ulps and self.settings.oracle != "bound":
            self.note(f"--ulps has no effect under --oracle {self.settings.oracle}")
        if self.option("over_read") is not None and not device_named(self.settings.device_type).simulator:
            self.note(f"--over-read allows nothing on {self.settings.device_type}, only on a simulator")

    @property
    def fixes_cases(self) -> bool:
        return any(map(self.option, _FIXING)) or self.option("offset_operands") is not None

    def share(self, jobs: Sequence[Named]) -> Sequence[Named]:
        """This shard's share of the jobs."""
        index, shards = self.option("shard") or (1, 1)
        self.elsewhere = [job.name for position, job in enumerate(jobs) if position % shards != index - 1]
        return jobs[index - 1 :: shards]

    def note(self, text: str) -> None:
        self.notes[text] = None

    def option(self, name: str) -> Any:
        """None if it was not given, or if the command has no such option."""
        return getattr(self.options, name, None)

    def unchecked(self) -> list[str]:
        """What the files and the options leave out of every case."""
        off = {
            "the results' values (--ignore-data)": self.settings.ignore_data,
            "arithmetic on padding (--disable-fp-exceptions)": self.settings.disable_fp_exceptions,
            "most of the default matrix; name a family to run all of it": self.brief,
        }
        return [*self.inventory.unchecked, *(what for what, is_off in off.items() if is_off)]

    def is_named(self, name: str) -> bool:
        """Whether --vertex and --vertexRE let a variant or an operation through."""
        if self.option("vertexRE"):
            return names.selects(self.options.vertexRE, name)
        wanted = [names.canonical(each).lower() for each in self.option("vertex") or ()]
        return not wanted or name.lower() in wanted or name.partition("<")[0].lower() in wanted

    def check_names(self, known: Iterable[str]) -> None:
        if self.option("vertex") and self.option("vertexRE"):
            raise UsageError("give either --vertex or --vertexRE, not both")
        by_name = dict.fromkeys(known)
        for rule in self.rules.rules:
            if not any(map(rule.names, [*by_name, *built_in()])):
                raise UsageError(f"--xfail {rule.text!r} names no variant")
        lower_case = {part.lower() for name in by_name for part in (name, name.partition("<")[0])}
        for wanted in self.option("vertex") or ():
            if names.canonical(wanted).lower() not in lower_case:
                look_up(wanted, by_name)

    def select(self, variants: Iterable[Variant]) -> list[Variant]:
        """Those that are named and, if the user gave kernels, that have one."""
        defined = self.inventory.defined
        named = [variant for variant in variants if self.is_named(variant.name)]
        if defined is None:
            return named
        if any(variant.name in defined for variant in named):
            self.undefined |= dict.fromkeys(variant.name for variant in named if variant.name not in defined)
        return [variant for variant in named if variant.name in defined]

    def jobs(
        self, variants: Iterable[Variant], values: Callable[[Variant], Mapping[str, Sequence[Any]]] = lambda variant: {}
    ) -> list[Job]:
        """A job for each selected variant. `values` adds the scalars that a command's own flags fix."""
        selected = self.select(variants)
        settings = dict(self.option("set") or ())
        for name in settings if selected else ():
            settable = {
                name
                for variant in selected
                for name, field in variant.signature.fields.items()
                if not (field.derive or isinstance(field, Count))
            }
            if name not in settable:
                raise unknown("field for --set:", name, sorted(settable))
        plans = [(variant, self._fixed(variant, {**values(variant), **self._set_in(variant)})) for variant in selected]
        if (count := sum(fixed.count() for _, fixed in plans)) > MOST_CASES:
            raise UsageError(f"these options make about {count:,} cases, and a run is limited to {MOST_CASES:,}")
        for variant, fixed in plans:
            self._check(variant, fixed)
        return [Job(variant.name, partial(matrix.cases, variant, fixed)) for variant, fixed in plans]

    def _set_in(self, variant: Variant) -> dict[str, list[Any]]:
        values: dict[str, list[Any]] = {}
        for name, value in self.option("set") or ():
            if name in variant.signature.fields:
                values.setdefault(name, []).append(value)
        return values

    def _fixed(self, variant: Variant, values: Mapping[str, Sequence[Any]]) -> Fixed:
        seed = self.option("random_seed")
        return Fixed.under(
            self.settings,
            sizes=[_size_for(variant, size) for size in self.option("size") or ()],
            values=values,
            patterns=[_pattern(variant, text) for text in self.option("pattern") or ()],
            placements=[_placement(text) for text in self.option("placement") or ()],
            orders=self.option("worker_order") or (),
            align_starts=self.option("align_start") or (),
            offset=self.option("offset_operands"),
            seed=1 if seed is None else seed,
            brief=self.brief,
        )

    def _check(self, variant: Variant, fixed: Fixed) -> None:
        """Refuse now what would otherwise stop the run half way."""
        signature = variant.signature
        if self.settings.oracle != "bound" and signature.emulator is None:
            raise UsageError(f"--oracle {self.settings.oracle} is for built-in families, and {variant.name} is not")
        if self.settings.oracle == "poplibs" and not variant.original:
            self.note("PopLibs tests only whole operations here; calls of a single vertex are judged by the bound")
        declared = (self.inventory.defined or {}).get(variant.name)
        alignments = declared.alignments if declared else {}
        for start in fixed.align_starts:
            for name, operand in signature.operands.items():
                if not operand.scalar and start % (alignment := alignments.get(name, operand.alignment)):
                    self.note(
                        f"--align-start {start} is rounded down for operands that declare {alignment}-byte alignment"
                    )
        for name in fixed.values.keys() & signature.scalars.keys():
            format = signature.fields[name].format
            for value in fixed.values[name]:
                if isinstance(value, tuple) or not (format.is_float or abs(value) < 2**63):
                    raise UsageError(f"{variant.name}: {name} is one {format.name}, and cannot be {value}")
                if format.is_float and format.largest < abs(value) < float("inf"):
                    self.note(f"{name} = {value:g} saturates at ±{format.largest:g} where it is {format}")
        for size in dict.fromkeys(fixed.sizes):
            check_size(signature, size)
        for size in {max(fixed.sizes, key=measure) for measure in (sum, len) if fixed.sizes}:
            case = next(matrix.vertex_cases(variant, replace(fixed, sizes=[size])))
            scope = scope_of_scalars(signature, size, case.values)
            lengths = {name: scope.lengths(name) for name in signature.operands}
            place(signature, lengths, case.placement, alignments=alignments, over_read=fixed.over_read)


def rules_of(options: Any) -> Rules:
    return Rules([Rule.parse(text) for text in getattr(options, "xfail", None) or ()])


def _size_for(variant: Variant, size: Any) -> Size:
    """A vertex without rows takes the first of a list, or all of a rectangle."""
    if isinstance(size, list):
        return tuple(size if variant.signature.has_rows else size[:1] or [0])
    rows, columns = size
    if not variant.signature.has_rows:
        return (rows * columns,)
    if rows > MOST_ROWS:
        raise UsageError(f"{variant.name}: {rows:,} rows do not fit a tile")
    return (columns,) * rows


def _pattern(variant: Variant, text: str) -> str:
    pattern, _, only = text.partition(":")
    if pattern not in (*patterns.PATTERNS, "poplibs"):
        raise unknown("pattern", pattern, patterns.PATTERNS)
    if only and only not in variant.signature.operands:
        raise unknown(f"operand of {variant.name}:", only, variant.signature.operands)
    return text


def _placement(text: str) -> Placement:
    parts = re.fullmatch(r"([a-z]+)(-reversed)?(?::(\d+))?", text.lower())
    if not parts or parts[1] not in STYLES:
        raise UsageError(f"a placement is STYLE[-reversed][:N], with STYLE one of {', '.join(STYLES)}; not {text!r}")
    return Placement(parts[1], bool(parts[2]), int(parts[3] or 0))
