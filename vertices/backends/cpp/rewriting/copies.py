"""Makes g++ trace the copy of a struct that is passed or returned by value.

It copies a trivial one within the call, where it puts no hook. One with a destructor goes through a variable.
"""

from itertools import pairwise

from vertices.backends.cpp.rewriting.outline import Outline, Passage, Sort
from vertices.backends.cpp.rewriting.tokens import Token

_NO_DATA = {"using", "typedef", "template", "constexpr", "friend", "enum", "static_assert", "("}


def trace(tokens: list[Token]) -> None:
    passages = Outline(tokens).passages
    reached = {one.text for one, after in pairwise(tokens) if after.text in ("*", "&", ">", ",", "const")}
    unfit = {word for each in passages if "constexpr" in each.words for word in (each.owner, *each.words)}
    unfit |= {each.owner for each in passages if "~" in each.words or "compute" in each.names}
    unions = {name for each in passages if "union" in each.words for name in each.names}
    unfit |= {word for each in passages if each.owner in unions for word in each.words}
    with_data = {each.owner for each in passages if each.sort is Sort.OTHER and _NO_DATA.isdisjoint(each.words)}
    for passage, after in pairwise(passages):
        if passage.sort is Sort.CLASS and "union" not in passage.words:
            (name,) = passage.names
            if name in with_data & reached - unfit:
                passage.last.text = f" public: ~{name}() {{}} }}"
            elif not name and "typedef" in passage.words and _has_only_numbers(after):
                passage.last.text = " [[no_unique_address]] ::vertex_tests::Destroyed destroyed_; }"


def _has_only_numbers(member: Passage) -> bool:
    return member.sort is Sort.OTHER and _NO_DATA.isdisjoint(member.words)
