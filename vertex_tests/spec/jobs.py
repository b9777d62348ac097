"""What every kind of case says of itself, and the jobs in which cases are run."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Protocol


class Case(Protocol):
    """Data, which a bench knows how to run."""

    @property
    def vertex(self) -> str: ...

    @property
    def description(self) -> str:
        """What tells this case from the others of its vertex."""

    @property
    def weight(self) -> int:
        """Of several cases that fail alike, the lightest is shown."""

    def replay(self) -> list[str]:
        """The arguments of `vertex-test` that run just this case."""


class Deferred:
    """Cases that are made by the process that runs them, and are the same each time."""

    def __init__(self, make: Callable[..., Iterable[Case]], *arguments: Any) -> None:
        self._make, self._arguments = make, arguments

    def __iter__(self) -> Iterator[Case]:
        return iter(self._make(*self._arguments))


@dataclass(frozen=True)
class Job:
    """The cases of one variant: the unit of sharding and of skipping."""

    name: str
    cases: Callable[[], Sequence[Case] | Deferred]
    is_surveyed: bool = False  # its coverage is reported
    search: Case | None = None  # follows the cases, and proposes more

    @staticmethod
    def of(*cases: Case) -> "Job":
        return Job(cases[0].vertex, lambda: cases)


@dataclass(frozen=True)
class Operation:
    """Cases that run many vertices on many tiles."""

    name: str
    matrix: Callable[[int], Iterable[Case]]  # from the seed
    strategy: Callable[[], Any]  # makes a Hypothesis strategy
