"""Finds results that depend on the stack of compiled code, or on what an earlier call left behind."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from operator import le
from random import Random

import numpy as np

from vertex_tests.generate import scalars
from vertex_tests.generate.inputs import call_of
from vertex_tests.judge.reruns import Reruns
from vertex_tests.spec.cases import VertexCase
from vertex_tests.spec.findings import Finding
from vertex_tests.spec.trial import Trial, poisoned
from vertices.errors import UsageError
from vertices.machine.launch import Result
from vertices.model.call import Size, check_size
from vertices.model.dimensions import at_most
from vertices.model.fields import Field
from vertices.model.formats import BOOL
from vertices.model.signature import Signature

Launch = Callable[..., Result]  # takes a trial, and fields of a request

_STACKS = (0, 0xFFFF_FFFF)
_DRAWS = 16  # of scalars for an earlier call
_HINT = "set it in each call; or if it is meant to last, make it a member and declare it as State"


def dependence(
    trial: Trial, first: Result, launch: Launch, reruns: Reruns, *, tries_the_stack: bool, leaves_traces: bool
) -> Finding | None:
    def what_changes(**asked: object) -> str | None:
        result = launch(trial, **asked)
        if bool(result.error) != bool(first.error):
            return "whether it finishes"
        return None if result.error else reruns.changed_output(result)

    def finding(change: str, cause: str, hint: str = "") -> Finding | None:
        """Unless the kernel's results differ from run to run anyway."""
        field = change if change in trial.call.values else None
        return None if what_changes() else Finding("uninitialised", field, f"{change} depends on {cause}", hint=hint)

    for rubbish in _STACKS if tries_the_stack else ():
        if change := what_changes(stack_rubbish=rubbish):
            return finding(change, "a local variable that was never set")
    for earlier, words in _earlier_calls(trial) if leaves_traces and not first.error else ():
        result = launch(earlier)
        if not result.error and (change := what_changes(follows=result, keeps_values=earlier is trial)):
            return finding(change, f"what {words} left in a member, or a static or global variable", _HINT)
    return None


def _earlier_calls(trial: Trial) -> Iterator[tuple[Trial, str]]:
    """They follow from the trial alone, so that a replay and a saved case have them too."""
    yield trial, "the same call, made once before,"
    call, signature = trial.call, trial.call.signature
    own = {name: np.ravel(call.values[name])[0].item() for name in signature.scalars}
    unvaried, words = set(own), "an earlier call on other inputs"
    for seed in range(2, 2 + _DRAWS):
        drawn = scalars.completed(signature, call.size, {}, Random(seed), whole=True)
        drawn |= {name: int(not own[name]) for name, each in signature.scalars.items() if _is_a_free_bool(each)}
        if seed >= _DRAWS // 2:  # some may decide a length, and so have to stay
            drawn = {name: drawn[name] if Random(f"{name} {seed}").random() < 0.5 else own[name] for name in own}
        varied = {name for name in unvaried if drawn[name] != own[name]}
        if varied and (earlier := _in_its_place(trial, VertexCase(trial.variant, call.size, drawn, seed=seed))):
            unvaried -= varied
            yield earlier, words
        if not unvaried:
            break
    others = [VertexCase(trial.variant, call.size, own, pattern, seed=2) for pattern in ("plain", "nan")]
    for size in _smaller(signature, call.size):
        others.append(VertexCase(trial.variant, size, scalars.in_domain(signature, size, own)))
    yield from ((earlier, words) for case in others if (earlier := _in_its_place(trial, case)))


def _is_a_free_bool(field: Field) -> bool:
    return field.format is BOOL and field.values is None and field.domain is None


def _smaller(signature: Signature, size: Size) -> set[Size]:
    if signature.has_rows:
        return {(*size[: len(signature.beside_rows)], *(each // 2 for each in signature.rows_of(size)))} - {size}
    return {
        tuple(at_most(legal, each // 2) for legal, each in zip(signature.dimensions.values(), size, strict=True))
    } - {size}


def _in_its_place(trial: Trial, case: VertexCase) -> Trial | None:
    """If the case is legal, and its operands fit where the trial's lie."""
    with suppress(UsageError):
        check_size(case.variant.signature, case.size)
        call, room = call_of(case), trial.call.lengths
        if all(len(rows) == len(room[name]) and all(map(le, rows, room[name])) for name, rows in call.lengths.items()):
            return replace(trial, call=poisoned(call))
    return None
