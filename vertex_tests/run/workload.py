"""A vertex's budget of steps. A kernel may be slow by nature, as a sort is, or run away in calls that it gets wrong."""

from typing import NamedTuple
from zlib import crc32

from vertices.backends.protocol import few_steps
from vertices.machine.arena import MOST_ENTRIES
from vertices.machine.launch import Endless, Result
from vertices.machine.log import MOST_RECORDS
from vertices.machine.tile import Tile

FEW = 100  # elements, whose work says nothing of more
HEAVY = 16  # accesses for each element: more than any pass or two over the data makes
MOST_BUNDLES, MOST_BLOCKS = 25_000_000, 250_000_000  # half of the default --timeout
BUDGET = 2**26  # steps of heavy cases, for one vertex
MOST_WASTED = 2**23  # steps of calls that have run away and failed. Each is launched many times, to find the cause.
PATIENCE = 2**22  # steps, beyond a few for each element, that a call gets once another has hung
THINNING = 4  # each time that a budget is spent again, so many times fewer cases are run


class Workload(NamedTuple):
    """Of one job's cases so far."""

    heaviest: tuple[float, int] = (0, 1)  # a share of the limits, and at how many elements
    patience: int | None = None  # until a case has hung, there is no limit but the usual one
    spent: int = 0
    wasted: int = 0

    @property
    def may_cut_short(self) -> bool:
        return bool(self.heaviest[0] or self.spent or self.wasted)

    def after(self, tile: Tile, result: Result) -> "Workload":
        elements = tile.call.elements
        if tile.call.signature.is_built_in:
            return self
        accesses, steps = int(result.log.columns.accesses.sum()), result.steps + sum(result.bundles)
        spent = self.spent + (steps if steps > HEAVY**2 * max(elements, FEW) else 0)
        if elements <= FEW or (accesses <= HEAVY * elements and result.steps <= HEAVY**2 * elements):
            return self._replace(spent=spent)
        shares = accesses / MOST_ENTRIES, 2 * len(result.log) / MOST_RECORDS, sum(result.bundles) / MOST_BUNDLES
        heaviest = max(self.heaviest, (max(*shares, result.steps / MOST_BLOCKS), elements))
        return self._replace(heaviest=heaviest, spent=spent)

    def after_a_failure(self, tile: Tile, result: Result) -> "Workload":
        """If it has run away, its steps count against other such calls, and not against the rest."""
        steps = result.steps + sum(result.bundles)
        if steps <= few_steps(tile.call.elements):
            return self
        if isinstance(result.error, Endless):  # which is launched only once
            return self._replace(wasted=self.wasted + MOST_WASTED // 4)
        return self._replace(spent=max(self.spent - (0 if result.error else steps), 0), wasted=self.wasted + steps)

    def after_a_hang(self) -> "Workload":
        return self._replace(patience=PATIENCE) if self.patience is None else self

    def can_afford(self, description: str) -> bool:
        return _is_kept(description, self.spent // BUDGET)

    def lets_run_away(self, description: str) -> bool:
        return _is_kept(description, self.wasted // MOST_WASTED)

    def most_steps(self, elements: int) -> int:
        return 0 if self.patience is None else few_steps(elements) + self.patience

    def is_too_much(self, elements: int) -> bool:
        """If the work may grow with the square of the size."""
        share, known = self.heaviest
        return share * (elements / known) ** 2 > 0.25


def _is_kept(description: str, budgets_spent: int) -> bool:
    """The cases are thinned out and not cut off, so that sizes of every kind are still run."""
    return not budgets_spent or crc32(ascii(description).encode()) % THINNING**budgets_spent == 0
