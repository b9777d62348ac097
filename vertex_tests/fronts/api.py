"""`check`: the runner as a function, for use in anyone's own test."""

import atexit
import os
import warnings
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from os.path import expanduser
from pathlib import Path
from typing import Any

from vertex_tests.discover import registry
from vertex_tests.discover.families import plan_of
from vertex_tests.generate import matrix
from vertex_tests.generate.flags import job_of, leaves_no_case
from vertex_tests.options import values
from vertex_tests.options.declaration import Options
from vertex_tests.options.groups import Settings
from vertex_tests.results.tally import Tally
from vertex_tests.results.verdict import Verdict
from vertex_tests.run.children.pickling import must_be_loaded
from vertex_tests.run.pool import Pool
from vertex_tests.run.schedule import Event
from vertex_tests.run.selection import Selection
from vertex_tests.run.session import Session
from vertex_tests.runner.runner import Listener, Runner
from vertex_tests.spec.cases import GivenCase, VertexCase
from vertex_tests.spec.findings import Finding, Outcome
from vertex_tests.spec.jobs import Case, Job
from vertex_tests.spec.request import Request
from vertex_tests.spec.variant import Variant
from vertices import arguments
from vertices.backends.python.kernels import PythonKernel
from vertices.errors import UsageError, unknown
from vertices.machine.placement import Placement
from vertices.model.binding import bind
from vertices.text import TurnedOff

File = str | os.PathLike[str]
KernelSource = Callable[[Any, int], object] | File | Sequence[File] | None

_LAYOUTS = ((Placement("near"), 1), (Placement("far", reverse=True, shuffle=1), -1), (Placement("high", shuffle=2), 1))

_LISTS = {"bind": "bind", "include_dirs": "include_dir", "defines": "define", "undefines": "undefine"}
_AS_THEY_ARE = ("oracle", "ulps", "over_read", "timeout", "stochastic_rounding")

_KEPT = Pool(4)  # the children of the last few calls, so that a call with a file costs little more than its cases
atexit.register(_KEPT.close)
os.register_at_fork(after_in_child=_KEPT.forget)


class Findings(list[Finding]):
    """What `check` found, and in `not_checked` what it left open."""

    not_checked: list[str]


def check(
    variant: Variant | str | VertexCase,
    kernel: KernelSource = None,
    /,
    *,
    device: str = "Sim2",
    oracle: str = "bound",
    ulps: float = 0,
    over_read: int | None = None,
    timeout: float = 10,
    stochastic_rounding: int | None = None,
    bind: Sequence[str] = (),
    include_dirs: Sequence[File] = (),
    defines: Sequence[str] = (),
    undefines: Sequence[str] = (),
    **fields: Any,
) -> "Findings":
    """The kernel's faults, one finding for each kind and field; an empty list if it has none.

    The kernel is a function, codelet files, or None for the built-in emulator. It is tried on the arrays
    given as `fields`, on a case drawn from `strategies.cases`, or else on the whole default matrix.
    """
    settings = settings_of(
        device=device,
        oracle=oracle,
        ulps=ulps,
        over_read=over_read,
        timeout=timeout,
        stochastic_rounding=stochastic_rounding,
        bind=bind,
        include_dirs=include_dirs,
        defines=defines,
        undefines=undefines,
    )
    chosen = variant.variant if isinstance(variant, VertexCase) else registry.resolved(variant)
    with _session_for_one_call(kernel, chosen, settings) as session:
        defined = session.inventory.defined
        if defined is not None and chosen.name not in defined:
            raise UsageError(f"{', '.join(session.settings.codelets)}: there is no kernel for {chosen.name}")
        fixed = matrix.Fixed.under(
            settings, demands=session.inventory.demands_of(chosen), is_a_users_kernel=defined is not None
        )
        job = _job(variant if isinstance(variant, VertexCase) else None, chosen, fields, fixed)
        unchecked = [*session.inventory.unchecked, *chosen.notes, *(defined[chosen.name].unchecked if defined else ())]
        findings = run_alone(job, session, unchecked).findings
    for line in findings.not_checked:
        if isinstance(line, TurnedOff):
            warnings.warn(f"{chosen.name}: not checked: {line}", stacklevel=2)
    return findings


