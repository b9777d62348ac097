"""`--cycles`: one table for a variant, with a line for each size."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from operator import attrgetter

from vertex_tests.spec.findings import Timing

_MOST_COMPARED = 400  # sizes, the smallest: tails show there


class CycleTables:
    def __init__(self) -> None:
        self._timings = defaultdict[str, defaultdict[str, set[Timing]]](lambda: defaultdict(set))

    def add(self, timing: Timing) -> None:
        self._timings[timing.heading][timing.label].add(timing)

    def lines(self) -> Iterator[str]:
        for heading, by_label in self._timings.items():
            sizes = sorted(
                (sorted(same, key=attrgetter("cycles")) for same in by_label.values()),
                key=lambda same: (len(same[0].size), same[0].size),
            )
            steady = sorted({each.per_element for same in sizes for each in same if each.per_element is not None})
            if steady:
                span = _span([f"{each:.4g}" for each in steady])
                yield f"{heading}, {span} for each element in the steady state"
            else:
                yield heading
            has_shares = any(same[0].share for same in sizes)
            rows = [("size", "cycles", "of the matrix unit's peak" if has_shares else "")]
            for same in sizes:
                cycles = _span([str(each.cycles) for each in same])
                share = f"{same[0].share:.1%}" if same[0].share else ""
                rows.append((same[0].label[:120], cycles, share))
            widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
            yield from ("  " + "  ".join(map(str.rjust, row, widths)).rstrip() for row in rows)
            yield from _slow_tail(sizes[:_MOST_COMPARED])


def _span(ascending: Sequence[str]) -> str:
    return " to ".join(dict.fromkeys([*ascending[:1], *ascending[-1:]]))


def _slow_tail(sizes: Sequence[Sequence[Timing]]) -> Iterator[str]:
    """Placements and scalars choose paths too, so a size counts only if both its best and its worst case lose."""
    losses = [
        (small[0].cycles - large[0].cycles, -at, small[0], large[0])
        for at, small in enumerate(sizes)
        for large in sizes[at + 1 :]
        if small[0].cycles > large[0 if len(small) > 1 else -1].cycles and small[-1].cycles > large[-1].cycles
        if len(small[0].size) == len(large[0].size) and all(map(int.__le__, small[0].size, large[0].size))
    ]
    if losses:
        _, _, small, large = max(losses, key=lambda each: each[:2])
        others = len({each[1] for each in losses}) - 1
        line = f"  a slow tail? size {small.label} costs more than the larger size {large.label}: "
        line += f"{small.cycles} cycles against {large.cycles}"
        if others:
            line += f"; {others} more do likewise"
        yield line
