"""Parsers for the values of options. Like the option table, they import nothing heavy."""

import math
import re
from argparse import ArgumentTypeError
from collections.abc import Callable
from os.path import abspath, expanduser
from typing import Any

from vertex_tests.options import conditions
from vertices.errors import UsageError

LONGEST_REGEX = 2**17  # as for any word of a command
NEGATIVE_NUMBER = re.compile(r"-(\.?\d|inf|nan)", re.IGNORECASE)  # argparse takes -1e-3 for a flag

BOOLEANS = {"true": True, "1": True, "yes": True, "on": True, "false": False, "0": False, "no": False, "off": False}


def boolean(text: str) -> bool:
    if text.lower() not in BOOLEANS:
        raise ArgumentTypeError(f"expected true or false, not {text!r}")
    return BOOLEANS[text.lower()]


def number(text: str) -> float:
    try:
        is_long = re.fullmatch(r"\s*[+-]?[0-9]{16,20}\s*", text) and abs(int(text)) > 2**53  # a float would round it
        return int(text) if is_long else float(text)
    except ValueError:
        raise ArgumentTypeError(f"expected a number, not {text!r}") from None


def number_from(least: float, *, inclusive: bool = True) -> Callable[[str], float]:
    def parse(text: str) -> float:
        value = number(text)
        if not math.isfinite(value) or value < least or (value == least and not inclusive):
            raise ArgumentTypeError(f"must be {'at least' if inclusive else 'above'} {least:g}, not {text.strip()}")
        return value

    return parse


def fraction(text: str) -> float:
    if not 0 < (value := number(text)) <= 1:
        raise ArgumentTypeError(f"must be above 0 and at most 1, not {text.strip()}")
    return value


def integer(least: int, most: int = 2**63 - 1) -> Callable[[str], int]:
    def parse(text: str) -> int:
        if not re.fullmatch(r"\s*[-+]?[0-9]{1,20}\s*", text):
            raise ArgumentTypeError(f"expected a whole number, not {text!r}")
        if not least <= int(text) <= most:
            limits = f"at least {least}" if int(text) < least else f"at most {most}"
            raise ArgumentTypeError(f"must be {limits}, not {text.strip()}")
        return int(text)

    return parse


def one_of(*choices: str) -> Callable[[str], str]:
    def parse(text: str) -> str:
        for choice in choices:
            if choice.lower() == text.lower():
                return choice
        raise ArgumentTypeError(f"choose from {', '.join(choices)}, not {text!r}")

    return parse


def path(text: str) -> str:
    """Absolute, so that a replay works from anywhere."""
    return abspath(expanduser(text))


def regex(text: str) -> re.Pattern[str]:
    if len(text) > LONGEST_REGEX:
        raise ArgumentTypeError(f"a regular expression may have at most {LONGEST_REGEX:,} characters")
    try:
        return re.compile(text)
    except (re.error, RecursionError, OverflowError, ValueError) as error:
        raise ArgumentTypeError(f"bad regular expression {text!r}: {' '.join(str(error).split())}") from None


def condition(text: str) -> str:
    try:
        conditions.parsed(text)
    except UsageError as error:
        raise ArgumentTypeError(str(error)) from None
    return text


def length(text: str) -> str:
    name, _, expression = text.partition("=")
    if not (name.strip().isidentifier() and expression.strip()):
        raise ArgumentTypeError(f"it takes OPERAND=EXPRESSION, such as 'out=n + 2', not {text!r}")
    return f"{name.strip()}={condition(expression.strip())}"


def size(text: str) -> list[int] | tuple[int, int] | dict[str, Any]:
    """`N` or `[a,b,c]` as a list; `RxC` as a pair; `h=3,w=5` or `k=2,rows=[a,b]` as a dict."""
    if rows := re.search(r"(?:^|,)\s*+rows\s*+=\s*+(\[[^]=]*+\]|\d++[xX×]\d++)", text):
        others = size(rest) if (rest := (text[: rows.start()] + text[rows.end() :]).strip(", ")) else {}
        if isinstance(others, dict):
            return others | {"rows": size(rows[1])}
    digits = r"\s*+[0-9]{1,18}\s*+"
    if re.fullmatch(rf"{digits}|\s*\[({digits}(,{digits})*,?)?\s*\]\s*", text):
        return [int(length) for length in re.findall(r"\d+", text)]
    if rectangle := re.fullmatch(rf"({digits})[xX×]({digits})", text):
        return int(rectangle[1]), int(rectangle[2])
    if re.fullmatch(rf"\s*\w+\s*={digits}(,\s*\w+\s*={digits})*,?", text):
        return {name: int(value) for name, value in re.findall(r"(\w+)\s*=\s*(\d+)", text)}
    raise ArgumentTypeError(f"a size is N, [a,b,c], RxC or NAME=N,NAME=N, not {text!r}")


def shape(text: str) -> list[int]:
    """`{2,3}`, `[2,3]`, `2,3` or `2x3`. A shell may have split it into several words."""
    if not re.fullmatch(r"\s*+[\[{(]?\s*+[0-9]{1,12}(\s*+[,xX]\s*+[0-9]{1,12})*\s*+,?\s*+[\]})]?\s*+", text):
        raise ArgumentTypeError(f"a shape is written {{a,b,...}}, not {text!r}")
    return [int(length) for length in re.findall(r"\d+", text)]


def offset(text: str) -> int:
    value = integer(0)(text)
    if value % 8:
        raise ArgumentTypeError(f"must be a multiple of 8, not {text.strip()}")
    return value


def assignment(text: str) -> tuple[str, Any]:
    name, equals, value = (part.strip() for part in text.partition("="))
    if not equals:
        raise ArgumentTypeError(f"expected FIELD=NUMBER or FIELD=[a,b,c], not {text!r}")
    if value.startswith("[") and value.endswith("]"):
        return name, tuple(number(item) for item in value[1:-1].split(",") if item.strip())
    return name, float(BOOLEANS[value.lower()]) if value.lower() in BOOLEANS else number(value)


def shard(text: str) -> tuple[int, int]:
    parts = re.fullmatch(r"([0-9]{1,6})/([0-9]{1,6})", text)
    if not parts or not 1 <= int(parts[1]) <= int(parts[2]):
        raise ArgumentTypeError(f"expected I/N with I from 1 to N, not {text!r}")
    return int(parts[1]), int(parts[2])


def worker_order(text: str) -> tuple[int, ...]:
    if sorted(text) != list("012345"):
        raise ArgumentTypeError(f"expected the digits 0 to 5 in any order, not {text!r}")
    return tuple(map(int, text))
