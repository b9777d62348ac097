"""The back ends, in the order in which they load their files."""

from pathlib import Path

from vertices.backends import cpp, python
from vertices.backends.protocol import Backend
from vertices.errors import UsageError

BACKENDS = (python.BACKEND, cpp.BACKEND)


def backend_for(path: Path) -> Backend:
    for backend in BACKENDS:
        if path.suffix.lower() in backend.suffixes:
            return backend
    raise UsageError(f"{path}: a codelet file ends in {' or '.join(backend.suffixes[0] for backend in BACKENDS)}")
