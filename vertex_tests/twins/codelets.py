"""What a bench has loaded of the user's files."""

from collections.abc import Callable
from dataclasses import dataclass, field

from vertex_tests.spec.references import Reference, named_for
from vertex_tests.spec.request import Inventory
from vertices.backends.cpp.kernels import CppKernel
from vertices.backends.protocol import Kernel
from vertices.model.signature import Signature


@dataclass
class Codelets:
    inventory: Inventory = field(default_factory=Inventory)
    kernels: dict[str, Kernel] = field(default_factory=dict)
    plain_sides: dict[str, Callable[[], Kernel | None]] = field(default_factory=dict)  # each is built on demand
    classes: dict[str, tuple[Signature, CppKernel]] = field(default_factory=dict)  # that have no family
    references: dict[str, Reference] = field(default_factory=dict)

    def reference_of(self, variant: str) -> Reference | None:
        return self.references.get(named_for(variant, self.references) or "")
