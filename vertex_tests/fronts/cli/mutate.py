"""`vertex-test mutate`: how many single changes to the assembly the run's cases notice."""

from collections.abc import Iterator, Sequence
from typing import Any

from vertex_tests.fronts import registry
from vertex_tests.fronts.cli.run import conclude, opened, processes, run_surveyed, this_shard
from vertex_tests.run import selection
from vertex_tests.run.session import Event, Session
from vertex_tests.run.strength.mutants import Mutants
from vertex_tests.spec.jobs import Job
from vertex_tests.spec.options import Given
from vertices.errors import UsageError


def main(given: Given) -> int:
    with opened(given) as (request, session):
        jobs = this_shard(request, selection.jobs(request, registry.willing(request, given.only)))
        defined = request.inventory.defined or {}
        assembled = [job for job in jobs.items if job.name in defined and defined[job.name].has_history]
        if not assembled:
            raise UsageError("mutate changes assembly, and no selected variant has any; give a .S file with --codelets")
        extras: dict[str, Any] = {}

        def events() -> Iterator[Event]:
            has_failed = False
            for event in run_surveyed(request, session, jobs.items):
                has_failed |= bool(event.outcome and event.outcome.findings)
                yield event
            if has_failed:
                print("No mutant was tried, because the unchanged kernel fails.")
            else:
                extras["mutants"] = _score(assembled, session, processes(given))

        return conclude(request, session, jobs, events(), extras=extras)


def _score(jobs: Sequence[Job], session: Session, shares: int) -> dict[str, Any]:
    """Variants share code, so a mutant is killed if any of them notices."""
    work = [Job.of(Mutants(job.name, list(job.cases()), share, shares)) for job in jobs for share in range(shares)]
    killed: dict[tuple[str, str, str, str], bool] = {}
    for _, case, outcome in session.run(work, shares):
        if case and (not outcome or outcome.findings):
            raise UsageError(f"a mutant of {case.vertex} ended the process that ran it; try a longer --timeout")
        for mutant, is_killed in outcome.details["killed"] if outcome else ():
            killed[mutant] = killed.get(mutant, False) or is_killed
    survivors = sorted((each for each in killed if not killed[each]), key=_in_order)
    print(f"\n{sum(killed.values())} of {len(killed)} mutants were killed." + " These survived:" * bool(survivors))
    for source, text, change, macros in survivors:
        print(f"  {source}  {text}   {change}   {macros}".rstrip())
    survived = [dict(zip(("source", "instruction", "change", "macros"), each, strict=True)) for each in survivors]
    return {"total": len(killed), "killed": sum(killed.values()), "survived": survived}


def _in_order(mutant: tuple[str, ...]) -> tuple[Any, ...]:
    file, _, line = mutant[0].rpartition(":")
    return file, int(line), *mutant[1:]
