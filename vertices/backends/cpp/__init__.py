"""C++ codelets: stand-ins for the Poplar headers, the build, and tracing."""

from vertices.backends.cpp.loading import load
from vertices.backends.protocol import Backend

BACKEND = Backend((".cpp", ".cc", ".cxx"), load, is_built=True)
