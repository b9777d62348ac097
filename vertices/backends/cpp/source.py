"""A file after preprocessing: its text, and the files that went into it."""

import os
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from pathlib import Path

from vertices.backends.cpp.rewriting import branches, broken, callers, copies, designators, inline, narrowing
from vertices.backends.cpp.rewriting.tokens import Token, closer_of, joined, tokens_of
from vertices.backends.digests import by_kernel, digest_of
from vertices.toolchain.compiler import OUR_SOURCES, files_read

HEADERS = Path(__file__).parent / "include"

_SUPERVISOR_TARGET = re.compile(r'\b(?:__)?target(?:__)?\s*\(\s*"(?:supervisor|worker|both)"\s*\)')
_DROPS_CONST = re.compile(r"casts away|drops? .?const|discards qualifiers|lose const|(?:from|of type) .const [^'’]*\*")
_BARE_LIST = re.compile(
    r"(.+):(\d+):\d+: error: cannot convert '<brace-enclosed.*?__vector\((\d+)\) ([\w ]+)'.* in (?:assignment|return)"
)
_UNORDERED = re.compile(r"designator order for field .*? in '(?:const )?(?:[\w:]*::)?(\w+)")
_EXTENDED_VECTOR = re.compile(r"(typedef ([\w ]+?) \w+ __attribute__\(\()_*ext_vector_type_*\((\d+)\)")
_APART = re.compile(r"(?:elem|region)\s*\([\s*]*(\w+)\s*\)\s*!=\s*(?:elem|region)\s*\([\s*]*(\w+)")
_NO_TYPES = ("return", "else", "do")
_DEFINED_TWICE = re.compile(r"redefinition|cannot be (?:overloaded|redeclared)|duplicate explicit|ambiguating")


@dataclass(frozen=True)
class Preprocessed:
    path: Path
    text: str
    files: list[str]  # the user's own, headers included
    system_headers: list[str]
    our_headers: list[str]
    keeps_long_apart: bool = False
    braces: tuple[tuple[str, int, str], ...] = ()  # where a bare list stands for a vector: file, line and type
    unordered: frozenset[str] = frozenset()  # the structs whose designators are out of order
    left_out: tuple[broken.Broken, ...] = ()

    @staticmethod
    def of(path: Path, preprocessed: str) -> "Preprocessed":
        read = {os.fspath(path): False, **files_read(preprocessed)}
        own = [file for file, is_system in read.items() if not (is_system or file.startswith(str(OUR_SOURCES)))]
        system = [file for file, is_system in read.items() if is_system]
        ours = [file for file in read if file.startswith(str(OUR_SOURCES))]
        if any(f'"{each}"' in preprocessed for each in ("supervisor", "worker", "both")):  # a quick look first
            preprocessed = _SUPERVISOR_TARGET.sub("", preprocessed)
        return Preprocessed(path, preprocessed, own, system, ours)

    @cached_property
    def branches(self) -> list[tuple[str, int]]:
        """Where its files name a macro of the device."""
        return [
            (file, number)
            for file in self.files
            for number, line in enumerate(Path(file).read_bytes().splitlines(), 1)
            if b"__IPU_" in line.partition(b"//")[0]
        ]

    def tokens(self) -> list[Token]:
        return tokens_of(self.text, self.files, by_clang=False)

    def has_arrays(self) -> bool:
        """Whether its own files may declare one."""
        words = [each.text for each in self.tokens()]
        triples = zip(words, words[1:], words[2:], strict=False)
        return "array" in words or any(
            after == "["
            and name.isidentifier()
            and (before.isidentifier() or before == ">")
            and before not in _NO_TYPES
            for before, name, after in triples
        )

    def rewritten(
        self, *, narrows: bool, assembly: Sequence[str] | None, by_clang: bool, marks_branches: bool
    ) -> tuple[str, list[inline.Statement]]:
        """The text to compile, and its inline assembly. On the device's side, `assembly` has the .S files' symbols."""
        text = self.text if by_clang else _EXTENDED_VECTOR.sub(r"\1vector_size(\3 * sizeof(\2))", self.text)
        tokens = tokens_of(text, self.files, by_clang=by_clang)
        for file, line, vector in self.braces:
            lists = [
                b
                for a, b in pairwise(tokens)
                if a.text in ("=", "return") and (b.text[-1:], b.file) == ("{", file) and b.line <= line
            ]
            for token in lists[-1:]:
                token.text = f"({vector}){{"
        if self.unordered:
            designators.sort(tokens, self.unordered)
        if marks_branches and not by_clang:
            copies.trace(tokens)
        if narrows:
            narrowing.narrow(tokens, keeps_long_apart=self.keeps_long_apart)
        statements = []
        if assembly is not None:
            statements = inline.rewrite(tokens, keeps_changes=marks_branches)
            callers.add(tokens, assembly)
        if marks_branches:
            branches.mark(tokens)
        return joined(tokens), statements

    @staticmethod
    def is_forgiven(before: str, after: str) -> bool:
        """Whether the first error of some diagnostics has gone in later ones."""
        first = next((line for line in before.splitlines() if " error: " in line), "")
        return first.partition(" error: ")[2] not in after

    def amended(self, diagnostics: str) -> "Preprocessed":
        """For a file that the device's compiler may take, and that ours has refused in these words."""
        text = self.text
        for name in _our_types_in(diagnostics):  # the file declares vector types of its own
            text = re.sub(rf"^typedef [\w ]+ {name}\b(?: __attribute__.*)?;$", "", text, count=1, flags=re.MULTILINE)
        if text == self.text and _DROPS_CONST.search(diagnostics):
            text = text.replace("constexpr bool inputsAreConst = true;", "constexpr bool inputsAreConst = false;")
        braces = {
            (file, int(line), f"{element} __attribute__((vector_size({count} * sizeof({element}))))")
            for file, line, count, element in _BARE_LIST.findall(diagnostics)
        }
        if text == self.text and not braces <= set(self.braces):
            return replace(self, braces=tuple(sorted(braces | set(self.braces))))
        if text == self.text and not (unordered := frozenset(_UNORDERED.findall(diagnostics))) <= self.unordered:
            return replace(self, unordered=self.unordered | unordered)
        is_twice = text == self.text and _DEFINED_TWICE.search(diagnostics)
        return replace(self, text=text, keeps_long_apart=self.keeps_long_apart or bool(is_twice))

    def without_broken_classes(self, diagnostics: str) -> "Preprocessed":
        found = broken.remove(tokens := self.tokens(), diagnostics)
        return replace(self, text=joined(tokens), left_out=(*self.left_out, *found)) if found else self


