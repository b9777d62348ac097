"""Fits Python expressions to samples: lengths, masks, and the conditions under which a call is legal."""

import itertools
import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from typing import Any

import numpy as np

from vertices.model.formats import Array

Names = Mapping[str, Any]

_ROUNDINGS = 8  # bases after one that rounds up, among which is the one that rounds down
_SMALL = 300  # larger numbers only confirm a formula, because they would swamp a fit


def value(text: str, names: Names) -> Any:
    """None if it fails. Every text is of our own making, or has passed as a condition."""
    try:
        return eval(_compiled(text), {"np": np, **names})
    except (ArithmeticError, IndexError, ValueError, TypeError, NameError):
        return None


def length(samples: Sequence[tuple[Names, int]], atoms: Sequence[str], *, may_be_longer: bool) -> str | None:
    """A polynomial in the atoms, and perhaps in one quotient. An input may be longer where there is nothing to do."""
    plain = [each for each in atoms if each.isidentifier()]
    busy = [(names, count) for names, count in samples if count and all(names[each] for each in plain)]
    small = [each for each in busy if all(each[0][name] <= _SMALL for name in plain)][:120] or busy[:120]

    def fitted(terms: Sequence[tuple[str, ...]]) -> str | None:
        if not (text := _solved(terms, small)) or any(value(text, names) != count for names, count in busy):
            return None
        guards = (each for size in (1, 2, 3, len(plain)) for each in itertools.combinations(plain, size))
        for guarded in (text, f"max({text}, 0)", *(f"{text} if {' and '.join(each)} else 0" for each in guards)):
            found = ((value(guarded, names), count) for names, count in samples)
            if all(got == count or (may_be_longer and not count and (got or -1) > 0) for got, count in found):
                return guarded
        return None

    texts = map(fitted, _bases(atoms, plain))
    if first := next(filter(None, texts), None):
        others = itertools.islice(texts, _ROUNDINGS) if "//" in first else ()
        return min([first, *filter(None, others)], key=len)
    return None if any(count for _, count in samples) else "0"


def mask(samples: Sequence[tuple[Names, Array]], count: str, dims: Sequence[str], indices: Sequence[str]) -> str | None:
    places, numbers = f"np.arange({count})", [*map(str, range(1, 9)), *dims]
    periods = [*numbers[1:8], *(f"max({each}, 1)" for each in dims)]
    candidates = [f"np.isin({places}, {each})" for each in indices]
    candidates += [f"{places} % {period} < {width}" for period in periods for width in numbers]
    candidates += [f"{places} >= {each}" for each in dims]
    return next(
        (text for text in candidates if all(np.array_equal(value(text, names), it) for names, it in samples)), None
    )


def conditions(
    stated: Iterable[str], legal: Sequence[Names], illegal: Sequence[Names], dims: Sequence[str]
) -> list[str] | None:
    """Those of the stated ones that hold, and as few simple ones as rule out the other illegal samples."""
    found = [text for text in dict.fromkeys(stated) if all(value(text, names) for names in legal)]
    left = [names for names in illegal if all(value(text, names) for text in found)]
    true = [text for text in _simple(dims, legal) if all(value(text, names) for names in legal)] if left else []
    while left:
        best = min(true, key=lambda text: sum(bool(value(text, names)) for names in left), default="True")
        if len(rest := [names for names in left if value(best, names)]) == len(left):
            return None
        found, left = [*found, best], rest
    return found


def from_cpp(assertion: str, sizes: Mapping[str, str]) -> str:
    """The same condition in Python, if it is simple. `sizes` has what stands for each `size()`."""
    text = re.sub(r'\s*&&\s*"(?:[^"\\]|\\.)*"|\bthis\s*->\s*|\bstd::', "", assertion)
    text = re.sub(r"(\w+)\s*\.\s*size\s*\(\s*\)", lambda found: sizes.get(found[1], found[0]), text)
    text = re.sub(r"\b(0[xX][\da-fA-F]+|\d+)[uUlL]+\b", r"\1", text)
    for cpp, python in (("&&", " and "), (r"\|\|", " or "), ("!(?!=)", "not "), ("/", "//")):
        text = re.sub(cpp, python, text)
    return " ".join(text.split())


