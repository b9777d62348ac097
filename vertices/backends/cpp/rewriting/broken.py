"""Finds the classes that a compiler's errors lie in, so that a file can be built without them."""

import itertools
import re
from collections.abc import Iterator
from typing import NamedTuple

from vertices.backends.cpp.rewriting.outline import Outline, Passage, Sort
from vertices.backends.cpp.rewriting.tokens import Token

_PLACE = re.compile(r"^(.+?):(\d+):\d+: +(.*)$", re.MULTILINE)
_INSTANTIATES = re.compile(r"required from here|requested here")


class Broken(NamedTuple):
    spelling: str  # of a class, or of one instantiation
    error: str


def remove(tokens: list[Token], diagnostics: str) -> list[Broken]:
    """Empties their tokens. It changes nothing if the first error is of no one class."""
    outline, found = Outline(tokens), dict[str, str]()
    for places, error in _errors(diagnostics):
        if not (spelling := _culprit(outline, places)):
            break
        found.setdefault(spelling, error)
    for passage in outline.passages:  # a class that derives from a broken one, or uses it
        for name in found.keys() & passage.words if passage.sort is Sort.CLASS else ():
            found |= dict.fromkeys(set(_subjects(passage, outline)) - found.keys(), found[name])
    positions = {id(token): at for at, token in enumerate(tokens)}
    for passage in outline.passages:
        if not found.keys().isdisjoint(_subjects(passage, outline)):
            for token in tokens[positions[id(passage.first)] : positions[id(passage.last)] + 1]:
                token.text = "\n" * token.line_ends
    return [Broken(*each) for each in found.items()]


def _errors(diagnostics: str) -> Iterator[tuple[list[tuple[str, int]], str]]:
    """Each with the lines that may be to blame: an instantiation, which g++ names before it, and then its own."""
    said, instantiation = list(_PLACE.finditer(diagnostics)), []
    for at, each in enumerate(said):
        if each[3].startswith("required from here"):
            instantiation = [each]
        elif each[3].startswith("error"):
            notes = itertools.takewhile(lambda later: later[3].startswith("note"), said[at + 1 :])
            places = [*instantiation, *(note for note in notes if _INSTANTIATES.search(note[3])), each]
            yield [(place[1], int(place[2])) for place in places], each[0]


def _culprit(outline: Outline, places: list[tuple[str, int]]) -> str | None:
    for place in places:
        subjects = {
            name for each in outline.passages if each.has_line(*place) for name in _subjects(each, outline)[-1:]
        }
        if len(subjects) == 1:
            return subjects.pop()
    return None


def _subjects(passage: Passage, outline: Outline) -> list[str]:
    """The vertex class that it is a part of, and then the instantiation if it is one."""
    words, vertices = passage.words, outline.vertex_classes_and_bases
    if passage.is_an_instantiation:
        name = next((word for word in words if word in vertices), None)
        arguments = " ".join(words[words.index(name) + 1 : -1]) if name else ""
        return [name, name + arguments] if name else []
    if passage.sort is Sort.CLASS:
        return [name for name in passage.names if name in vertices]
    return [passage.owner] if passage.owner in vertices else []
