"""The condition of a `#if`, by C's rules: numbers have 64 bits and may be unsigned, and `&&`, `||` and `?` are lazy."""

import operator
import re
from collections.abc import Callable
from typing import NamedTuple

from vertices.assembler import expressions
from vertices.assembler.places import Refusal

_LEVELS = ("||", "&&", "|", "^", "&", "== !=", "< <= > >=", "<< >>", "+ -", "* / %")
_BINDING = {each: level for level, operators in enumerate(_LEVELS, 1) for each in operators.split()}
_UNARY: dict[str, Callable[[int], int]] = {"-": operator.neg, "+": operator.pos, "~": operator.inv, "!": operator.not_}


class _Number(NamedTuple):
    value: int
    is_unsigned: bool = False


def holds(text: str) -> bool:
    """Macros have been expanded, so any name that is left stands for 0."""
    tokens = expressions.tokens_of(text)
    malformed = Refusal(f"cannot read the expression {text.strip()!r}")

    def take(symbol: str) -> bool:
        return tokens[-1:] == [("symbol", symbol)] and bool(tokens.pop())

    def single(counts: bool) -> _Number:
        kind, word = tokens.pop() if tokens else ("symbol", "")
        if (kind, word) == ("symbol", "("):
            inner = choice(counts)
            if not take(")"):
                raise malformed
            return inner
        if kind == "symbol" and word in _UNARY:
            return _wrapped(_UNARY[word], single(counts))
        if kind not in ("name", "number", "character"):
            raise malformed
        value = 0 if kind == "name" else expressions.LITERALS[kind](word)
        return _Number(value % 2**64, kind == "number" and (value < 0 or bool(re.search("[uU]", word))))

    def chain(least: int, counts: bool) -> _Number:
        left = single(counts)
        while tokens and tokens[-1][0] == "symbol" and (level := _BINDING.get(tokens[-1][1], 0)) >= least:
            name = tokens.pop()[1]
            is_settled = name == ("||" if left.value else "&&")
            left = _combined(name, left, chain(level + 1, counts and not is_settled), counts)
        return left

    def choice(counts: bool) -> _Number:
        condition = chain(1, counts)
        if not take("?"):
            return condition
        if_true = choice(counts and bool(condition.value))
        if not take(":"):
            raise malformed
        if_false = choice(counts and not condition.value)
        return _typed((if_true if condition.value else if_false).value, if_true.is_unsigned or if_false.is_unsigned)

    result = choice(True)
    if tokens:
        raise malformed
    return bool(result.value)


def _typed(value: int, is_unsigned: bool) -> _Number:
    return _Number(value % 2**64 if is_unsigned else (value + 2**63) % 2**64 - 2**63, is_unsigned)


def _wrapped(function: Callable[[int], int], number: _Number) -> _Number:
    return _typed(function(number.value), number.is_unsigned and function is not operator.not_)


def _combined(name: str, left: _Number, right: _Number, counts: bool) -> _Number:
    if name in ("<<", ">>"):  # a negative count shifts the other way
        count, is_left = min(abs(right.value), 64), (name == "<<") == (right.value >= 0)
        return _typed(left.value << count if is_left else left.value >> count, left.is_unsigned)
    is_unsigned = left.is_unsigned or right.is_unsigned
    x, y = (_typed(each.value, is_unsigned).value for each in (left, right))
    result = expressions.OPERATORS[name](x, y if counts else y or 1)
    return _typed(result, is_unsigned and not isinstance(result, bool) and name not in ("&&", "||"))
