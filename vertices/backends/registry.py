"""The back ends, in the order in which they load their files."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from vertices.backends import asm, cpp, python
from vertices.backends.protocol import Backend
from vertices.errors import UsageError

BACKENDS = (python.BACKEND, asm.BACKEND, cpp.BACKEND)


def backend_for(path: Path) -> Backend:
    for backend in BACKENDS:
        if path.suffix.lower() in backend.suffixes:
            return backend
    raise UsageError(f"{path}: a codelet file ends in .S, .cpp or .py")


def shared_out(paths: Sequence[Path]) -> Iterator[tuple[Backend, list[Path]]]:
    """Each back end that has files, with those files."""
    for backend in BACKENDS:
        if any(backend_for(path) is backend for path in paths):
            taken = [path for path in paths if path.suffix.lower() in (*backend.suffixes, *backend.links_with)]
            paths = [path for path in paths if path not in taken]
            yield backend, taken
