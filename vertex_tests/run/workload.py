"""Tells a kernel that is slow by nature, such as a sort, from one that hangs: by its work on smaller cases."""

from typing import NamedTuple

from vertices.machine.arena import MOST_ENTRIES
from vertices.machine.launch import Result
from vertices.machine.log import MOST_RECORDS
from vertices.machine.tile import Tile

FEW = 100  # elements, whose work says nothing of more
HEAVY = 16  # accesses for each element: more than any pass or two over the data makes
MOST_BUNDLES = 25_000_000  # half of the default --timeout


class Workload(NamedTuple):
    """Of one job's cases so far."""

    heaviest: tuple[float, int] = (0, 1)  # a share of the limits, and at how many elements
    is_by_element: bool = False  # Python that loops over single elements

    def after(self, tile: Tile, result: Result, is_python: bool) -> "Workload":
        elements, records, workload = tile.call.elements, len(result.log), self
        # Each row costs a few accesses, however it is done.
        if is_python and elements > 1000 and records > elements / 16 + 12 * len(tile.numbered):
            workload = self._replace(is_by_element=True)
        if tile.call.signature.is_built_in or elements <= FEW:
            return workload
        if (accesses := int(result.log.columns.accesses.sum())) <= HEAVY * elements:
            return workload
        share = max(accesses / MOST_ENTRIES, 2 * records / MOST_RECORDS, sum(result.bundles) / MOST_BUNDLES)
        return workload._replace(heaviest=max(self.heaviest, (share, elements)))

    def is_too_much(self, elements: int) -> bool:
        """If the work may grow with the square of the size."""
        share, known = self.heaviest
        return share * (elements / known) ** 2 > 0.25
