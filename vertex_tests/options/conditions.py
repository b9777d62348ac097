"""A precondition that is given as text. It is arithmetic on the names of a call, and can do nothing else."""

import ast
import operator
from collections.abc import Callable, Iterator, Mapping
from functools import cache
from typing import Any

from vertices.errors import UsageError, unknown

LONGEST, WIDEST = 2000, 4096  # characters of the text, and bits of a number

_FUNCTIONS: dict[str, Callable[..., Any]] = {each.__name__: each for each in (len, min, max, sum, abs, all, any, set)}
_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: operator.pow,
    ast.BitXor: operator.xor,
    ast.LShift: operator.lshift,
    ast.RShift: operator.rshift,
    ast.BitAnd: operator.and_,
    ast.BitOr: operator.or_,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
    ast.Not: operator.not_,
    ast.Invert: operator.invert,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.In: lambda a, b: a in b,
    ast.NotIn: lambda a, b: a not in b,
}
_SYNTAX = (
    *(ast.Name, ast.Load, ast.Store, ast.Constant, ast.Tuple, ast.List, ast.Subscript, ast.Slice, ast.Call, ast.IfExp),
    *(ast.BinOp, ast.UnaryOp, ast.BoolOp, ast.And, ast.Or, ast.Compare, ast.GeneratorExp, ast.ListComp),
    *(ast.comprehension, *_OPERATORS),
)

Names = Mapping[str, Any]


@cache
def parsed(text: str) -> ast.expr:
    if len(text) > LONGEST:
        raise UsageError(f"a condition may have at most {LONGEST:,} characters")
    try:
        tree = ast.parse(f"({text}\n)", mode="eval").body
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        raise UsageError(f"this is no expression ({getattr(error, 'msg', 'too deep')}): {text}") from None
    for node in ast.walk(tree):
        is_allowed = isinstance(node, _SYNTAX)
        if isinstance(node, ast.Call):
            is_allowed = isinstance(node.func, ast.Name) and node.func.id in _FUNCTIONS and not node.keywords
        elif isinstance(node, ast.Constant):
            is_allowed = isinstance(node.value, int | float)
        elif isinstance(node, ast.GeneratorExp | ast.ListComp):
            is_allowed = len(node.generators) == 1 and isinstance(node.generators[0].target, ast.Name)
        if not is_allowed:
            what = ast.unparse(node) or type(node).__name__
            raise UsageError(
                f"a condition is arithmetic that calls only {', '.join(_FUNCTIONS)}; it cannot have {what}"
            )
    return tree


@cache
def names_in(text: str) -> list[str]:
    found = [node for node in ast.walk(parsed(text)) if isinstance(node, ast.Name)]
    bound = {node.id for node in found if isinstance(node.ctx, ast.Store)}
    called = {node.func for node in ast.walk(parsed(text)) if isinstance(node, ast.Call)}
    return list(dict.fromkeys(node.id for node in found if node.id not in bound and node not in called))


def holds(text: str, names: Names) -> bool:
    return bool(value_of(text, names))


def value_of(text: str, names: Names) -> Any:
    """It is 0 in a call for which it divides by zero, or asks for the least or the first of nothing."""
    try:
        return _value(parsed(text), names)
    except UsageError:
        raise
    except (ZeroDivisionError, IndexError, ValueError):
        return 0
    except (TypeError, OverflowError, RecursionError) as error:
        raise UsageError(f"an expression fails ({error}): {text}") from None


def _value(node: Any, names: Names) -> Any:
    def of(part: Any) -> Any:
        return None if part is None else _value(part, names)

    match node:
        case ast.Constant():
            return node.value
        case ast.Name():
            if node.id not in names:
                raise unknown("name in a condition:", node.id, names)
            return names[node.id]
        case ast.Tuple() | ast.List():
            return tuple(map(of, node.elts))
        case ast.Subscript():
            return of(node.value)[of(node.slice)]
        case ast.Slice():
            return slice(of(node.lower), of(node.upper), of(node.step))
        case ast.Call(func=ast.Name(id=function)):
            return _FUNCTIONS[function](*map(of, node.args))
        case ast.IfExp():
            return of(node.body if of(node.test) else node.orelse)
        case ast.UnaryOp():
            return _OPERATORS[type(node.op)](of(node.operand))
        case ast.BinOp():
            return _combined(node.op, of(node.left), of(node.right))
        case ast.BoolOp():
            return (all if isinstance(node.op, ast.And) else any)(map(of, node.values))
        case ast.Compare():
            sides = [of(each) for each in (node.left, *node.comparators)]
            return all(_OPERATORS[type(op)](*pair) for op, *pair in zip(node.ops, sides, sides[1:], strict=False))
    return tuple(_each(node, names))


def _each(node: Any, names: Names) -> Iterator[Any]:
    (loop,) = node.generators
    for item in _value(loop.iter, names):
        inner = {**names, loop.target.id: item}
        if all(_value(test, inner) for test in loop.ifs):
            yield _value(node.elt, inner)


def _combined(op: ast.operator, left: Any, right: Any) -> Any:
    if not (isinstance(left, int | float) and isinstance(right, int | float)):
        raise TypeError("arithmetic takes single numbers")
    if isinstance(op, ast.Pow | ast.LShift):
        bits_for_each = 1 if isinstance(op, ast.LShift) else len(bin(int(left)))
        if abs(right) * bits_for_each > WIDEST:
            raise OverflowError("a number is too large")
    return _OPERATORS[type(op)](left, right)
