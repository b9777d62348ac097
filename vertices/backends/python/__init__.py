"""Python kernels."""

from vertices.backends.protocol import Backend
from vertices.backends.python.loading import load

BACKEND = Backend((".py",), load)
