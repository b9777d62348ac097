"""Reads preprocessed C++ just closely enough to find a user's classes. The compiler does the rest."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path

HEADERS = Path(__file__).parent / "include"

_LINE_MARKER = re.compile(r'^# \d+ "((?:[^"\\]|\\.)*)"([ \d]*)$', re.MULTILINE)
_NOISE = re.compile(r""""(?:[^"\\\n]|\\.)*"|(?<!\w)'(?:[^'\\\n]|\\.)+'|^#.*""", re.MULTILINE)
_ATTRIBUTE = re.compile(
    r"\[\[.*?\]\]|\b(?:__attribute__|alignas)\s*\((?:[^()]|\((?:[^()]|\([^()]*\))*\))*\)", re.DOTALL
)
_TOKEN = re.compile(
    r"""(?P<namespace>(?:inline\s+)?\bnamespace\b[\w\s:]*)\{
      | \btemplate\s+(?:class|struct)\s+(?P<instantiated>[\w\s:]+<[^;{}]*>)\s*;
      | \btemplate\s*<\s*>\s*(?:class|struct)\s+(?P<specialised>[\w\s:]+<[^;{}]*?>)\s*(?:final\s*)?(?=:[^:]|\{)
      | (?P<template>>\s*)?\b(?:class|struct)\s+(?P<defined>\w+)\s*(?:final\s*)?(?=:[^:]|\{)
      | \busing\s+(?P<alias>\w+)\s*=
      | \btypedef\b[^;{}]*?(?P<typedef>\w+)\s*;
      | [{}]""",
    re.VERBOSE,
)
_SUPERVISOR_TARGET = re.compile(r'\b(?:__)?target(?:__)?\s*\(\s*"(?:supervisor|worker)"\s*\)')


@dataclass(frozen=True)
class Found:
    """A class that the file gives the device: explicitly instantiated, specialised, or no template."""

    spelling: str
    namespaces: tuple[str, ...]  # in which the spelling is meant

    @property
    def vertex(self) -> str:
        return vertex_of(self.spelling)


@dataclass
class Source:
    text: str
    files: list[str] = field(default_factory=list)  # the user's own, headers included
    classes: list[Found] = field(default_factory=list)
    defined: set[str] = field(default_factory=set)  # every class and template, by its bare name
    global_types: set[str] = field(default_factory=set)

    def for_the_host(self) -> str:
        """Without our vector types where the user has declared theirs, and without the IPU's targets."""
        start = self.text.find("typedef half half2")
        end = self.text.find("namespace ipu", start)
        ours = self.text[start:end]
        for name in self.global_types:
            ours = re.sub(rf"^typedef [\w ]+ {name}\b(?: __attribute__.*)?;$", "", ours, flags=re.MULTILINE)
        return self.text[:start] + ours + _SUPERVISOR_TARGET.sub("", self.text[end:])


def vertex_of(spelling: str) -> str:
    return spelling.partition("<")[0].rpartition("::")[2].strip()


def read(preprocessed: str) -> Source:
    source = Source(preprocessed)
    is_users: dict[str, bool] = {}
    pieces = _LINE_MARKER.split(preprocessed)
    own = []
    for escaped, flags, text in zip(pieces[1::3], pieces[2::3], pieces[3::3], strict=True):
        file = escaped.encode().decode("unicode_escape").encode("latin-1").decode()
        if file not in is_users:
            is_users[file] = "3" not in flags and not file.startswith(("<", str(HEADERS))) and Path(file).is_file()
        if is_users[file]:
            own.append(text)
    source.files = [file for file, users in is_users.items() if users]
    _find_classes(_ATTRIBUTE.sub(" ", _NOISE.sub(" ", "".join(own))), source)
    return source


def ipu_branches(files: Collection[str]) -> list[str]:
    """Where the files test `__IPU__`."""
    return [
        f"{Path(file).name}:{number}"
        for file in files
        for number, line in enumerate(Path(file).read_bytes().splitlines(), 1)
        if re.match(rb"\s*#\s*(el)?if.*\b__IPU__\b", line)
    ]


def _find_classes(text: str, source: Source) -> None:
    scopes: list[str | None] = []  # a namespace's opening words, or None for any other brace
    for token in _TOKEN.finditer(text):
        if token[0] == "}":
            del scopes[-1:]
        elif token["namespace"] or token[0] == "{":
            scopes.append(token["namespace"])
        elif None not in scopes:
            if token["defined"]:
                source.defined.add(token["defined"])
            if not scopes and (name := token["alias"] or token["typedef"] or token["defined"]):
                source.global_types.add(name)
            if (
                spelling := token["instantiated"]
                or token["specialised"]
                or (not token["template"] and token["defined"])
            ):
                source.classes.append(Found(" ".join(spelling.split()), tuple(filter(None, scopes))))
