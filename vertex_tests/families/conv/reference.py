"""A convolution from its shape alone, with a bound that allows any order of its sums."""

import numpy as np

from vertex_tests.numerics.intervals import Arithmetic, Interval
from vertex_tests.numerics.terms import Enclosed, Term
from vertices.families.conv.plans import Shape
from vertices.model.formats import FLOAT, Array, Format


def convolved(shape: Shape, x: Array, weights: Array) -> Array:
    s = shape
    x = x.reshape(s.groups, s.ins, -1, s.in_width, s.lanes, s.in_channels)
    lines = np.add.outer(np.arange(s.lines), np.arange(s.tap_lines))[:, None, :, None]
    positions = np.add.outer(np.arange(s.n) * s.stride, np.arange(s.taps) * s.dilation)[None, :, None, :]
    # group, lane; result; what is summed over
    windows = x[:, :, lines, positions].transpose(0, 6, 2, 3, 1, 4, 5, 7).reshape(s.groups, s.lanes, s.lines * s.n, -1)
    weights = weights.reshape(s.groups, s.ins, s.outs, s.tap_lines, s.taps, s.lanes, s.out_channels, s.in_channels)
    filters = (
        weights[:, :, ::-1].transpose(0, 5, 1, 3, 4, 7, 2, 6).reshape(s.groups, s.lanes, -1, s.outs * s.out_channels)
    )
    sums = np.einsum("glrk,glkc->glrc", windows, filters).reshape(
        s.groups, s.lanes, s.lines, s.n, s.outs, s.out_channels
    )
    out = np.zeros((s.groups, s.outs, s.lines, s.out_width, s.lanes, s.out_channels))
    out[:, :, :, :: s.out_step] = sums.transpose(0, 4, 2, 3, 1, 5)
    return out.reshape(s.groups * s.outs, -1)


def bounded(shape: Shape, x: Term, weights: Term, products: Format, stochastic: bool) -> Term:
    """Each product may be rounded to `products`, and each partial sum to the type of the partials."""
    a, b = x.value, weights.value
    exact, reach = convolved(shape, a, b), convolved(shape, abs(a), abs(b))
    terms = shape.ins * shape.tap_lines * shape.taps * shape.in_channels
    underflow = max(products.smallest_subnormal, FLOAT.smallest_normal)
    error = Arithmetic(products, stochastic=stochastic).growth(1) * reach + terms * underflow * (reach > 0)
    for one, other in ((a, b), (b, a)):  # a subnormal float may be taken for zero
        if np.any(tiny := abs(one) * (abs(one) < FLOAT.smallest_normal)):
            error = error + convolved(shape, *(tiny, abs(other))[:: 1 if one is a else -1])
    largest_product = abs(a).max() * abs(b).max()
    total = Interval(exact - error, exact + error, np.isnan(exact))
    bound = Arithmetic(shape.partials, stochastic=stochastic).summed(total, reach + error, terms)
    bound = bound.freed(np.minimum(reach, largest_product) > products.largest)
    if not (np.any(a % 1) or np.any(b % 1)) and largest_product <= 2**products.precision:
        is_exact = reach <= 2**shape.partials.precision
        bound = Interval(*(np.where(is_exact, *ends) for ends in zip(Interval.point(exact), bound, strict=True)))
    return Enclosed(exact, bound, f"the sum of {terms} products")
