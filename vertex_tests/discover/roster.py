"""Lists a library's vertices: pairs each class with its symbol, and accounts for what is left of either."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from functools import cache
from heapq import nsmallest
from itertools import pairwise
from os.path import commonpath, relpath
from pathlib import Path
from typing import NamedTuple

from vertex_tests.discover.sources import Source, Sources
from vertex_tests.options.groups import Settings
from vertex_tests.run.pool import shared_out
from vertex_tests.run.session import Session
from vertex_tests.run.store import Store
from vertex_tests.spec.reasons import Reason, Untestable
from vertices.assembler.symbols import PREFIX, nearest_hint, vertex_in
from vertices.backends.asm.loading import not_global
from vertices.backends.cpp.classes import vertex_of
from vertices.backends.digests import digest_of
from vertices.errors import MachineError, UsageError
from vertices.toolchain.compiler import CompileError
from vertices.toolchain.reading import Reading

Lend = Callable[[Settings, Reading], AbstractContextManager[Session]]


@dataclass(frozen=True)
class Vertex:
    name: str  # in the ledger
    file: str  # that holds it
    obstacle: Untestable | None = None
    variant: str = ""  # as its files name it
    files: tuple[str, ...] = ()  # that are loaded together for it
    stamps: tuple[str, ...] = ()  # of what its verdict depends on
    is_remembered: bool = False  # no file had to be loaded to list it

    @property
    def is_broken(self) -> bool:
        return self.obstacle is not None and self.obstacle.reason is Reason.DOES_NOT_BUILD


class _Held(NamedTuple):
    """A kernel that some files hold."""

    name: str
    symbol: str
    refusal: str
    has_class: bool
    lacks_assembly: bool
    is_broken: bool


@dataclass
class _Group:
    """Files that are loaded together, and what they turn out to hold."""

    main: Source
    files: list[Source]
    stamp: str = ""  # of all that its C++ has read
    kernels: Sequence[_Held] = ()
    error: UsageError | None = None


class Roster:
    def __init__(self, sources: Sources, settings: Settings, families: str, store: Store, lend: Lend) -> None:
        """`families` is the stamp of the user's."""
        self._sources, self._settings, self._families = sources, settings, families
        self._store, self._lend = store, lend
        self.loading, self._loaded_files = set[str](), set[str]()
        self.without_vertices: list[str] = []  # host code, as far as anyone can tell

    def vertices(self, python_files: Sequence[str], threads: int) -> list[Vertex]:
        sources = self._sources
        has_an_idle_core = sum(each.is_fresh for each in sources.codelets) < threads
        self._settings = replace(self._settings, builds_ahead=has_an_idle_core)
        groups = self._all(self._of_a_class, sources.codelets, threads)
        kernels = [(group, each) for group in groups for each in group.kernels if each.has_class]
        left = {name for name in sources.definers if name.startswith(PREFIX)} - {each.symbol for _, each in kernels}
        for group in self._all(self._of_assembly, [each for each in sources.all if left & {*each.exported}], threads):
            own = [each for each in group.kernels if each.symbol in left and each.symbol in group.main.exported]
            kernels += [(group, each) for each in own]
            left -= {each.symbol for each in own}
            groups.append(group)
        for group in (self._loaded(_Group(each, [each])) for each in map(Source, python_files)):
            kernels += [(group, each) for each in group.kernels]
            groups.append(group)
        self._broken = {each.main: " ".join(str(each.error).split()) for each in groups if each.error}
        self._broken |= {each: each.error for each in sources.all if each.error}
        found = [self._vertex(group, each, left) for group, each in kernels]
        symbols = {each.symbol for _, each in kernels}
        found += [self._without_a_class(symbol, symbols - sources.definers.keys()) for symbol in sorted(left)]
        found += self._not_global(symbols)
        found += self._not_instantiated(found)
        found += self._lost_in_broken_files(found, symbols)
        used = {path for each in found for path in (each.file, *each.files)}
        self.without_vertices = [
            each.path for each in sources.all if each.path not in used and each not in self._broken
        ]
        return sorted(_told_apart(list(map(self._with_its_age, found))), key=lambda each: each.name)

    def _all(self, load: Callable[[Source], _Group], files: Sequence[Source], threads: int) -> list[_Group]:
        largest_first = sorted(files, key=lambda each: -Path(each.path).stat().st_size)
        return sorted(shared_out([[each] for each in largest_first], load, threads), key=lambda group: group.main.path)

    def _of_a_class(self, codelet: Source) -> _Group:
        """Its words have told which files it needs. The build may show that it needs more."""
        sources, assembly, cpp = self._sources, self._sources.beside(codelet), [codelet]
        while True:
            cpp += sources.defining(sources.functions_for(assembly), cpp)
            files = _Group(codelet, [*cpp, *assembly])
            # Which functions a link has lacked is only a guess at files, so it may be remembered.
            key = ("undefined", [(each.path, each.stamp) for each in files.files], self._settings.define)
            if helpers := self._defining(self._store.recall(key) or (), cpp):
                cpp += helpers
                continue
            group = self._loaded(files)
            defining = (each for kernel in group.kernels for each in sources.definers.get(kernel.symbol, ()))
            more = sources.closure([*assembly, *defining, *(each for file in cpp for each in sources.called_by(file))])
            undefined = group.error.undefined if isinstance(group.error, CompileError) else []
            if helpers := self._defining(undefined, cpp):
                self._store.keep(key, undefined)
            elif more == assembly:
                return group
            assembly, cpp = more, cpp + helpers

    def _defining(self, undefined: Sequence[str], known: Sequence[Source]) -> list[Source]:
        return self._sources.defining([vertex_of(each.partition("(")[0]).split()[-1] for each in undefined], known)

    def _of_assembly(self, source: Source) -> _Group:
        sources = self._sources
        rivals = (each for name in source.exported if name.startswith(PREFIX) for each in sources.definers[name])
        assembly = sources.closure(rivals)
        return self._loaded(_Group(source, [*sources.defining(sources.functions_for(assembly), []), *assembly]))

    def _loaded(self, group: _Group) -> _Group:
        """An error is never remembered, because it may be the compiler's own. Nor is what Python holds."""
        settings = replace(self._settings, codelets=tuple(each.path for each in group.files))
        loading = (settings.codelets, settings.device_type, settings.define, settings.undefine)
        key = ("roster", loading, settings.bind, self._families, [each.stamp for each in group.files])
        if known := self._store.recall(key, settings.include_dir):
            return replace(group, stamp=known[0], kernels=known[1])
        reading, name = Reading(settings.include_dir), Path(group.main.path).name
        self.loading.add(name)
        self._loaded_files.add(group.main.path)
        try:
            with self._lend(settings, reading) as session:
                inventory, reading = session.inventory, session.reading
        except MachineError:
            raise
        except UsageError as error:
            self._store.stamp(reading.paths)
            return replace(group, error=error)
        finally:
            self.loading.discard(name)
        kernels = [
            _Held(name, each.symbol, each.refusal or "", name in inventory.with_class, each.external, each.is_broken)
            for name, each in (inventory.defined or {}).items()
        ]
        of_others = {path for each in group.files if each.is_assembly for path in each.read}
        paths = reading.paths - of_others - {*settings.family, *(entry.path for entry in reading.data)}
        paths = paths.union(*(each.looked_at for each in group.files if not each.is_assembly))
        stamp = digest_of(self._store.stamp(paths), settings.include_dir)
        if group.main.stamp and self._store.is_current(paths | of_others):
            self._store.keep(key, (stamp, kernels), paths, settings.include_dir)
        return replace(group, stamp=stamp, kernels=kernels)

    def _vertex(self, group: _Group, kernel: _Held, left: set[str]) -> Vertex:
        sources, symbol = self._sources, kernel.symbol
        called = (each for file in group.files for each in sources.called_by(file))
        needed = sources.closure([*sources.definers.get(symbol, ()), *called])
        stamps = (group.stamp, symbol, *(each.stamp for each in needed)) if group.main.stamp else ()
        files = tuple(each.path for each in group.files)
        return Vertex(kernel.name, group.main.path, self._obstacle(kernel, left), kernel.name, files, stamps)

    def _obstacle(self, kernel: _Held, left: set[str]) -> Untestable | None:
        sources, symbol = self._sources, kernel.symbol
        if symbol and symbol not in sources.definers:  # its assembly may be in a file that does not build
            for source, why in self._broken.items():
                if source.is_assembly and sources.mentions(source, vertex_in(symbol)):
                    return Untestable(why, Reason.DOES_NOT_BUILD)
        if kernel.lacks_assembly and kernel.refusal:
            return Untestable(f"no file defines {symbol}{_nearest(symbol, left, 0.3)}", Reason.NO_ASSEMBLY)
        reason = Reason.DOES_NOT_BUILD if kernel.is_broken else Reason.CANNOT_RUN
        return Untestable(kernel.refusal, reason) if kernel.refusal else None

    def _without_a_class(self, symbol: str, missing: Iterable[str]) -> Vertex:
        sources, name = self._sources, symbol.removeprefix(PREFIX)
        file = sources.definers[symbol][0].path
        for source, why in self._broken.items():
            if source in sources.definers[symbol] or (
                not source.is_assembly and sources.mentions(source, vertex_in(symbol))
            ):
                return Vertex(name, file, Untestable(why, Reason.DOES_NOT_BUILD))
        why = f"it has no twin: no class and no family has this symbol{_nearest(symbol, missing, 0.8)}"
        return Vertex(name, file, Untestable(why, Reason.NO_CLASS))

    def _not_global(self, with_a_row: set[str]) -> Iterator[Vertex]:
        """A supervisor's own workers may have such names, so a file with a global entry is left alone."""
        for source in self._sources.all:
            if not any(each.startswith(PREFIX) for each in source.exported):
                for symbol in sorted({*source.hidden} - with_a_row):
                    yield Vertex(symbol.removeprefix(PREFIX), source.path, Untestable(not_global(symbol)))

    def _not_instantiated(self, found: Sequence[Vertex]) -> list[Vertex]:
        listed, lost = {vertex_of(each.name) for each in found}, dict[str, Vertex]()
        started = {
            vertex_in(each)
            for source in self._sources.all
            for each in (*source.words, *source.undefined)
            if PREFIX in each
        }
        broken = {name for source in self._broken for name in self._sources.vertices_in(source)}
        for source in self._sources.codelets:
            for name in set(self._sources.vertices_in(source)) - listed - started - broken:
                why = f"no file instantiates it; add `template class {name}<...>;`"
                lost.setdefault(name, Vertex(name, source.path, Untestable(why, Reason.NO_CLASS)))
        return list(lost.values())

    def _lost_in_broken_files(self, found: Sequence[Vertex], symbols: set[str]) -> Iterator[Vertex]:
        """A file that does not build has a row for each vertex that can be told, or else one of its own."""
        for source, why in self._broken.items():
            explained = {vertex_in(each.name) for each in found if each.obstacle and str(each.obstacle) == why}
            names = [each for each in self._sources.vertices_in(source) if each not in symbols]
            names = [each.removeprefix(PREFIX) for each in names if vertex_in(each) not in explained]
            for name in names or ([] if explained else [Path(source.path).name]):
                yield Vertex(name, source.path, Untestable(why, Reason.DOES_NOT_BUILD))

    def _with_its_age(self, vertex: Vertex) -> Vertex:
        is_fresh = vertex.file in self._loaded_files or any(each.is_fresh for each in self._sources.all)
        return replace(vertex, is_remembered=not (is_fresh or vertex.is_broken))


