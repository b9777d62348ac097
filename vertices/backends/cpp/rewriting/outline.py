"""Cuts the user's own part of a preprocessed file into passages: functions, heads of classes and other declarations."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from enum import Enum, auto
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

from vertices.backends.cpp.rewriting.tokens import Token, closer_of

VERTEX_BASES = frozenset(["Vertex", "MultiVertex", "SupervisorVertex", "SupervisorVertexIf"])

_EDGES = frozenset(["Input", "Output", "InOut"])
_ATTRIBUTES = ("__attribute__", "__attribute", "alignas", "decltype", "noexcept")
_IDLE_WORDS = ("inline", "static", "__restrict", "__restrict__")  # which change no result


class Sort(Enum):
    FUNCTION = auto()
    CLASS = auto()
    OTHER = auto()


class Passage(NamedTuple):
    sort: Sort
    names: frozenset[str]  # that it declares
    words: tuple[str, ...]
    owner: str  # the class in which it stands, if any
    first: Token
    last: Token  # of a class, its closing brace

    @property
    def is_an_instantiation(self) -> bool:
        return self.words[:2] in (("template", "class"), ("template", "struct"))

    def has_line(self, file: str, line: int) -> bool:
        return self.first.file == file and self.first.line <= line <= self.last.line


class Outline:
    def __init__(self, *files: list[Token]) -> None:
        self.passages = [each for tokens in files for each in _passages(tokens, 0, len(tokens) - 1, "")]

    @cached_property
    def vertex_classes(self) -> list[str]:
        """A base of another is left out."""
        bases = {word for each in self._deriving for word in _bases_of(each) if word not in each.names}
        return [name for name in self.vertex_classes_and_bases if name not in bases]

    @cached_property
    def vertex_classes_and_bases(self) -> list[str]:
        return list(dict.fromkeys(name for each in self._deriving if each.sort is Sort.CLASS for name in each.names))

    @cached_property
    def _deriving(self) -> list[Passage]:
        """Those whose head names a base of vertices, itself or through other names."""
        heads = [each for each in self.passages if each.sort is Sort.CLASS or each.words[0] in ("using", "typedef")]
        heads += [each for each in self.passages if each.words[0] == "template" and "using" in each.words]
        own = {name for each in heads if each.sort is Sort.CLASS for name in each.names}
        known, deriving = VERTEX_BASES - own, list[Passage]()
        while more := [each for each in heads if each not in deriving and not known.isdisjoint(_bases_of(each))]:
            deriving += more
            known = known.union(*(each.names for each in more))
        return deriving

    @cached_property
    def functions(self) -> set[str]:
        return {name for each in self.passages if each.sort is Sort.FUNCTION for name in each.names}

    def runs_the_same_as(self, other: "Outline", vertex: str, lines: Collection[tuple[str, int]] = ()) -> bool:
        """Whether the functions that have these lines, and all that they name, are the same in the other.

        With no lines, every function that the class names counts.
        """
        functions = [each for each in self.passages if each.sort is Sort.FUNCTION]
        entered = [each for each in functions if any(each.has_line(*line) for line in lines)]
        if not {each.words for each in entered} <= {each.words for each in other.passages}:
            return False
        names = {vertex, "compute"}.union(*({each.owner, *each.words} for each in entered))
        return self._named(names, not entered) == other._named(names, not entered)

    def reached_by(self, vertex: str) -> list[Passage]:
        """All that a class names, and that those name."""
        found = self._named([vertex, "compute"], with_functions=True)
        return [each for each in self.passages if each.words in found]

    def _named(self, names: Iterable[str], with_functions: bool) -> set[tuple[str, ...]]:
        """A function that is constexpr may have its effect without being entered."""
        known, found = {"", "operator", *names}, set[tuple[str, ...]]()
        waiting = [
            each
            for each in self.passages
            if with_functions or each.sort is not Sort.FUNCTION or "constexpr" in each.words
            if not (each.sort is Sort.OTHER and each.owner and _EDGES.intersection(each.words))
        ]
        while named := [each for each in waiting if each.owner in known and not known.isdisjoint(each.names)]:
            found.update(each.words for each in named)
            known.update(word for each in named for word in each.words)
            waiting = [each for each in waiting if each.words not in found]
        return found


def _bases_of(head: Passage) -> Sequence[str]:
    mark = ":" if head.sort is Sort.CLASS else "="
    return head.words[head.words.index(mark) :] if mark in head.words else head.words[:-2]


def _passages(tokens: list[Token], at: int, end: int, owner: str) -> Iterator[Passage]:
    while at < end:
        if tokens[at].text == ";" or (tokens[at].text in ("public", "private", "protected") and owner):
            at += 1 if tokens[at].text == ";" else 2
            continue
        head, stop = _head(tokens, at, end)
        has_a_body = tokens[stop].text == "{"
        last = closer_of(tokens, stop) if has_a_body else stop
        if has_a_body and ("namespace" in head or head == ["extern", '"C"']):
            yield from _passages(tokens, stop + 1, last, owner)
        elif has_a_body and (name := _class_in(head)) is not None:
            yield Passage(Sort.CLASS, frozenset([name]), _words(tokens, at, stop), owner, tokens[at], tokens[last])
            yield from _passages(tokens, stop + 1, last, name)
        elif has_a_body and (name := _function_in(head)):
            while last + 1 < end and tokens[last + 1].text in (",", "{"):  # that was the initialiser of a member
                last = closer_of(tokens, _head(tokens, last + 1, end)[1])
            scope = head[: head.index(name)]
            of_class = owner or (scope[-2] if scope[-1:] == ["::"] and name == "compute" else "")
            yield Passage(
                Sort.FUNCTION, frozenset([name]), _words(tokens, at, last + 1), of_class, tokens[at], tokens[last]
            )
        else:
            while last < end and tokens[last].text != ";":
                last = _head(tokens, last + 1, end)[1]
                last = closer_of(tokens, last) if tokens[last].text == "{" else last
            words = _words(tokens, at, min(last, end) + 1)
            yield Passage(Sort.OTHER, _declared(head, words), words, owner, tokens[at], tokens[min(last, end)])
        at = last + 1


def _head(tokens: list[Token], at: int, end: int) -> tuple[list[str], int]:
    """Up to the next brace or semicolon, and its position. Brackets stand for what they hold, and attributes go."""
    head = list[str]()
    while at < end and (word := tokens[at].text) not in (";", "{"):
        is_of_a_template = (
            word == "<" and head and head[-1].isidentifier() and head[-1] != "operator" and "=" not in head
        )
        if word in ("(", "[") or is_of_a_template:
            is_an_attribute = word == "[" and tokens[at + 1].text == "["
            closer = closer_of(tokens, at)
            at = closer - 1 if tokens[closer].text in (";", "{") else closer
            if head and head[-1] in _ATTRIBUTES:
                head.pop()
            elif word != "<" and not is_an_attribute:
                head.append(word)
        else:
            head.append(word)
        at += 1
    return head, min(at, end)


def _class_in(head: Sequence[str]) -> str | None:
    """Empty for one with no name."""
    own = head[: head.index(":")] if ":" in head else head
    keyword = next((at for at, word in enumerate(own) if word in ("class", "struct", "union")), None)
    if keyword is None or {"enum", "(", "="}.intersection(own):
        return None
    return next((word for word in reversed(own[keyword + 1 :]) if word != "final"), "")


def _function_in(head: Sequence[str]) -> str:
    if "operator" in head:
        return "operator"
    return head[head.index("(") - 1] if "(" in head and "=" not in head[: head.index("(")] else ""


def _declared(head: Sequence[str], words: Sequence[str]) -> frozenset[str]:
    """What follows an `=` is a value or a type, up to the next comma."""
    names, is_a_value = set(), False
    for word, after in pairwise(words if "enum" in head else [*head, ";"]):
        is_a_value = word == "=" or (is_a_value and word != ",")
        if word.isidentifier() and after in "=;[,}{(" and not is_a_value:
            names.add(word)
    return frozenset(names)


def _words(tokens: list[Token], at: int, end: int) -> tuple[str, ...]:
    words = []
    while at < end:
        word = tokens[at].text
        if word == "__attribute__" or (word == "[" and tokens[at + 1].text == "["):
            at = closer_of(tokens, at if word == "[" else at + 1)
        elif word not in _IDLE_WORDS:
            words.append(word)
        at += 1
    return tuple(words) or (";",)
