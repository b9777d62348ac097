"""The device side: an emulated IPU tile, and the vertices that run on it."""

from vertices.execute import run
from vertices.kernels import kernel

__all__ = ["kernel", "run"]
