"""What a formula is given in place of arrays: terms, which record the operators applied to them."""

from collections.abc import Callable
from operator import attrgetter
from typing import Any, NoReturn

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from vertex_tests.numerics import intervals, operators
from vertex_tests.numerics.expression import Enclosure, Node, Operator
from vertex_tests.numerics.intervals import Interval
from vertices.errors import UsageError
from vertices.model.formats import Array, Format

_REARRANGEMENTS: tuple[Any, ...] = (
    np.reshape,
    np.ravel,
    np.transpose,
    np.repeat,
    np.tile,
    np.take,
    np.roll,
    np.flip,
    np.pad,
)
_REARRANGEMENTS += (np.swapaxes, np.moveaxis, np.expand_dims, np.squeeze, np.broadcast_to, np.take_along_axis)
_REARRANGEMENTS += (np.diagonal, np.diag, np.tril, np.triu, np.fliplr, np.flipud, sliding_window_view)
_METHODS = ("sum", "mean", "max", "min", "cumsum", "dot", "argmax", "argmin", "argsort")


class Term(Node, np.lib.mixins.NDArrayOperatorsMixin):
    """Behaves as a float array does under arithmetic, indexing and NumPy's common functions."""

    def __init__(self, operator: Operator, *operands: Any, detail: Any = None) -> None:
        self.operator = operator
        self.operands = tuple(map(as_term, operands))
        self.detail = detail

    def __len__(self) -> int:
        return len(self.value)

    def __getitem__(self, index: Any) -> "Term":
        return self.rearranged(lambda array: array[index])

    def reshape(self, *shape: Any) -> "Term":
        return self.rearranged(lambda array: array.reshape(*shape))

    def ravel(self) -> "Term":
        return self.reshape(-1)

    flatten = ravel

    def transpose(self, *axes: Any) -> "Term":
        return self.rearranged(lambda array: array.transpose(*axes))

    T = property(transpose)
    ndim = property(lambda self: self.value.ndim)
    size = property(lambda self: self.value.size)

    def max(self, axis: Any = None, keepdims: bool = False, **initial: float) -> "Term":
        return Term(operators.MAX, self, detail={"axis": axis, "keepdims": keepdims, **initial})

    def min(self, axis: Any = None, keepdims: bool = False, **initial: float) -> "Term":
        return Term(operators.MIN, self, detail={"axis": axis, "keepdims": keepdims, **initial})

    def cumsum(self, axis: int | None = None) -> "Term":
        return Term(operators.CUMSUM, self, detail=axis)

    def dot(self, other: Any) -> "Term":
        return _matrix_product(self, other) if self.ndim and as_term(other).ndim else self * other

    def __getattr__(self, name: str) -> Any:
        if name in ("argmax", "argmin", "argsort"):
            raise UsageError(f"{name} has many right answers where values tie; give `accept=` instead")
        raise AttributeError(f"a formula's floats have no `{name}`; give `reference=` and a tolerance instead")

    def named(self, name: str) -> "Term":
        """Messages show the name in place of a long expression."""
        return Term(operators.NAMED, self, detail=name)

    def rearranged(self, move: Callable[[Array], Array]) -> "Term":
        return Term(operators.REARRANGED, self, detail=move)

    def sum(self, axis: Any = None, keepdims: bool = False) -> "Term":
        return Term(operators.SUM, self, detail={"axis": axis, "keepdims": keepdims})

    def mean(self, axis: Any = None, keepdims: bool = False) -> "Term":
        total = self.sum(axis, keepdims)
        count = np.size(self.value) // max(np.size(total.value), 1)
        return either(total / count, total * (1 / max(count, 1)))

    # The mixin would reach the same terms through NumPy's dispatch, at several times the cost.
    def __add__(self, other: Any) -> "Term":
        return Term(operators.ADD, self, other)

    def __sub__(self, other: Any) -> "Term":
        return Term(operators.SUBTRACT, self, other)

    def __mul__(self, other: Any) -> "Term":
        return Term(operators.MULTIPLY, self, other)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> "Term":
        name = ufunc.__name__
        if method == "__call__" and not options:
            if name in ("divide", "log") and (stable := _without_overflow(name, *inputs)) is not None:
                return either(*stable, Term(operators.BY_NUMPY_NAME[name], *inputs))
            if name in operators.BY_NUMPY_NAME:
                return Term(operators.BY_NUMPY_NAME[name], *inputs)
            if name in _SHORTHANDS:
                return _SHORTHANDS[name](*inputs)
        if method == "accumulate" and name in ("maximum", "minimum"):
            return Term(getattr(operators, f"RUNNING_{name.upper()}"), *inputs, detail=options.get("axis", 0))
        if (name, method) in _ALONG_AN_AXIS:
            return getattr(inputs[0], _ALONG_AN_AXIS[name, method])(**{"axis": 0, **options})
        _refuse(name if not options else "an in-place operation")

    def __array_function__(self, function: Any, types: Any, args: Any, options: Any) -> Any:
        if function is np.where:
            return where(*args)
        if (name := {"amax": "max", "amin": "min"}.get(function.__name__, function.__name__)) in _METHODS:
            return getattr(as_term(args[0]), name)(*args[1:], **options)
        if function is np.sort:
            axis = args[1] if args[1:] else options.get("axis", -1)
            return Term(operators.SORT, args[0].ravel() if axis is None else args[0], detail=axis or 0)
        if function is np.outer:
            return as_term(args[0]).reshape(-1, 1) * as_term(args[1]).reshape(1, -1)
        if function in (np.shape, np.size, np.ndim):
            return function(args[0].value)
        if function is np.clip:
            return np.minimum(np.maximum(args[0], args[1]), args[2])
        if function in (np.zeros_like, np.ones_like):
            return function(args[0].value)
        if function in _REARRANGEMENTS:
            return args[0].rearranged(lambda array: function(array, *args[1:], **options))
        if function in (np.concatenate, np.stack, np.hstack, np.vstack, np.column_stack):
            return Term(operators.REARRANGED, *args[0], detail=lambda *parts: function(parts, *args[1:], **options))
        _refuse(function.__name__)

    def __array__(self, *args: Any, **options: Any) -> NoReturn:
        _refuse("a conversion to an array")

    def __bool__(self) -> NoReturn:
        raise UsageError("a formula cannot branch on its operands; use np.where(condition, a, b)")


