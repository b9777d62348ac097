"""Pickles what goes to a child or comes back.

A variant that both sides have loaded from its file goes by name. Any other goes whole, with its functions.
"""

import io
import pickle
import sys
from collections.abc import Callable, Mapping
from functools import lru_cache
from types import FunctionType
from typing import Any, NamedTuple

import cloudpickle

from vertex_tests.options.groups import Settings
from vertex_tests.spec.cases import VertexCase
from vertex_tests.spec.family import Family
from vertex_tests.spec.findings import Outcome
from vertex_tests.spec.variant import Variant
from vertices.errors import UsageError
from vertices.machine.coverage import Spot
from vertices.machine.placement import Placement
from vertices.model.signature import Signature, look_up

_PLENTIFUL = frozenset([VertexCase, Placement, Outcome, Spot])  # and plain, so not worth a look
_Cached = type(lru_cache(len))

Named = Mapping[str, Variant]


class Load(NamedTuple):
    path: list[str]  # that the child must have before it unpacks the signatures
    settings: Settings
    signatures: bytes


class Errand(NamedTuple):
    content: Any  # a function of the child's bench; and on the way back, its result


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def __init__(self, file: io.BytesIO, top: object, named: Named) -> None:
        super().__init__(file)
        self._top, self._named, self._seen = top, named, set[str]()

    def reducer_override(self, value: Any) -> Any:
        kind = type(value)
        if kind in _PLENTIFUL:
            return value.__reduce_ex__(5)  # NotImplemented would go on to cloudpickle's slow table of types
        if kind in (Variant, Signature):
            if (named := self._named.get(value.name)) and value in (named, named.signature):
                return (_by_name, (value.name,)) if kind is Variant else (getattr, (named, "signature"))
            # One of ours never changes, whereas a user's functions may read variables that do.
            is_ours = (value.signature.is_built_in or value.listing) if kind is Variant else value.is_built_in
            if value is not self._top and is_ours:
                return _unpacked_once, (_packed_once(value),)
        if isinstance(value, FunctionType | type | _Cached) and value.__module__ not in self._seen:
            self._seen.add(value.__module__)
            if (module := sys.modules.get(value.__module__)) and _goes_whole(module):
                cloudpickle.register_pickle_by_value(module)
        if kind is _Cached and _goes_whole(sys.modules.get(value.__module__)):
            return _cached, (value.__wrapped__, value.cache_parameters())
        return super().reducer_override(value)


class _Unpickler(pickle.Unpickler):
    named: Named

    def find_class(self, module: str, name: str) -> Any:
        found = super().find_class(module, name)
        return (lambda variant: _by_name(variant, self.named)) if found is _by_name else found


def packed(value: Any, named: Named | None = None) -> bytes:
    file = io.BytesIO()
    _Pickler(file, value, named or {}).dump(value)
    return file.getvalue()


def unpacked(pickled: bytes, named: Named) -> Any:
    unpickler = _Unpickler(io.BytesIO(pickled))
    unpickler.named = named
    try:
        return unpickler.load()
    except (UsageError, OSError, MemoryError):
        raise
    except Exception as error:
        raise UsageError(f"a family cannot be sent to the process that runs its kernel: {error!r}") from None


def must_be_loaded(variant: Variant) -> bool:
    """Whether its functions use something that cannot be pickled, such as a lock."""
    try:
        packed([variant])
    except Exception as error:
        if not variant.can_be_loaded:
            raise UsageError(
                f"{variant.name} cannot be sent to the process that runs its kernel: {error}. "
                "Declare its family at the top level of a module that you import"
            ) from None
        return True
    return False


def _goes_whole(module: Any) -> bool:
    """The other side cannot import it, or should not run it because it declares families."""
    if module and module.__name__.partition(".")[0] in ("vertices", "vertex_tests", "numpy", "builtins"):
        return False
    return not getattr(module, "__spec__", None) or any(
        each is Family or type(each) is Family for each in vars(module).values()
    )


def _by_name(name: str, named: Named) -> Variant:
    return look_up(name, named)


def _cached(function: Callable[..., Any], parameters: Mapping[str, Any]) -> Callable[..., Any]:
    return lru_cache(**parameters)(function)


_packed_once = lru_cache(maxsize=1024)(packed)


@lru_cache(maxsize=1024)
def _unpacked_once(pickled: bytes) -> Any:
    return pickle.loads(pickled)
