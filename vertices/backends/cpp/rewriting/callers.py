"""Gives a body to each function that C++ declares and assembly defines."""

import re
from collections.abc import Iterable, Sequence

from vertices.backends.cpp.functions import on_the_device
from vertices.backends.cpp.rewriting.tokens import Token, closer_of

_MARK = "VertexTestsSymbol"


def add(tokens: list[Token], symbols: Sequence[str]) -> None:
    """Behind the first declaration of each, where its name means what it should."""
    wanted = {identifier_in(symbol): index for index, symbol in enumerate(symbols)}
    for position, token in enumerate(tokens[:-1]):
        if token.text in wanted and tokens[position + 1].text == "(":
            index, after = wanted.pop(token.text), closer_of(tokens, position + 1)
            end = next((each for each in tokens[after:] if each.text[:1] in (";", "{")), None)
            if end and end.text[0] == ";":
                mark = f"{_MARK}{index}_"
                end.text += f' struct {mark} {{ static constexpr char text[] = "{symbols[index]}"; }};'
                caller = f"::vertex_tests::Caller<{mark}, decltype({token.text})>"
                end.text += f" static auto *const of{mark} [[gnu::used]] = {caller}::call;"


def aliases(defined: Iterable[str], undefined: Iterable[str], symbols: Sequence[str]) -> dict[str, str]:
    """For each undefined symbol that assembly has, the compiled function that calls it."""
    callers = {
        symbols[int(found[1])]: name
        for name in defined
        if (found := re.match(rf"_ZN12vertex_tests6Caller.*{_MARK}(\d+)_.*4callE", name))
    }
    return {name: callers[on_the_device(name)] for name in undefined if on_the_device(name) in callers}


def identifier_in(symbol: str) -> str:
    """Of a mangled name, the function's own."""
    if not (start := re.match(r"_Z(N?)", symbol)):
        return symbol
    name, rest = "", symbol[start.end() :]
    while (length := re.match(r"\d+", rest)) and (start[1] or not name):
        end = length.end() + int(length[0])
        name, rest = rest[length.end() : end], rest[end:]
    return name
