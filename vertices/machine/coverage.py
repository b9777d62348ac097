"""Which lines and branches of a kernel have run."""

from typing import NamedTuple


class Spot(NamedTuple):
    file: str
    line: int
    way: str = ""  # for a branch: "taken" or "not taken"


Coverage = dict[Spot, bool]  # every spot that is known so far, with whether it has run