def _nearest(symbol: str, others: Iterable[str], cutoff: float) -> str:
    """Only a few are compared in full, because a library may lack hundreds of symbols."""
    own = _pairs(symbol)
    likely = nsmallest(5, sorted(others), key=lambda each: len(own ^ _pairs(each)))
    return nearest_hint(symbol, likely, cutoff)


@cache
def _pairs(symbol: str) -> frozenset[tuple[str, str]]:
    return frozenset(pairwise(symbol.lower()))


def _told_apart(vertices: Sequence[Vertex]) -> Iterator[Vertex]:
    """Namesakes get their file's name, or as much of its path as it takes."""
    by_name = dict[str, list[Vertex]]()
    for vertex in vertices:
        by_name.setdefault(vertex.name, []).append(vertex)
    for name, same in by_name.items():
        if len(same) == 1:
            yield same[0]
            continue
        files, seen = [each.file for each in same], Counter[str]()
        is_told_by_name = len({Path(each).name for each in files}) == len(set(files))
        for vertex in same:
            place = Path(vertex.file).name if is_told_by_name else relpath(vertex.file, commonpath(files))
            seen[place] += 1
            yield replace(vertex, name=f"{name} ({place})" if seen[place] == 1 else f"{name} ({place}) #{seen[place]}")
