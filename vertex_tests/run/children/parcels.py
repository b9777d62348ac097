"""Pickles what goes to a child or comes back, a user's families and their functions included."""

import io
import sys
from types import FunctionType
from typing import Any, NamedTuple

import cloudpickle

from vertex_tests.spec.cases import VertexCase
from vertex_tests.spec.family import Family
from vertex_tests.spec.findings import Outcome
from vertices.machine.placement import Placement

_PLENTIFUL = frozenset([VertexCase, Placement, Outcome])  # and plain, so not worth a look


class Load(NamedTuple):
    path: list[str]  # that the child must have before it unpacks the rest
    wanted: bytes  # the settings and the signatures


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    """The other side cannot import a file that the user named, and should not run one that declares families."""

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self._seen: set[str] = set()

    def reducer_override(self, value: Any) -> Any:
        if type(value) in _PLENTIFUL:
            return value.__reduce_ex__(5)  # NotImplemented would go on to cloudpickle's slow table of types
        if isinstance(value, FunctionType | type) and value.__module__ not in self._seen:
            self._seen.add(value.__module__)
            if (module := sys.modules.get(value.__module__)) and _goes_whole(module):
                cloudpickle.register_pickle_by_value(module)
        return super().reducer_override(value)


def _goes_whole(module: Any) -> bool:
    if module.__name__.partition(".")[0] in ("vertices", "vertex_tests"):
        return False
    declares = (value is Family or type(value) is Family for value in vars(module).values())
    return getattr(module, "__spec__", None) is None or any(declares)


def packed(value: Any) -> bytes:
    file = io.BytesIO()
    _Pickler(file).dump(value)
    return file.getvalue()
