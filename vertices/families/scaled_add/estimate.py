"""A closed formula for the cycles of a well-written ScaledAdd vertex. It is a model, and reads no log."""

from vertices.machine.devices import Device
from vertices.model.call import Call
from vertices.model.hardware import WORKERS

START_AND_END = 200


def estimated_cycles(call: Call, device: Device) -> int:
    operands = call.signature.operands
    a, b = operands["A"].format, operands["B"].format
    per_step = 8 // max(a.size, b.size) if device.simulator and a.is_float else 1
    # A step loads A and B and stores A. What is left over takes a step for a pair, and one for a single element.
    if call.signature.has_rows:
        steps = sum(length // per_step + (length % per_step).bit_count() for length in call.size)
    else:
        whole, left_over = divmod(call.size[0], per_step)
        steps = max(-(-whole // WORKERS), whole // WORKERS + left_over.bit_count())
    scales = len(operands) - 2
    return START_AND_END + WORKERS * (scales + 3 * steps)
