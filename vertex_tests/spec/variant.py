"""A variant as the host sees it: its signature, and what it should compute."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from random import Random
from typing import Any

import numpy as np

from vertex_tests.numerics.intervals import Arithmetic
from vertex_tests.spec.jobs import Operation
from vertex_tests.spec.reasons import HeldAgainst, Uncompared
from vertices.errors import UsageError
from vertices.machine.devices import Device
from vertices.model.call import Call, Size
from vertices.model.formats import Array
from vertices.model.signature import Signature

Scalars = Mapping[str, Any]


@dataclass(frozen=True)
class Original:
    """How PopLibs' own test treats the variant: the one seam to the `poplibs` folder, where these are made."""

    data: Callable[..., Array]  # for an operand; may take `rng` and `length`
    compare: Callable[[Call, str, Array, Device], tuple[Array, Array]]  # to (expected, is close enough)
    scalars: Callable[[Signature, Random], Scalars] = lambda signature, rng: {}


@dataclass(frozen=True)
class Tolerance:
    ulps: float = 0
    rtol: float = 0
    atol: float = 0

    @staticmethod
    def stated(vertex: str, **given: Any) -> "Tolerance | None":
        stated = {name: value for name, value in given.items() if value is not None}
        for name, value in stated.items():
            if not (isinstance(value, int | float | np.number) and 0 <= value < math.inf):
                raise UsageError(f"{vertex}: {name} must be a number from 0 up, not {value!r}")
        return Tolerance(**stated) if stated else None

    def __str__(self) -> str:
        return " ".join(f"{name}={value:g}" for name, value in vars(self).items() if value) or "ulps=0"


@dataclass(frozen=True)
class Listing:
    """The calls that are known to be legal, where no declaration says which are."""

    surveyed: Sequence[Size]  # a few sizes that no seed decides
    sizes: Sequence[Size] = ()  # one for each case
    patterns: Sequence[str] = ()  # of data
    is_cut_short: bool = False  # some sizes were not tried, because the twin had spent its budget


@dataclass(frozen=True, eq=False, repr=False)
class Variant:
    signature: Signature
    command: str  # what follows `vertex-test` in a replay
    formula: Callable[..., Mapping[str, Any]] | None = None  # from which the bound is derived
    reference: Callable[..., Mapping[str, Any]] | None = None  # in float64, judged within the tolerance
    accept: Callable[..., Any] | None = None  # where many answers are right
    held_against: HeldAgainst = HeldAgainst.FAMILY
    has_a_standard: bool = False  # other code or a function gives its results, and no bound can be derived
    uncompared: Uncompared | None = None  # why that reference says nothing of its values
    remark: str = ""  # for its row
    assumes: Sequence[str] = ()  # what inference has taken for granted
    tolerance: "Tolerance | None" = None  # as stated
    arithmetic: Arithmetic | None = None  # if intermediates may not be as narrow as the result
    paths: Sequence[Scalars] = ({},)  # scalars that pick a code path; each meets every tail
    corners: Sequence[Scalars] = ()  # scalars that must be tried together, under cancellation
    flags: Mapping[str, str] = field(default_factory=dict)  # the command's own flags for scalars
    swept_at: Scalars = field(default_factory=dict)  # fields that a sweep holds still, and at what
    ramp_starts: Mapping[str, int] = field(default_factory=dict)  # of the `ramp` pattern, where not 100
    original: Original | None = None
    estimate: Callable[[Call, Device], int] | None = None  # of the cycles
    tailor: Mapping[str, Callable[..., Array]] = field(default_factory=dict)  # reworks an operand's `elements`
    extra_cases: Sequence[tuple[Size, Scalars]] = ()  # for the matrix, where its own sizes would miss a path
    listing: Listing | None = None  # which takes the place of the matrix
    # Sizes and patterns, in place of the matrix's.
    draw: Callable[[Random, bool], Iterable[tuple[Size, str]]] | None = None
    operation: Operation | None = None  # in which this variant does the work
    lockstep: bool = False  # its workers rely on taking turns
    is_thorough: bool = False  # its emulator gets all the cases that a user's kernel does

    can_be_loaded: bool = False  # from the file in `command`, whose top level declares it

    @property
    def notes(self) -> list[str]:
        """On what its declaration says to no effect."""
        results, notes = self.signature.results.values(), list(self.signature.notes)
        has_floats = any(each.format.is_float or getattr(each, "struct", None) for each in results)
        if not has_floats and self.tolerance and (self.tolerance.rtol or self.tolerance.ulps):
            notes.append(f"{self.name}: `rtol` and `ulps` have no effect on integers; use `atol`")
        return notes

    @property
    def expects_values(self) -> bool:
        return bool(self.formula or self.reference or self.accept or self.has_a_standard)

    @property
    def name(self) -> str:
        return self.signature.name

    def __repr__(self) -> str:
        return self.name
