"""`--cycles` and `--compare-cycles`. Each count says how it was found."""

import numpy as np

from vertex_tests.generate.inputs import call_of
from vertex_tests.judge.checker import Checker
from vertex_tests.spec.cases import VertexCase
from vertex_tests.spec.findings import Finding, Outcome
from vertices.errors import UsageError
from vertices.machine.cycles import cycles_of
from vertices.machine.devices import device_named
from vertices.machine.placement import place
from vertices.machine.tile import Tile

LEFT_OUT = (
    "cycles beyond one turn for each bundle: stalls of slow instructions and of the supervisor, calls to C++, "
    "and the start of the vertex"
)
STEADY_SIZES = (960, 1920)  # multiples of every likely round


def count_and_compare(checker: Checker, outcome: Outcome) -> None:
    settings, trial = checker.settings, checker.trial
    if checker.tile.viewed:
        outcome.unchecked += ("cycles, where p.view() keeps accesses out of the log",)
    if checker.error or checker.tile.viewed:
        return
    cycles, how = cycles_of(checker.tile)
    outcome.details["modelled_cycles"] = cycles
    line = f"{cycles} cycles on {checker.device.name} ({how})"
    if checker.tile.bundles:
        outcome.details["bundles"] = max(checker.tile.bundles)
        outcome.unchecked += (LEFT_OUT,)
        if (each := _for_each_element(checker)) is not None:
            outcome.details["cycles_per_element"] = each
            line += f", {each:.4g} for each element in the steady state"
    if settings.compare_cycles and not trial.variant.estimate:
        outcome.unchecked += ("cycles, for variants that have no estimate",)
    elif settings.compare_cycles:
        other, label = _other_count(checker, settings.compare_cycles)
        difference = 100 * (other - cycles) / cycles
        outcome.details["compared_cycles"] = other
        line += f", {other} {label}: {difference:+.1f}%"
        if abs(difference) >= settings.cycle_threshold and difference:
            outcome.findings.append(
                Finding("mismatch", "cycles", f"{line}; --cycle-threshold is {settings.cycle_threshold:g}%")
            )
    outcome.printed += f"  {line}\n"


def _other_count(checker: Checker, name: str) -> tuple[int, str]:
    """As in the original, a device that is no simulator stands for the estimate."""
    trial = checker.trial
    if name.lower() == "estimated" or not device_named(name).simulator:
        assert trial.variant.estimate
        return trial.variant.estimate(trial.call, checker.device), "estimated (a model, by formula)"
    tile = Tile(trial.call, trial.addresses, device_named(name), checker.settings.over_read)
    checker.launch(tile, trial.order)
    cycles, how = cycles_of(tile)
    return cycles, f"on {tile.device.name} ({how})"


def _for_each_element(checker: Checker) -> float | None:
    """From two long calls with this case's scalars and style of placement."""
    trial, counts = checker.trial, []
    signature, demands = trial.call.signature, checker.kernel.traits.demands
    scalars = {name: float(np.ravel(trial.call.values[name])[0]) for name in signature.scalars}
    if signature.is_restricted:
        return None
    for size in STEADY_SIZES:
        try:
            call = call_of(VertexCase(trial.variant, (size,), scalars))
            addresses = place(signature, call.lengths, trial.placement, demands, checker.settings.over_read)
        except UsageError:
            return None
        tile = Tile(call, addresses, checker.device, checker.settings.over_read)
        if size > signature.size_limit or checker.launch(tile, trial.order):
            return None
        counts.append(cycles_of(tile)[0])
    return (counts[1] - counts[0]) / (STEADY_SIZES[1] - STEADY_SIZES[0])
