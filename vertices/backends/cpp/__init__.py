"""C++ codelets: stand-ins for the Poplar headers, the build, and tracing."""

from vertices.backends.cpp.loading import load
from vertices.backends.protocol import Backend

HEADER_SUFFIXES = (".hpp", ".hh", ".h")
BACKEND = Backend((".cpp", ".cc", ".cxx", *HEADER_SUFFIXES), load, is_built=True)
