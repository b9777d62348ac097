"""After its matrix, a kernel gets the cases that its own comparisons, and its twin's, lead to."""

import itertools
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from random import Random
from typing import Any

from vertex_tests.generate import matrix, scalars, sizes
from vertex_tests.generate.explorer import Explorer, Knob, State, View, swapped
from vertex_tests.generate.inputs import call_of, domain_of
from vertex_tests.generate.partial_cases import PartialCase
from vertex_tests.spec.cases import VertexCase, weight_of
from vertex_tests.spec.variant import Variant
from vertex_tests.twins.referees.referee import Workshop
from vertices.backends.protocol import few_steps
from vertices.errors import NoCase, Unrunnable, UsageError
from vertices.machine import comparisons
from vertices.machine.launch import LaunchRequest
from vertices.model.call import Size, check_size
from vertices.model.fields import Field
from vertices.model.formats import BOOL, QUARTER
from vertices.model.signature import MOST_ROWS

STARTS = 6
BUDGET = 700  # launches of a small case
ELEMENTS_IN_A_LAUNCH = 500  # so many cost as much as the launch itself
MOST_TRACED, GROWTH = 2**22, 64  # after so much work in a twin's traces, a size may grow only so many times
MOST_FOUND, MOST_MIXED, MOST_LONG = 200, 64, 10  # cases
HEAVIEST = 2**17  # no heavier size fits the tile
PERIOD, LONG_PERIOD = 13, 61  # of an operand's numbers: primes, so that they fall in every lane
LONG = (300, 65_537)  # beyond what a counter of 8 bits, and of 16, can hold

_ROWS, _ROW = "(rows)", "(row)"


