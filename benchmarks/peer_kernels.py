"""A += s·B under two other kernel interpreters. Neither is a dependency: each is imported only if installed."""

import os
from collections.abc import Callable
from typing import Any

import numpy as np

Kernel = Callable[[np.ndarray, np.ndarray, int], np.ndarray]


def in_triton(scale: float) -> Kernel:
    os.environ["TRITON_INTERPRET"] = "1"
    import torch
    import triton

    global tl  # the interpreter looks for it among the kernel's globals
    import triton.language as tl

    @triton.jit
    def axpy(a: Any, b: Any, s: Any, n: Any, BLOCK: tl.constexpr) -> None:
        i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
        tl.store(a + i, tl.load(a + i, mask=i < n) + s * tl.load(b + i, mask=i < n), mask=i < n)

    def run(a: np.ndarray, b: np.ndarray, n: int) -> np.ndarray:
        # Six programs, as there are six workers.
        axpy[(6,)](torch.from_numpy(a), torch.from_numpy(b), scale, n, BLOCK=triton.next_power_of_2(-(-n // 6)))
        return a

    return run


def in_pallas(scale: float) -> Kernel:
    import functools

    import jax
    from jax.experimental import pallas
    from jax.experimental.pallas import tpu

    def axpy(a: Any, b: Any, out: Any) -> None:
        out[...] = a[...] + scale * b[...]

    @functools.cache
    def compiled(n: int) -> Any:
        mode = tpu.InterpretParams(detect_races=True)
        return jax.jit(pallas.pallas_call(axpy, jax.ShapeDtypeStruct((n,), np.float16), interpret=mode))

    def run(a: np.ndarray, b: np.ndarray, n: int) -> np.ndarray:
        a[:n] = compiled(n)(a[:n], b[:n])
        return a

    return run


PEERS = {"Triton": (("triton", "torch"), in_triton), "Pallas": (("jax",), in_pallas)}
