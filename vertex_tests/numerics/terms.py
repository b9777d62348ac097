"""What a formula is given in place of arrays: terms, which record the operators applied to them."""

from collections.abc import Callable
from operator import attrgetter
from typing import Any, NoReturn

import numpy as np

from vertex_tests.numerics import intervals, operators
from vertex_tests.numerics.expression import Enclosure, Node, Operator
from vertex_tests.numerics.intervals import Interval
from vertices.errors import UsageError
from vertices.model.formats import Array, Format

_REARRANGEMENTS = (np.reshape, np.ravel, np.transpose, np.repeat, np.tile, np.take, np.roll, np.flip, np.pad)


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
            if name in operators.BY_NUMPY_NAME:
                return Term(operators.BY_NUMPY_NAME[name], *inputs)
            if name in _SHORTHANDS:
                return _SHORTHANDS[name](*inputs)
        _refuse(name if not options else "an in-place operation")

    def __array_function__(self, function: Any, types: Any, args: Any, options: Any) -> Any:
        if function is np.where:
            return where(*args)
        if function in (np.sum, np.mean):
            return getattr(args[0], function.__name__)(*args[1:], **options)
        if function is np.clip:
            return np.minimum(np.maximum(args[0], args[1]), args[2])
        if function in (np.zeros_like, np.ones_like):
            return function(args[0].value)
        if function in _REARRANGEMENTS:
            return args[0].rearranged(lambda array: function(array, *args[1:], **options))
        if function in (np.concatenate, np.stack, np.hstack, np.vstack, np.column_stack):
            return Term(operators.REARRANGED, *args[0], detail=lambda *parts: function(parts, *args[1:], **options))
        _refuse(function.__name__)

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


_SHORTHANDS: dict[str, Callable[..., Term]] = {
    "less": lambda a, b: Term(operators.GREATER, b, a),
    "less_equal": lambda a, b: Term(operators.GREATER_EQUAL, b, a),
    "positive": lambda a: a,
    "fabs": abs,
    "square": lambda a: a * a,
    "reciprocal": lambda a: 1 / a,
    "power": _power,
}


def _refuse(what: str) -> NoReturn:
    raise UsageError(f"no bound can be derived for {what} in a formula; give `reference=` and `ulps=` instead")
