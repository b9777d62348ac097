"""Puts the designators of a list into the order of their struct's members. clang takes any order, and g++ just that."""

from vertices.backends.cpp.rewriting.outline import Outline, Sort
from vertices.backends.cpp.rewriting.tokens import Token, closer_of


def sort(tokens: list[Token], structs: frozenset[str]) -> None:
    members = {name: list[str]() for name in structs}
    for passage in Outline(tokens).passages:
        if passage.sort is Sort.OTHER and passage.owner in members:
            members[passage.owner] += [word for word in passage.words if word in passage.names]
    for opener in reversed(
        [at for at, token in enumerate(tokens[:-1]) if (token.text, tokens[at + 1].text) == ("{", ".")]
    ):
        items = _items(tokens, opener + 1, end := closer_of(tokens, opener))
        names = [item[1].text for item in items if item[0].text == "."]
        order = next((each for each in members.values() if set(names) <= set(each)), None)
        if order and len(names) == len(items):
            ordered = sorted(items, key=lambda item: order.index(item[1].text))
            comma = Token("", ",", tokens[opener].file, tokens[opener].line)
            words = [(each.text, bool(each.before)) for item in ordered for each in (*item, comma)]
            breaks = "".join(each.before for each in tokens[opener + 1 : end] if "\n" in each.before)
            for token, (text, is_apart) in zip(tokens[opener + 1 : end], words, strict=False):
                token.before, token.text = " " if is_apart else "", text
            tokens[end].before = breaks + tokens[end].before  # so that the lines behind it keep their numbers


def _items(tokens: list[Token], at: int, end: int) -> list[list[Token]]:
    items = [list[Token]()]
    while at < end:
        last = closer_of(tokens, at) if tokens[at].text in ("(", "[", "{") else at
        if tokens[at].text == "," and (tokens[at + 1].text == "." or at + 1 == end):
            items.append([])
        else:
            items[-1] += tokens[at : last + 1]
        at = last + 1
    return [each for each in items if each]
