"""The files under the paths that a library is given."""

import ast
import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from fnmatch import fnmatch
from pathlib import Path

from vertices.backends import cpp
from vertices.errors import UsageError

SUFFIXES = (".s", ".py", *cpp.BACKEND.suffixes)


class Paths:
    def __init__(self, paths: Sequence[str], exclude: Sequence[str]) -> None:
        self.named = {path for path in paths if not os.path.isdir(path)}
        self.folders, self.excluded, self._patterns = list[str](), list[str](), exclude
        self.files = list(dict.fromkeys(each for path in paths for each in self._below(path)))

    def _below(self, path: str) -> Iterator[str]:
        if not os.path.lexists(path):
            raise UsageError(f"{path}: no such file or folder")
        if path in self.named:
            if not path.lower().endswith(SUFFIXES):
                raise UsageError(f"{path}: a source ends in .S, .cpp, .hpp or .py")
            if not self._is_excluded(path):
                yield path
            return
        seen = set[str]()
        for folder, below, names in os.walk(path, followlinks=True, onerror=_refuse):
            if os.path.realpath(folder) in seen:
                below.clear()
                continue
            seen.add(os.path.realpath(folder))
            self.folders.append(folder)
            below[:] = [each for each in sorted(below) if self._is_searched(os.path.join(folder, each))]
            files = (os.path.join(folder, name) for name in sorted(names) if not name.startswith("."))
            yield from (each for each in files if each.lower().endswith(SUFFIXES) and not self._is_excluded(each))

    def _is_searched(self, folder: str) -> bool:
        """A virtual environment holds other people's code, and ours."""
        is_foreign = os.path.basename(folder).startswith(".") or os.path.exists(os.path.join(folder, "pyvenv.cfg"))
        return not is_foreign and not self._is_excluded(folder)

    def _is_excluded(self, path: str) -> bool:
        patterns = [*self._patterns, *(each.replace("/**/", "/") for each in self._patterns)]
        is_excluded = path in patterns or any(fnmatch(path, each) or fnmatch(path, f"{each}/*") for each in patterns)
        if is_excluded:
            self.excluded.append(path)
        return is_excluded


def _refuse(error: OSError) -> None:
    raise UsageError(f"cannot read {error.filename}: {error.strerror}; to leave it out, use --exclude")


def names_in_python(path: str) -> set[str]:
    """What a file imports, and the attributes that it uses. It is not run."""
    with suppress(OSError, SyntaxError, ValueError, RecursionError):
        nodes = list(ast.walk(ast.parse(Path(path).read_bytes())))
        modules = {node.module for node in nodes if isinstance(node, ast.ImportFrom) and node.module}
        imported = {node.name for node in nodes if isinstance(node, ast.alias)}
        return modules | imported | {node.attr for node in nodes if isinstance(node, ast.Attribute)}
    return set()


def has_kernels(path: str) -> bool:
    return {"vertices", "kernel"} <= names_in_python(path)


def has_families(path: str) -> bool:
    return not names_in_python(path).isdisjoint(("Family", "reference"))