class Leaf(Term):
    """An operand in its own `format`, or without one a constant, which a kernel may have to round."""

    def __init__(self, stored: Array, name: str = "", format: Format | None = None) -> None:
        self.stored, self.name, self.format = stored, name, format

    def rearranged(self, move: Callable[[Array], Array]) -> "Leaf":
        return Leaf(np.asarray(move(self.stored)), self.name, self.format)

    def _enclose(self: Any, enclosure: Enclosure) -> Interval:
        point, narrowest = Interval.point(enclosure.pick(self.value)), enclosure.arithmetic.narrowest
        if self.format:
            return intervals.flushable(point, self.format)
        if np.all((intervals.nearest(point.low, narrowest) == point.low) & (abs(point.low) <= narrowest.largest)):
            return point
        return enclosure.arithmetic.permitted(point)

    def _show(self: Any) -> str:
        return self.name or (f"{self.stored:g}" if self.stored.ndim == 0 else "constant")

    operator = Operator("leaf", attrgetter("stored"), _enclose, _show, exact=True)


class Enclosed(Term):
    """A result whose family has derived the interval itself."""

    def __init__(self, value: Array, interval: Interval, name: str) -> None:
        self._value, self.interval, self.name = value, interval, name

    def _enclose(self: Any, enclosure: Enclosure) -> Interval:
        return self.interval.map(enclosure.pick)

    operator = Operator("enclosed", attrgetter("_value"), _enclose, attrgetter("name"))


def as_term(value: Any) -> Term:
    return value if isinstance(value, Term) else Leaf(np.asarray(value))