def _simple(dims: Sequence[str], legal: Sequence[Names]) -> Iterator[str]:
    for name in dims:
        yield from (
            f"{name} >= {min(names[name] for names in legal)}",
            *(f"{name} % {k} == 0" for k in (32, 16, 8, 6, 4, 3, 2)),
        )
    for a, b in itertools.permutations(dims, 2):
        yield from (f"{a} == {b}", f"{a} < {b}", f"{a} <= {b}", f"{a} % max({b}, 1) == 0", f"({a} > 0 or {b} == 0)")
    for a, b, c in itertools.permutations(dims, 3):
        yield from (f"{a} {way} {b} <= {c}" for way in "*+" if a < b)
        yield f"({a} < {b} or {c} == 0)"
    yield from (f"{name} <= {max(names[name] for names in legal)}" for name in dims)
    if legal and "rows" in legal[0]:
        yield from ("0 not in rows", *(f"all(r % {k} == 0 for r in rows)" for k in (16, 8, 4, 2)))


def _bases(atoms: Sequence[str], plain: Sequence[str]) -> Iterator[list[tuple[str, ...]]]:
    """Lists of products, the simplest first."""

    def products(factors: Sequence[str], degree: int) -> list[tuple[str, ...]]:
        return [each for size in range(degree + 1) for each in itertools.combinations_with_replacement(factors, size)]

    yield from (products(atoms, degree) for degree in (1, 2, 3) if len(atoms) < 8 or degree < 3)
    for name in plain:
        rounded = [f"({name} + {k - 1}) // {k}" for k in (2, 4, 8, 3, 6, 16, 32)] + [
            f"{name} // {k}" for k in (2, 4, 8, 3, 6, 16)
        ]
        for other in (each for each in plain if each != name):
            rounded += [
                f"{name} // max({other}, 1)",
                f"({name} + {other} - 1) // max({other}, 1)",
                f"min({name}, {other})",
            ]
        yield from (products([*atoms, f"({each})"], 2) for each in rounded)
        yield products([*atoms, *(f"({name} >> {shift})" for shift in range(1, 9))], 1)  # fields of bits


def _solved(terms: Sequence[tuple[str, ...]], samples: Sequence[tuple[Names, int]]) -> str | None:
    if not samples:
        return None
    texts = {each for term in terms for each in term}
    factors = {each: np.array([value(each, names) or 0 for names, _ in samples], float) for each in texts}
    kept, columns, basis = list[tuple[str, ...]](), list[Array](), np.zeros((len(samples), 0))
    for term in terms:  # one that the simpler terms can express would make the solution ambiguous
        column = math.prod((factors[each] for each in term), start=np.ones(len(samples)))
        rest = column - basis @ (basis.T @ column)
        if np.linalg.norm(rest) > 1e-7 * np.linalg.norm(column) and len(kept) < max(len(samples) - 2, 1):
            kept, columns = [*kept, term], [*columns, column]
            basis = np.column_stack([basis, rest / np.linalg.norm(rest)])
    matrix, counts = np.column_stack(columns), np.array([count for _, count in samples], float)
    weights = np.rint(np.linalg.lstsq(matrix, counts)[0])
    if not np.array_equal(matrix @ weights, counts):
        return None
    parts = [(int(weight), term) for weight, term in zip(weights[::-1], kept[::-1], strict=True) if weight]
    parts.sort(key=lambda part: part[0] < 0)
    words = []
    for weight, term in parts:
        product = term if term and abs(weight) == 1 else (str(abs(weight)), *term)
        words += ["-" if weight < 0 else "+", " * ".join(product)]
    return " ".join(words).removeprefix("+ ")


@cache
def _compiled(text: str) -> Any:
    return compile(text, "<a formula>", "eval")
