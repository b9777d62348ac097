"""Gives a codelet the 32-bit `long` and `size_t` of a tile, and its 64-bit `long double`.

`narrow.hpp` does the same for their limits.
"""

import re

from vertices.backends.cpp.rewriting.tokens import Token, closer_of

_NAMES = {"size_t": "unsigned", "ssize_t": "int", "ptrdiff_t": "int"}
_NAMES |= {"int64_t": "vertex_tests_int64", "uint64_t": "vertex_tests_uint64"}  # no longer `long`
_WORDS = {"sizeof": "(unsigned)sizeof"} | {
    f"__builtin_{name}l": f"__builtin_{name}" for name in ("clz", "ctz", "popcount")
}
_SPECIFIERS = ("long", "int", "unsigned", "signed", "double", "const", "volatile")
_COMPARED = re.compile(r"is_same(?:_v)? <[^;{}]{0,200}?(?<!long) long (?!long|double)")
_LONG_DOUBLE_LITERAL = re.compile(r"(?:\d*\.\d*(?:[eE][-+]?\d+)?|\d+[eE][-+]?\d+)[lL]")
_LONG_LITERAL = re.compile(r"(0[xX][\da-fA-F']+|0[bB][01']+|\d[\d']{0,80})(?:([uU]?)[lL]|[lL]([uU]))")


def narrow(tokens: list[Token], *, keeps_long_apart: bool) -> None:
    """`long` becomes `int`; or for a file that tells them apart, another type of 32 bits."""
    keeps_long_apart |= bool(_COMPARED.search(" ".join(token.text for token in tokens)))
    parameters_end = 0  # the sizes in a template's parameters must stay those of the standard library
    for position, token in enumerate(tokens):
        if token.text == "template" and tokens[position + 1].text == "<":
            parameters_end = max(parameters_end, closer_of(tokens, position + 1))
        elif token.text in _NAMES and position > parameters_end:
            _rename(tokens, position)
        elif token.text == "long":
            _shorten(tokens, position, keeps_long_apart)
        elif literal := token.text[:1].isdigit() and _LONG_LITERAL.fullmatch(token.text):
            token.text = _literal(literal[1], literal[2] or literal[3] or "")
        elif _LONG_DOUBLE_LITERAL.fullmatch(token.text):
            token.text = token.text[:-1]
        else:
            token.text = _WORDS.get(token.text, token.text)


def _rename(tokens: list[Token], position: int) -> None:
    start = position
    for qualifier in ("::", "std", "::"):
        if tokens[start - 1].text != qualifier:
            break
        start -= 1
    before = tokens[start - 1].text
    is_a_member = position - start == 1 and (before.isidentifier() or before == ">") and not tokens[start].before
    is_declared = before in ("using", "unsigned", "int", "long") or tokens[position + 1].text == "="
    if not is_a_member and not is_declared:
        for token in tokens[start:position]:
            token.text = ""
        tokens[position].text = " " + _NAMES[tokens[position].text]


def _shorten(tokens: list[Token], position: int, keeps_apart: bool) -> None:
    start = end = position
    while tokens[start - 1].text in _SPECIFIERS:
        start -= 1
    while tokens[end].text in _SPECIFIERS:
        end += 1
    words = [token.text for token in tokens[start:end]]
    is_of_a_literal_operator = any(each.text == '""' for each in tokens[max(start - 4, 0) : start])
    if "double" in words and not (keeps_apart or is_of_a_literal_operator):
        tokens[position].text = ""
    elif words.count("long") == 1 and "double" not in words:
        for token in tokens[start:end]:
            if token.text not in ("const", "volatile"):
                token.text = ""
        signed, unsigned = ("wchar_t", "char32_t") if keeps_apart else ("int", "unsigned")
        tokens[position].text = unsigned if "unsigned" in words else signed


def _literal(digits: str, unsigned: str) -> str:
    plain = digits.replace("'", "")
    value = int(plain, 0 if plain[1:2].isalpha() else 8 if plain.startswith("0") and max(plain) < "8" else 10)
    is_signed_decimal = not unsigned and plain[0] != "0"
    if value >= 2**32 or (value >= 2**31 and is_signed_decimal):
        return f"{digits}{unsigned}LL"
    return digits + unsigned