def settings_of(**options: Any) -> Settings:
    """From the keywords of `check` and `load`."""
    chosen: dict[str, Any] = {}
    for name, value in options.items():
        if name in _LISTS:
            chosen[_LISTS[name]] = _many(name, value)
        elif name == "device":
            chosen["device_type"] = arguments.text(name, value)
        elif name in _AS_THEY_ARE:
            chosen[name] = value
        else:
            raise unknown("option", name, [*_LISTS, "device", *_AS_THEY_ARE])
    return Settings.checked(**chosen)


class Collected(Listener):
    def __init__(self) -> None:
        self.findings, self.outcomes = Findings(), list[Outcome]()

    def case_done(self, name: str, event: Event) -> None:
        if event.case and event.outcome:
            self.outcomes.append(event.outcome)

    def cases_done(self, verdict: Verdict, tally: Tally | None) -> None:
        if tally:
            self.findings += tally.findings.values()


def run_alone(job: Job, session: Session, unchecked: Sequence[str] = ()) -> Collected:
    request, collector = Request(Options(), session.settings, session.inventory), Collected()
    plan = plan_of(request, session, Selection([job], unchecked=unchecked))
    with Runner(plan, processes=1, explains=False).run([collector]) as report:
        findings, (verdict,) = collector.findings, report.verdicts
        findings.not_checked = report.unchecked()
    if skipped := verdict.cases.get("skipped"):
        findings.not_checked.append(f"{skipped} cases were skipped")
    if verdict.unconstrained:
        findings.not_checked.append(f"{verdict.unconstrained} elements are unconstrained")
    if Outcome(findings).is_fatal:  # whatever the kernel has done to its process must not reach the next call
        session.close()
    return collector


def session_for(kernel: KernelSource, variants: Sequence[Variant], settings: Settings) -> Session:
    if callable(kernel):
        return Session(settings, variants, {each.name: PythonKernel.of_a_user(kernel) for each in variants})
    if kernel is not None:
        settings = replace(settings, codelets=files_of(kernel))
    return Session(_with_families(settings, variants), variants)


def _session_for_one_call(
    kernel: KernelSource, variant: Variant, settings: Settings
) -> AbstractContextManager[Session]:
    if kernel is None or callable(kernel):
        return session_for(kernel, [variant], settings)
    return kept_session(_with_families(replace(settings, codelets=files_of(kernel)), [variant]), [variant])


def kept_session(settings: Settings, variants: Sequence[Variant]) -> AbstractContextManager[Session]:
    own = [each for each in variants if not each.signature.is_built_in]
    return _KEPT.lent(settings, lambda: Session(settings, own), lambda session: session.load_too(own))


def _with_families(settings: Settings, variants: Sequence[Variant]) -> Settings:
    """With the files of those that a child must load for itself."""
    sent = [each for each in variants if settings.codelets and not (settings.debug or each.signature.is_built_in)]
    files = [values.path(each.command) for each in sent if must_be_loaded(each)]
    return replace(settings, family=tuple(dict.fromkeys([*settings.family, *files])))


def _job(drawn: Case | None, variant: Variant, fields: dict[str, Any], fixed: matrix.Fixed) -> Job:
    if drawn:
        if fields:
            raise UsageError(f"a drawn case has its own values, which leaves no use for {', '.join(fields)}")
        return Job.of(matrix.refitted(drawn, fixed))
    if not fields:
        if leaves_no_case(variant, fixed):
            raise UsageError(f"{variant.name}: `requires` leaves no case")
        return job_of(variant, fixed)
    signature = variant.signature
    call = bind(
        signature,
        {name if name in signature.fields else name.removesuffix("_"): value for name, value in fields.items()},
    )
    return Job.of(
        *(GivenCase(variant, call, placement, range(signature.workers)[::step]) for placement, step in _LAYOUTS)
    )


def files_of(kernel: object, folder: Path = Path()) -> tuple[str, ...]:
    if not (files := _many("the kernel, if it is no function,", kernel)):
        raise UsageError("the kernel is an empty list of files; give None to test the built-in emulator")
    return tuple(values.path(os.path.join(folder, expanduser(file))) for file in files)


def _many(name: str, given: object) -> tuple[str, ...]:
    items: list[Any] = list(given) if isinstance(given, Iterable) and not isinstance(given, str | bytes) else [given]
    if not all(isinstance(item, str | os.PathLike) and "\0" not in str(item) for item in items):
        raise arguments.refusal(name, "a string or a path, or a list of them", given)
    return tuple(map(os.fsdecode, items))
