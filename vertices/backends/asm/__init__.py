"""Assembly kernels, and the C++ that is linked with them."""

from vertices.backends import cpp
from vertices.backends.asm.loading import load
from vertices.backends.protocol import Backend

BACKEND = Backend((".s",), load, is_built=True, links_with=cpp.BACKEND.suffixes)
