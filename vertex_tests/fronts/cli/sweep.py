"""`vertex-test sweep`: run the parts, and sum each sweep up."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import groupby
from typing import Any

from vertex_tests.discover import registry
from vertex_tests.discover.families import opened, plan_of, this_shard
from vertex_tests.fronts.cli import plot
from vertex_tests.fronts.cli.run import conclude
from vertex_tests.fronts.commands import Sweeping
from vertex_tests.generate.flags import matrix_jobs
from vertex_tests.options.declaration import Options
from vertex_tests.options.groups import Running
from vertex_tests.results.expected_failures import Rules
from vertex_tests.run.schedule import Event
from vertex_tests.run.selection import Selection
from vertex_tests.run.session import Session
from vertex_tests.run.sweeps.parts import Part, sweep_parts
from vertex_tests.spec.findings import Outcome
from vertex_tests.spec.jobs import Job
from vertex_tests.spec.request import Request
from vertices.errors import UsageError


def main(given: Options) -> int:
    plot.check_can_draw(given)
    with opened(given) as (request, session):
        flags = given.of(Sweeping)
        if flags.sizes:
            return _sweep_sizes(replace(request, every_size=True), session)
        whole = sweep_parts(request, registry.willing(request, given.only), flags.fraction)
        whole = replace(whole, items=[part for part in whole.items if not flags.part or part.index in flags.part])
        if not whole.items:
            raise UsageError(
                "nothing is selected: a sweep takes elementwise variants whose inputs come to 32 bits at most, "
                "and that have no `requires` and no Scratch"
            )
        parts, crashed, extras = this_shard(request, whole), set[str](), dict[str, Any]()

        def unless_crashed(part: Part) -> list[Part]:
            return [] if part.vertex in crashed else [part]

        def drive(session: Session, jobs: Sequence[Job]) -> Iterator[Event]:
            """Each part is run as a job of its own, and counts as a case of its sweep."""
            by_part = [Job(part.vertex, partial(unless_crashed, part)) for part in parts.items]
            events = session.run(by_part, given.of(Running).processes)
            return _by_sweep(sweeps, _in_order(events, session.rules, crashed), extras)

        sweeps = [list(same) for _, same in groupby(parts.items, key=lambda part: (part.vertex, part.sweep))]
        unchecked = list(parts.unchecked)
        if flags.fraction < 1:
            unchecked.insert(0, f"all but {flags.fraction:g} of the pairs of halves and of the floats (--fraction)")
        shown = replace(parts, unchecked=unchecked).with_items([Job.of(*sweep) for sweep in sweeps])
        return conclude(plan_of(request, session, shown, drive=drive, cases=len(parts.items), extras=extras))


def _sweep_sizes(request: Request, session: Session) -> int:
    choices = (family.choose(request) for family in registry.willing(request, request.given.only))
    jobs = this_shard(request, Selection([job for choice in choices for job in matrix_jobs(request, choice)[0]]))
    return conclude(plan_of(request, session, jobs))


def _in_order(events: Iterable[Event], rules: Rules, crashed: set[str]) -> Iterator[Outcome | None]:
    """Each part's outcome, or None if it was skipped."""
    outcomes: dict[int, Outcome | None] = {}
    due = 0
    for job, case, outcome in events:
        if job >= due:
            outcomes.setdefault(job, outcome)
        if case and outcome and rules.ends_the_job(case, outcome):
            crashed.add(case.vertex)
        while due in outcomes:
            yield outcomes.pop(due)
            due += 1


def _by_sweep(
    sweeps: Sequence[Sequence[Part]], outcomes: Iterator[Outcome | None], extras: dict[str, Any]
) -> Iterator[Event]:
    for index, parts in enumerate(sweeps):
        swept = []
        for part, outcome in zip(parts, outcomes, strict=False):
            if outcome and outcome.elements and outcome.measures:
                swept.append(outcome)
            if part is parts[-1] and outcome and swept:
                summary = _summary(part, swept)
                extras.setdefault("sweeps", []).append(summary)
                outcome.printed += _described(summary)
            yield Event(index, part, outcome)
        yield Event(index, None, None)


def _summary(part: Part, swept: Sequence[Outcome]) -> dict[str, Any]:
    inputs = sum(outcome.elements for outcome in swept)
    return {
        "vertex": part.vertex,
        "scalars": {name: repr(value) for name, value in part.scalars.items()},
        "inputs": inputs,
        "failing_inputs": sum(outcome.measures["failing_inputs"] for outcome in swept),
        "share_correctly_rounded": sum(outcome.measures["correctly_rounded"] for outcome in swept) / inputs,
        **max((outcome.details for outcome in swept), key=lambda details: details["worst_ulps"]),
    }


def _described(summary: dict[str, Any]) -> str:
    where = ", ".join(f"{name} = {value}" for name, value in summary["worst_at"].items())
    return (
        f"  in all {summary['inputs']} inputs: {summary['failing_inputs']} fail, "
        f"{summary['share_correctly_rounded']:.4%} are "
        f"rounded correctly, and the worst error is {summary['worst_ulps']:.4f} ULP at {where}\n"
    )
