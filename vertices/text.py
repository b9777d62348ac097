"""Text for the user: made safe for a terminal, and marked where it matters."""

import re
import shlex
from collections.abc import Iterable, Sequence

_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


class TurnedOff(str):
    """A line of `not checked` that stands for a whole check, and so deserves a warning."""


def printable(text: str) -> str:
    """Control characters and lone surrogates are spelled as Python escapes them."""
    return _UNSAFE.sub(lambda found: ascii(found[0])[1:-1], text)


def some_of(names: Sequence[str], most: int = 20, between: str = ", ") -> str:
    if len(names) <= most:
        return between.join(names)
    return f"{between.join(names[:most])} and {len(names) - most} more"


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"1 {noun}" if count == 1 else f"{count} {plural or noun + 's'}"


def command_line(words: Iterable[str]) -> str:
    """For a shell. A word that is not printable is spelled byte by byte."""
    return " ".join(_by_bytes(word) if _UNSAFE.search(word) or "\n" in word else shlex.quote(word) for word in words)


def _by_bytes(word: str) -> str:
    escaped = "".join(f"\\{byte:03o}" for byte in word.encode(errors="surrogateescape"))
    return f"\"$(printf '{escaped}')\""
