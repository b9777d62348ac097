"""Runs a user's Python files, and gathers what they declare."""

import ast
import re
import sys
import traceback
from collections.abc import Callable, Sequence
from pathlib import Path
from types import ModuleType

from vertices.backends.digests import by_kernel, digest_of
from vertices.backends.protocol import Activity, Loaded, Traits, Wanted
from vertices.backends.python.declaration import Definition, collecting
from vertices.backends.python.globals import Globals
from vertices.backends.python.imports import IMPORTER
from vertices.backends.python.kernels import PythonKernel
from vertices.backends.python.lines import Lines
from vertices.errors import UsageError
from vertices.model import declared


def load(paths: Sequence[Path], wanted: Wanted) -> Loaded:
    loaded = Loaded()
    for path in paths:
        with wanted.watch(str(path), Activity.IMPORT), declared.collecting(str(path)) as made:
            module, definitions = _execute(path)
        loaded.declarations += [*vars(module).values(), *made]
        digest_at = _digests(path)
        loaded.digest_at[str(path)] = digest_at
        for name, function in definitions:
            code = getattr(function, "__code__", None)
            line = code.co_firstlineno if code and code.co_filename == str(path) else 0
            kept = Globals(function, {str(path), *IMPORTER.files.values()}, module.__name__)
            loaded.kernels.append(
                (
                    name,
                    PythonKernel(
                        function,
                        Lines(function),
                        Traits(digest=digest_at(line), constants=declared.constants_of(function)),
                        kept,
                    ),
                )
            )
    return loaded


def _digests(path: Path) -> Callable[[int], str]:
    """From a line to a digest of its kernel or family, and of all code but the others. Comments do not count."""
    shared = list[str]()
    own, lines = dict[str, list[str]](), dict[int, str]()
    for node in ast.parse(path.read_bytes()).body:
        words, name = re.findall(r"\w+|\W", ast.dump(node)), _declared_by(node)
        (own.setdefault(name, []) if name else shared).extend(words)
        first = min(each.lineno for each in (node, *getattr(node, "decorator_list", ())))
        lines |= dict.fromkeys(range(first, (node.end_lineno or first) + 1), name)
    digests, whole = by_kernel(shared, own), digest_of(shared, own)
    return lambda line: digests.get(lines.get(line, ""), whole)


def _declared_by(node: ast.stmt) -> str:
    match node:
        case ast.FunctionDef(
            name=name, decorator_list=[ast.Call(func=ast.Attribute(attr="kernel") | ast.Name(id="kernel"))]
        ):
            return name
        case ast.Assign(
            targets=[ast.Name(id=name)], value=ast.Call(func=ast.Attribute(attr="Family") | ast.Name(id="Family"))
        ):
            return name
    return ""


def _execute(path: Path) -> tuple[ModuleType, list[Definition]]:
    """Compiled from the source each time: cached bytecode can miss an edit made within the second."""
    module = ModuleType(f"_codelets_{path.stem.replace('.', '_')}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module
    try:
        with IMPORTER.loading(path), collecting() as definitions:
            exec(compile(path.read_bytes(), path, "exec"), vars(module))
    except KeyboardInterrupt:
        raise
    except BaseException as error:
        lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(path)]
        cause = str(error) if isinstance(error, UsageError) else f"{type(error).__name__}: {error}"
        raise UsageError(f"{path}{f':{lines[-1]}' if lines else ''} does not load: {cause}") from None
    return module, definitions
