"""How a vertex's cycles have changed, size by size."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

_NAMES = re.compile(r"\w+=")  # in a size


class Change(NamedTuple):
    percent: float
    size: str
    was: int
    now: int


@dataclass(frozen=True)
class Changes:
    all: Sequence[Change]  # in ascending order

    @staticmethod
    def between(before: Mapping[str, int], after: Mapping[str, int]) -> "Changes":
        if before.keys().isdisjoint(after):  # a field may have been renamed
            renamed = {_NAMES.sub("", size): size for size in after}
            before = {renamed.get(_NAMES.sub("", size), size): cycles for size, cycles in before.items()}
        pairs = [(size, before[size], now) for size, now in after.items() if size in before]
        return Changes(sorted(Change(100 * (now - was) / max(was, 1), size, was, now) for size, was, now in pairs))

    def exceed(self, percent: float) -> bool:
        return any(each.percent > percent for each in self.all)

    def words(self) -> list[str]:
        """Where it is slower, and then where it is faster."""
        slower = [each for each in reversed(self.all) if each.percent > 0]
        faster = [each for each in self.all if each.percent < 0]
        return [self._worded(way, some) for way, some in (("slower", slower), ("faster", faster)) if some]

    def _worded(self, way: str, some: Sequence[Change]) -> str:
        percent, size, was, now = some[0]
        most = f"{max(abs(percent), 0.1):.1f}%: {was} → {now} cycles at {size}"
        return f"{way} at {len(some)} of {len(self.all)} sizes, by up to {most}"


def renewed(old: Mapping[str, int], new: Mapping[str, int]) -> dict[str, int]:
    """The sizes that were not measured stay, unless the dimensions have become others."""
    dimensions = {tuple(_NAMES.findall(size)) for size in new}
    kept = {size: cycles for size, cycles in old.items() if not new or tuple(_NAMES.findall(size)) in dimensions}
    return kept | dict(new)
