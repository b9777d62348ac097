"""`--cycles` and `--compare-cycles`. Each count says how it was found."""

import numpy as np

from vertex_tests.generate.inputs import call_of
from vertex_tests.judge.checker import Checker
from vertex_tests.spec.cases import VertexCase, spelled_size
from vertex_tests.spec.findings import Finding, Outcome, Timing
from vertices.errors import UsageError
from vertices.machine.cycles import cycles_of
from vertices.machine.devices import Device, device_named
from vertices.machine.launch import LaunchRequest, Result
from vertices.machine.placement import Addresses, place
from vertices.machine.tile import Tile
from vertices.model.call import Call

ESTIMATE_THRESHOLD = 10.0  # percent, unless --cycle-threshold is given. PopLibs' harnesses allow as much.
LEFT_OUT = (
    "cycles beyond one turn for each bundle: stalls of slow instructions and of the supervisor, calls to C++, "
    "and the start of the vertex"
)
STEADY_SIZES = (960, 1920)  # multiples of every likely round


def count_and_compare(checker: Checker, outcome: Outcome) -> None:
    settings, trial, result, device = checker.settings, checker.trial, checker.result, checker.launcher.tile.device
    if result.viewed:
        outcome.unchecked += ("cycles, where p.view() keeps accesses out of the log",)
    if result.error or result.viewed:
        return
    cycles, how = cycles_of(result)
    outcome.details["modelled_cycles"] = cycles
    line, each, share = f"{cycles} cycles on {device.name} ({how})", None, result.matrix_steps / cycles
    if result.bundles:
        outcome.details["bundles"] = max(result.bundles)
        outcome.unchecked += (LEFT_OUT,)
        if (each := _for_each_element(checker)) is not None:
            outcome.details["cycles_per_element"] = each
            line += f", {each:.4g} for each element in the steady state"
        if share:
            outcome.details["share_of_peak"] = share
    if settings.cycles:
        heading, size = f"{trial.variant.name}: cycles on {device.name} ({how})", trial.call.size
        label = spelled_size(trial.call.signature, size)
        share_of_peak = share if result.bundles else 0.0
        outcome.timings += (Timing(cycles, heading, label, tuple(map(int, size)), each, share_of_peak),)
    if settings.compare_cycles and not trial.variant.estimate:
        outcome.unchecked += ("cycles, for variants that have no estimate",)
    elif settings.compare_cycles:
        other, label = _other_count(checker, settings.compare_cycles)
        difference = 100 * (other - cycles) / cycles
        outcome.details["compared_cycles"] = other
        line += f", {other} {label}: {difference:+.1f}%"
        threshold = ESTIMATE_THRESHOLD if settings.cycle_threshold is None else settings.cycle_threshold
        if abs(difference) >= threshold and difference:
            outcome.findings.append(Finding("mismatch", "cycles", f"{line}; --cycle-threshold is {threshold:g}%"))
        outcome.printed += f"  {line}\n"


def _other_count(checker: Checker, name: str) -> tuple[int, str]:
    """As in the original, a device that is no simulator stands for the estimate."""
    trial = checker.trial
    if name.lower() == "estimated" or not device_named(name).simulator:
        assert trial.variant.estimate
        return trial.variant.estimate(trial.call, checker.launcher.tile.device), "estimated (a model, by formula)"
    cycles, how = cycles_of(_launched(checker, trial.call, trial.addresses, device_named(name)))
    return cycles, f"on {device_named(name).name} ({how})"


def _launched(checker: Checker, call: Call, addresses: Addresses, device: Device) -> Result:
    tile = Tile(checker.launcher.tile.memory, call, addresses, device, checker.settings.padding)
    return checker.launcher._replace(tile=tile).launch(LaunchRequest(checker.trial.order))


def _for_each_element(checker: Checker) -> float | None:
    """From two long calls with this case's scalars and style of placement."""
    trial, counts = checker.trial, []
    signature, demands = trial.call.signature, checker.launcher.kernel.traits.demands
    scalars = {name: float(np.ravel(trial.call.values[name])[0]) for name in signature.scalars}
    if signature.is_restricted:
        return None
    for size in STEADY_SIZES:
        try:
            call = call_of(VertexCase(trial.variant, (size,), scalars))
            addresses = place(signature, call.lengths, trial.placement, demands, checker.settings.padding)
        except UsageError:
            return None
        if (
            size > signature.size_limit
            or (result := _launched(checker, call, addresses, checker.launcher.tile.device)).error
        ):
            return None
        counts.append(cycles_of(result)[0])
    return (counts[1] - counts[0]) / (STEADY_SIZES[1] - STEADY_SIZES[0])
