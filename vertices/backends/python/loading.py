"""Runs a user's Python files, and gathers what they declare."""

import sys
import traceback
from collections.abc import Sequence
from pathlib import Path
from types import ModuleType

from vertices.backends.protocol import Loaded, Wanted
from vertices.backends.python.declaration import Definition, collecting
from vertices.backends.python.kernels import PythonKernel
from vertices.errors import UsageError


def load(paths: Sequence[Path], wanted: Wanted) -> Loaded:
    loaded = Loaded()
    for path in paths:
        with wanted.watch(str(path)):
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
