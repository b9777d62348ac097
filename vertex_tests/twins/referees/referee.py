"""What a variant is held against, as a bench sees it. The bench knows nothing else of twins."""

from collections.abc import Sequence
from typing import Protocol

from vertex_tests.generate.inputs import call_of
from vertex_tests.judge.checker import Checker
from vertex_tests.judge.launcher import Launcher
from vertex_tests.judge.values.standards import PLAIN_SIDE, OtherCode, Standard
from vertex_tests.options.groups import Settings
from vertex_tests.spec.cases import VertexCase
from vertex_tests.spec.findings import Outcome
from vertex_tests.spec.request import Inventory
from vertex_tests.spec.trial import Trial
from vertex_tests.spec.variant import Variant
from vertex_tests.twins.codelets import Codelets
from vertices.backends.cpp.kernels import CppKernel
from vertices.backends.protocol import Kernel, Watch
from vertices.errors import UsageError
from vertices.machine.devices import device_named
from vertices.machine.placement import Addresses, Placement, place
from vertices.model.call import Call


class Workshop(Protocol):
    """What a referee needs of a bench."""

    settings: Settings
    watch: Watch
    inventory: Inventory
    kernels: dict[str, Kernel]
    codelets: Codelets
    referees: dict[str, "Referee"]

    @property
    def earlier(self) -> Codelets: ...
    def stage(self, variant: Variant, call: Call, placement: Placement, order: Sequence[int]) -> Trial: ...
    def referee_of(self, variant: Variant) -> "Referee": ...
    def kernel_for(self, variant: Variant) -> Kernel: ...
    def launcher(self, kernel: Kernel, trial: Trial) -> Launcher: ...
    def twin_launcher(self, twin: Kernel, trial: Trial) -> Launcher: ...


class Referee:
    """This one is for a family with a formula, a function or nothing: its declaration says all."""

    def __init__(self, bench: Workshop) -> None:
        self._bench = bench

    @property
    def work(self) -> int:
        """Of all the traces that it has needed."""
        return 0

    def call_of(self, case: VertexCase) -> Call:
        """Like the other methods, it raises `NoCase` for a call that is not legal."""
        return call_of(case)

    def addresses_for(self, variant: Variant, call: Call, placement: Placement) -> Addresses:
        demands = self._bench.inventory.demands_of(variant)
        return place(call.signature, call.lengths, placement, demands, self._bench.settings.padding)

    def prepared(self, trial: Trial) -> tuple[Trial, Standard | None]:
        """The trial as the kernel gets it, and what gives the right results, unless its family does."""
        return trial, None

    def review(self, outcome: Outcome, checker: Checker) -> None:
        """A failure may yet show that its call was not legal, and a pass may hide a fault of the other code."""


class PlainSideReferee(Referee):
    """For a family with `reference="portable"`."""

    def __init__(self, bench: Workshop) -> None:
        super().__init__(bench)
        self._is_vetted = False

    def prepared(self, trial: Trial) -> tuple[Trial, Standard | None]:
        bench, name = self._bench, trial.variant.name
        if name not in bench.codelets.plain_sides:
            raise UsageError(f'{name} has reference="portable": give its C++ class too')
        plain, kernel = bench.codelets.plain_sides[name](), bench.kernels[name]
        if "__IPU__" in bench.settings.undefine or not device_named(bench.settings.device_type).simulator:
            return trial, None  # the plain side is what was asked for
        if not (plain and self._differs(plain, kernel)):
            raise UsageError(
                f'{name} has reference="portable", but no assembly and no __IPU__ side to hold against that. '
                "Give it a formula or a reference function, or formula=... to check no values"
            )
        return trial, OtherCode(PLAIN_SIDE, bench.twin_launcher(plain, trial), trial)

    def _differs(self, plain: Kernel, kernel: Kernel) -> bool:
        if not self._is_vetted and isinstance(plain, CppKernel) and isinstance(kernel, CppKernel):
            if kernel.runs_the_same_as(plain):
                return False
            self._is_vetted = True
        return True
