"""Holds a class against a user's function. Its twin gives the inputs' lengths, and the function the outputs'."""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from types import MappingProxyType

import numpy as np

from vertex_tests.generate import patterns
from vertex_tests.judge.values.standards import OtherCode, Results, Standard, UsersFunction
from vertex_tests.spec.reasons import HeldAgainst
from vertex_tests.spec.references import Reference
from vertex_tests.spec.trial import Trial
from vertex_tests.twins.referees.twin_referee import TwinReferee
from vertex_tests.twins.twin import RuledOut
from vertices.errors import NoCase, UsageError, WrongReference
from vertices.model import declared
from vertices.model.call import Call
from vertices.model.hardware import TILE_BYTES
from vertices.model.signature import Signature

ROUND = 48  # elements: a whole number of any vector, on one worker or six
LONGEST_PROBED = 100  # a tail is dropped at short lengths too, and a probe costs three traces
NEAREST, MOST_GUESSES = 5, 130  # lengths of one input; and of all together, which allows for three inputs

Products = Mapping[str, tuple[str, ...]]  # for each input, the dimensions whose product is its length


class FunctionReferee(TwinReferee):
    held_against = HeldAgainst.REFERENCE
    is_picky = True

    _remedy: Products = MappingProxyType({})  # that has last made the function take a call

    def prepared(self, trial: Trial) -> tuple[Trial, Standard]:
        bench, pure = self._bench, trial.call.signature.pure_outputs
        reference = bench.codelets.reference_of(trial.variant.name)
        assert reference
        measured = self.lengths_at(trial.call.signature, trial.call.size)
        call, answers = self._answered(reference, trial)
        call = _resized(call, {name: len(answers[name]) for name in pure if not pure[name].rows})
        if call.lengths != trial.call.lengths:
            staged = bench.stage(trial.variant, call, trial.placement, trial.order)
            trial = replace(trial, call=staged.call, addresses=staged.addresses)
        shortened = [name for name, rows in call.lengths.items() if rows < measured[name]]
        trial, _ = self.vetted(trial, of_known_length=[*pure, *shortened])
        kernel = OtherCode("", bench.twin_launcher(bench.kernels[trial.variant.name], trial), trial)
        return trial, UsersFunction("the reference", reference.answers, answers, kernel)

    def _least_of(self, with_some_work: int, with_twice_that: int) -> int:
        """A function takes every element for work, so an input gets only the part that does not grow with that."""
        return max(2 * with_some_work - with_twice_that, 0)

    def _answered(self, reference: Reference, trial: Trial) -> tuple[Call, Results]:
        """A faulty kernel may touch more or less of an input than the function takes, so other lengths are tried."""
        call, dims, errors = trial.call, trial.call.signature.named(trial.call.size), list[UsageError]()
        inputs = self._open_inputs(call.signature)
        whole = _resized(call, self._with_tails(call, inputs))
        for each in [call] if whole is call else [whole, call]:
            try:
                return each, reference.answers(each)
            except NoCase:
                if found := self._with_other_outputs(reference, each):
                    return found
                raise
            except UsageError as error:
                errors.append(error)
        for products in itertools.islice(self._products(call, inputs), MOST_GUESSES):
            lengths = {name: math.prod(dims[each] for each in factors) for name, factors in products.items()}
            with suppress(UsageError):
                if max(lengths.values(), default=TILE_BYTES) < TILE_BYTES:
                    answers, self._remedy = reference.answers(guessed := _resized(call, lengths)), products
                    return guessed, answers
        self.vetted(trial)
        if self.twin.leaves_empty(call.lengths, dims):
            raise RuledOut(trial.variant.name, errors[-1].__str__, "the reference is not asked about empty operands")
        raise WrongReference(str(errors[-1]))

    def _with_other_outputs(self, reference: Reference, call: Call) -> tuple[Call, Results] | None:
        """An `assert` may state an output's length, which a faulty kernel misses by a little."""
        taken = {name.removesuffix("_") for name in declared.parameters(reference.function)}
        outputs = [name for name in call.signature.pure_outputs.keys() & taken if name not in self.roles.counts]
        for name, more in itertools.product(sorted(outputs), (1, -1, 2, -2, 3, -3)):
            with suppress(UsageError):
                if (length := len(call.values[name]) + more) >= 0 and not call.signature.operands[name].rows:
                    return (resized := _resized(call, {name: length})), reference.answers(resized)
        return None

    def _open_inputs(self, signature: Signature) -> list[str]:
        """Whose size the code does not read."""
        return [name for name, each in signature.free_vectors.items() if not (each.rows or name in self.roles.counts)]

    def _products(self, call: Call, inputs: Sequence[str]) -> Iterator[Products]:
        """Of the dimensions: for each input, those that come nearest to its length."""
        dims = call.signature.named(call.size)
        every = [each for count in (1, 2, 3, 4) for each in itertools.combinations_with_replacement(dims, count)]

        def nearest(name: str) -> list[tuple[str, ...]]:
            by_length = {math.prod(map(dims.__getitem__, each)): each for each in reversed(every)}
            lengths = sorted(by_length, key=lambda each: (abs(each - call.lengths[name][0]), -each))
            return [by_length[each] for each in lengths[:NEAREST]]

        yield self._remedy
        for chosen in itertools.product(*map(nearest, inputs)):
            yield dict(zip(inputs, chosen, strict=True))

    def _with_tails(self, call: Call, inputs: Sequence[str]) -> dict[str, int]:
        """An input that grows evenly from one round length to the next is taken to do so between them as well."""
        signature, size, lengths = call.signature, call.size, {name: call.lengths[name][0] for name in inputs}
        if signature.has_rows or max(size) > LONGEST_PROBED:
            return lengths
        for axis, value in enumerate(size) if inputs else ():
            first = value + -value % ROUND
            sizes = [(*size[:axis], first + step * ROUND, *size[axis + 1 :]) for step in range(3)]
            try:
                probes = [self.lengths_at(signature, each) for each in sizes] if first > value else []
            except NoCase:
                continue
            for name in inputs if probes else ():
                low, middle, high = (each[name][0] for each in probes)
                slope, rest = divmod(middle - low, ROUND)
                if slope > 0 and not rest and high - middle == middle - low and low % ROUND == 0:
                    lengths[name] = max(lengths[name], low - slope * (first - value))
        return lengths


def _resized(call: Call, lengths: Mapping[str, int]) -> Call:
    """An operand that grows repeats its elements."""
    changed = {name: length for name, length in lengths.items() if call.lengths[name] != (length,)}
    if not changed:
        return call
    values = dict(call.values)
    for name, length in changed.items():
        format = call.signature.fields[name].format
        elements = values[name] if len(values[name]) else patterns.generate("plain", format, length, name)
        values[name] = np.resize(elements, length)
    return replace(call, values=values, lengths={**call.lengths, **{name: (each,) for name, each in changed.items()}})
