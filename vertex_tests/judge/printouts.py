"""What `--print-buffers` and `--report` show."""

from collections.abc import Mapping

import numpy as np

from vertex_tests.numerics.verdict import number
from vertices.families.execute import in_rows
from vertices.machine.tile import Tile
from vertices.model.call import Call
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


def listed(tensors: Mapping[str, Array]) -> str:
    return "".join(f"  {name}: {_braced(tensor.ravel())}\n" for name, tensor in tensors.items())


def traffic(tile: Tile) -> dict[str, int]:
    """Counts that the report adds up over a variant's cases."""
    log = tile.log.columns
    loads, stores = np.bincount(log.store, log.accesses, 2).astype(int).tolist()
    loaded, stored = np.bincount(log.store, log.accesses * log.width, 2).astype(int).tolist()
    return {"loads": loads, "stores": stores, "bytes_loaded": loaded, "bytes_stored": stored}


def _braced(elements: Array) -> str:
    return "{" + ", ".join(map(number, elements)) + "}"
