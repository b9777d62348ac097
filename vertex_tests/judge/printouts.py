"""What `--print-buffers` and `--report` show."""

from collections.abc import Mapping

import numpy as np

from vertex_tests.numerics.comparison import number
from vertices.families.execute import in_rows
from vertices.machine.launch import Result
from vertices.model.call import Call, scope_of
from vertices.model.formats import Array


def buffers(call: Call, outputs: Mapping[str, Array]) -> str:
    operands = call.signature.operands
    inputs = {name: call.values[name] for name, operand in operands.items() if operand.reads}
    lines = []
    for label, arrays in (("{}", inputs), ("{} out", outputs)):
        for name, value in in_rows(call, arrays).items():
            text = "{" + ", ".join(map(_braced, value)) + "}" if operands[name].rows else _braced(value)
            lines.append(f"  {label.format(name)}: {text}\n")
    return "".join(lines)


def single_inputs(call: Call) -> str:
    inputs = {
        name: np.ravel(call.values[name])
        for name, field in call.signature.fields.items()
        if getattr(field, "reads", True)
    }
    return ", ".join(f"{name} = {number(value[0])}" for name, value in inputs.items() if len(value) == 1)


def beginnings(call: Call, results: Mapping[str, Array], most: int = 12) -> str:
    """The first few elements of each input and result."""
    scope = scope_of(call)
    inputs = {name: call.values[name] for name, each in call.signature.operands.items() if each.reads}
    lines = []
    for label, arrays in (("{}", inputs), ("result {}", results)):
        for name, value in arrays.items():
            elements = np.ravel(scope.shaped(name, value))
            shown = ", ".join(map(str if elements.dtype.names else number, elements[:most]))
            if len(elements) > most:
                shown += ", …"
            lines.append(f"{label.format(name)}: {shown}")
    return "\n".join(lines)


def listed(tensors: Mapping[str, Array]) -> str:
    return "".join(f"  {name}: {_braced(tensor.ravel())}\n" for name, tensor in tensors.items())


def traffic(result: Result) -> dict[str, int]:
    """Counts that the report adds up over a variant's cases."""
    log = result.log.columns
    loads, stores = np.bincount(log.store, log.accesses, 2).astype(int).tolist()
    loaded, stored = np.bincount(log.store, log.accesses * log.width, 2).astype(int).tolist()
    return {"loads": loads, "stores": stores, "bytes_loaded": loaded, "bytes_stored": stored}


def _braced(elements: Array) -> str:
    return "{" + ", ".join(map(number, elements)) + "}"
