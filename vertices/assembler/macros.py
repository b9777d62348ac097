"""The assembler's own macros, repetitions and conditionals. Lines go in, and plain statements come out."""

import operator
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Protocol

from vertices.assembler.conditionals import Conditionals
from vertices.assembler.places import Line, Place, Refusal

DEEPEST_MACRO = 100
MOST_STATEMENTS = 400_000  # of one file, after expansion; a tile has room for 53,248 instructions
LONGEST_STATEMENT = 10_000  # characters

_STRING = r'"(?:[^"\\]|\\.)*+"?'
_PIECE = re.compile(rf"""#.*|[{{}}]|(?:{_STRING}|'\\?.'|[^;{{}}#])+""")
_LABEL = re.compile(r"([\w.$]+)\s*:\s*", re.ASCII)
_HEAD = re.compile(r"([\w.$]*)\s*(.*)", re.ASCII)
_ARGUMENT_TOKEN = re.compile(rf"{_STRING}|\s+|.")
_PARAMETER = re.compile(r"(\w+)(?::(req|vararg))?(?:=(.*))?", re.ASCII)
_USE = re.compile(r"\\(?:\(\)|(@|\w+))", re.ASCII)
_OPERATORS = frozenset("+-*/%&|^<>=!~")
_AGAINST_ZERO = {
    ".if": operator.ne,
    ".elseif": operator.ne,
    ".ifne": operator.ne,
    ".ifeq": operator.eq,
    ".ifgt": operator.gt,
    ".ifge": operator.ge,
    ".iflt": operator.lt,
    ".ifle": operator.le,
}
_REPEATS = (".rept", ".rep", ".irp", ".irpc")


class Target(Protocol):
    """What the expansion feeds, and asks about symbols."""

    def label(self, name: str) -> None: ...
    def statement(self, head: str, rest: str, place: Place) -> None: ...
    def constant(self, text: str) -> int: ...
    def defines(self, name: str) -> bool: ...


@dataclass(frozen=True)
class Macro:
    parameters: list[tuple[str, str | None, str]]  # each with its qualifier and its default
    body: list[Line]


class _Exit(Exception):
    """`.exitm`"""


class Expander:
    def __init__(self, target: Target, inherited: Mapping[str, Macro]) -> None:
        self._target, self._inherited = target, inherited
        self.macros = dict(inherited)
        self._uses = self._statements = 0

    def run(self, lines: Iterable[Line], depth: int = 0) -> None:
        statements = (Line(piece, place) for text, place in lines for piece in _pieces(text))
        branches = Conditionals(".")
        for text, place in statements:
            try:
                self._count(1)
                start = 0
                while label := _LABEL.match(text, start):
                    start = label.end()
                    if branches.is_taken:
                        self._count(1)
                        self._target.label(label[1])
                head, rest = _split(text[start:])
                if head.lower().startswith(".if") or head.lower() in (".elseif", ".else", ".endif"):
                    branches.follow(head.lower()[1:], place, partial(self._holds, head.lower(), rest))
                elif branches.is_taken and text[start:]:
                    self._obey(head, rest, place, statements, depth)
            except Refusal as refusal:
                raise place.refuse(str(refusal)) from None
            except RecursionError:
                raise place.refuse("brackets are nested too deeply") from None
        branches.check_closed()

    def _count(self, statements: int) -> None:
        self._statements += statements
        if self._statements > MOST_STATEMENTS:
            raise Refusal(f"a file is limited to {MOST_STATEMENTS:,} statements, with its macros and repeats expanded")

    def _holds(self, word: str, rest: str) -> bool:
        if word in _AGAINST_ZERO:
            return _AGAINST_ZERO[word](self._target.constant(rest), 0)
        if word in (".ifc", ".ifnc", ".ifeqs", ".ifnes"):
            first, *second = split_at_commas(rest) or [""]
            return (first == ",".join(second)) == (word in (".ifc", ".ifeqs"))
        if word in (".ifdef", ".ifndef", ".ifnotdef"):
            return self._target.defines(rest) == (word == ".ifdef")
        if word in (".ifb", ".ifnb"):
            return bool(rest) == (word == ".ifnb")
        raise Refusal(f"unknown directive {word}")

    def _obey(self, head: str, rest: str, place: Place, following: Iterator[Line], depth: int) -> None:
        word = head.lower()
        if head in self.macros:
            macro = self.macros[head]
            try:
                self._expand(
                    macro.body, _bound(head, macro, rest), depth, lambda at: at._replace(macro=head, caller=place)
                )
            except _Exit:
                return
        elif word == ".macro":
            self._define(rest, _body(following, (".macro",), (".endm", ".endmacro")))
        elif word in _REPEATS:
            body = _body(following, _REPEATS, (".endr",))
            for values in self._rounds(word, rest, len(body)):
                self._expand(body, values, depth, lambda at: at)
        elif word == ".purgem":
            self.macros.pop(rest, None)
        elif word == ".exitm" and place.caller:
            raise _Exit
        else:
            self._target.statement(head, rest, place)

    def _define(self, header: str, body: list[Line]) -> None:
        name, rest = _split(header)
        parameters = [_PARAMETER.fullmatch(each) for each in _arguments(rest.removeprefix(",")) if each]
        if not name or None in parameters:
            raise Refusal(f"cannot read the macro's name and parameters in {header!r}")
        if self.macros.get(name) is not self._inherited.get(name) and name in self.macros:
            raise Refusal(f"the macro {name} is already defined")
        self.macros[name] = Macro([(each[1], each[2], _unquoted(each[3] or "")) for each in parameters if each], body)

    def _rounds(self, word: str, rest: str, length: int) -> Iterable[dict[str, str]]:
        if word in (".rept", ".rep"):
            if (count := self._target.constant(rest)) < 0:
                raise Refusal(f"the count of {word} is negative")
            self._count(count * max(length, 1))  # refused before any of it is expanded
            self._statements -= count * length
            return [{}] * count
        name, *values = _arguments(rest) or [""]
        self._count(len(rest))
        return ({name: _unquoted(value)} for value in ("".join(values) if word == ".irpc" else values))

    def _expand(self, body: list[Line], values: dict[str, str], depth: int, moved: Callable[[Place], Place]) -> None:
        if depth == DEEPEST_MACRO:
            raise Refusal(f"macros are nested more than {DEEPEST_MACRO} deep")
        values = {"@": str(self._uses), **values}
        self._uses += 1

        def filled(text: str, place: Place) -> Line:
            if len(text) * max(map(len, values.values())) > 100 * LONGEST_STATEMENT or len(text) > LONGEST_STATEMENT:
                raise moved(place).refuse(f"a statement in a macro is limited to {LONGEST_STATEMENT:,} characters")
            return Line(_USE.sub(lambda use: values.get(use[1], use[0]) if use[1] else "", text), moved(place))

        self.run((filled(*line) for line in body), depth + 1)


