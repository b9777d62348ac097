"""Tells a kernel that is slow by nature, such as a sort, from one that hangs: by its work on smaller cases."""

from typing import NamedTuple

from vertices.machine.arena import MOST_ENTRIES
from vertices.machine.log import MOST_RECORDS
from vertices.machine.tile import Tile
from vertices.model.call import Call

FEW = 100  # elements, whose work says nothing of more
HEAVY = 16  # accesses for each element: more than any pass or two over the data makes
MOST_BUNDLES = 25_000_000  # half of the default --timeout


class Effort(NamedTuple):
    """Of one job's cases so far."""

    heaviest: tuple[float, int] = (0, 1)  # a share of the limits, and at how many elements
    is_by_element: bool = False  # Python that loops over single elements

    def after(self, tile: Tile) -> "Effort":
        call, log, effort = tile.call, tile.log, self
        rows = len(tile.outline.regions)  # each of which costs a few accesses, however it is done
        if len(log.sites) > 12 * rows and call.elements > 1000 and len(log.sites) > call.elements / 16 + 12 * rows:
            effort = self._replace(is_by_element=True)
        if not call.signature.is_a_users or call.elements <= FEW:
            return effort
        return effort.after_work(call, int(log.columns.accesses.sum()), len(log), sum(tile.bundles))

    def after_work(self, call: Call, accesses: int, records: int, bundles: int) -> "Effort":
        if not call.signature.is_a_users or call.elements <= FEW or accesses <= HEAVY * call.elements:
            return self
        share = max(accesses / MOST_ENTRIES, 2 * records / MOST_RECORDS, bundles / MOST_BUNDLES)
        return self._replace(heaviest=max(self.heaviest, (share, call.elements)))

    def is_too_much(self, elements: int) -> bool:
        """If the work may grow with the square of the size."""
        share, known = self.heaviest
        return share * (elements / known) ** 2 > 0.25