def either(*forms: Any) -> Term:
    """A kernel may evaluate any one of these forms. The first is the reference."""
    return Term(operators.EITHER, *forms)


def where(condition: Any, if_true: Any, if_false: Any) -> Term:
    return Term(operators.WHERE, condition, if_true, if_false)


def rounded(term: Term, format: Format) -> Term:
    """A kernel may narrow this value to `format` before it goes on."""
    return Term(operators.ROUNDED, term, detail=format)


def erf(term: Term) -> Term:
    return Term(operators.ERF, term)


def _power(base: Term, exponent: Any) -> Term:
    if isinstance(exponent, Term) or exponent not in (0.5, 1, 2, 3, 4):
        _refuse("a power other than ½, 2, 3 or 4")
    if exponent == 0.5:
        return Term(operators.SQRT, base)
    return base if exponent == 1 else _power(base, exponent - 1) * base


def _matrix_product(left: Any, right: Any) -> Term:
    a, b = as_term(left), as_term(right)
    if not (a.ndim and b.ndim) or a.shape[-1] != b.shape[-min(b.ndim, 2)]:
        raise UsageError(f"the shapes {a.shape} and {b.shape} have no matrix product")
    if b.ndim == 1:
        return (a * b).sum(-1)
    return (a[..., None] * (b if a.ndim == 1 else b[..., None, :, :])).sum(-2)


def _without_overflow(name: str, *inputs: Any) -> tuple[Term, ...] | None:
    """For a softmax or a log-sum-exp, the forms that subtract the maximum first."""
    total = inputs[-1]
    while isinstance(total, Term) and total.operator is operators.REARRANGED and len(total.operands) == 1:
        total = total.operands[0]
    if not (
        isinstance(total, Term) and total.operator is operators.SUM and total.operands[0].operator is operators.EXP
    ):
        return None
    x: Any = total.operands[0].operands[0]
    axis = total.detail["axis"]
    plain, peak = total.operands[0].value, x.max(axis, keepdims=True, initial=-np.inf)
    powers = Term(operators.EXP, x - peak)
    shifted = powers.sum(axis, keepdims=True)
    if name == "log":
        return ((peak + Term(operators.LOG, shifted)).reshape(total.shape),) if total is inputs[0] else None
    is_softmax = as_term(inputs[0]).operator is operators.EXP and np.array_equal(inputs[0].value, plain, equal_nan=True)
    if not (is_softmax and inputs[1].shape in (shifted.shape, shifted.shape[shifted.ndim - inputs[1].ndim :])):
        return None
    return Term(operators.DIVIDE, powers, shifted), powers * Term(operators.DIVIDE, 1, shifted)


_ALONG_AN_AXIS = {("add", "reduce"): "sum", ("add", "accumulate"): "cumsum"}
_ALONG_AN_AXIS |= {("maximum", "reduce"): "max", ("minimum", "reduce"): "min"}
_SHORTHANDS: dict[str, Callable[..., Term]] = {
    "less": lambda a, b: Term(operators.GREATER, b, a),
    "less_equal": lambda a, b: Term(operators.GREATER_EQUAL, b, a),
    "positive": lambda a: a,
    "fabs": abs,
    "square": lambda a: a * a,
    "reciprocal": lambda a: 1 / a,
    "power": _power,
    "matmul": _matrix_product,
    "not_equal": lambda a, b: where(Term(operators.EQUAL, a, b), 0, 1),
    **dict.fromkeys(["logical_and", "bitwise_and"], lambda a, b: where(a, where(b, 1, 0), 0)),
    **dict.fromkeys(["logical_or", "bitwise_or"], lambda a, b: where(a, 1, where(b, 1, 0))),
    **dict.fromkeys(["logical_not", "invert"], lambda a: where(a, 0, 1)),
}


def _refuse(what: str) -> NoReturn:
    raise UsageError(f"no bound can be derived for {what} in a formula; give `reference=` and `ulps=` instead")
