"""Integer expressions. What is known is folded at once, and what needs an address waits for the linker."""

import operator
import re
import struct
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple, Union

from vertices.assembler.places import Refusal

MOST_PARTS = 500  # of one expression, with the symbols that it uses spelled out


class Address(NamedTuple):
    section: Any
    offset: int


@dataclass(frozen=True)
class Pending:
    operator: str
    left: "Expression"
    right: "Expression"
    parts: int


Expression = Union[int, str, Address, Pending]  # noqa: UP007 (a forward reference). A string is a symbol's name.


def _quotient(x: int, y: int) -> int:
    if not y:
        raise Refusal("division by zero")
    return abs(x) // abs(y) * (-1 if (x < 0) != (y < 0) else 1)


def _in_words(address: int, bits: int) -> int:
    if address % 4 or not 0 <= address < 4 << bits:
        raise Refusal(f"@abs{bits}@s2 takes a multiple of 4 below {4 << bits:#x}, not {address:#x}")
    return address // 4


OPERATORS: dict[str, Callable[[int, int], int]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": _quotient,
    "|": operator.or_,
    "&": operator.and_,
    "^": operator.xor,
    "!": lambda x, y: x | ~y,
    "==": operator.eq,
    "!=": operator.ne,
    "<>": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "&&": lambda x, y: int(bool(x and y)),
    "||": lambda x, y: int(bool(x or y)),
    "%": lambda x, y: x - _quotient(x, y) * y,
    "<<": lambda x, y: x << y % 64,
    ">>": lambda x, y: x % 2**64 >> y % 64,
    "@s2": _in_words,
}
_RELOCATION = re.compile(r"@abs(18|19)@s2\s*$")  # follows a whole expression


_LEVELS = ("||", "&&", "== != <> < <= > >=", "+ -", "| ! ^ &", "* / % << >>")  # LLVM's, from the loosest
_BINDING = {each: level for level, operators in enumerate(_LEVELS, 1) for each in operators.split()}

_TOKEN = re.compile(
    r"""(?P<real>(?:[0-9]+\.[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?[fh]?|[0-9]+[eE][-+]?[0-9]+[fh]?|infh(?![.$]))(?!\w)
      | (?P<label>[0-9]+[fb])(?!\w)
      | (?P<number>[0-9]\w*)
      | '(?P<character>\\?.)'
      | (?P<name>[A-Za-z_.$][\w.$]*)
      | (?P<symbol><<|>>|<=|>=|<>|==|!=|&&|\|\||\S)""",
    re.VERBOSE | re.ASCII,
)


def combined(name: str, left: Expression, right: Expression) -> Expression:
    if isinstance(left, int) and isinstance(right, int):
        result = OPERATORS[name](left, right)
        return -result if isinstance(result, bool) else (result + 2**63) % 2**64 - 2**63
    if isinstance(left, Address) and isinstance(right, int) and name in "+-":
        return Address(left.section, OPERATORS[name](left.offset, right))
    if isinstance(left, Address) and isinstance(right, Address) and name == "-" and left.section is right.section:
        return left.offset - right.offset
    if (parts := getattr(left, "parts", 1) + getattr(right, "parts", 1)) > MOST_PARTS:
        raise Refusal(f"an expression is limited to {MOST_PARTS} parts")
    return Pending(name, left, right, parts)


def substituted(expression: Expression, replace: Callable[[Any], Expression]) -> Expression:
    """With each name and address replaced, and folded again."""
    if isinstance(expression, Pending):
        return combined(
            expression.operator, substituted(expression.left, replace), substituted(expression.right, replace)
        )
    return expression if isinstance(expression, int) else replace(expression)


def references(expression: Expression) -> Iterator[str | Address]:
    if isinstance(expression, Pending):
        yield from references(expression.left)
        yield from references(expression.right)
    elif not isinstance(expression, int):
        yield expression


def tokens_of(text: str) -> list[tuple[str, str]]:
    """Each with its kind, the last first."""
    tokens = [(match.lastgroup or "", match[match.lastgroup or 0]) for match in _TOKEN.finditer(text)]
    if len(tokens) > MOST_PARTS:
        raise Refusal(f"an expression is limited to {MOST_PARTS} parts")
    return tokens[::-1]


def parse(text: str, look_up: Callable[[str], Expression]) -> Expression:
    """`look_up` is given each name, and each reference to a numbered label, such as `1f`."""
    if relocation := _RELOCATION.search(text):
        return combined("@s2", _plain(text[: relocation.start()], look_up), int(relocation[1]))
    return _plain(text, look_up)


def _plain(text: str, look_up: Callable[[str], Expression]) -> Expression:
    tokens = tokens_of(text)
    malformed = Refusal(f"cannot read the expression {text.strip()!r}" if tokens else "an operand is missing")

    def take(symbol: str) -> bool:
        return tokens[-1:] == [("symbol", symbol)] and bool(tokens.pop())

    def single() -> Expression:
        if take("("):
            inner = chain(1)
            if not take(")"):
                raise malformed
            return inner
        if take("-"):
            return _real("-" + tokens.pop()[1]) if tokens and tokens[-1][0] == "real" else combined("-", 0, single())
        if take("~"):
            return combined("^", -1, single())
        if take("!"):
            return combined("&", combined("==", 0, single()), 1)
        if take("+"):
            return single()
        kind, word = tokens.pop() if tokens else ("symbol", "")
        if kind == "symbol":
            raise malformed
        return look_up(word) if kind in ("name", "label") else LITERALS[kind](word)

    def chain(least: int) -> Expression:
        left = single()
        while tokens and tokens[-1][0] == "symbol" and (level := _BINDING.get(tokens[-1][1], 0)) >= least:
            left = combined(tokens.pop()[1], left, chain(level + 1))
        return left

    result = chain(1)
    if tokens:
        raise malformed
    return result


def _integer(word: str) -> int:
    digits = word.rstrip("uUlL")
    try:
        value = int(digits[:80], 8 if re.fullmatch(r"0[0-7]+", digits) else 0)
    except ValueError:
        raise Refusal(f"{word} is not a number") from None
    if value >= 2**64:
        raise Refusal(f"{word} does not fit 64 bits")
    return (value + 2**63) % 2**64 - 2**63


def _real(word: str) -> int:
    """Its bits: those of a half if it ends in h, and otherwise those of a float."""
    digits = word[:-1] if word[-1] in "fh" else word
    try:
        return int.from_bytes(struct.pack("<e" if word[-1] == "h" else "<f", float(digits)), "little")
    except OverflowError:
        raise Refusal(f"{word} is too large for its type") from None


LITERALS: dict[str, Callable[[str], int]] = {
    "number": _integer,
    "real": _real,
    "character": lambda word: {"\\n": 10, "\\t": 9, "\\0": 0}.get(word, ord(word[-1])),
}
