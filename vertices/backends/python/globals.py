"""What a Python kernel can keep between calls: the plain data that its own files' code reaches."""

from collections import deque
from collections.abc import Collection, Iterable
from contextlib import suppress
from types import CellType, FunctionType, ModuleType, SimpleNamespace
from typing import Any

import numpy as np

LARGEST_SCRATCH = 2**20  # bytes. A larger array than a tile holds is a table, and dear to compare.


class Globals:
    """Remembers that data as it was once the files had run."""

    def __init__(self, function: object, files: Collection[str], module: str) -> None:
        self._kept: list[tuple[Any, Any]] = []
        seen, waiting = dict[int, object](), [function]
        while waiting:
            if id(holder := waiting.pop()) not in seen:
                seen[id(holder)] = holder
                waiting += _inside(holder, files, module)
                if (content := _content(holder)) is not None:
                    self._kept.append((holder, content))

    def have_changed(self) -> bool:
        with suppress(Exception):  # comparing what has taken something's place may raise anything
            return not all(_content(holder) == content for holder, content in self._kept)
        return True

    def restore(self) -> None:
        for holder, content in self._kept:
            if isinstance(holder, np.ndarray):
                holder[...] = np.frombuffer(content, holder.dtype).reshape(holder.shape)
            elif isinstance(holder, CellType):
                (holder.cell_contents,) = content
            elif isinstance(holder, dict | set):
                holder.clear()
                holder.update(content)
            else:
                holder.clear()
                holder.extend(content)


def _content(holder: object) -> Any:
    """A shallow copy, if the holder can change."""
    if isinstance(holder, np.ndarray):
        is_scratch = holder.flags.writeable and holder.nbytes <= LARGEST_SCRATCH and not holder.dtype.hasobject
        return holder.tobytes() if is_scratch else None
    if isinstance(holder, CellType):
        with suppress(ValueError):  # it is empty
            return [holder.cell_contents]
    if isinstance(holder, dict | list | set | deque | bytearray):
        return holder.copy()
    return None


def _inside(holder: object, files: Collection[str], module: str) -> Iterable[object]:
    if isinstance(holder, FunctionType):
        parts = (holder.__globals__, holder.__defaults__, holder.__kwdefaults__, holder.__closure__, vars(holder))
        return parts if holder.__code__.co_filename in files else ()
    if isinstance(holder, ModuleType):
        return [vars(holder)] if vars(holder).get("__file__") in files else ()
    if isinstance(holder, SimpleNamespace) or type(holder).__module__ == module:
        return [getattr(holder, "__dict__", None)]
    if isinstance(holder, dict):
        return [value for key, value in holder.items() if key != "__builtins__"]
    if isinstance(holder, CellType):
        return _content(holder) or ()
    return holder if isinstance(holder, tuple | list | deque) else ()
