"""Looks for cases that reach what the matrix left out. Such code nearly always waits for a number that it names."""

import itertools
import re
import struct
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from random import Random
from typing import Any

from vertex_tests.generate import matrix, preconditions, scalars, sizes
from vertex_tests.generate.inputs import as_stored
from vertex_tests.generate.partial_cases import DATA_PATTERNS, PartialCase
from vertex_tests.spec.cases import VertexCase
from vertex_tests.spec.variant import Variant
from vertices.machine.coverage import Coverage
from vertices.model.fields import Field

ROUNDS, CASES_IN_A_ROUND = 3, 128
LONGEST_SPELLED = 60  # elements of an operand that a replay spells out

Numbers = tuple[float, ...]

_NUMBER = re.compile(
    r"(?<![\w$.])(0[xX][\da-fA-F]+|(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)[uUlL]*(?:\s*(<<|\*\*|\*)\s*(\d+))?"
)
_NAME = re.compile(r"[A-Za-z_]\w*")
_DEFINITION = re.compile(r"(?:#\s*define|\.equ|\.set)\s+(\w+)|\b(\w+)\s*=(?!=)")
_COMPARISON = re.compile(r"[=!]=|\bcmp(eq|ne)|cmp(eq|ne)\b")
_OPERATORS: dict[str, Callable[[float, int], float]] = {
    "*": lambda number, factor: number * factor,
    "**": lambda number, power: number ** min(power, 40),
    "<<": lambda number, shift: number * 2 ** min(shift, 64),
}


