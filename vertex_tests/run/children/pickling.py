"""Pickles what goes to a child or comes back, a user's families and their functions included."""

import io
import pickle
import sys
from functools import lru_cache
from types import FunctionType
from typing import Any, NamedTuple

import cloudpickle

from vertex_tests.spec.cases import VertexCase
from vertex_tests.spec.family import Family
from vertex_tests.spec.findings import Outcome
from vertex_tests.spec.variant import Variant
from vertices.machine.coverage import Spot
from vertices.machine.placement import Placement
from vertices.model.signature import Signature

_PLENTIFUL = frozenset([VertexCase, Placement, Outcome, Spot])  # and plain, so not worth a look


class Load(NamedTuple):
    path: list[str]  # that the child must have before it unpacks the rest
    wanted: bytes  # the settings and the signatures


class Errand(NamedTuple):
    content: Any  # a function of the child's bench; and on the way back, its result


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    """The other side cannot import a file that the user named, and should not run one that declares families."""

    def __init__(self, file: io.BytesIO, top: object) -> None:
        super().__init__(file)
        self._top, self._seen = top, set[str]()

    def reducer_override(self, value: Any) -> Any:
        if type(value) in _PLENTIFUL:
            return value.__reduce_ex__(5)  # NotImplemented would go on to cloudpickle's slow table of types
        if value is not self._top and _is_built_in(value):
            return _unpacked_once, (_packed_once(value),)
        if isinstance(value, FunctionType | type) and value.__module__ not in self._seen:
            self._seen.add(value.__module__)
            if (module := sys.modules.get(value.__module__)) and _goes_whole(module):
                cloudpickle.register_pickle_by_value(module)
        return super().reducer_override(value)


def _goes_whole(module: Any) -> bool:
    if module.__name__.partition(".")[0] in ("vertices", "vertex_tests", "numpy", "builtins"):
        return False
    declares = (value is Family or type(value) is Family for value in vars(module).values())
    return getattr(module, "__spec__", None) is None or any(declares)


def _is_built_in(value: object) -> bool:
    """Then it never changes, whereas a user's functions may read variables that do."""
    signature = value.signature if type(value) is Variant else value
    return type(signature) is Signature and signature.is_built_in


def packed(value: Any) -> bytes:
    file = io.BytesIO()
    _Pickler(file, value).dump(value)
    return file.getvalue()


_packed_once = lru_cache(maxsize=1024)(packed)


@lru_cache(maxsize=1024)
def _unpacked_once(pickled: bytes) -> Any:
    return pickle.loads(pickled)
