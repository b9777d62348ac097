"""Treats the device's optimising compiler as an adversary: does its worst, and lets the values decide."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from vertex_tests.judge.evidence import Evidence
from vertex_tests.judge.launcher import Launcher, crash_finding
from vertex_tests.judge.reruns import Reruns
from vertex_tests.spec.findings import Finding
from vertex_tests.spec.trial import Trial
from vertices.backends.protocol import IsCompiled
from vertices.machine.launch import Endless, LaunchRequest, Result, Stopped
from vertices.machine.log import thread_name

Judge = Callable[[Evidence], list[Finding]]  # of the values

_USUAL_CAUSES = "look for undefined behaviour, such as a signed overflow or a pointer outside its array"


def check_inline_assembly(launcher: Launcher, trial: Trial, evidence: Evidence, reruns: Reruns) -> None:
    strict = launcher.launch(LaunchRequest(trial.order, is_strict=True))
    for fault in strict.faults:
        if fault.kind == "undefined" and not (strict.changed_input and strict.error):
            evidence.add_fault(fault)
    if source := strict.changed_input:
        change = "whether it finishes" if strict.error else _change(evidence.result, strict, reruns)
        if change and not evidence.findings:
            text = (
                f"inline assembly changes an input, and {change} depends on whether that change lasts"
                f'   ({source})\nthe compiler takes it to be unchanged; make the operand "+r", and give it a copy'
            )
            evidence.findings.append(Finding("undefined", None, text, source=source))


def outside_an_array(launcher: Launcher, order: Sequence[int]) -> Finding | None:
    """The traced build checks an index, but not a pointer into an array of the kernel's own."""
    assert isinstance(launcher.kernel, IsCompiled)
    request = LaunchRequest(order, False, watches_arrays=True)
    result = launcher._replace(kernel=launcher.kernel.built("watched")).launch(request)
    if not (isinstance(result.error, Stopped) and result.faults):
        return None
    source = result.locate((fault := result.faults[0]).site)
    message = f"{thread_name(fault.worker)} {fault.text}   ({source})"
    return Finding(fault.kind, None, message, worker=fault.worker, source=source)


def check_optimised(launcher: Launcher, trial: Trial, evidence: Evidence, reruns: Reruns, judge: Judge | None) -> None:
    """For a case that the traced build has passed. With no judge, whole numbers must come out as they did there."""
    kernel, request = launcher.kernel, LaunchRequest(trial.order, False)
    assert isinstance(kernel, IsCompiled)
    result = launcher._replace(kernel=kernel.built("optimised")).launch(request)
    if result.error:
        wrong = [crash_finding(result.error, result.worker)] if not isinstance(result.error, Stopped) else []
        wrong = wrong or [Finding("crash", None, "it stops at a fault")]
    elif not (change := _change(evidence.result, result, reruns)):
        return
    elif judge:
        wrong = judge(Evidence(launcher.tile, result._replace(log=evidence.result.log, locate=evidence.result.locate)))
    elif trial.call.signature.fields[change].format.is_float:
        return
    else:
        wrong = [Finding("mismatch", change, f"{change} comes out differently")]
    if not wrong:
        return
    watched = launcher._replace(kernel=kernel.built("watched")).launch(request)
    first, overflow = wrong[0], next((each for each in watched.faults if each.kind == "undefined"), None)
    source = watched.locate(overflow.site) if overflow else first.source
    cause = f"it {overflow.text}" if overflow else _USUAL_CAUSES
    text = f"it passes as written, and fails when optimised: {cause}"
    if source:
        text += f"   ({source})"
    evidence.findings.append(
        replace(first, kind="undefined", message=f"{text}\n{first.message}", source=source, cause=None, cure=None)
    )
    if isinstance(result.error, Endless):
        evidence.findings.append(first)


def _change(first: Result, other: Result, reruns: Reruns) -> str | None:
    states = (name for name, value in first.states.items() if repr(other.states[name]) != repr(value))
    return reruns.changed_output(other) or next(states, None)
