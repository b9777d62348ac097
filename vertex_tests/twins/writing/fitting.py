"""From a twin to the declaration of its variant. What no formula fits is narrowed, down to a single case."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from random import Random
from typing import Any, NamedTuple

import numpy as np

from vertex_tests.generate.points import spelled
from vertex_tests.options import conditions
from vertex_tests.spec.reasons import HeldAgainst, Untestable
from vertex_tests.spec.variant import Variant
from vertex_tests.twins import formulas, inference
from vertex_tests.twins.draws import Draws, Effort
from vertex_tests.twins.referees.referee import Workshop
from vertex_tests.twins.roles import Point, Roles
from vertex_tests.twins.twin import Twin
from vertices.backends.cpp.tracing import Reach
from vertices.errors import NoCase, UsageError
from vertices.model.call import Call
from vertices.model.fields import Count, Field, Operand, State
from vertices.model.signature import Signature

SMALL = 64  # a larger size may be illegal just for want of room


class Formula(str):
    """The body of a lambda, whose parameters are the names in it."""


@dataclass
class Declaration:
    kinds: dict[str, str] = field(default_factory=dict)  # of each field, such as In or Count
    keywords: dict[str, dict[str, Any]] = field(default_factory=dict)
    dims: dict[str, range] = field(default_factory=dict)
    requires: list[str] = field(default_factory=list)
    marks: list[str] = field(default_factory=list)  # what could not be fitted
    has_a_reference: bool = True


class _Sample(NamedTuple):
    names: dict[str, Any]
    call: Call


class _NoFit(Exception):
    pass


def without_a_twin(signature: Signature, why: str) -> Declaration:
    """Every length is taken to be n."""
    made = Declaration(marks=[f"all lengths and whole numbers, because {why}"], has_a_reference=False)
    for name, each in signature.fields.items():
        made.kinds[name], made.keywords[name] = type(each).__name__, _shape_of(each)
        made.keywords[name] |= {"values": [1]} if not (isinstance(each, Operand) or each.format.is_float) else {}
    return made


def declaration_of(name: str, bench: Workshop) -> Declaration:
    signature = bench.codelets.classes[name][0]
    variant = inference.inferred(name, None, bench, is_plain=True)
    if isinstance(variant, Untestable):
        return without_a_twin(signature, str(variant))
    if not variant.listing:
        return without_a_twin(signature, str(variant.uncompared))
    referee, survey = inference.surveyed(name, bench, is_plain=True)
    twin, patterns = referee.twin, variant.listing.patterns
    marks: list[str] = []
    for is_even in (False, True) if survey.roles.steering else (False,):
        try:
            made = _Fit(variant, twin, survey.roles, survey.points, bench, is_even).declaration()
            if marks:
                made.marks.append(f"{', '.join(survey.roles.steering)}: all elements are alike, for want of {marks[0]}")
            break
        except _NoFit as error:
            marks.append(str(error))
    else:
        made = _single_case(variant, twin, bench, marks[0])
    if "plain" not in patterns or "special" not in patterns:
        limit = {"finite": True} if "plain" in patterns else {"domain": (0.5, 4)}
        floats = [
            key for key, each in signature.fields.items() if each.format.is_float and getattr(each, "reads", True)
        ]
        made.keywords |= {key: made.keywords[key] | limit for key in floats}
        if floats and "domain" in limit:
            made.marks.append(f"the domain of {', '.join(floats)}: the C++ does not take all data")
    for key, each in variant.signature.fields.items():
        if each.domain is not None:
            made.keywords[key]["domain"] = each.domain
    if variant.uncompared or inference.is_its_own_standard(name, HeldAgainst.TWIN, (), bench):
        made.has_a_reference = False
    return made


def _shape_of(field: Field) -> dict[str, Any]:
    return {key: True for key in ("scalar", "rows", "metadata") if getattr(field, key, False)}


def _sampled(variant: Variant, size: tuple[int, ...], bench: Workshop) -> Call:
    assert variant.listing
    patterns = variant.listing.patterns
    trial = inference.trial_of(variant, size, "positive" if "positive" in patterns else patterns[0], 1, bench)
    return bench.referees[variant.name].prepared(trial)[0].call


class _Fit:
    def __init__(
        self, variant: Variant, twin: Twin, roles: Roles, known: Sequence[Point], bench: Workshop, is_even: bool
    ) -> None:
        self._variant, self._signature, self._twin, self._roles = variant, variant.signature, twin, roles
        self._bench, self._is_even = bench, is_even
        self._legal, self._illegal, self._assertions = list[_Sample](), list[dict[str, Any]](), list[str]()
        Draws(roles, inference.limits_of(self._signature), known, self._work, Random(0)).complete()
        lows = {f"{name}_min" for name in roles.steering}
        self._dims = [each for each in roles.dimensions if each not in lows]
        self._made = Declaration()

    def _work(self, point: Point) -> Effort:
        roles, signature, before = self._roles, self._signature, self._twin.work
        point = point | {f"{name}_min": point[f"{name}_max"] for name in roles.steering if self._is_even}
        names = {spelled(key): each for key, each in point.items()} | {
            spelled(key): point[each] for key, each in roles.numbers.items()
        }
        if isinstance(reach := self._twin.lengths(roles, point), Reach):
            is_small = max([*(point[each] for each in roles.dimensions), *point.get("rows", ()), 0]) <= SMALL
            if (is_small and not reach.is_cramped) or reach.assertion:
                self._illegal.append(names)
            if reach.assertion:
                self._assertions.append(reach.assertion)
            return Effort(self._twin.work - before)
        work = self._twin.work - before
        with suppress(NoCase):
            call = _sampled(self._variant, inference.size_of(signature, point), self._bench)
            names |= {spelled(name): call.values[name].astype(np.int64) for name in roles.steering}
            if roles.ragged:
                factor = point.get(f"{roles.ragged[0]}_factor", 1)
                rows = tuple(each // factor for each in call.lengths[roles.ragged[0]])
                names |= {"rows": rows, "n": len(rows)}
            if names.get("rows", True):
                self._legal.append(_Sample(names, call))
            return Effort(work, True, self._twin.leaves_empty(call.lengths, point))
        return Effort(work)

    def declaration(self) -> Declaration:
        made, roles = self._made, self._roles
        if not self._legal:
            raise _NoFit("legal cases")
        told = self._count_of_rows()
        dims = [each for each in self._dims if each not in told]
        for name in dims:
            values = [each.names[spelled(name)] for each in self._legal]
            made.dims[name] = range(min(values), min(max(values), 4096 if len(dims) > 2 else 2**20) + 1)
        for name, each in self._signature.fields.items():
            made.kinds[name], made.keywords[name] = type(each).__name__, _shape_of(each)
            dimension = roles.numbers.get(name)
            if dimension in told:
                made.kinds[name], made.keywords[name] = "Value", {"derive": Formula(told[dimension])}
            elif isinstance(each, Count):
                made.keywords[name] = {"of": dimension}
            elif dimension and isinstance(each, State):
                raise _NoFit(f"a way to declare {name}, which is both a size and state")
            elif dimension:
                made.keywords[name]["derive"] = Formula(dimension)
            elif isinstance(each, Operand) and not each.scalar:
                made.keywords[name] |= self._of_an_operand(name, each)
            elif each.values is not None:
                made.keywords[name]["values"] = list(each.values)  # type: ignore[arg-type]
        made.requires = self._requires([*map(spelled, dims), *roles.row_count])
        return made

    def _count_of_rows(self) -> dict[str, str]:
        """A member may tell the number of ragged rows, which in a family is `n`."""
        roles = self._roles
        if not roles.ragged or ("n",) in roles.counts.values():
            if roles.ragged and "n" in self._signature.fields:
                raise _NoFit("a name for the number of rows")
            return {}
        for name, dimension in roles.numbers.items():
            differences = {
                each.names["n"] - each.call.values[name] for each in self._legal if name in self._signature.counts
            }
            if len(differences) == 1 and name != "n":
                return {dimension: f"n - {difference}" if (difference := differences.pop()) else "n"}
        raise _NoFit("a formula for the number of rows")

    def _of_an_operand(self, name: str, operand: Operand) -> dict[str, Any]:
        found: dict[str, Any] = {}
        lengths = [(each.names, each.call.lengths[name]) for each in self._legal]
        if not operand.rows:
            count = found["length"] = self._length(name, [(names, rows[0]) for names, rows in lengths])
        elif self._roles.ragged and all(len(rows) == names["n"] for names, rows in lengths):
            by_row = [
                (names | {"n": n}, row)
                for names, rows in lengths
                for n, row in list(zip(names["rows"], rows, strict=True))[:3]
            ]
            found["length"], count = self._length(name, by_row, is_of_a_row=True), Formula("")
        elif all(len(set(rows)) <= 1 for _, rows in lengths):
            number = self._length(name, [(names, len(rows)) for names, rows in lengths])
            each = self._length(name, [(names, rows[0]) for names, rows in lengths if rows])
            found["shape"], count = (number, each), Formula(f"({number}) * ({each})")
        else:
            raise _NoFit(f"a formula for the rows of {name}")
        if name in self._roles.steering:
            found["derive"] = self._contents(name, count)
        if any(name in (each.call.masks or {}) for each in self._legal):
            masks = [
                (each.names, (each.call.masks or {}).get(name, np.ones(sum(each.call.lengths[name]), bool)))
                for each in self._legal
            ]
            indices = list(map(spelled, self._roles.steering))
            if not (text := count and formulas.mask(masks, count, list(map(spelled, self._dims)), indices)):
                raise _NoFit(f"a formula for the elements of {name} that are stored")
            found["mask"] = Formula(text)
        return found

    def _length(
        self, name: str, samples: Sequence[tuple[Mapping[str, Any], int]], *, is_of_a_row: bool = False
    ) -> Formula:
        roles, is_an_input = self._roles, self._signature.operands[name].reads
        plain = [
            spelled(each) for each in self._dims if self._is_even or each.removesuffix("_max") not in roles.steering
        ]
        plain += roles.row_count
        more = ["sum(rows)", "max(rows)"] if roles.ragged and not is_of_a_row else []
        others = [
            spelled(each) for each in roles.steering if each != name and not (self._is_even or name in roles.steering)
        ]
        of_contents = [f"int({each}.{what})" for each in others for what in ("max(initial=0)", "sum()")]
        for atoms in dict.fromkeys(map(tuple, (plain, plain + more, plain + more + of_contents))):
            if text := formulas.length(samples, atoms, may_be_longer=is_an_input):
                is_shared = self._signature.workers > 1 and name in self._signature.outputs
                if not (is_shared and ".max(" in text):  # repeated indices would make its workers collide
                    return Formula(text)
        raise _NoFit(f"a formula for the length of {name}")

    def _contents(self, name: str, count: str) -> Formula:
        if not count:
            raise _NoFit(f"a formula for the elements of {name}")
        least = min(
            each.names[f"{name}_min"]
            for each in self._legal
            if len(each.names[spelled(name)]) > 3 or each is self._legal[0]
        )
        high = f"{name}_max"
        drawn = (
            f"np.full({count}, {high})"
            if self._is_even
            else f"np.random.default_rng({high}).integers({least}, {high} + 1, {count})"
        )
        self._illegal = [each for each in self._illegal if each[f"{name}_min"] >= least]
        self._made.dims[high] = range(max(self._made.dims[high].start, least), self._made.dims[high].stop)
        if not self._roles.steering[name]:
            return Formula(drawn)
        self._made.dims[high] = self._made.dims[high][:SMALL]
        largest = int(self._signature.fields[name].format.largest)
        return Formula(f"np.minimum(np.cumsum(np.where(np.arange({count}), {drawn}, 0)), {largest})")

    def _requires(self, dims: Sequence[str]) -> list[str]:
        sizes = {
            name: " * ".join(each) if len(each) == 1 else f"({' * '.join(each)})"
            for name, each in self._roles.counts.items()
        }
        stated = list(_vetted(formulas.from_cpp(each, sizes) for each in dict.fromkeys(self._assertions)))
        allowed = {*dims, *map(spelled, self._roles.numbers), "rows"}
        parts = [
            part for each in stated for part in ([each] if " or " in each or "not " in each else each.split(" and "))
        ]
        stated = [each for each in _vetted(parts) if set(conditions.names_in(each)) <= allowed]
        stated = [each for each in stated if len({*each.split(" == ")}) == len(each.split(" == "))]  # not `n == n`
        illegal = [
            each for each in self._illegal if all(each[spelled(key)] in legal for key, legal in self._made.dims.items())
        ]
        # Where an index is too high, it is chance that decides whether a few elements reach it.
        legal = [each.names for each in self._legal]
        legal = [
            each
            for each in legal
            if all(each[f"{key}_max"] in each[spelled(key)] or rises for key, rises in self._roles.steering.items())
        ]
        found = formulas.conditions(stated, legal or [self._legal[0].names], illegal, dims)
        if found is None:
            raise _NoFit("a condition for the calls that are legal")
        return found


def _vetted(texts: Any) -> Iterator[str]:
    for text in texts:
        with suppress(UsageError):
            conditions.parsed(text)
            yield text


def _single_case(variant: Variant, twin: Twin, bench: Workshop, lack: str) -> Declaration:
    signature = variant.signature
    assert variant.listing
    for size in sorted(variant.listing.surveyed, key=lambda size: (0 in size, -min(sum(size), 40))):
        with suppress(NoCase):
            call = _sampled(variant, size, bench)
            if all(len(set(rows)) == 1 for rows in call.lengths.values()):
                break
    else:
        return without_a_twin(twin.signature, f"nothing was found for {lack}")
    made = Declaration(
        dims={"case": range(1, 2)}, marks=[f"this is a single size, for want of {lack}; `auto` tries many"]
    )
    for name, each in signature.fields.items():
        keywords, rows = _shape_of(each), call.lengths.get(name, ())
        if isinstance(each, Count) or (each.derive and getattr(each, "scalar", True)):
            keywords["values"] = np.ravel(call.values[name]).tolist()
        elif isinstance(each, Operand) and not each.scalar:
            keywords |= {"shape": (len(rows), rows[0])} if each.rows else {"length": rows[0]}
            keywords |= {"derive": Formula(call.values[name].tolist())} if each.derive else {}
            keywords |= (
                {"mask": Formula(call.masks[name].astype(int).tolist())} if call.masks and name in call.masks else {}
            )
        made.kinds[name], made.keywords[name] = "Value" if isinstance(each, Count) else type(each).__name__, keywords
    return made