def digests(sources: Sequence[Preprocessed], vertices: Collection[str]) -> dict[str, str]:
    """For each vertex, of all the user's code but the classes of other vertices. For "", of all of it."""
    shared, own = list[str](), {name: list[str]() for name in vertices}
    for source in sources:
        tokens = tokens_of(source.text, [*source.files, *_outside_the_toolchain(source)], by_clang=False)
        words, position = [token.text for token in tokens], 0
        shared += [
            f"{at} {each}" for at, token in enumerate(tokens) for each in re.findall("#pragma.*", token.before) if at
        ]
        while position < len(words):
            name, end = _class_at(tokens, position, own)
            (own[name] if name else shared).extend(words[position:end])
            position = end
    return by_kernel(shared, own) | {"": digest_of(shared, own)}


def _outside_the_toolchain(source: Preprocessed) -> list[str]:
    return [file for file in source.system_headers if not file.startswith(("/usr/", str(OUR_SOURCES)))]


def _class_at(tokens: list[Token], start: int, vertices: Collection[str]) -> tuple[str | None, int]:
    """The vertex that is defined or instantiated here, if any; and where that ends."""
    name = None
    for position in range(start + 1, len(tokens)) if tokens[start].text in ("class", "struct") else ():
        word = tokens[position].text
        if word in (";", "{"):
            return (name, closer_of(tokens, position) + 1 if word == "{" else position) if name else (None, start + 1)
        if not name and word in (":", "<", ",", ">", "="):
            break
        name = name or (word if word in vertices else None)
    return None, start + 1


def _our_types_in(diagnostics: str) -> set[str]:
    """The types of `ipudef.h` that the compiler points to as earlier declarations."""
    lines = (HEADERS / "ipudef.h").read_text().splitlines()
    numbers = re.findall(rf"^{re.escape(str(HEADERS))}[\w/.]*/ipudef\.h:(\d+):\d+: note:", diagnostics, re.MULTILINE)
    declared = (re.match(r"typedef [\w ]+? (\w+)(?: __attribute__.*)?;", lines[int(number) - 1]) for number in numbers)
    return {match[1] for match in declared if match}


def class_lines(source: Preprocessed, vertices: Collection[str]) -> Iterator[tuple[str, str, int, int]]:
    """Each definition of one of these classes: its name, its file, and its first and last lines."""
    tokens, position = source.tokens(), 0
    while position < len(tokens):
        name, end = _class_at(tokens, position, vertices)
        if name:
            yield name, tokens[position].file, tokens[position].line, tokens[min(end, len(tokens)) - 1].line
        position = end


def constraints_in(text: str) -> dict[str, list[tuple[str, str]]]:
    """For each class, the pairs of fields that it wants in different memory elements, or regions."""
    found: dict[str, list[tuple[str, str]]] = {}
    if "poplar::constraint" not in text:
        return found
    for attributes, name in re.findall(r"((?:\[\[\s*poplar::constraint\b[^\]]*\]\]\s*(?:#.*\n\s*)*)+)(\w+)", text):
        found.setdefault(name, []).extend(_APART.findall(attributes))
    return found
