"""The expression that a formula builds when it is called with a case's operands."""

import math
from collections.abc import Callable
from typing import Any, NoReturn

import numpy as np

from vertex_tests.numerics.intervals import Interval
from vertices.errors import UsageError
from vertices.model.formats import Array, Format


def _erf(values: Array) -> Array:
    return np.asarray(np.frompyfunc(math.erf, 1, 1)(values), np.float64)


# Increasing functions, which a library computes to within a few ULPs.
LIBRARY_FUNCTIONS: dict[str, Callable[[Array], Array]] = {
    **{name: getattr(np, name) for name in ("exp", "exp2", "expm1", "log", "log2", "log1p", "tanh", "arctan")},
    "erf": _erf,
}
_SYMBOLS = {"add": "+", "subtract": "−", "multiply": "·", "divide": "/", "greater": ">", "greater_equal": "≥"}
_IN_FLOAT64: dict[str, Callable[..., Array]] = {
    **LIBRARY_FUNCTIONS,
    **{name: getattr(np, name) for name in (*_SYMBOLS, "negative", "absolute", "sqrt", "maximum", "minimum")},
    "where": np.where,
    **dict.fromkeys(["either", "rounded", "named"], lambda value: value),
}
_REARRANGEMENTS = (np.reshape, np.ravel, np.transpose, np.repeat, np.tile, np.take, np.roll, np.flip, np.pad)


class Term(np.lib.mixins.NDArrayOperatorsMixin):
    """Behaves as a float array does under arithmetic, indexing and NumPy's common functions."""

    _value: Array | None = None

    def __init__(self, operation: str, *operands: Any, detail: Any = None) -> None:
        self.operation = operation
        self.operands = tuple(map(as_term, operands))
        self.detail = detail

    @property
    def value(self) -> Array:
        """The evaluation in float64."""
        if self._value is None:
            self._value = self._evaluate()
        return self._value

    def _evaluate(self) -> Array:
        values = [operand.value for operand in self.operands[: 1 if self.operation == "either" else None]]
        if self.operation == "rearranged":
            return np.asarray(self.detail(*values))
        if self.operation == "sum":
            return np.asarray(values[0].sum(**self.detail))
        return np.asarray(_IN_FLOAT64[self.operation](*values), np.float64)

    @property
    def shape(self) -> tuple[int, ...]:
        return self.value.shape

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
        return Term("named", self, detail=name)

    def rearranged(self, move: Callable[[Array], Array]) -> "Term":
        return Term("rearranged", self, detail=move)

    def sum(self, axis: Any = None, keepdims: bool = False) -> "Term":
        return Term("sum", self, detail={"axis": axis, "keepdims": keepdims})

    def mean(self, axis: Any = None, keepdims: bool = False) -> "Term":
        total = self.sum(axis, keepdims)
        count = np.size(self.value) // max(np.size(total.value), 1)
        return either(total / count, total * (1 / max(count, 1)))

    # The mixin would reach the same terms through NumPy's dispatch, at several times the cost.
    def __add__(self, other: Any) -> "Term":
        return Term("add", self, other)

    def __sub__(self, other: Any) -> "Term":
        return Term("subtract", self, other)

    def __mul__(self, other: Any) -> "Term":
        return Term("multiply", self, other)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> "Term":
        name = ufunc.__name__
        if method == "__call__" and not options:
            if name in _IN_FLOAT64:
                return Term(name, *inputs)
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
            return Term("rearranged", *args[0], detail=lambda *parts: function(parts, *args[1:], **options))
        _refuse(function.__name__)

    def __bool__(self) -> NoReturn:
        raise UsageError("a formula cannot branch on its operands; use np.where(condition, a, b)")

    def __str__(self) -> str:
        if self.operation == "named":
            return self.detail
        if self.operation in ("either", "rounded", "rearranged"):
            return str(self.operands[0])
        if self.operation not in _SYMBOLS:
            return f"{self.operation}({', '.join(map(str, self.operands))})"
        tight = self.operation in ("multiply", "divide")
        left, right = (
            f"({operand})" if _is_sum(operand) and (tight or side) else str(operand)
            for side, operand in enumerate(self.operands)
        )
        return f"{left}{_SYMBOLS[self.operation]}{right}" if tight else f"{left} {_SYMBOLS[self.operation]} {right}"


class Leaf(Term):
    """An operand in its own `format`, or without one a constant, which a kernel may have to round."""

    def __init__(self, stored: Array, name: str = "", format: Format | None = None) -> None:
        self.operation, self.operands = "leaf", ()
        self.stored, self.name, self.format = stored, name, format

    def _evaluate(self) -> Array:
        return self.stored.astype(np.float64)

    def rearranged(self, move: Callable[[Array], Array]) -> "Leaf":
        return Leaf(np.asarray(move(self.stored)), self.name, self.format)

    def __str__(self) -> str:
        return self.name or (f"{self.stored:g}" if self.stored.ndim == 0 else "constant")


class Enclosed(Term):
    """A result whose family has derived the interval itself."""

    def __init__(self, value: Array, interval: Interval, name: str) -> None:
        self.operation, self.operands = "enclosed", ()
        self._value, self.interval, self.name = value, interval, name

    def __str__(self) -> str:
        return self.name


def as_term(value: Any) -> Term:
    return value if isinstance(value, Term) else Leaf(np.asarray(value))


def either(*forms: Any) -> Term:
    """A kernel may evaluate any one of these forms. The first is the reference."""
    return Term("either", *forms)


def where(condition: Any, if_true: Any, if_false: Any) -> Term:
    return Term("where", condition, if_true, if_false)


def rounded(term: Term, format: Format) -> Term:
    """A kernel may narrow this value to `format` before it goes on."""
    return Term("rounded", term, detail=format)


def erf(term: Term) -> Term:
    return Term("erf", term)


def _power(base: Term, exponent: Any) -> Term:
    if isinstance(exponent, Term) or exponent not in (0.5, 1, 2, 3, 4):
        _refuse("a power other than ½, 2, 3 or 4")
    if exponent == 0.5:
        return Term("sqrt", base)
    return base if exponent == 1 else _power(base, exponent - 1) * base


_SHORTHANDS: dict[str, Callable[..., Term]] = {
    "less": lambda a, b: Term("greater", b, a),
    "less_equal": lambda a, b: Term("greater_equal", b, a),
    "positive": lambda a: a,
    "fabs": abs,
    "square": lambda a: a * a,
    "reciprocal": lambda a: 1 / a,
    "power": _power,
}


def _is_sum(term: Term) -> bool:
    if term.operation in ("either", "rounded", "rearranged"):
        return _is_sum(term.operands[0])
    return term.operation in ("add", "subtract")


def _refuse(what: str) -> NoReturn:
    raise UsageError(f"no bound can be derived for {what} in a formula; give `reference=` and `ulps=` instead")
