"""A case is plain data that can run itself, name itself and say how to replay itself."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, Protocol

from vertex_tests.generate.inputs import generated_call
from vertex_tests.spec.findings import Outcome
from vertex_tests.spec.variant import Variant
from vertices.machine.placement import Placement
from vertices.model.call import Call, Size

if TYPE_CHECKING:
    from vertex_tests.run.bench import Bench


class Case(Protocol):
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

    def run(self, bench: "Bench") -> Outcome: ...


@dataclass(frozen=True)
class Job:
    """The cases of one variant: the unit of parallel work, of sharding and of skipping."""

    name: str
    cases: Callable[[], Iterable[Case]]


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

    @property
    def vertex(self) -> str:
        return self.variant.name

    @property
    def weight(self) -> int:
        return sum(self.size) + len(self.size)

    @cached_property
    def description(self) -> str:
        words = [self._data_words, f"placement={self.placement}"]
        if self.placement.align_start is not None:
            words.append(f"align-start={self.placement.align_start}")
        if len(self.order) > 1:
            words.append(f"worker-order={self._order}")
        return " ".join(words)

    def replay(self) -> list[str]:
        words = [self.variant.command, "--vertex", self.vertex, "--size", self._size]
        for name, value in self.values.items():
            flag = self.variant.flags.get(name)
            words += [flag, spelled(value)] if flag else ["--set", f"{name}={spelled(value)}"]
        words += ["--pattern", self.pattern, "--placement", str(self.placement)]
        optional = {
            "--align-start": self.placement.align_start,
            "--offset-operands": self.placement.offset,
            "--worker-order": self._order if len(self.order) > 1 else None,
            "--random-seed": self.seed if self.seed != 1 else None,
        }
        return words + [word for flag, value in optional.items() if value is not None for word in (flag, str(value))]

    def call(self) -> Call:
        key = f"{self.vertex} {self._data_words} {self.seed}"
        return generated_call(self.variant, self.size, self.values, self.pattern, key)

    def run(self, bench: "Bench") -> Outcome:
        return bench.check(bench.stage(self.variant, self.call(), self.placement, self.order))[0]

    @cached_property
    def _data_words(self) -> str:
        values = [f"{name}={spelled(value)}" for name, value in sorted(self.values.items())]
        return " ".join([f"size={self._size}", *values, f"pattern={self.pattern}"])

    @property
    def _size(self) -> str:
        if not self.variant.signature.has_rows:
            return str(self.size[0])
        if len(self.size) > 3 and len(set(self.size)) == 1:
            return f"{len(self.size)}x{self.size[0]}"
        return spelled(self.size)

    @property
    def _order(self) -> str:
        return "".join(map(str, self.order))


def spelled(value: Any) -> str:
    """The shortest text that reads back as the same number or list."""
    if isinstance(value, tuple | list):
        return f"[{','.join(map(spelled, value))}]"
    text = repr(float(value))
    return text if text == "-0.0" else text.removesuffix(".0")
