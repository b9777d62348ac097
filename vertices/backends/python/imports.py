"""The modules that a user's Python files import. An edit to one must be seen, even by a process that has it already."""

import sys
import sysconfig
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.machinery import EXTENSION_SUFFIXES, ExtensionFileLoader, FileFinder, SourceFileLoader
from pathlib import Path
from types import CodeType

_OURS = ("vertices", "vertex_tests")
_files: dict[str, str] = {}  # by module


class _FromSource(SourceFileLoader):
    """Cached bytecode can miss an edit made within the second."""

    def get_code(self, fullname: str) -> CodeType:
        _files[fullname] = self.path
        return compile(self.get_data(self.path), self.path, "exec", dont_inherit=True)


def make_importable(path: Path) -> None:
    """A file may import its neighbours, as a script may."""
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))
        _keep_no_bytecode(str(path.parent))


@contextmanager
def beside(path: Path) -> Iterator[None]:
    """Notes what the file imports that is no installed library."""
    make_importable(path)
    _keep_no_bytecode(str(path.parent))
    before = set(sys.modules)
    yield
    for name in sys.modules.keys() - before:
        file = vars(sys.modules[name]).get("__file__") if hasattr(sys.modules[name], "__dict__") else None
        is_own = isinstance(file, str) and file.endswith(".py") and name.partition(".")[0] not in _OURS
        if is_own and file and "-packages/" not in file and not file.startswith(sysconfig.get_path("stdlib")):
            _files[name] = file


def files() -> list[Path]:
    return sorted(map(Path, _files.values()))


def forget() -> None:
    while _files:
        sys.modules.pop(_files.popitem()[0], None)


def _keep_no_bytecode(folder: str) -> None:
    loaders = (ExtensionFileLoader, EXTENSION_SUFFIXES), (_FromSource, [".py"])
    sys.path_importer_cache[folder] = FileFinder(folder, *loaders)
