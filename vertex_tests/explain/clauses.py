"""The simple things that may be true of all of a block's cases: a residue, a threshold, a value, an empty row."""

import itertools
import math
import operator
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

from vertex_tests.generate.points import Point, spelled

MODULI = (2, 3, 4, 5, 6, 7, 8, 12, 16, 24, 32, 48, 64, 96, 128, 256)
_RELATIONS = {
    ">=": operator.ge,
    "<=": operator.le,
    "==": operator.eq,
    "!=": operator.ne,
    ">": operator.gt,
    "<": operator.lt,
}
_OPPOSITES = {">=": "<", "<=": ">", "==": "!=", "!=": "==", ">": "<=", "<": ">="}


class Quantity(NamedTuple):
    text: str
    names: tuple[str, ...]
    of: Callable[[Point], Any]
    cost: float = 0
    in_a_row: str = ""  # it is the longest row `r` of which this is true, or −1


class Clause(NamedTuple):
    text: str
    words: str
    names: tuple[str, ...]
    holds: Callable[[Point], bool]
    cost: float
    opposite: str = ""
    bounded: Quantity | None = None  # if it is a threshold
    limit: Any = None
    spares_little: bool = False  # it is true of all values but a few least ones, or but one


def all_true_of(points: Sequence[Point], names: Sequence[str]) -> Iterator[Clause]:
    """Each is the narrowest of its form."""
    plain = [Quantity(spelled(name), (name,), operator.itemgetter(name)) for name in names if name != "rows"]
    whole = [each for each in plain if isinstance(each.of(points[0]), int)]
    sizes = [
        Quantity(f"abs({each.text})", each.names, _of(abs, each), 0.6)
        for each in plain
        if any(each.of(p) < 0 for p in points)
    ]
    factors = [each for each in whole if not each.text.endswith("_negative")]
    groups = [*itertools.combinations(factors, 2), *itertools.combinations(factors, 3)] if len(factors) <= 6 else []
    products = [_product_of(group) for group in groups]
    for quantity in (*plain, *sizes, *products, *(_of_rows() if "rows" in names else ())):
        yield from _about(quantity, {quantity.of(point) for point in points})
    others = [each for pair in itertools.permutations(whole, 2) for each in _between(*pair)]
    if "rows" in names:
        others += _EMPTY
    for clause in others:
        if all(map(clause.holds, points)):
            yield clause


def compared(quantity: Quantity, relation: str, value: Any, cost: float = 1) -> Clause:
    text, number = quantity.text, f"{value:,}" if isinstance(value, int) else repr(value)
    words = {">=": f"from {text} = {number} on", "<=": f"up to {text} = {number}"}.get(
        relation, f"when {text} {relation} {number}"
    )
    expression, opposite = f"{text} {relation} {value!r}", f"{text} {_OPPOSITES[relation]} {value!r}"
    if quantity.in_a_row:
        expression, opposite = f"any({quantity.in_a_row} and r >= {value} for r in {text})", ""
        words = f"{_a_row(quantity)}, from r = {number} on"
    bounded = quantity if relation in (">=", "<=") else None
    holds = _of(lambda each: _RELATIONS[relation](each, value), quantity)
    is_low = relation == ">=" and isinstance(value, int) and value <= 1 and not quantity.in_a_row
    spares_little = is_low or relation == "!="
    cost += quantity.cost
    return Clause(expression, words, quantity.names, holds, cost, opposite, bounded, value, spares_little)


def _about(quantity: Quantity, values: set[Any]) -> Iterator[Clause]:
    if any(value != value for value in values):
        if all(value != value for value in values):
            text = quantity.text
            is_nan = _of(math.isnan, quantity)
            yield Clause(f"{text} != {text}", f"when {text} is NaN", quantity.names, is_nan, 1, f"{text} == {text}")
        return
    low, high = min(values), max(values)
    if quantity.in_a_row:
        yield from _about_a_row(quantity, low)
        return
    if math.isfinite(low) and math.isfinite(high):
        yield from (compared(quantity, ">=", low), compared(quantity, "<=", high, 1.2))
        if low == high:
            yield compared(quantity, "==", low, 1.1)
    yield from (compared(quantity, "!=", each, 1.3) for each in (0, 1) if each not in values)
    if isinstance(low, float) and high < 0:
        yield compared(quantity, "<", 0, 0.9)
    if isinstance(low, float) and low > 0:
        yield compared(quantity, ">", 0, 0.9)
    common = math.gcd(*values) if isinstance(low, int) and len(values) > 2 else 0
    for modulus in sorted({*MODULI, max(common, 2)}) if isinstance(low, int) else ():
        yield from _residues(quantity, modulus, sorted({value % modulus for value in values}))


