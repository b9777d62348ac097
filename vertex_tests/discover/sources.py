"""What each of a library's files holds, as the compiler and the assembler tell, and which of them need which."""

import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from vertex_tests.discover.paths import Paths
from vertex_tests.options.groups import Settings
from vertex_tests.run.pool import shared_out
from vertex_tests.run.store import Store
from vertices.assembler.linker import undefined_in
from vertices.assembler.symbols import PREFIX, vertex_in
from vertices.backends import cpp
from vertices.backends.asm.loading import unit_of
from vertices.backends.cpp.loading import macros_for
from vertices.backends.cpp.rewriting.callers import identifier_in
from vertices.backends.cpp.scanning import Scan, scan
from vertices.backends.digests import digest_of
from vertices.backends.protocol import Wanted, unwatched
from vertices.errors import MachineError, UsageError
from vertices.machine.devices import device_named
from vertices.toolchain.reading import named_in, places_before, search_path

_HEADERS = (*cpp.HEADER_SUFFIXES, ".h.s", ".inc.s")


@dataclass(eq=False)
class Source:
    path: str
    read: set[str] = field(default_factory=set)  # itself and its headers
    looked_at: set[str] = field(default_factory=set)  # and each place in which a new file would change that
    stamp: str = ""  # of those, and of the order in which they were looked at
    error: str = ""
    exported: Sequence[str] = ()  # of assembly
    undefined: Sequence[str] = ()
    hidden: Sequence[str] = ()  # the symbols of vertices that are not global
    scan: Scan | None = None  # of C++
    is_fresh: bool = True  # this run has read it

    @property
    def is_assembly(self) -> bool:
        return self.path.lower().endswith(".s")

    @property
    def words(self) -> Collection[str]:
        return self.scan.words if self.scan else ()


