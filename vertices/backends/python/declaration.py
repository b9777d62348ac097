"""How a Python kernel is declared, and how it asks for the device's rounding."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from vertices.backends.python.running import RUNNING
from vertices.errors import UsageError
from vertices.model.formats import Array, format_of

Function = TypeVar("Function", bound=Callable[..., object])
Definition = tuple[str, Callable[[Any, int], object]]

_collectors: list[list[Definition]] = []


def kernel(*variants: str) -> Callable[[Function], Function]:
    """Declare `function(v, worker)` a kernel for these variants. No built-in emulator is replaced."""
    if not variants or not all(isinstance(variant, str) for variant in variants):
        raise UsageError('@vertices.kernel takes variant names, as in @vertices.kernel("Vertex<half>")')

    def define(function: Function) -> Function:
        if not callable(function):
            raise UsageError(f"@vertices.kernel decorates a function, not {function!r:.80}")
        for definitions in _collectors[-1:]:
            definitions.extend((variant, function) for variant in variants)
        return function

    return define


def device_round(values: Any, dtype: Any) -> Array:
    """In a kernel: narrow values as the device does, which with stochastic rounding on is stochastically."""
    running = RUNNING.get(None)
    if running is None:
        raise UsageError("device_round is for use in a running kernel, whose device supplies the mode and the seed")
    return running.round(values, format_of(dtype))


@contextmanager
def collecting() -> Iterator[list[Definition]]:
    """The kernels that are declared inside the block."""
    _collectors.append([])
    try:
        yield _collectors[-1]
    finally:
        _collectors.pop()
