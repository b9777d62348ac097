"""The device side: an emulated IPU tile, and the vertices that run on it."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from vertices import ops
    from vertices.backends.python.declaration import device_round, kernel
    from vertices.families.execute import run

__all__ = ["device_round", "kernel", "ops", "run"]

_HOMES = {
    "device_round": "vertices.backends.python.declaration",
    "kernel": "vertices.backends.python.declaration",
    "run": "vertices.families.execute",
}


def __getattr__(name: str) -> Any:
    """Imported on first use, so that `vertex-test --help` does not wait for NumPy."""
    if name == "ops":
        return import_module("vertices.ops")
    if name not in _HOMES:
        raise AttributeError(f"module 'vertices' has no attribute {name!r}")
    globals()[name] = getattr(import_module(_HOMES[name]), name)
    return globals()[name]
