"""Runs a user's Python files, and gathers what they declare."""

import sys
import traceback
from collections.abc import Sequence
from importlib.machinery import EXTENSION_SUFFIXES, ExtensionFileLoader, FileFinder, SourceFileLoader
from pathlib import Path
from types import CodeType, ModuleType

from vertices.backends.protocol import Loaded, Wanted, Work
from vertices.backends.python.declaration import Definition, collecting
from vertices.backends.python.kernels import PythonKernel
from vertices.errors import UsageError


def load(paths: Sequence[Path], wanted: Wanted) -> Loaded:
    loaded = Loaded()
    for path in paths:
        with wanted.watch(str(path), Work.IMPORT):
            module, definitions = _execute(path)
        loaded.declarations += vars(module).values()
        loaded.kernels += [(name, PythonKernel.of_a_user(function)) for name, function in definitions]
    return loaded


def _execute(path: Path) -> tuple[ModuleType, list[Definition]]:
    """Compiled from the source each time: cached bytecode can miss an edit made within the second."""
    module = ModuleType(f"_codelets_{path.stem.replace('.', '_')}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module
    make_importable(path)
    _keep_no_bytecode(str(path.parent))
    try:
        with collecting() as definitions:
            exec(compile(path.read_bytes(), path, "exec"), vars(module))
    except KeyboardInterrupt:
        raise
    except BaseException as error:
        lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(path)]
        cause = str(error) if isinstance(error, UsageError) else f"{type(error).__name__}: {error}"
        raise UsageError(f"{path}{f':{lines[-1]}' if lines else ''} does not load: {cause}") from None
    return module, definitions


def make_importable(path: Path) -> None:
    """A file may import its neighbours, as a script may."""
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))
        _keep_no_bytecode(str(path.parent))


class _FromSource(SourceFileLoader):
    def get_code(self, fullname: str) -> CodeType:
        return compile(self.get_data(self.path), self.path, "exec", dont_inherit=True)


def _keep_no_bytecode(folder: str) -> None:
    sys.path_importer_cache[folder] = FileFinder(
        folder, (ExtensionFileLoader, EXTENSION_SUFFIXES), (_FromSource, [".py"])
    )
