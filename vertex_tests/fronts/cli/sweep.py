"""`vertex-test sweep`: run the parts, and sum each sweep up."""

from argparse import Namespace
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import groupby
from typing import Any

from vertex_tests.fronts import registry
from vertex_tests.fronts.cli.run import conclude, open_session, processes
from vertex_tests.run.session import Event
from vertex_tests.run.sweeps.parts import Part, sweep_parts
from vertex_tests.spec.cases import Job
from vertex_tests.spec.findings import Outcome
from vertex_tests.spec.request import Request
from vertices.errors import UsageError


def main(options: Namespace) -> int:
    with open_session(options) as session:
        request = Request(options, session.settings, session.inventory)
        request.check_names(registry.names(request))
        fraction = options.fraction or 1.0
        if not (parts := sweep_parts(request, fraction, options.only)):
            raise UsageError(
                "nothing is selected: a sweep takes the ScaledAdd variants whose A and B are half, "
                "the half non-linearities, and the forward float ones"
            )
        parts = list(request.share(parts))
        if fraction < 1:
            request.inventory.unchecked.append(
                f"all but {fraction:g} of the pairs of halves and of the floats (--fraction)"
            )
        crashed: set[str] = set()

        def unless_crashed(part: Part) -> list[Part]:
            return [] if part.vertex in crashed else [part]

        events = session.run([Job(part.vertex, partial(unless_crashed, part)) for part in parts], processes(options))
        sweeps = [list(same) for _, same in groupby(parts, key=lambda part: (part.vertex, part.sweep))]
        merged = _by_sweep(request, sweeps, _in_order(events, crashed))
        return conclude(request, session, [sweep[0].vertex for sweep in sweeps], merged, len(parts))


def _in_order(events: Iterable[Event], crashed: set[str]) -> Iterator[Outcome | None]:
    """Each part's outcome, or None if it was skipped."""
    outcomes: dict[int, Outcome | None] = {}
    due = 0
    for job, case, outcome in events:
        if job >= due:
            outcomes.setdefault(job, outcome)
        if case and outcome and outcome.is_fatal:
            crashed.add(case.vertex)
        while due in outcomes:
            yield outcomes.pop(due)
            due += 1


def _by_sweep(
    request: Request, sweeps: Sequence[Sequence[Part]], outcomes: Iterator[Outcome | None]
) -> Iterator[Event]:
    for index, parts in enumerate(sweeps):
        swept = []
        for part, outcome in zip(parts, outcomes, strict=False):
            swept += [outcome] if outcome and outcome.elements and outcome.measures else []
            if part is parts[-1] and outcome and swept:
                summary = _summary(part, swept)
                request.extras.setdefault("sweeps", []).append(summary)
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
