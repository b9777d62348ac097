"""Cases of one vertex call, as plain data."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from vertex_tests.spec.variant import Variant
from vertices.machine.placement import Placement
from vertices.model.call import Call, Size, spelled_dims
from vertices.model.signature import Signature


@dataclass(frozen=True)
class VertexCase:
    """One call of one vertex."""

    variant: Variant
    size: Size
    values: Mapping[str, Any] = field(default_factory=dict)  # every scalar, and any operand spelled out
    pattern: str = "plain"
    placement: Placement = Placement()  # noqa: RUF009 (frozen)
    order: tuple[int, ...] = (0,)
    seed: int = 1
    is_optional: bool = False  # its size is the matrix's choice, and may be too much work for the kernel
    is_dense: bool = False  # one of very many long sizes

    @property
    def vertex(self) -> str:
        return self.variant.name

    @property
    def weight(self) -> int:
        return weight_of(self.variant.signature, self.size)

    @property
    def spells_an_operand(self) -> bool:
        return len(self.values) > len(self.variant.signature.scalars)

    @cached_property
    def description(self) -> str:
        words = [self.data_words, f"placement={self.placement}"]
        if self.placement.align_start is not None:
            words.append(f"align-start={self.placement.align_start}")
        if len(self.order) > 1:
            words.append(f"worker-order={self._order}")
        return " ".join(words)

    def replay(self) -> list[str]:
        words = [self.variant.command, "--vertex", self.vertex, "--size", self._size]
        for name, value in self.values.items():
            words += fixing(self.variant, name, value)
        words += ["--pattern", self.pattern, "--placement", str(self.placement)]
        optional = {
            "--align-start": self.placement.align_start,
            "--offset-operands": self.placement.offset,
            "--worker-order": self._order if len(self.order) > 1 else None,
            "--random-seed": self.seed if self.seed != 1 else None,
        }
        return words + [word for flag, value in optional.items() if value is not None for word in (flag, str(value))]

    @cached_property
    def data_words(self) -> str:
        """All that the inputs depend on, the seed apart."""
        values = [f"{name}={spelled(value)}" for name, value in sorted(self.values.items())]
        return " ".join([f"size={self._size}", *values, f"pattern={self.pattern}"])

    @property
    def _size(self) -> str:
        return spelled_size(self.variant.signature, self.size)

    @property
    def _order(self) -> str:
        return "".join(map(str, self.order))


@dataclass(frozen=True)
class GivenCase:
    """A call that a user's own arrays make."""

    variant: Variant
    call: Call
    placement: Placement
    order: Sequence[int]
    description = "the caller's arrays"
    weight = 0

    @property
    def vertex(self) -> str:
        return self.variant.name

    def replay(self) -> list[str]:
        return []


def spelled_size(signature: Signature, size: Size) -> str:
    """As `--size` takes it."""
    if not signature.has_rows:
        return str(size[0]) if [*signature.dimensions] == ["n"] else spelled_dims(signature.named(size))
    rows, beside = signature.rows_of(size), dict(zip(signature.beside_rows, size, strict=False))
    text = f"{len(rows)}x{rows[0]}" if len(rows) > 3 and len(set(rows)) == 1 else spelled(rows)
    return f"{spelled_dims(beside)},rows={text}" if beside else text


def weight_of(signature: Signature, size: Size) -> int:
    """Orders cases from the smallest."""
    rows = signature.rows_of(size) if signature.has_rows else ()
    extents = sorted(max(each, 0) + 1 for each in size[: len(size) - len(rows)])
    volume = math.prod(extents[-3:]) + sum(extents[:-3])  # among many dimensions, most are strides and switches
    return (sum(rows) + len(rows)) * volume if signature.has_rows else volume


def fixing(variant: Variant, name: str, value: Any) -> list[str]:
    """The arguments that fix a field."""
    flag = variant.flags.get(name)
    return [flag, spelled(value)] if flag else ["--set", f"{name}={spelled(value)}"]


def spelled(value: Any) -> str:
    """The shortest text that reads back as the same number or list."""
    if isinstance(value, (tuple, list)):
        return f"[{','.join(map(spelled, value))}]"
    if type(value) is int:
        return str(value)
    text = repr(float(value))
    return text if text == "-0.0" else text.removesuffix(".0")