class CaseSearch:
    """A knob is a dimension, a scalar, or the one number that an operand holds throughout or in one place."""

    def __init__(self, variant: Variant, fixed: matrix.Fixed, bench: Workshop) -> None:
        self._variant, self._signature, self._fixed, self._bench = variant, variant.signature, fixed, bench
        self._rng, self._left = Random(f"{variant.name} {fixed.seed} search"), float(BUDGET)
        signature, self._kernel = variant.signature, bench.kernel_for(variant)
        self._referee, self._traced = bench.referee_of(variant), 0  # the work of its twin's traces
        self._dimensions = signature.beside_rows if signature.has_rows else list(signature.dimensions)
        self._operands = [
            name
            for name, each in signature.free_vectors.items()
            if not (fixed.patterns or name in fixed.values or name in variant.tailor)
            if each.struct is None and each.format is not QUARTER
        ]
        self._scalars = [
            name for name, each in signature.scalars.items() if name not in fixed.values and each.values is None
        ]

    def cases(self) -> Iterator[VertexCase]:
        self._words = defaultdict[str, dict[float, None]](dict)  # by operand: what its elements were compared with
        constants = [each for each in self._kernel.traits.constants if each not in (0, 1, 2)]
        explorer = Explorer(self._knobs(), self._look, lambda: self._left <= 0)
        found, flat = list[VertexCase](), list[VertexCase]()
        for start in (starts := list(self._starts())):
            self._start, state = start, self._state_of(start)
            states = itertools.chain(self._with_one(constants, state), explorer.explore(state))
            reached = list(filter(None, map(self._case, states)))
            found += reached
            if all(len(start.values[name]) == 1 for name in self._operands):
                flat += reached
        found = self._rng.sample(found, min(len(found), MOST_FOUND))
        found += self._with_several(constants) if constants and starts else ()
        every = [*found, *self._mixed(flat), *self._worded(flat), *self._long(flat)]
        distinct = {case.description: case for case in every}.values()
        yield from sorted(filter(_has_a_call, distinct), key=lambda case: case.weight)

    def _with_one(self, constants: Sequence[float], state: State) -> Iterator[State]:
        """For code whose comparisons cannot be watched."""
        for (name, knob), constant in itertools.product(self._knobs().items(), constants):
            for value in map(knob.held, (constant, -constant, *knob.beside(constant, 1)[:2])):
                if value is not None and value != state[name]:
                    yield {**state, name: value}

    def _with_several(self, constants: Sequence[float]) -> Iterator[VertexCase]:
        """Such code may wait for two of its constants at once."""
        held = {name: [each for each in constants if knob.held(each) == each] for name, knob in self._knobs().items()}
        held = {name: values for name, values in held.items() if values and name != _ROWS}
        for _ in range(2 * MOST_MIXED):
            changed = {name: self._rng.choice(values) for name, values in held.items() if self._rng.random() < 0.5}
            yield from filter(None, [self._case({**self._state_of(self._start), **changed})])

    def _knobs(self) -> dict[str, Knob]:
        signature = self._signature
        knobs = {name: _knob_of(signature.fields[name]) for name in (*self._operands, *self._scalars)}
        told = {dimension: signature.fields[name].format for name, dimension in signature.counts.items()}
        for name in self._dimensions:
            legal = signature.dimensions[name]
            knobs[f"({name})"] = Knob(legal[0], legal[-1], told.get(name))
        if signature.has_rows:
            knobs |= {_ROWS: Knob(1, MOST_ROWS // 4), _ROW: Knob(0, signature.size_limit)}
        return knobs

    def _starts(self) -> Iterator[VertexCase]:
        """Small, and with numbers that are exact in any type, so that a tie stays one through arithmetic."""
        variant, rng, choices = self._variant, self._rng, list(itertools.product(*self._fixed.axes()))
        listed = [size for size, _ in variant.draw(rng, False)] if variant.draw else []
        if variant.listing:
            listed = [size for size in variant.listing.sizes if 0 not in size] or list(variant.listing.sizes)
        listed = sorted(set(listed), key=lambda size: (abs(weight_of(self._signature, size) - 16), size))[:24]
        for number in range(STARTS):
            pattern = variant.listing.patterns[0] if variant.listing else "plain"
            partial = PartialCase(rng.choice(listed) if listed else sizes.short(self._signature, rng), pattern)
            if case := matrix.fitted(variant, partial, self._fixed, rng.choice(choices), rng):
                values: dict[str, Any] = {name: self._simple(name, case) for name in self._scalars}
                for name in self._operands:
                    values[name] = tuple(self._simple(name, case) for _ in range(PERIOD if number % 2 else 1))
                yield replace(case, values={**case.values, **values}, is_optional=False)

    def _simple(self, name: str, case: VertexCase) -> float:
        field, rng = self._signature.fields[name], self._rng
        scope = scalars.scope_of_scalars(self._signature, case.size, case.values)
        for _ in range(8):
            value = rng.choice((0.5, 1, 2, 0.25, 4, 1.5)) if name in self._scalars else rng.randrange(1, 33) / 4
            if not field.format.is_float:
                value = int(4 * value) % (2 if field.format is BOOL else 64)
            if scalars.is_legal(name, value := value * rng.choice((1, 1, 1, -1)), scope):
                return value
        if name in case.values:
            return case.values[name]
        return 0 if field.domain is None else domain_of(name, scope)[0]

    def _state_of(self, case: VertexCase) -> State:
        state = {name: case.values[name][0] for name in self._operands}
        state |= {name: case.values[name] for name in self._scalars}
        state |= {f"({name})": value for name, value in zip(self._dimensions, case.size, strict=False)}
        if self._signature.has_rows:
            rows = self._signature.rows_of(case.size)
            state |= {_ROWS: len(rows), _ROW: sum(rows[:1])}
        return state

    def _case(self, state: State) -> VertexCase | None:
        start, signature = self._start, self._signature
        size = tuple(int(state[f"({name})"]) for name in self._dimensions)
        if signature.has_rows:
            rest = itertools.cycle(signature.rows_of(start.size) or (1,))
            size += (int(state[_ROW]), *itertools.islice(rest, max(int(state[_ROWS]) - 1, 0)))
        values = {**start.values, **{name: state[name] for name in self._scalars}}
        values |= {name: (state[name], *start.values[name][1:]) for name in self._operands}
        return self._if_legal(replace(start, size=size, values=values))

    def _if_legal(self, case: VertexCase) -> VertexCase | None:
        """As far as its declaration can tell."""
        signature = self._signature
        try:
            check_size(signature, case.size)
            scope = scalars.scope_of_scalars(signature, case.size, case.values)
            numbers = [(name, case.values[name]) for name in self._scalars]
            numbers += [(name, each) for name in self._operands for each in set(case.values[name])]
            is_legal = all(scalars.is_legal(name, each, scope) for name, each in numbers) and scope.is_allowed()
            if not is_legal or (case.weight > HEAVIEST and signature.declares_lengths):
                return None
            fitting = matrix.cut_to_fit(case, self._fixed)
        except UsageError:
            return None
        return replace(case, is_optional=True) if fitting and fitting.size == case.size else None

    def _look(self, state: State) -> View | None:
        self._left -= 1
        if not self._kernel.traits.is_native:
            return {}
        case = self._case(state)
        if not case or (self._traced > MOST_TRACED and case.weight > GROWTH * self._start.weight):
            return None
        before = self._referee.work
        view = self._comparisons_in(case)
        self._traced += self._referee.work - before
        if view is not None:
            self._note_words(state, view)
        return view

    def _comparisons_in(self, case: VertexCase) -> View | None:
        bench = self._bench
        try:
            call = self._referee.call_of(case)
            self._left -= call.elements / ELEMENTS_IN_A_LAUNCH
            trial = bench.stage(self._variant, call, case.placement, case.order)
        except Unrunnable:
            raise
        except UsageError:
            return None
        with comparisons.noted() as view, suppress(NoCase):
            trial, _ = self._referee.prepared(trial)
            launcher = bench.launcher(self._kernel, trial)
            result = launcher.launch(LaunchRequest(trial.order, False, most_steps=few_steps(call.elements)))
            self._left -= (result.steps + sum(result.bundles)) / 10_000
        return view

    def _note_words(self, state: State, view: View) -> None:
        """A small whole number may just be a loop's counter."""
        longest = max((value for name, value in state.items() if name.startswith("(")), default=0)
        for name in self._operands:
            knob, value = _knob_of(self._signature.fields[name]), state[name]
            if knob.is_float or not 0 <= value <= longest:
                others = (knob.held(other) for each in view.values() for other in swapped(each, value, knob))
                self._words[name] |= dict.fromkeys(each for each in others if each is not None)

    def _mixed(self, flat: list[VertexCase]) -> Iterator[VertexCase]:
        """An operand holds one of the numbers that were found for it, but for one place; or all of them."""
        rng, notable = self._rng, defaultdict[str, list[float]](list)
        for case, name in itertools.product(flat, self._operands):
            if case.values[name][0] not in notable[name]:
                notable[name].append(case.values[name][0])
        names = [name for name, values in notable.items() if len(values) > 1]
        for _ in range(MOST_MIXED) if names else ():
            case, name = rng.choice(flat), rng.choice(names)
            period = rng.choice((4, 8, PERIOD))
            elements = [case.values[name][0]] * period
            elements[rng.randrange(period)] = rng.choice(notable[name])
            if rng.random() < 0.25:
                elements = rng.choices(notable[name], k=PERIOD)
            yield from filter(None, [self._if_legal(replace(case, values={**case.values, name: tuple(elements)}))])

    def _worded(self, flat: list[VertexCase]) -> Iterator[VertexCase]:
        """Every operand at once is made of a few of the numbers that the code looks for, as a text is of letters."""
        rng, words = self._rng, {name: list(each) for name, each in self._words.items() if each}
        for _ in range(MOST_MIXED) if words and flat else ():
            case, values = rng.choice(flat), dict[str, Any]()
            size = rng.choice((self._size_near(LONG_PERIOD), case.size)) or case.size
            for name in self._operands:
                own = words.get(name, [])
                letters = rng.sample(own, min(len(own), rng.choice((1, 2, 2, 3))))
                if not letters or rng.random() < 0.5:
                    letters += [rng.choice(flat).values[name][0], self._simple(name, case)]
                elif rng.random() < 0.5:  # such as a key that is looked up
                    letters.append(rng.choice([*size, *(case.values[each] for each in self._scalars), 0]))
                values[name] = tuple(rng.choices(letters, k=LONG_PERIOD))
            yield from filter(None, [self._if_legal(replace(case, size=size, values={**case.values, **values}))])

    def _long(self, flat: list[VertexCase]) -> Iterator[VertexCase]:
        """Where an operand agrees with another input throughout, a narrow counter may overflow."""

        def agrees(case: VertexCase) -> bool:
            numbers = [case.values[name] for name in self._scalars] + [case.values[name][0] for name in self._operands]
            return any(numbers.count(case.values[name][0]) > 1 for name in self._operands)

        by_values = {repr(sorted(case.values.items())): case for case in sorted(flat, key=agrees, reverse=True)}
        long_sizes = [size for size in map(self._size_near, LONG) if size]
        cases = (replace(case, size=size) for case in by_values.values() for size in long_sizes)
        yield from itertools.islice(filter(None, map(self._if_legal, cases)), MOST_LONG)

    def _size_near(self, length: int) -> Size | None:
        if listing := self._variant.listing:
            return min(listing.sizes, key=lambda size: (abs(max(size, default=0) - length), 0 in size), default=None)
        if self._variant.draw or self._signature.has_rows:
            return None
        first = sizes.of_length(self._signature, min(length, self._signature.size_limit), self._rng)
        return (*first, *self._start.size[len(first) :])


def _has_a_call(case: VertexCase) -> bool:
    """A family's own functions may refuse numbers that its declaration allows. A twin is asked when the case is run."""
    with suppress(UsageError):
        return not case.variant.signature.declares_lengths or bool(call_of(case))
    return False


def _knob_of(field: Field) -> Knob:
    return Knob(field.format.lowest, field.format.largest, field.format)