def _residues(quantity: Quantity, modulus: int, residues: Sequence[int]) -> Iterator[Clause]:
    """The modulus may be as large as any value, so nothing here may list its remainders."""
    name, text = quantity.text, f"{quantity.text} % {modulus}"
    least_absent = min(set(range(len(residues) + 1)) - set(residues))
    tests = []
    if len(residues) == 1:
        tests.append(("==", residues[0], 0.0))
    if least_absent < modulus:
        tests.append(("!=", least_absent, 0.5 if least_absent else 0.1))
    if residues[0] > 1:
        tests.append((">=", residues[0], 0.5))
    if 0 < residues[-1] < modulus - 2:
        tests.append(("<=", residues[-1], 0.6))
    remainder, cost = (
        Quantity(text, quantity.names, _of(lambda value: value % modulus, quantity), quantity.cost),
        1 + min(modulus / 64, 4 if modulus in MODULI else 2),
    )
    for relation, value, more in tests:
        words = {
            ("==", 0): f"{name} is a multiple of {modulus}",
            ("!=", 0): f"{name} is not a multiple of {modulus}",
        }.get((relation, value))
        words = (
            f"{name} is {'odd' if residues[0] else 'even'}" if modulus == 2 else words or f"{text} {relation} {value}"
        )
        yield compared(remainder, relation, value, cost + more)._replace(
            words=f"when {words}", bounded=None, spares_little=False
        )
    if least_absent < modulus and 1 < len(residues) <= 6:
        listed = f"{text} in {tuple(residues)}"
        holds = _of(residues.__contains__, remainder)
        yield Clause(
            listed,
            f"when {listed}",
            quantity.names,
            holds,
            cost + quantity.cost + 0.35 * len(residues),
            f"{text} not in {tuple(residues)}",
        )


def _between(one: Quantity, other: Quantity) -> Iterator[Clause]:
    a, b = one.text, other.text
    relations = [">", ">="]
    if a < b:  # each pair comes in both orders, and these two are symmetric
        relations += ["==", "!="]
    for relation in relations:
        text, opposite = f"{a} {relation} {b}", f"{a} {_OPPOSITES[relation]} {b}"
        holds = _of(_RELATIONS[relation], one, other)
        yield Clause(text, f"when {text}", one.names + other.names, holds, 1.5, opposite)
    is_left_over = _of(lambda x, y: bool(y and x % y), one, other)
    yield Clause(
        f"{b} != 0 and {a} % {b} != 0", f"when {b} does not divide {a}", one.names + other.names, is_left_over, 1.9
    )


def _of_rows() -> Iterator[Quantity]:
    def longest(rows: slice, modulus: int, relation: str, value: int, point: Point) -> int:
        return max((each for each in point["rows"][rows] if _RELATIONS[relation](each % modulus, value)), default=-1)

    yield Quantity("max(rows)", ("rows",), lambda point: max(point["rows"], default=0), 0.5)
    yield Quantity("sum(rows)", ("rows", "n"), lambda point: sum(point["rows"]), 0.7)
    yield Quantity("rows[-1]", ("rows",), lambda point: sum(point["rows"][-1:]), 0.8)
    yield Quantity("rows[0]", ("rows",), lambda point: sum(point["rows"][:1]), 0.8)
    choices = (("rows", slice(None), 0.0), ("rows[:-1]", slice(-1), 0.4))  # each with its further cost
    for (text, rows, cost), modulus in itertools.product(choices, (2, 3, 4, 6, 8, 16)):
        tests = [("==", each) for each in range(modulus)]
        if modulus > 2:
            tests.append(("!=", 0))
            tests += [(">=", each) for each in range(2, modulus - 1)]
        for relation, value in tests:
            of = partial(longest, rows, modulus, relation, value)
            yield Quantity(text, ("rows",), of, modulus / 64 + cost, f"r % {modulus} {relation} {value}")


def _about_a_row(quantity: Quantity, least: int) -> Iterator[Clause]:
    if least >= 0:
        text = f"any({quantity.in_a_row} for r in {quantity.text})"
        yield Clause(text, _a_row(quantity), ("rows",), lambda point: quantity.of(point) >= 0, 1 + quantity.cost)
        yield compared(quantity, ">=", least, 1.5)


def _a_row(quantity: Quantity) -> str:
    row = "a row" if quantity.text == "rows" else "a row before the last"
    return f"when {row} has a length r with {quantity.in_a_row}"


def _of(function: Callable[..., Any], *quantities: Quantity) -> Callable[[Point], Any]:
    return lambda point: function(*[each.of(point) for each in quantities])


def _product_of(group: Sequence[Quantity]) -> Quantity:
    text = " * ".join(each.text for each in group)
    names = tuple(name for each in group for name in each.names)
    return Quantity(text, names, _of(_product, *group), 0.3 * len(group))


def _product(*factors: int) -> int:
    return math.prod(factors)


_EMPTY = [
    Clause("0 in rows", "when a row is empty", ("rows",), lambda point: 0 in point["rows"], 0.8, "0 not in rows"),
    Clause(
        "0 in rows[:-1]",
        "when a row before the last is empty",
        ("rows",),
        lambda point: 0 in point["rows"][:-1],
        1.2,
        "0 not in rows[:-1]",
    ),
    Clause(
        "len(set(rows)) > 1",
        "when the rows differ in length",
        ("rows",),
        lambda point: len(set(point["rows"])) > 1,
        1.1,
        "len(set(rows)) == 1",
    ),
]
