"""Finds results that depend on the stack of compiled code, or on what an earlier call left behind."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np

from vertex_tests.generate.inputs import call_of
from vertex_tests.judge.reruns import Reruns
from vertex_tests.spec.cases import VertexCase
from vertex_tests.spec.findings import Finding
from vertex_tests.spec.trial import Trial, poisoned
from vertices.errors import UsageError
from vertices.machine.launch import Result

Launch = Callable[..., Result]  # takes a trial, and fields of a request

_STACKS = (0, 0xFFFF_FFFF)
_CURE = "Set it in each call; or if it is meant to last, make it a member and declare it as State"


def dependence(
    trial: Trial, first: Result, launch: Launch, reruns: Reruns, *, tries_the_stack: bool, leaves_traces: bool
) -> Finding | None:
    def what_changes(**asked: object) -> str | None:
        result = launch(trial, **asked)
        if bool(result.error) != bool(first.error):
            return "whether it finishes"
        return None if result.error else reruns.changed_output(result)

    def finding(change: str, cause: str) -> Finding | None:
        """Unless the kernel's results differ from run to run anyway."""
        field = change if change in trial.call.values else None
        return None if what_changes() else Finding("uninitialised", field, f"{change} depends on {cause}")

    for rubbish in _STACKS if tries_the_stack else ():
        if change := what_changes(stack_rubbish=rubbish):
            return finding(change, "a local variable that was never set")
    for earlier, words in _earlier_calls(trial) if leaves_traces and not first.error else ():
        result = launch(earlier)
        if not result.error and (change := what_changes(follows=result, keeps_values=earlier is trial)):
            return finding(change, f"what {words} left in a member, or a static or global variable\n{_CURE}")
    return None


def _earlier_calls(trial: Trial) -> Iterator[tuple[Trial, str]]:
    """They follow from the trial alone, so that a replay and a saved case have them too."""
    yield trial, "the same call, made once before,"
    signature, values = trial.call.signature, trial.call.values
    scalars = {name: np.ravel(values[name])[0].item() for name in signature.scalars}
    is_free = {name: field.domain is None and field.values is None for name, field in signature.scalars.items()}
    others = {name: (2 if value != 2 else 3) if is_free[name] else value for name, value in scalars.items()}
    for pattern, chosen in (("plain", others), ("nan", scalars)):
        with suppress(UsageError):
            call = call_of(VertexCase(trial.variant, trial.call.size, chosen, pattern))
            if call.lengths == trial.call.lengths:
                yield replace(trial, call=poisoned(call)), "an earlier call on other inputs"
