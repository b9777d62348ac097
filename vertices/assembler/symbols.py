"""Which variant a `__runCodelet_` symbol stands for."""

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from difflib import get_close_matches
from typing import Any

from vertices.model.formats import CHAR, SIGNED_CHAR, Format
from vertices.model.signature import Signature

PREFIX = "__runCodelet_"

_NAMESPACES = r"(?:\w*?[^\W_]__)?"
_IN_CPP = {
    "unsigned": ("unsigned_int", "unsigned"),
    "ushort": ("unsigned_short",),
    "longlong": ("long_long",),
    "ulonglong": ("unsigned_long_long",),
    "uchar": ("unsigned_char",),
    "signedchar": ("signed_char",),
    "quarter": ("quarter", "unsigned_char"),  # it moves as bytes
}


def variants_among(symbols: Iterable[str], known: Mapping[str, Signature]) -> dict[str, list[str]]:
    """For each variant that has any, its symbols."""
    symbols = sorted(symbols)
    found = {
        name: [each for each in symbols if signature.vertex in each and re.fullmatch(_pattern(signature), each)]
        for name, signature in known.items()
    }
    return {name: matching for name, matching in found.items() if matching}


def nearest_hint(symbol: str, others: Iterable[str], cutoff: float) -> str:
    """A misspelt macro leaves its own name as the symbol, so letter case and the prefix do not count."""
    plain = {each.removeprefix(PREFIX).lower(): each for each in others}
    found = get_close_matches(symbol.removeprefix(PREFIX).lower(), plain, 1, cutoff)
    return "".join(f" (the nearest is {plain[each]})" for each in found)


def by_the_other_char(symbols: Collection[str], known: Mapping[str, Signature]) -> dict[str, list[str]]:
    """A family may say `char` for `signed char`, or the reverse. Not if a symbol is left over: it may be misspelt."""
    swaps = {CHAR: SIGNED_CHAR, SIGNED_CHAR: CHAR}
    swapped = {
        name: replace(
            signature,
            arguments={
                key: swaps.get(each, each) if isinstance(each, Format) else each
                for key, each in signature.arguments.items()
            },
        )
        for name, signature in known.items()
        if not signature.keeps_chars_apart
    }
    found = variants_among(symbols, swapped)
    return found if {*symbols} == {each for matching in found.values() for each in matching} else {}


def symbol_of(class_name: str) -> str:
    """From a class's name as the compiler spells it, with its namespaces and template arguments."""
    name, _, arguments = class_name.replace("> >", ">>").partition("<")
    arguments = re.sub(r"(?<=::)\w+(?=,|>)", lambda enumerator: enumerator[0].replace("_", "___"), arguments)
    arguments = re.sub(r"(short|long long) unsigned int", r"unsigned \1", arguments)
    arguments = re.sub(r"(short|long) int", r"\1", arguments)
    spelled = f"{name}<{arguments}" if arguments else name
    return PREFIX + re.sub(r",? |,", "_", spelled.replace("::", "__").replace("<", "___").replace(">", ""))


def vertex_in(symbol: str) -> str:
    """The name of the class that a symbol is for, with no namespace."""
    return symbol.removeprefix(PREFIX).partition("___")[0].rpartition("__")[2]


def usual_symbol(signature: Signature) -> str:
    """With no namespace."""
    arguments = "_".join(_spellings(each)[0] for each in signature.arguments.values())
    symbol = PREFIX + signature.vertex
    return f"{symbol}___{arguments}" if arguments else symbol


def _pattern(signature: Signature) -> str:
    arguments = []
    for each in signature.arguments.values():
        spellings = f"(?:{'|'.join(map(re.escape, _spellings(each)))})"
        arguments.append(_NAMESPACES + spellings if isinstance(each, str) else spellings)
    pattern = PREFIX + _NAMESPACES + re.escape(signature.vertex)
    if arguments:
        pattern += "___" + "_".join(arguments)
    return pattern


def _spellings(argument: Any) -> tuple[str, ...]:
    if isinstance(argument, Format):
        return _IN_CPP.get(argument.name, (argument.name.replace(" ", "_"),))
    if isinstance(argument, str):
        return argument.replace("_", "___"), argument
    return (str(argument).lower(), f"{argument}u")
