"""`--cycles` and `--compare-cycles`. Both sides of a comparison are models, and say so."""

from vertex_tests.judge.checker import Checker
from vertex_tests.spec.findings import Finding, Outcome
from vertices.machine.cycles import modelled_cycles
from vertices.machine.devices import device_named
from vertices.machine.tile import Tile


def count_and_compare(checker: Checker, outcome: Outcome) -> None:
    settings, trial = checker.settings, checker.trial
    if checker.tile.viewed:
        outcome.unchecked += ("cycles, where p.view() keeps accesses out of the log",)
    if checker.error or checker.tile.viewed:
        return
    cycles = outcome.details["modelled_cycles"] = modelled_cycles(checker.tile)
    line = f"{cycles} cycles on {checker.device.name} (a model, from the log)"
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
    return modelled_cycles(tile), f"on {tile.device.name} (a model, from the log)"
