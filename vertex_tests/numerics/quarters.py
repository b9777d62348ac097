"""Quarters as numbers: between their codes, their metadata and their values."""

import numpy as np

from vertex_tests.numerics.comparison import Comparison, number
from vertex_tests.numerics.expression import enclose
from vertex_tests.numerics.intervals import Arithmetic
from vertex_tests.numerics.terms import Term
from vertices.model.formats import Array

NAN = 0x80


def _magnitudes(metadata: int) -> Array:
    """Of the codes 0 to 127, and of one more, from half way to which a number overflows."""
    steps, bias = (8, 8) if metadata & 0x80 else (4, 16)
    binade, step = np.divmod(np.arange(129), steps)
    scale = (metadata & 31) - (metadata & 32)
    return np.ldexp(np.where(binade, 1 + step / steps, 2 * step / steps), binade - bias + scale)


def decoded(codes: Array, metadata: int) -> Array:
    sizes = _magnitudes(metadata)[:128]
    return np.concatenate([sizes, [np.nan], -sizes[1:]])[codes]


def encoded(values: Array, metadata: int) -> Array:
    """To nearest, ties to even, and saturated. Infinities give NaN."""
    steps = np.minimum(_nearest(values, metadata), 127)
    return np.where(np.isfinite(values), steps | NAN * ((values < 0) & (steps > 0)), NAN).astype(np.uint8)


def _nearest(values: Array, metadata: int) -> Array:
    sizes = _magnitudes(metadata)
    middles = (sizes[:-1] + sizes[1:]) / 2
    down, up = (np.searchsorted(middles, abs(values), side) for side in ("left", "right"))
    return np.where(down % 2, up, down)


def within_bound(term: Term, codes: Array, metadata: int, arithmetic: Arithmetic) -> Comparison:
    """What overflows may saturate, or give NaN."""
    bound = enclose(term, arithmetic).map(lambda end: np.broadcast_to(end, term.shape).ravel())
    largest = _magnitudes(metadata)[127]
    low, high = (decoded(encoded(np.clip(end, -largest, largest), metadata), metadata) for end in bound[:2])
    may_be_nan = bound.nan | (_nearest(np.maximum(-bound.low, bound.high), metadata) > 127)
    values = decoded(codes, metadata)
    is_right = ((low <= values) & (values <= high)) | (may_be_nan & (codes == NAN))

    def explain(index: int) -> str:
        allowed = number(low[index])
        if low[index] < high[index]:
            allowed += f" to {number(high[index])}"
        form = f"{'F143' if metadata & 0x80 else 'F152'} with the scale {(metadata & 31) - (metadata & 32)}"
        actual = f"{number(values[index])} (code {codes[index]:#04x}, in {form})"
        return f"{actual}; allowed {allowed}\n{term} = {number(term.value.flat[index])}"

    return Comparison(np.flatnonzero(~is_right), explain, int(np.sum(bound.unconstrained)), names_the_value=True)
