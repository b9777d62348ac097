"""Lists a library's vertices: pairs each class with its symbol, and accounts for what is left of either."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from functools import cache
from heapq import nsmallest
from itertools import pairwise
from pathlib import Path
from typing import Any

from vertex_tests.discover.sources import Source, Sources
from vertex_tests.options.groups import Settings
from vertex_tests.run.pool import shared_out
from vertex_tests.run.session import Session
from vertex_tests.run.store import Store
from vertex_tests.spec.reasons import Reason, Untestable
from vertices.assembler.symbols import PREFIX, nearest_hint, vertex_in
from vertices.errors import MachineError, UsageError
from vertices.toolchain.compiler import CompileError
from vertices.toolchain.reading import Reading

_UNDEFINED = re.compile(r"do not link: undefined symbol (.*); add")


@dataclass(frozen=True)
class Vertex:
    name: str  # in the ledger
    variant: str = ""  # as its files name it; empty if it cannot be tested
    why_not: str = ""
    by: str | None = None
    files: tuple[str, ...] = ()  # that are loaded together for it
    stamps: tuple[str, ...] = ()  # of what its verdict depends on
    is_remembered: bool = False  # no file had to be loaded to list it

    @property
    def obstacle(self) -> Untestable | None:
        return None if self.variant else Untestable(self.why_not, Reason.DOES_NOT_BUILD)


@dataclass
class _Group:
    """Files that are loaded together, and what they turn out to hold."""

    main: Source
    files: list[Source]
    error: str = ""
    stamp: str = ""  # of all that its C++ has read
    kernels: Sequence[dict[str, Any]] = ()


class Roster:
    def __init__(
        self,
        sources: Sources,
        settings: Settings,
        families: str,
        memory: Store,
        sessions: Callable[[Settings, Reading], AbstractContextManager[Session]],
    ) -> None:
        """`families` is the stamp of the user's."""
        self._sources, self._settings, self._families, self._memory, self._sessions = (
            sources,
            settings,
            families,
            memory,
            sessions,
        )
        self.loading, self._loaded_files = set[str](), set[str]()

    def vertices(self, threads: int) -> list[Vertex]:
        sources = self._sources
        groups = self._all(self._of_a_class, sources.codelets, threads)
        kernels = [(group, each) for group in groups for each in group.kernels if each["has_class"]]
        left = {name for name in sources.definers if name.startswith(PREFIX)} - {each["symbol"] for _, each in kernels}
        alone = [each for each in sources.all if not left.isdisjoint(each.exported)]
        for group in (others := self._all(self._of_assembly, alone, threads)):
            kernels += [
                (group, each)
                for each in group.kernels
                if each["symbol"] in left and each["symbol"] in group.main.exported
            ]
            left -= {each["symbol"] for owner, each in kernels if owner is group}
        broken = {each.main.path: (each.main, each.error) for each in (*groups, *others) if each.error}
        broken |= {each.path: (each, each.error) for each in sources.all if each.error}
        found = [self._vertex(group, each, left, list(broken.values())) for group, each in kernels]
        missing = [each["symbol"] for _, each in kernels if each["symbol"] not in sources.definers]
        found += [self._without_a_class(symbol, missing, list(broken.values())) for symbol in sorted(left)]
        found += self._lost_in(list(broken.values()), found, {each["symbol"] for _, each in kernels})
        counts = Counter(each.name for each in found)
        found = [
            replace(each, name=f"{each.name} ({Path(each.files[0]).name})")
            if counts[each.name] > 1 and each.files
            else each
            for each in found
        ]
        is_remembered = not self._loaded_files and not sources.has_assembled
        found = [
            replace(each, is_remembered=self._loaded_files.isdisjoint(each.files) if each.files else is_remembered)
            for each in found
        ]
        return sorted(_numbered(found), key=lambda each: each.name)

    def _all(self, load: Callable[[Source], _Group], files: Sequence[Source], threads: int) -> list[_Group]:
        largest_first = sorted(files, key=lambda each: -Path(each.path).stat().st_size)
        return sorted(shared_out([[each] for each in largest_first], load, threads), key=lambda group: group.main.path)

    def _of_a_class(self, codelet: Source) -> _Group:
        """Its words have told which files it needs. The build may show that it needs more."""
        sources, assembly, cpp = self._sources, self._sources.beside(codelet), [codelet]
        while True:
            cpp += sources.defining(sources.functions_for(assembly), cpp)
            group = self._loaded(_Group(codelet, [*cpp, *assembly]))
            defining = (each for kernel in group.kernels for each in sources.definers.get(kernel["symbol"], ()))
            more = sources.closure([*assembly, *defining, *(each for file in cpp for each in sources.called_by(file))])
            undefined = _UNDEFINED.search(group.error)
            helpers = sources.defining(re.findall(r"(\w+)(?:\(|,|$)", undefined[1]), cpp) if undefined else []
            if more == assembly and not helpers:
                return group
            assembly, cpp = more, cpp + helpers

    def _of_assembly(self, source: Source) -> _Group:
        rivals = (each for name in source.exported if name.startswith(PREFIX) for each in self._sources.definers[name])
        assembly = self._sources.closure(rivals)
        return self._loaded(
            _Group(source, [*self._sources.defining(self._sources.functions_for(assembly), []), *assembly])
        )

    def _loaded(self, group: _Group) -> _Group:
        settings = replace(self._settings, codelets=tuple(each.path for each in group.files))
        loading = (settings.codelets, settings.device_type, settings.include_dir, settings.define, settings.undefine)
        key = ("roster", loading, settings.bind, self._families, [each.stamp for each in group.files])
        if not (known := self._memory.recall(key)):
            reading, kernels, error, lasts = Reading(), [], "", True
            self.loading.add(name := Path(group.main.path).name)
            try:
                with self._sessions(settings, reading) as session:
                    inventory, reading = session.inventory, session.reading
                for variant, traits in (inventory.defined or {}).items():
                    by = "twin" if variant in inventory.without_family else "family"
                    facts = {"name": variant, "symbol": traits.symbol, "why_not": traits.refusal or "", "by": by}
                    kernels.append(
                        facts | {"has_class": variant in inventory.with_class, "lacks_assembly": traits.external}
                    )
            except UsageError as refusal:
                error, lasts = " ".join(str(refusal).split()), isinstance(refusal, CompileError)
                if isinstance(refusal, MachineError):
                    raise
            self.loading.discard(name)
            self._loaded_files.add(group.main.path)
            of_others = {path for each in group.files if each.is_assembly for path in each.looked_at}
            paths = reading.paths - of_others - {*settings.family, *(entry.path for entry in reading.data)}
            paths = paths.union(*(each.looked_at for each in group.files if not each.is_assembly))
            known = error, self._memory.stamp(paths), kernels
            if lasts and self._memory.is_current(paths | of_others):
                self._memory.keep(key, known, paths)
        return _Group(group.main, group.files, *known)

    def _vertex(
        self, group: _Group, kernel: dict[str, Any], left: set[str], broken: Sequence[tuple[Source, str]]
    ) -> Vertex:
        sources, symbol, why_not = self._sources, kernel["symbol"], kernel["why_not"]
        if symbol not in sources.definers:  # its assembly may be in a file that does not build
            errors = (why for each, why in broken if each.is_assembly and sources.mentions(each, vertex_in(symbol)))
            why_not = next(errors, "") or why_not + _nearest(symbol, left if kernel["lacks_assembly"] else (), 0.3)
        called = (each for file in group.files if not file.is_assembly for each in sources.called_by(file))
        needed = sources.closure([*sources.definers.get(symbol, ()), *called])
        stamps = (group.stamp, self._families * (kernel["by"] == "family"), symbol, *(each.stamp for each in needed))
        name, files = kernel["name"], tuple(each.path for each in group.files)
        return Vertex(name, "" if why_not else name, why_not, kernel["by"], files, stamps)

    def _without_a_class(self, symbol: str, missing: Sequence[str], broken: Sequence[tuple[Source, str]]) -> Vertex:
        sources = self._sources
        errors = (
            why
            for each, why in broken
            if each in sources.definers[symbol] or (not each.is_assembly and sources.mentions(each, vertex_in(symbol)))
        )
        why_not = "it has no twin: no class and no family has this symbol" + _nearest(symbol, missing, 0.8)
        return Vertex(symbol.removeprefix(PREFIX), why_not=next(errors, why_not))

    def _lost_in(
        self, broken: Sequence[tuple[Source, str]], found: Sequence[Vertex], symbols: set[str]
    ) -> list[Vertex]:
        """A file that does not build has a row of its own, unless its vertices can be told."""
        listed = {vertex_in(each.name.partition("<")[0]) for each in found}
        lost = dict[str, Vertex]()
        for source, why in broken:
            named = self._sources.vertices_in(source)
            named = [each for each in named if (each not in symbols if source.is_assembly else each not in listed)]
            if not (named or any(each.why_not == why for each in found)):
                named = [Path(source.path).name]
            for name in (each.removeprefix(PREFIX) for each in named):
                lost.setdefault(name, Vertex(name, why_not=why))
        return list(lost.values())


def _nearest(symbol: str, others: Iterable[str], cutoff: float) -> str:
    """Only a few are compared in full, because a library may lack hundreds of symbols."""
    own = _pairs(symbol)
    likely = nsmallest(5, sorted(others), key=lambda each: len(own ^ _pairs(each)))
    return nearest_hint(symbol, likely, cutoff)


@cache
def _pairs(symbol: str) -> frozenset[tuple[str, str]]:
    return frozenset(pairwise(symbol.lower()))


def _numbered(vertices: Sequence[Vertex]) -> Iterator[Vertex]:
    seen = Counter[str]()
    for vertex in vertices:
        seen[vertex.name] += 1
        yield vertex if seen[vertex.name] == 1 else replace(vertex, name=f"{vertex.name} #{seen[vertex.name]}")
