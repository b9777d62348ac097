"""One spelling for each variant's name."""

import re
from collections.abc import Container, Iterable
from typing import Any

from vertices.model.formats import SPELLINGS

_QUALIFIER = re.compile(r"(?:\w+|\{anonymous\}|\(anonymousnamespace\))?::")


def spell(vertex: str, arguments: Iterable[Any]) -> str:
    words = [str(argument).lower() if isinstance(argument, bool) else str(argument) for argument in arguments]
    return f"{vertex}<{','.join(words)}>" if words else vertex


def canonical(name: str) -> str:
    """`popops::X<HALF, unsigned int, True>` becomes `X<half,unsigned,true>`."""
    vertex, arguments = split(_QUALIFIER.sub("", "".join(name.split())))
    flags = {"true": True, "false": False}
    return spell(vertex, [SPELLINGS.get(word.lower(), flags.get(word.lower(), word)) for word in arguments])


def merged(name: str) -> str:
    """With `char` for `signed char`. That is a variant's name, unless its family has both."""
    return re.sub(r"(?<=[<,])signedchar(?=[,>])", "char", name)


def among(name: str, known: Container[str]) -> str:
    """The canonical name, or the merged one if that is not known."""
    return wanted if (wanted := canonical(name)) in known else merged(wanted)


def split(name: str) -> tuple[str, list[str]]:
    """A variant's vertex and template arguments."""
    vertex, _, rest = name.partition("<")
    return vertex, [word.strip() for word in rest.removesuffix(">").split(",") if word]


def selects(pattern: re.Pattern[str], name: str) -> bool:
    """A pattern is searched for in the vertex's name, as PopLibs does, and in the variant's."""
    return bool(pattern.search(name.partition("<")[0]) or pattern.search(name))
