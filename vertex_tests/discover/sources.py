"""Finds a library's files, and says which of them need which."""

import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from vertex_tests.options.groups import Settings
from vertex_tests.run.store import Store
from vertices.assembler.linker import undefined_in
from vertices.assembler.symbols import PREFIX, vertex_in
from vertices.backends import cpp
from vertices.backends.asm.loading import unit_of
from vertices.backends.cpp.rewriting.callers import identifier_in
from vertices.backends.protocol import Wanted, unwatched
from vertices.errors import UsageError
from vertices.machine.devices import device_named
from vertices.toolchain.reading import named_in

_COMMENT = re.compile(r"//.*|/\*(?s:.*?)\*/")
_A_VERTEX = re.compile(r"\b(?:class|struct)\s+(?:\[\[[^;{]*?\]\]\s*)*(\w+)[^;{]{0,300}?:[^;{]{0,300}?Vertex")


@dataclass
class Source:
    path: str
    looked_at: set[str]  # itself, and each header in each place where it is looked for
    stamp: str  # of those
    exported: Sequence[str] = ()  # of assembly
    undefined: Sequence[str] = ()
    error: str = ""

    @property
    def is_assembly(self) -> bool:
        return self.path.lower().endswith(".s")


class Sources:
    def __init__(self, paths: Sequence[str], settings: Settings, memory: Store) -> None:
        self._settings, self._memory, self.folders = settings, memory, list[str]()
        self._named_in, self._text_of = cache(lambda file: named_in(file, settings.include_dir)), cache(_code_in)
        self.words_in, self.has_assembled = cache(self._words_in), False
        found = {path: self._read(path) for path in dict.fromkeys(each for path in paths for each in self._below(path))}
        included = {path for source in found.values() for path in source.looked_at - {source.path}}
        exported = {name for source in found.values() if source.path not in included for name in source.exported}
        # A file that another includes is a header, unless it also has symbols that only it defines.
        self.all = [each for each in found.values() if each.path not in included or set(each.exported) - exported]
        self.definers: dict[str, list[Source]] = defaultdict(list)
        self._by_word: dict[str, list[Source]] = defaultdict(list)
        for source in self.all:
            for name in source.exported:
                self.definers[name].append(source)
                self._by_word[vertex_in(name) if name.startswith(PREFIX) else identifier_in(name)].append(source)
        cpp_files = [each for each in self.all if not each.is_assembly]
        self.codelets = [each for each in cpp_files if self._has_vertices(each)]
        self._helpers = [each for each in cpp_files if not self._has_vertices(each)]

    def beside(self, codelet: Source) -> list[Source]:
        """The assembly that a C++ file probably needs, as far as its words tell."""
        return self.closure(
            each for word in self.words_in(codelet.path) & self._by_word.keys() for each in self._by_word[word]
        )

    def called_by(self, codelet: Source) -> list[Source]:
        """The assembly whose functions it names."""
        words = self.words_in(codelet.path)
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
        """The C++ files that seem to define them. One with no vertex is the likelier."""
        found = []
        for name in functions:
            files = [each for each in (*apart_from, *self._helpers, *self.codelets) if not each.is_assembly]
            files = [each for each in files if name in self.words_in(each.path)]
            found += [each for each in files if name in _defined_in(self._text_of(each.path))][:1]
        return [each for each in {each.path: each for each in found}.values() if each not in apart_from]

    def functions_for(self, assembly: Iterable[Source]) -> set[str]:
        """That it calls, and that no assembly defines."""
        return {identifier_in(name) for each in assembly for name in each.undefined if name not in self.definers}

    def vertices_in(self, source: Source) -> list[str]:
        """By its text alone, for a file that does not build: its classes, or its symbols."""
        pattern = re.compile(rf"\b({PREFIX}\w*[^\W_])\s*:") if source.is_assembly else _A_VERTEX
        return list(dict.fromkeys(pattern.findall(self._text_of(source.path))))

    def mentions(self, source: Source, vertex: str) -> bool:
        word = rf"(?<![A-Za-z0-9]){re.escape(vertex)}(?![A-Za-z0-9])"
        return bool(re.search(word, self._text_of(source.path)))

    def _below(self, path: str) -> Iterator[str]:
        if not os.path.exists(path):
            raise UsageError(f"{path}: no such file or folder")
        if not os.path.isdir(path):
            if not (path.lower().endswith((".s", *cpp.BACKEND.suffixes, ".h", ".hpp"))):
                raise UsageError(f"{path}: a source ends in .S or .cpp")
            yield from [path] * _is_a_source(path)
        seen = set[str]()
        for folder, below, names in os.walk(path, followlinks=True):
            if os.path.realpath(folder) in seen:
                below.clear()
                continue
            seen.add(os.path.realpath(folder))
            below[:] = sorted(each for each in below if not each.startswith("."))
            self.folders.append(folder)
            files = (os.path.join(folder, name) for name in sorted(names) if not name.startswith("."))
            yield from (each for each in files if _is_a_source(each) and os.path.isfile(each))

    def _read(self, path: str) -> Source:
        looked_at, waiting = set[str](), {path}
        while waiting:
            looked_at |= waiting
            waiting = {header for file in waiting for header in self._named_in(file)} - looked_at
        source, settings = Source(path, looked_at, self._memory.stamp(looked_at)), self._settings
        if not source.is_assembly:
            return source
        key = ("assembly", source.stamp, settings.device_type, settings.include_dir, settings.define, settings.undefine)
        if not (known := self._memory.recall(key)):
            self.has_assembled = True
            wanted = Wanted({}, device_named(settings.device_type), unwatched, (), *key[3:])
            try:
                unit = unit_of(Path(path), wanted)
                known = (
                    sorted(unit.exported.keys() & unit.symbols.keys()),
                    sorted(undefined_in(unit)),
                    "",
                    list(map(str, unit.files)),
                )
            except UsageError as error:
                known = (), (), str(error), []
            if self._memory.is_current(looked_at):
                self._memory.keep(key, known, known[3])
        source.exported, source.undefined, source.error, read = known
        source.looked_at.update(read)
        source.stamp = self._memory.stamp(source.looked_at)
        return source

    def _words_in(self, path: str) -> frozenset[str]:
        """And in its headers."""
        files, waiting = set[str](), {path}
        while waiting:
            files |= waiting
            waiting = {each for file in waiting for each in self._named_in(file) if self._text_of(each)} - files
        return frozenset().union(*(_words(self._text_of(file)) for file in files))

    def _has_vertices(self, source: Source) -> bool:
        words = self.words_in(source.path)
        return "compute" in words and not words.isdisjoint(
            ("Vertex", "MultiVertex", "SupervisorVertex", "SupervisorVertexIf")
        )


def _is_a_source(path: str) -> bool:
    return path.lower().endswith((".s", *cpp.BACKEND.suffixes)) and not path.lower().endswith((".h.s", ".inc.s"))


def _code_in(file: str) -> str:
    with suppress(OSError):
        return _COMMENT.sub(" ", Path(file).read_text(errors="replace")) if os.path.isfile(file) else ""
    return ""


@cache
def _words(text: str) -> frozenset[str]:
    return frozenset(re.findall(r"\w+", text))


@cache
def _defined_in(text: str) -> frozenset[str]:
    return frozenset(re.findall(r"\b(\w++)\s*+\((?=[^;{}]*\)[\w\s]*+\{)", text))
