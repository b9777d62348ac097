"""Which lines and branches of a kernel have run."""

from typing import NamedTuple


class Spot(NamedTuple):
    file: str
    line: int
    way: str = ""  # for a branch: "taken" or "not taken"


Coverage = dict[Spot, bool]  # every spot that is known so far, with whether it has run


def merge(coverage: Coverage, more: Coverage) -> None:
    for spot, has_run in more.items():
        if has_run or spot not in coverage:
            coverage[spot] = has_run
