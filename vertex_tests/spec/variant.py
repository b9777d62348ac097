"""A variant as the host sees it: its signature, and what it should compute."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from random import Random
from typing import TYPE_CHECKING, Any

from vertex_tests.numerics.intervals import Arithmetic
from vertices.machine.devices import Device
from vertices.model.call import Call, Size
from vertices.model.formats import Array
from vertices.model.signature import Signature

if TYPE_CHECKING:
    from vertex_tests.spec.cases import Case

Scalars = Mapping[str, Any]


@dataclass(frozen=True)
class Original:
    """How PopLibs' own test treats the variant, for `--oracle poplibs`."""

    data: Callable[..., Array]  # for an operand; may take `rng` and `length`
    compare: Callable[[Call, str, Array, Device], tuple[Array, Array]]  # to (expected, is close enough)
    scalars: Callable[[Signature, Random], Scalars] = lambda signature, rng: {}


@dataclass(frozen=True)
class Operation:
    """Cases that run many vertices on many tiles."""

    name: str
    matrix: Callable[[int], Iterable["Case"]]  # from the seed
    strategy: Callable[[], Any]  # makes a Hypothesis strategy


@dataclass(frozen=True, eq=False, repr=False)
class Variant:
    signature: Signature
    command: str  # what follows `vertex-test` in a replay
    formula: Callable[..., Mapping[str, Any]] | None = None  # from which the bound is derived
    reference: Callable[..., Mapping[str, Any]] | None = None  # in float64, judged within `ulps`
    ulps: float = 0.5
    arithmetic: Arithmetic | None = None  # if intermediates may not be as narrow as the result
    paths: Sequence[Scalars] = ({},)  # scalars that pick a code path; each meets every tail
    corners: Sequence[Scalars] = ()  # scalars that must be tried together, under cancellation
    flags: Mapping[str, str] = field(default_factory=dict)  # the command's own flags for scalars
    original: Original | None = None
    estimate: Callable[[Call, Device], int] | None = None  # of the cycles
    tailor: Mapping[str, Callable[..., Array]] = field(default_factory=dict)  # reworks an operand's `elements`
    extra_cases: Sequence[tuple[Size, Scalars]] = ()  # for the matrix, where its own sizes would miss a path
    operation: Operation | None = None  # in which this variant does the work

    @property
    def name(self) -> str:
        return self.signature.name

    def __repr__(self) -> str:
        return self.name
