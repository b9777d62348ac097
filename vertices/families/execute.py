"""Run a built-in emulator on a user's arrays."""

from collections.abc import Mapping
from functools import lru_cache
from itertools import accumulate
from typing import Any

import numpy as np

from vertices import arguments
from vertices.backends.protocol import Kernel
from vertices.backends.python.kernels import PythonKernel
from vertices.families.catalogue import built_in
from vertices.families.elementwise import Elementwise, ElementwiseKernel
from vertices.machine.devices import Device, device_named
from vertices.machine.launch import LaunchRequest
from vertices.machine.memory import Memory
from vertices.machine.placement import Addresses, Placement, place
from vertices.machine.tile import Tile
from vertices.model.binding import bind
from vertices.model.call import Call
from vertices.model.formats import Array
from vertices.model.signature import Signature, look_up


def run(
    variant: str, /, *, device: str = "Sim2", stochastic_rounding: int | None = None, **fields: Any
) -> dict[str, Any]:
    """The outputs of one vertex, by field. A 2D vertex takes and gives lists of rows.

    `stochastic_rounding` turns that mode on, and is its seed.
    """
    call = bind(look_up(arguments.text("the variant", variant), built_in()), fields)
    seed = None if stochastic_rounding is None else arguments.whole_number("stochastic_rounding", stochastic_rounding)
    return in_rows(call, emulate(call, device_named(arguments.text("device", device), seed)))


def emulate(call: Call, device: Device, addresses: Addresses | None = None) -> dict[str, Array]:
    """The built-in emulator's outputs. How it shares out its work may depend on the addresses."""
    signature = call.signature
    tile = Tile(Memory(), call, addresses or place(signature, call.lengths, Placement()), device)
    tile.lay()
    result = emulating(signature).launch(tile, LaunchRequest(range(signature.workers)))
    if result.error:
        raise result.error
    return result.outputs


@lru_cache(maxsize=8)
def emulating(signature: Signature) -> Kernel:
    emulator = signature.emulator
    return ElementwiseKernel(emulator) if isinstance(emulator, Elementwise) else PythonKernel(emulator)


def in_rows(call: Call, flat: Mapping[str, Array]) -> dict[str, Any]:
    return {
        name: np.split(elements.copy(), list(accumulate(call.lengths[name])))[:-1]
        if call.signature.operands[name].rows
        else elements.copy()
        for name, elements in flat.items()
    }
