"""Tells a kernel that is slow by nature, such as a sort, from one that hangs: by its work on smaller cases."""

from dataclasses import dataclass, field

from vertices.machine.arena import MOST_ENTRIES
from vertices.machine.log import MOST_RECORDS
from vertices.machine.tile import Tile

HEAVY = 16  # accesses for each element: more than any pass or two over the data makes
MOST_BUNDLES = 25_000_000  # half of the default --timeout


@dataclass
class Effort:
    _heaviest: dict[str, tuple[float, int]] = field(default_factory=dict)  # a share of the limits, and at what size

    by_element: set[str] = field(default_factory=set)  # Python kernels that loop over single elements

    def note(self, variant: str, tile: Tile) -> None:
        elements = sum(map(sum, tile.call.lengths.values()))
        if elements > 1000 and len(tile.log.sites) > elements / 16:
            self.by_element.add(variant)
        if (
            tile.call.signature.origin
            and elements > 100
            and (accesses := int(tile.log.columns.accesses.sum())) > HEAVY * elements
        ):
            share = max(accesses / MOST_ENTRIES, 2 * len(tile.log) / MOST_RECORDS, sum(tile.bundles) / MOST_BUNDLES)
            self._heaviest[variant] = max(self._heaviest.get(variant, (0, 0)), (share, elements))

    def is_too_much(self, variant: str, elements: int) -> bool:
        """If the work may grow with the square of the size."""
        share, known = self._heaviest.get(variant, (0, 1))
        return share * (elements / known) ** 2 > 0.25
