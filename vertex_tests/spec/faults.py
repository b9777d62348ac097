"""A family's catalogue of faulty kernels, which shows that each check fires."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from vertex_tests.spec.jobs import Case
from vertex_tests.spec.variant import Variant
from vertices.model.signature import look_up

Function = TypeVar("Function", bound=Callable[[Any, int], object])
Cases = Callable[[Variant], Iterable[Case]]


class Built(NamedTuple):
    """A file of assembly or C++, and the macro that puts the fault into it."""

    path: Path
    macro: str


@dataclass(frozen=True)
class FaultyKernel:
    name: str
    kind: str  # under which it must be found
    summary: str
    variant: Variant
    kernel: Callable[[Any, int], object] | Built
    our_cases: Cases | None  # if not the default matrix
    original_cases: Cases | None  # if PopLibs has a test of the vertex


@dataclass
class Catalogue:
    variants: Iterable[Variant]
    original_cases: Cases | None = None
    our_cases: Cases | None = None
    faults: list[FaultyKernel] = field(default_factory=list)

    def fault(self, kind: str, variant: str, **cases: Cases) -> Callable[[Function], Function]:
        """Enter a kernel. Its docstring says what is wrong with it."""

        def enter(kernel: Function) -> Function:
            chosen = self._variant(variant)
            ours, original = (cases.get("our_cases", self.our_cases), cases.get("original_cases", self.original_cases))
            name = kernel.__name__.replace("_", "-")
            self.faults.append(FaultyKernel(name, kind, kernel.__doc__ or "", chosen, kernel, ours, original))
            return kernel

        return enter

    def built(self, path: Path, variant: str, **faults: tuple[str, str]) -> None:
        """Enter a file once for each macro, which is given with its kind and its summary."""
        for macro, (kind, summary) in faults.items():
            name, kernel = macro.lower().replace("_", "-"), Built(path, macro)
            self.faults.append(
                FaultyKernel(name, kind, summary, self._variant(variant), kernel, self.our_cases, self.original_cases)
            )

    def _variant(self, name: str) -> Variant:
        return look_up(name, {each.name: each for each in self.variants})
