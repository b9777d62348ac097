"""The modules that a user's Python files import. An edit to one must be seen, even by a process that has it already."""

import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from importlib.util import cache_from_source
from pathlib import Path
from types import CodeType

from vertices.backends.python import reads
from vertices.errors import UsageError

_OURS = ("vertices", "vertex_tests")


class _FromSource(SourceFileLoader):
    """Python's own test of cached bytecode can miss an edit made within the second."""

    def get_code(self, fullname: str) -> CodeType | None:
        with suppress(OSError):
            if os.stat(cache_from_source(self.path)).st_mtime_ns > os.stat(self.path).st_ctime_ns + 10**9:
                return super().get_code(fullname)
        return compile(self.get_data(self.path), self.path, "exec", dont_inherit=True)


class _Importer:
    """Finds what is no installed library. As a script may, a file may import its neighbours."""

    def __init__(self) -> None:
        self.files: dict[str, str] = {}  # by module
        self._folders: list[str] = []
        self._loading: list[str] = []  # the folder of the file that is being run

    def begin(self, files: Sequence[Path]) -> None:
        """Forgets all that it has found."""
        while self.files:
            sys.modules.pop(self.files.popitem()[0], None)
        self._folders = list(dict.fromkeys(str(file.parent) for file in files))
        PathFinder.invalidate_caches()
        if self not in sys.meta_path:
            sys.meta_path.insert(sys.meta_path.index(PathFinder), self)

    @contextmanager
    def loading(self, file: Path) -> Iterator[None]:
        """A name that has a module in two of the folders is not kept for the next file."""
        self._loading = [str(file.parent)]
        try:
            yield
        finally:
            self._loading = []
            for name in self.files:
                if len(_modules(name.partition(".")[0], self._folders)) > 1:
                    sys.modules.pop(name, None)

    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        if name.partition(".")[0] in (*_OURS, *sys.stdlib_module_names):
            return None
        later = sys.meta_path[sys.meta_path.index(self) + 1 :]
        usual = next(filter(None, (each.find_spec(name, path) for each in later if hasattr(each, "find_spec"))), None)
        if usual and reads.is_a_library(usual.origin or "".join(usual.submodule_search_locations or ())):
            return usual
        last = name.rpartition(".")[2]
        for place in [*self._folders, *sys.path] if path is None else path:  # where it may yet come to be
            reads.note(f"{place}/{last}.py", f"{place}/{last}/__init__.py")
        neighbour = None if path else self._neighbour(name)
        found = neighbour if neighbour and (neighbour.origin or not usual) else usual
        if found and (found is neighbour or self._loading or reads.is_recording()):
            if found.has_location and found.origin:
                reads.note(found.origin)
            if type(found.loader) is SourceFileLoader:
                found.loader = _FromSource(name, found.loader.path)
            if isinstance(found.loader, _FromSource | None):
                self.files[name] = found.origin or ""
        return found

    def _neighbour(self, name: str) -> ModuleSpec | None:
        found = _modules(name, self._loading) or _modules(name, self._folders)
        if len(files := [each.origin for each in found if each.origin]) > 1 and (self._loading or reads.is_recording()):
            raise UsageError(f"{name} may be {' or '.join(files)}; import it at the top of the file beside it")
        return min(found, key=lambda spec: not spec.origin, default=None)


def _modules(name: str, folders: Sequence[str]) -> list[ModuleSpec]:
    return [spec for folder in folders if (spec := PathFinder.find_spec(name, [folder]))]


IMPORTER = _Importer()
