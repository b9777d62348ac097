"""A file after preprocessing: its text, and the files that went into it."""

import os
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path

from vertices.backends.cpp.rewriting import branches, callers, inline, narrowing
from vertices.backends.cpp.rewriting.tokens import joined, tokens_of
from vertices.toolchain.compiler import OUR_SOURCES, files_read

HEADERS = Path(__file__).parent / "include"

_SUPERVISOR_TARGET = re.compile(r'\b(?:__)?target(?:__)?\s*\(\s*"(?:supervisor|worker)"\s*\)')
_DROPS_CONST = re.compile(r"casts away|drops? .?const|discards qualifiers|lose const|(?:from|of type) .const [^'’]*\*")
_BARE_LIST = re.compile(
    r"(.+):(\d+):\d+: error: cannot convert '<brace-enclosed.*?__vector\((\d+)\) ([\w ]+)'.* in assignment"
)
_DEFINED_TWICE = re.compile(r"redefinition|cannot be (?:overloaded|redeclared)|duplicate explicit|ambiguating")


@dataclass(frozen=True)
class Source:
    path: Path
    text: str
    files: list[str]  # the user's own, headers included
    system_headers: list[str]
    keeps_long_apart: bool = False
    braces: tuple[tuple[str, int, str], ...] = ()  # where a vector is assigned a bare list: file, line and type

    @staticmethod
    def of(path: Path, preprocessed: str) -> "Source":
        read = {os.fspath(path): False, **files_read(preprocessed)}
        own = [file for file, is_system in read.items() if not (is_system or file.startswith(str(OUR_SOURCES)))]
        system = [file for file, is_system in read.items() if is_system]
        return Source(path, _SUPERVISOR_TARGET.sub("", preprocessed), own, system)

    def rewritten(
        self, *, narrows: bool, assembly: Sequence[str] | None, by_clang: bool, marks_branches: bool
    ) -> tuple[str, list[inline.Statement]]:
        """The text to compile, and its inline assembly. On the device's side, `assembly` has the .S files' symbols."""
        tokens = tokens_of(self.text, self.files, by_clang=by_clang)
        for file, line, vector in self.braces:
            lists = [
                b for a, b in pairwise(tokens) if (a.text, b.text[-1:], b.file) == ("=", "{", file) and b.line <= line
            ]
            for token in lists[-1:]:
                token.text = f"({vector}){{"
        if narrows:
            narrowing.narrow(tokens, keeps_long_apart=self.keeps_long_apart)
        statements = []
        if assembly is not None:
            statements = inline.rewrite(tokens)
            callers.add(tokens, assembly)
        if marks_branches:
            branches.mark(tokens)
        return joined(tokens), statements

    def amended(self, diagnostics: str) -> "Source":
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
        if not braces <= set(self.braces):
            return replace(self, braces=tuple(sorted(braces | set(self.braces))))
        is_twice = text == self.text and _DEFINED_TWICE.search(diagnostics)
        return replace(self, text=text, keeps_long_apart=self.keeps_long_apart or bool(is_twice))


def _our_types_in(diagnostics: str) -> set[str]:
    """The types of `ipudef.h` that the compiler points to as earlier declarations."""
    lines = (HEADERS / "ipudef.h").read_text().splitlines()
    numbers = re.findall(rf"^{re.escape(str(HEADERS))}[\w/.]*/ipudef\.h:(\d+):\d+: note:", diagnostics, re.MULTILINE)
    declared = (re.match(r"typedef [\w ]+? (\w+)(?: __attribute__.*)?;", lines[int(number) - 1]) for number in numbers)
    return {match[1] for match in declared if match}


def ipu_branches(files: Collection[str]) -> list[str]:
    """Where the files test `__IPU__`."""
    return [
        f"{Path(file).name}:{number}"
        for file in files
        for number, line in enumerate(Path(file).read_bytes().splitlines(), 1)
        if re.match(rb"\s*#\s*(el)?if.*\b__IPU__\b", line)
    ]


def constraints_in(text: str) -> dict[str, list[tuple[str, str]]]:
    """For each class, the pairs of fields that it wants in different memory elements."""
    found: dict[str, list[tuple[str, str]]] = {}
    for attributes, name in re.findall(r"((?:\[\[\s*poplar::constraint\b[^\]]*\]\]\s*(?:#.*\n\s*)*)+)(\w+)", text):
        found.setdefault(name, []).extend(re.findall(r"elem\([\s*]*(\w+)\s*\)\s*!=\s*elem\([\s*]*(\w+)", attributes))
    return found