def cases(variant: Variant, fixed: matrix.Fixed, coverage: Coverage, round_: int) -> Iterator[VertexCase]:
    if round_ == (1 if variant.listing or variant.draw else ROUNDS):
        return
    gaps = sorted({(spot.file, spot.line) for spot, has_run in coverage.items() if not has_run})
    texts = {file: _lines_of(file) for file in {spot.file for spot in coverage}}
    if round_ == 0:  # such a number may also stand in a line that has run, as in `x == 42 ? a : b`
        gaps = sorted(
            {*gaps, *((spot.file, spot.line) for spot in coverage if _names_a_rare_number(texts[spot.file], spot.line))}
        )
    if not gaps:
        return
    rng, choices = Random(f"{variant.name} {fixed.seed} search {round_}"), list(itertools.product(*fixed.axes()))
    seen = set[str]()
    chosen = rng.sample(gaps, min(len(gaps), CASES_IN_A_ROUND // 8))
    # Each round reads further back from the gap.
    hints = [_numbers_before(texts[file], line, 3 * 4**round_) or (0,) for file, line in chosen]
    for numbers in itertools.islice(itertools.cycle(hints), min(CASES_IN_A_ROUND, 48 * len(hints))):
        partial = PartialCase(_size(variant, numbers, rng), rng.choice(("plain", "plain", rng.choice(DATA_PATTERNS))))
        if variant.listing:
            partial = replace(partial, pattern=variant.listing.patterns[0])
        if case := matrix.fitted(variant, partial, fixed, rng.choice(choices), rng):
            case = _seeded(case, numbers, fixed, rng)
            if case.description not in seen and preconditions.allows(variant.signature, case.size, case.values):
                seen.add(case.description)
                yield case


def _lines_of(file: str) -> tuple[str, ...]:
    with suppress(OSError):
        return tuple(Path(file).read_text(errors="replace").split("\n"))
    return ()


def _names_a_rare_number(lines: tuple[str, ...], line: int) -> bool:
    """In a comparison, and not one of the small whole numbers that the matrix has everywhere."""
    compares = _COMPARISON.search("".join(lines[line - 1 : line]))
    return bool(compares) and any(number % 1 or number > 8 for number in _numbers_before(lines, line, 1))


def _numbers_before(lines: tuple[str, ...], line: int, count: int) -> Numbers:
    """Those in a few lines up to this one, and in the definitions of the names there."""
    near = lines[max(line - count, 0) : line]
    names = set(_NAME.findall(" ".join(near)))
    named = [text for name, text in _definitions(lines) if name in names]
    numbers = {_number(*found) for text in (*near, *named) for found in _NUMBER.findall(text.partition("//")[0])}
    return tuple(sorted(each for each in numbers if abs(each) < 2**128))


@lru_cache(maxsize=16)
def _definitions(lines: tuple[str, ...]) -> list[tuple[str, str]]:
    """Each name with its line."""
    return [(found[1] or found[2], found.string) for found in map(_DEFINITION.search, lines) if found]


def _number(digits: str, operator: str, other: str) -> float:
    number = int(digits[:20], 16) if digits[1:2] in ("x", "X") else float(digits)
    return _OPERATORS[operator](number, int(other)) if operator and len(other) < 7 and number < 2**20 else number


def _pick(numbers: Numbers, rng: Random) -> float:
    return rng.choices(numbers, cum_weights=_odds(numbers))[0]


@lru_cache(maxsize=CASES_IN_A_ROUND)
def _odds(numbers: Numbers) -> list[int]:
    """The matrix has had the smallest whole numbers everywhere."""
    return list(itertools.accumulate(1 if number in (0, 1, 2) else 6 for number in numbers))


def _size(variant: Variant, numbers: Numbers, rng: Random) -> tuple[int, ...]:
    signature = variant.signature
    listed = variant.listing.sizes[:40] if variant.listing else []
    if variant.draw:
        listed = [size for size, _ in variant.draw(rng, False)]
    size = list(rng.choice(listed) if listed else sizes.short(signature, rng))
    limits = (
        [signature.size_limit] * len(size)
        if signature.has_rows
        else [each[-1] for each in signature.dimensions.values()]
    )
    for axis, limit in enumerate(limits[: len(size)]):
        # It may be compared with the size, or be a divisor of it or a remainder, or count chunks.
        number, other = _pick(numbers, rng), _pick(numbers, rng)
        wanted = rng.choice(
            [number] * 5 + [number + 1, number - 1, number + other, number * rng.choice((2, 3, 4, 6, 8, 24))]
        )
        if listed:  # few sizes stay legal, or small, if they are changed in many ways
            is_wanted = rng.random() < 1 / len(size) and 1 <= wanted <= min(limit, 5000)
        else:
            is_wanted = rng.random() < 0.7 and 0 <= wanted <= limit
        if is_wanted:
            size[axis] = int(wanted)
    if (
        signature.has_rows
        and not variant.listing
        and rng.random() < 0.2
        and 0 < (rows := int(_pick(numbers, rng))) <= 2000
    ):
        return (rng.randrange(1, 9),) * rows
    return tuple(size)


def _seeded(case: VertexCase, numbers: Numbers, fixed: matrix.Fixed, rng: Random) -> VertexCase:
    """With the numbers in some of its scalars, and among the elements of its short operands."""
    signature, values = case.variant.signature, dict(case.values)
    for name, field in signature.scalars.items():
        if name not in fixed.values and field.values is None and rng.random() < 0.6:
            value = _as_a_value(_pick(numbers, rng), field, rng)
            tried = {**values, name: value}
            if scalars.is_legal(name, value, scalars.scope_of_scalars(signature, case.size, values)) and (
                signature.is_plain or not signature.declares_lengths or _keeps_the_lengths(case, tried)
            ):
                values = dict(scalars.in_domain(signature, case.size, tried))
    scope = scalars.scope_of_scalars(signature, case.size, values)
    if fixed.patterns or not signature.declares_lengths:
        return replace(case, values=values)
    for name, operand in signature.free_vectors.items():
        length = sum(scope.lengths(name))
        is_free = name not in fixed.values and name not in case.variant.tailor and operand.struct is None
        if is_free and 0 < length <= LONGEST_SPELLED and rng.random() < 0.7:
            elements = [_as_a_value(_pick(numbers, rng), operand, rng) for _ in range(length)]
            if legal := [each for each in elements if scalars.is_legal(name, each, scope)]:
                values[name] = tuple((legal * length)[:length])
    return replace(case, values=values)


def _keeps_the_lengths(case: VertexCase, values: Mapping[str, Any]) -> bool:
    signature = case.variant.signature
    before, after = (scalars.scope_of_scalars(signature, case.size, each) for each in (case.values, values))
    return all(before.lengths(name) == after.lengths(name) for name in signature.operands)


def _as_a_value(number: float, field: Field, rng: Random) -> float:
    """The number itself, or the float that has its bits; of either sign, and sometimes a little beside it."""
    format = field.format
    if format.is_float and format.size > 1 and number % 1 == 0 and 2**10 <= number < 2**32 and rng.random() < 0.4:
        number = struct.unpack_from("<e" if number < 2**16 else "<f", struct.pack("<I", int(number)))[0]
    number *= rng.choice((1, 1, 1, -1))
    if not format.is_float:
        return int(number) + rng.choice((0, 0, 0, 0, 1, -1))
    return float(as_stored(number * rng.choice((1, 1, 1, 1, 1, 1, 1.01, 0.99)), field))
