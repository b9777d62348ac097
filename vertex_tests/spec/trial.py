"""A case made concrete: actual inputs, at actual addresses, with the workers in an actual order."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from vertex_tests.options.groups import Settings
from vertex_tests.spec import expectation
from vertex_tests.spec.variant import Variant
from vertices.machine.padding import poison
from vertices.machine.placement import Addresses, Placement
from vertices.model.call import Call


@dataclass(frozen=True)
class Trial:
    variant: Variant
    call: Call
    addresses: Addresses
    order: Sequence[int]
    placement: Placement = field(default_factory=Placement)  # that gave the addresses
    is_standard_at_fault: bool = False  # it breaks a rule in this call, so its results say nothing
    is_a_repeat: bool = False  # of a call that has had the checks of what the stack holds
    is_optimised_too: bool = True  # if its kernel is compiled


def poisoned(call: Call) -> Call:
    """The call with poison in every element of a pure output that the kernel has to store."""
    if not (pure := call.signature.pure_outputs):
        return call
    masks, values = expectation.masks(call), dict(call.values)
    for name, operand in pure.items():
        format = operand.format
        bits = np.array(values[name]).view(format.bits)
        bits[masks.get(name, slice(None))] = poison(format)
        values[name] = bits.view(format.dtype)
    return replace(call, values=values)


@dataclass(frozen=True)
class Snapshot:
    """A trial and its settings, in a form that can leave the process and be saved."""

    vertex: str
    settings: dict[str, Any]
    size: list[int]
    worker_order: list[int]
    addresses: dict[str, list[int]]
    fields: dict[str, bytes]
    lengths: dict[str, list[int]] | None = None  # of the operands' rows, if a twin has given them

    @staticmethod
    def of(trial: Trial, settings: Settings) -> "Snapshot":
        call = trial.call
        addresses = {name: list(starts) for name, starts in trial.addresses.items()}
        fields = {
            name: np.asarray(call.values[name], each.format.dtype).tobytes()
            for name, each in call.signature.fields.items()
        }
        lengths = None
        if not call.signature.declares_lengths:
            lengths = {name: list(rows) for name, rows in call.lengths.items()}
        name, size = trial.variant.name, list(call.size)
        return Snapshot(name, settings.saved(), size, list(trial.order), addresses, fields, lengths)
