"""Splits the user's own part of a preprocessed text into tokens."""

import re
from collections.abc import Collection
from dataclasses import dataclass

from vertices.toolchain.compiler import unescaped

# It starts with a plain character, and only then looks for a line's start, because that is many times as fast.
_MARKER = re.compile(r'(#(?<![^\n]#) (\d+) "([^"\\]*(?:\\.[^"\\]*)*)".*\n)')
_TOKEN = re.compile(
    r"""(\s*)((?:u8|[uUL])?R"([^\s(]*)\((?s:.*?)\)\3"|"(?:[^"\\\n]|\\.)*"|\.?\d(?:[eEpP][+-]|[\w.'])*"""
    r"""|'(?:[^'\\\n]|\\.)*'|\w+|::|\#.*|\S)"""
)
_CLOSERS = {"(": ")", "[": "]", "{": "}", "<": ">"}


@dataclass(slots=True)
class Token:
    before: str  # white space, line markers, pragmas, and the text of other people's headers
    text: str
    file: str
    line: int
    line_ends: int = 0  # that it must leave behind if it is removed


def tokens_of(text: str, own_files: Collection[str], *, by_clang: bool) -> list[Token]:
    """The last is empty, and holds what follows the others. Clang repeats the line ends of a raw string behind it."""
    pieces, tokens = _MARKER.split(text), []
    passed = [pieces[0]]
    for marker, number, name, body in zip(*(pieces[start::4] for start in (1, 2, 3, 4)), strict=True):
        file, line, end = unescaped(name), int(number), 0
        passed.append(marker)
        for found in _TOKEN.finditer(body) if file in own_files else ():
            line, end = line + found[1].count("\n"), found.end()
            if found[2].startswith("#"):
                passed.append(found[0])
            else:
                line_ends = 0 if by_clang else found[2].count("\n")
                tokens.append(Token("".join([*passed, found[1]]), found[2], file, line, line_ends))
                line, passed = line + line_ends, []
        passed.append(body[end:])
    return [*tokens, Token("".join(passed), "", "", 0)]


def joined(tokens: list[Token]) -> str:
    return "".join(token.before + token.text for token in tokens)


def closer_of(tokens: list[Token], opener: int) -> int:
    """The position of the bracket that closes this one, or of the last token."""
    depth, opening = 0, tokens[opener].text
    for position in range(opener, len(tokens)):
        depth += (tokens[position].text == opening) - (tokens[position].text == _CLOSERS[opening])
        if depth == 0 or (opening == "<" and tokens[position].text in "{;"):
            break
    return position
