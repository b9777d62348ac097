"""PopART's GroupNormalization operator and its gradient: biased variance, and float partials."""

from typing import Any

import numpy as np

from vertices import arguments
from vertices.errors import UsageError
from vertices.model.call import typed
from vertices.model.fields import In
from vertices.model.formats import Array, format_of
from vertices.ops.machine import Machine
from vertices.ops.norms import Norm, Normaliser


def group_norm(
    x: Any,
    scale: Any,
    bias: Any,
    num_groups: int,
    *,
    epsilon: float = 1e-5,
    stable: bool = False,
    strided: bool = False,
) -> tuple[Array, Array, Array]:
    """y, mean and inv_std_dev of x, which is [batch, channels, ...]. A statistic's index is b · groups + g."""
    if not isinstance(num_groups, int | np.integer):
        raise UsageError(f"num_groups must be a whole number, not {num_groups!r}")
    switches = {name: arguments.switch(name, value) for name, value in (("stable", stable), ("strided", strided))}
    norm = _norm(x, int(num_groups), eps=arguments.number("epsilon", epsilon), **switches)
    gamma, beta = (_shaped(name, each, norm.shape[1:2], norm) for name, each in (("scale", scale), ("bias", bias)))
    y, mean, inv_std_dev = forward(Normaliser(Machine(), norm), _tensor("x", x, norm), gamma, beta)
    return y.reshape(norm.shape), mean, inv_std_dev


def group_norm_grad(
    x: Any, y_grad: Any, scale: Any, mean: Any, inv_std_dev: Any, *, strided: bool = False
) -> tuple[Array, Array, Array]:
    """x_grad, scale_grad and bias_grad. The number of groups follows from the length of `mean`."""
    groups, left_over = divmod(arguments.numbers("mean", mean).size, _norm(x, 1).shape[0])
    if left_over:
        raise UsageError(f"mean has {np.size(mean)} elements, which is not a multiple of the batch size {len(x)}")
    norm = _norm(x, groups, strided=arguments.switch("strided", strided))
    gamma, mean = (
        _shaped("scale", scale, norm.shape[1:2], norm),
        _shaped("mean", np.ravel(mean), (norm.statistics,), norm),
    )
    inv_std_dev = _shaped("inv_std_dev", np.ravel(inv_std_dev), mean.shape, norm)
    normaliser = Normaliser(Machine(), norm)
    whitened = normaliser.whiten(_tensor("x", x, norm), mean, inv_std_dev)
    x_grad, scale_grad, bias_grad = backward(normaliser, whitened, _tensor("y_grad", y_grad, norm), gamma, inv_std_dev)
    return x_grad.reshape(norm.shape), scale_grad, bias_grad


def forward(normaliser: Normaliser, x: Array, gamma: Array, beta: Array) -> tuple[Array, Array, Array]:
    mean, inv_std_dev = normaliser.statistics(x)
    return normaliser.scale_shift("y", normaliser.whiten(x, mean, inv_std_dev), gamma, beta), mean, inv_std_dev


def backward(
    normaliser: Normaliser, whitened: Array, y_grad: Array, gamma: Array, inv_std_dev: Array
) -> tuple[Array, Array, Array]:
    return normaliser.gradient(whitened, y_grad, gamma, inv_std_dev), *normaliser.parameter_gradients(whitened, y_grad)


def _norm(x: Any, groups: int, **options: Any) -> Norm:
    x = np.asarray(x)
    if x.dtype not in (np.float16, np.float32):
        raise UsageError(f"x must be float16 or float32, not {x.dtype}")
    return Norm(x.shape, format_of(x.dtype), groups, **options)


def _tensor(name: str, value: Any, norm: Norm) -> Array:
    return _shaped(name, value, norm.shape, norm).reshape(*norm.shape[:2], -1)


def _shaped(name: str, value: Any, shape: tuple[int, ...], norm: Norm) -> Array:
    if np.shape(value) != shape:
        raise UsageError(f"{name} must have the shape {shape}, not {np.shape(value)}")
    return typed(name, In(norm.format), value).reshape(shape)