class Sources:
    def __init__(self, paths: Paths, settings: Settings, store: Store, threads: int) -> None:
        self._settings, self._store, self._files = settings, store, paths.files
        self._wanted = Wanted(
            {},
            device_named(settings.device_type),
            unwatched,
            (),
            settings.include_dir,
            settings.define,
            settings.undefine,
        )
        files = [each for each in paths.files if not each.lower().endswith(".py")]
        headers = [each for each in files if each.lower().endswith(_HEADERS) and each not in paths.named]
        found = self._without_headers(self._read_all([each for each in files if each not in headers], threads))
        # A header that no codelet includes may still have vertices.
        included = {path for each in found if each.is_assembly or self._is_a_codelet(each) for path in each.read}
        loose = self._read_all([each for each in headers if each not in included], threads)
        self.all = found + self._without_headers([each for each in loose if _has_vertices(each)])
        self.codelets = [each for each in self.all if self._is_a_codelet(each)]
        self.definers: dict[str, list[Source]] = defaultdict(list)
        self._by_word: dict[str, list[Source]] = defaultdict(list)
        for source in self.all:
            for name in source.exported:
                self.definers[name].append(source)
            for name in (*source.exported, *source.hidden):
                self._by_word[vertex_in(name) if name.startswith(PREFIX) else identifier_in(name)].append(source)

    def beside(self, codelet: Source) -> list[Source]:
        """The assembly that a C++ file probably needs, as far as its words tell."""
        words = {vertex_in(each) if each.startswith(PREFIX) else each for each in codelet.words}
        return self.closure(each for word in words & self._by_word.keys() for each in self._by_word[word])

    def called_by(self, codelet: Source) -> list[Source]:
        """The assembly whose functions it names."""
        words = set(codelet.words)
        return self.closure(
            each for each in self.beside(codelet) if any(identifier_in(name) in words for name in each.exported)
        )

    def closure(self, assembly: Iterable[Source]) -> list[Source]:
        found, waiting = dict[str, Source](), list(assembly)
        while waiting:
            if (source := waiting.pop()).path not in found:
                found[source.path] = source
                waiting += [each for name in source.undefined for each in self.definers.get(name, ())]
        return [found[path] for path in sorted(found)]

    def defining(self, functions: Collection[str], apart_from: Sequence[Source]) -> list[Source]:
        """The C++ files that define functions of these names. One with no vertex is the likelier."""
        files = [*apart_from, *sorted(self.all, key=lambda each: each in self.codelets)]
        scanned = [(each, each.scan) for each in files if each.scan and not each.scan.is_host_code]
        found = (next((each for each, held in scanned if name in held.functions), None) for name in functions)
        return [each for each in dict.fromkeys(found) if each and each not in apart_from]

    def functions_for(self, assembly: Iterable[Source]) -> set[str]:
        """That it calls, and that no assembly defines."""
        return {identifier_in(name) for each in assembly for name in each.undefined if name not in self.definers}

    def vertices_in(self, source: Source) -> Sequence[str]:
        """Of a file that does not build: its classes; or as far as its text tells, its symbols."""
        if source.is_assembly:
            return list(dict.fromkeys(re.findall(rf"\b({PREFIX}\w*[^\W_])\s*:", _text_of(source))))
        return source.scan.classes if source.scan else []

    def mentions(self, source: Source, vertex: str) -> bool:
        if not source.is_assembly:
            return vertex in source.words
        return bool(re.search(rf"(?<![A-Za-z0-9]){re.escape(vertex)}(?![A-Za-z0-9])", _text_of(source)))

    def _without_headers(self, found: Sequence[Source]) -> list[Source]:
        """A file that another includes is a header, unless it has symbols that only it defines."""
        includers = [each for each in found if each.is_assembly or self._is_a_codelet(each)]
        included = {path for source in includers for path in source.read - {source.path}}
        exported = {name for source in found if source.path not in included for name in source.exported}
        return [each for each in found if each.path not in included or set(each.exported) - exported]

    def _is_a_codelet(self, source: Source) -> bool:
        """Or may be one, once a header is found that it lacks. The build will tell."""
        if not source.scan or source.scan.is_host_code:
            return False
        if source.scan.may_have_vertices:
            return True
        lacking = source.scan.lacking
        names = set(map(os.path.basename, lacking))
        near = (Source(each) for each in self._files if os.path.basename(each) in names)
        is_near = any(re.search(r"\b(Multi|Supervisor)?Vertex\b", _text_of(each)) for each in near)
        return bool(lacking) and (is_near or not source.scan.has_own_code)

    def _read_all(self, paths: Sequence[str], threads: int) -> list[Source]:
        found = shared_out([[each] for each in paths], self._read, threads)
        return sorted(found, key=lambda each: each.path)

    def _read(self, path: str) -> Source:
        settings, store = self._settings, self._store
        key = ("source", path, settings.device_type, settings.define, settings.undefine)
        if known := store.recall(key, settings.include_dir):
            return replace(known, is_fresh=False)
        store.stamp([path])
        source = Source(path, {path})
        try:
            if source.is_assembly:
                self._assemble(source)
            else:
                self._scan(source)
        except MachineError:
            raise
        except UsageError as error:
            source.error = str(error)
            source.read = self._named_from(path) if source.is_assembly else {path}
        source.looked_at = self._looked_at(source.read, source.scan.missing if source.scan else ())
        source.stamp = digest_of(store.stamp(source.looked_at), settings.include_dir)
        if not source.error and store.is_current(source.read):
            store.keep(key, source, source.looked_at, settings.include_dir)
        return source

    def _assemble(self, source: Source) -> None:
        unit = unit_of(Path(source.path), self._wanted)
        source.read |= set(map(str, unit.files))
        source.exported, source.undefined = (
            sorted(unit.exported.keys() & unit.symbols.keys()),
            sorted(undefined_in(unit)),
        )
        source.hidden = sorted(name for name in unit.symbols if name.startswith(PREFIX) and name not in unit.exported)

    def _scan(self, source: Source) -> None:
        source.scan = scan(source.path, self._settings.include_dir, macros_for(self._wanted))
        source.read = set(map(os.path.normpath, source.scan.files))

    def _looked_at(self, read: Collection[str], missing: Iterable[str]) -> set[str]:
        return {*read, *places_before(read, missing, search_path(self._settings.include_dir))}

    def _named_from(self, path: str) -> set[str]:
        """For a file that does not assemble: all that its text may include."""
        found, waiting = set[str](), {path}
        while waiting:
            found |= waiting
            waiting = {header for file in waiting for header in named_in(file, self._settings.include_dir)} - found
        return found


def _has_vertices(source: Source) -> bool:
    if source.scan:
        return bool(source.scan.classes)
    return any(name.startswith(PREFIX) for name in (*source.exported, *source.hidden))


def _text_of(source: Source) -> str:
    with suppress(OSError):
        return Path(source.path).read_text(errors="replace")
    return ""
