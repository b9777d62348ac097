"""Which variants can be swept, and over which inputs. Both follow from the signature and the formula."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from vertex_tests.generate.elementwise import is_elementwise
from vertex_tests.generate.inputs import as_stored, call_of, domain_of
from vertex_tests.generate.scalars import scope_of_scalars
from vertex_tests.spec.cases import VertexCase
from vertex_tests.spec.variant import Scalars, Variant
from vertices.model.fields import Operand
from vertices.model.formats import Array

MOST_BYTES = 4  # of one element of each input together


def swept_operands(variant: Variant) -> dict[str, Operand]:
    return {name: operand for name, operand in _vector_inputs(variant).items() if name not in variant.swept_at}


def block_size(variant: Variant) -> int:
    """Of a pair of halves, a block is one second operand with every first."""
    return 2**16 if len(swept_operands(variant)) > 1 else 2**15


def blocks_in(variant: Variant) -> int:
    return max(
        256 ** sum(operand.format.size for operand in swept_operands(variant).values()) // block_size(variant), 1
    )


def can_be_swept(variant: Variant, scalars: Scalars) -> bool:
    """Its inputs come to 32 bits at most, and each result depends only on the inputs in the same place."""
    input_bytes = sum(each.format.size for each in _vector_inputs(variant).values())
    return 0 < input_bytes <= MOST_BYTES and is_elementwise(variant, scalars)


@dataclass(frozen=True)
class Space:
    variant: Variant
    scalars: Scalars

    @cached_property
    def swept(self) -> dict[str, Operand]:
        return swept_operands(self.variant)

    @cached_property
    def domains(self) -> dict[str, tuple[float, float]]:
        scope = scope_of_scalars(self.variant.signature, (1,), self.scalars)
        return {name: domain_of(name, scope) for name, each in self.swept.items() if each.domain is not None}

    def block(self, index: int) -> tuple[dict[str, Array], Array]:
        """A block's inputs, and which are legal. The others are replaced by one that is."""
        count, operands = block_size(self.variant), {}
        numbers = np.arange(index * count, (index + 1) * count, dtype=np.uint64)
        is_legal = np.ones(count, bool)
        for name, operand in self.swept.items():
            format = operand.format
            operands[name] = numbers.astype(format.bits).view(format.dtype)
            numbers >>= 8 * format.size
            if name in self.domains or format.largest == 1:
                low, high = self.domains.get(name, (0, 1))
                wide = operands[name].astype(np.float64) if format.largest > 1 else operands[name].view(np.uint8)
                is_legal &= (wide >= low) & (wide <= high)
        is_legal &= numbers == 0
        if not is_legal.all():
            legal = call_of(VertexCase(self.variant, (1,), self.scalars)).values
            operands = {name: np.where(is_legal, elements, legal[name]) for name, elements in operands.items()}
        for name, operand in _vector_inputs(self.variant).items():
            if name not in operands:
                operands[name] = np.full(count, as_stored(self.variant.swept_at[name], operand))
        return operands, is_legal


def _vector_inputs(variant: Variant) -> dict[str, Operand]:
    return {name: each for name, each in variant.signature.operands.items() if each.reads and not each.scalar}