def split_at_commas(text: str) -> list[str]:
    """Those outside quotes and brackets."""
    parts, depth = [""], 0
    for token in re.findall(rf"{_STRING}|'\\?.'|[^,()\"']+|.", text):
        depth += (token == "(") - (token == ")")
        if token == "," and not depth:
            parts.append("")
        else:
            parts[-1] += token
    return [part.strip() for part in parts] if text.strip() else []


def _pieces(text: str) -> list[str]:
    """A line's statements. A brace is one by itself."""
    return [stripped for piece in _PIECE.findall(text) if (stripped := piece.strip()) and stripped[0] != "#"]


def _split(statement: str) -> tuple[str, str]:
    found = _HEAD.match(statement)
    assert found
    return found[1], found[2]


def _body(following: Iterator[Line], openers: tuple[str, ...], closers: tuple[str, ...]) -> list[Line]:
    body, depth = list[Line](), 0
    for line in following:
        word = _split(line.text)[0].lower()
        depth += (word in openers) - (word in closers)
        if depth < 0:
            return body
        body.append(line)
    raise Refusal(f"this {openers[0]} has no {closers[0]}")


def _arguments(text: str) -> list[str]:
    return [text[start:end] for start, end in _spans(text)]


def _spans(text: str) -> Iterator[tuple[int, int]]:
    """Arguments end at a comma, or at a space that is neither inside brackets nor next to an operator."""
    start = end = depth = 0
    for token in _ARGUMENT_TOKEN.finditer(text):
        if token[0] == "," and not depth:
            yield start, end
            start = end = token.end()
        elif not token[0].isspace():
            is_apart = start < end < token.start() and not depth and not {text[end - 1], token[0]} & _OPERATORS
            if is_apart:
                yield start, end
            if is_apart or start == end:
                start = token.start()
            depth, end = depth + (token[0] == "(") - (token[0] == ")"), token.end()
    if start < end:
        yield start, end


def _bound(name: str, macro: Macro, text: str) -> dict[str, str]:
    values = {parameter: default for parameter, _, default in macro.parameters}
    for position, (start, end) in enumerate(_spans(text)):
        keyword, equals, value = text[start:end].partition("=")
        if equals and keyword.strip() in values and not value.startswith("="):
            values[keyword.strip()] = _unquoted(value.strip())
        elif position >= len(macro.parameters):
            raise Refusal(f"the macro {name} takes {len(macro.parameters)} arguments, and is given more")
        elif macro.parameters[position][1] == "vararg":
            values[macro.parameters[position][0]] = text[start:]
            break
        elif start < end:
            values[macro.parameters[position][0]] = _unquoted(text[start:end])
    if missing := [each for each, qualifier, _ in macro.parameters if qualifier == "req" and not values[each]]:
        raise Refusal(f"the macro {name} needs a value for {missing[0]}")
    return values


def _unquoted(argument: str) -> str:
    return re.sub(_STRING, lambda string: string[0][1:-1], argument)
