"""Tells a kernel that is slow by nature, such as a sort, from one that hangs: by its work on smaller cases."""

from typing import NamedTuple

from vertices.machine.arena import MOST_ENTRIES
from vertices.machine.log import MOST_RECORDS
from vertices.machine.tile import Tile

HEAVY = 16  # accesses for each element: more than any pass or two over the data makes
MOST_BUNDLES = 25_000_000  # half of the default --timeout


class Effort(NamedTuple):
    """Of one job's cases so far."""

    heaviest: tuple[float, int] = (0, 1)  # a share of the limits, and at how many elements
    is_by_element: bool = False  # Python that loops over single elements

    def after(self, tile: Tile) -> "Effort":
        if (elements := tile.call.elements) <= 100:
            return self
        heaviest = self.heaviest
        if tile.call.signature.is_a_users and (accesses := int(tile.log.columns.accesses.sum())) > HEAVY * elements:
            share = max(accesses / MOST_ENTRIES, 2 * len(tile.log) / MOST_RECORDS, sum(tile.bundles) / MOST_BUNDLES)
            heaviest = max(heaviest, (share, elements))
        rows = len(tile.outline.regions)  # each of which costs a few accesses, however it is done
        return Effort(
            heaviest, self.is_by_element or (elements > 1000 and len(tile.log.sites) > elements / 16 + 12 * rows)
        )

    def is_too_much(self, elements: int) -> bool:
        """If the work may grow with the square of the size."""
        share, known = self.heaviest
        return share * (elements / known) ** 2 > 0.25
