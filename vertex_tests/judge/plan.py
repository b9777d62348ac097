"""The plan of reruns: what a result must not depend on, and the values that it is given instead."""

from collections.abc import Sequence
from functools import cache, lru_cache
from typing import Any, NamedTuple

from vertices.machine.launch import Rubbish
from vertices.machine.padding import bits_of
from vertices.model.formats import Format
from vertices.model.signature import Signature

# As halves and as floats: zero, NaN, and the largest of either sign. As whole numbers they have every bit both ways.
RUBBISH = (0, 0xFFFF_FFFF, 0x7F7F_7BFF, 0xFBFF_FBFF, 0x7BFF_7BFF)
REFILLS = 3


class Suspects(NamedTuple):
    """The causes: what a launch has loaded, and may have used."""

    unset: int = 0  # a mask of registers, accumulators and stacks, as in `Rubbish`
    foreign: bytes = b""  # other workers' results, as `Spans`
    outputs: Sequence[str] = ()  # pure ones
    padded: Sequence[str] = ()  # operands, for their padding

    @property
    def rounds(self) -> range:
        return range(len(RUBBISH) if self.unset else REFILLS)

    def rubbish(self, round_: int) -> Rubbish:
        return Rubbish(RUBBISH[round_], self.unset)


def steps(suspects: Suspects) -> list[tuple[str, Suspects]]:
    """Each cause alone, by its name; and then all together. A step has a rerun for each of its rounds."""
    found: dict[str, Any] = {cause: value for cause, value in zip(Suspects._fields, suspects, strict=True) if value}
    alone = [(cause, Suspects(**{cause: value})) for cause, value in found.items()]
    return [*alone, ("together", suspects)] if len(alone) > 1 else alone


@cache
def refill(format: Format, round_: int) -> int:
    """Large positive, large negative and zero. NaN alone would hide a test such as `pad > 0`."""
    return (bits_of(format.largest, format), bits_of(format.lowest or 1, format), 0)[round_ % REFILLS]


@lru_cache(maxsize=64)
def covers(signature: Signature, round_: int) -> bytes:
    formats = [operand.format for operand in signature.operands.values()]
    return b"".join(refill(each, round_).to_bytes(each.size, "little") * (8 // each.size) for each in formats)


def orders_ending_with(workers: Sequence[int], usual: Sequence[int]) -> list[list[int]]:
    """Of workers that store to one word, each must leave the same value there when it is the last."""
    return [[*(each for each in usual if each != last), last] for last in workers]


def order(usual: Sequence[int], round_: int) -> Sequence[int]:
    return (usual[::-1], sorted(usual), usual)[round_ % REFILLS]
