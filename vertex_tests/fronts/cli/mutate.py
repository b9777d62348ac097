"""`vertex-test mutate`: how many single changes to the assembly the run's cases notice."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any

from vertex_tests.discover import registry
from vertex_tests.discover.families import opened, plan_of, this_shard
from vertex_tests.fronts.cli.run import conclude
from vertex_tests.options.declaration import Options
from vertex_tests.options.groups import Running
from vertex_tests.results.views.ticker import Ticker
from vertex_tests.run import selection
from vertex_tests.run.schedule import Event
from vertex_tests.run.session import Session
from vertex_tests.runner.mutants import Mutants, variants_with_mutants
from vertex_tests.spec.jobs import Case, Job
from vertices.backends.protocol import Mutant
from vertices.errors import UsageError
from vertices.text import printable

SAMPLED = 17  # in the first round, one case in this many


def main(given: Options) -> int:
    with opened(given) as (request, session):
        jobs = this_shard(request, selection.jobs(request, registry.willing(request, given.only)))
        mutable = session.ask(variants_with_mutants)
        assembled = [job for job in jobs.items if job.name in mutable]
        if not assembled:
            raise UsageError("mutate changes assembly, and no selected variant has any; give a .S file with --codelets")
        extras: dict[str, Any] = {}

        passed: dict[str, list[Case]] = {job.name: [] for job in assembled}

        def drive(session: Session, due: Sequence[Job]) -> Iterator[Event]:
            has_failed = False
            for event in session.run(due, given.of(Running).processes):
                has_failed |= bool(event.outcome and event.outcome.findings)
                if event.case and event.outcome and not event.outcome.is_skipped and event.case.vertex in passed:
                    passed[event.case.vertex].append(event.case)
                yield event
            if has_failed:
                print("No mutant was tried, because the unchanged kernel fails.")
            else:
                extras["mutants"] = _shown(_fates(passed, session, given.of(Running).processes))

        return conclude(plan_of(request, session, jobs, drive=drive, extras=extras))


def _fates(cases: Mapping[str, Sequence[Case]], session: Session, shares: int) -> dict[Mutant, bool]:
    """Variants share code, so a mutant is killed if any of them notices. A few cases of each kill most."""
    fates: dict[Mutant, bool] = {}

    def share_of(name: str, share: int, step: int) -> list[Case]:
        return [Mutants(name, cases[name][::step], share, shares, {each for each in fates if fates[each]})]

    rounds = itertools.product((SAMPLED, 1), cases, range(shares))
    jobs = [Job(name, partial(share_of, name, share, step)) for step, name, share in rounds]
    with Ticker(lambda: f"{sum([*fates.values()])} of {len(fates)} mutants killed so far"):
        for _, case, outcome in session.run(jobs, shares):
            if case and (not outcome or outcome.findings):
                raise UsageError(f"a mutant of {case.vertex} ended the process that ran it; try a longer --timeout")
            for mutant, is_killed in outcome.details["killed"] if outcome else ():
                fates[mutant] = fates.get(mutant, False) or is_killed
    return fates


def _shown(fates: Mapping[Mutant, bool]) -> dict[str, Any]:
    survivors = sorted((each for each in fates if not fates[each]), key=_in_order)
    score = f"\n{sum(fates.values())} of {len(fates)} mutants were killed."
    print(f"{score} These survived:" if survivors else score)
    for source, text, change, macros in survivors:
        print(printable(f"  {source}  {text}   {change}   {macros}".rstrip()))
    return {"total": len(fates), "killed": sum(fates.values()), "survived": [each._asdict() for each in survivors]}


def _in_order(mutant: tuple[str, ...]) -> tuple[Any, ...]:
    file, _, line = mutant[0].rpartition(":")
    return file, int(line), *mutant[1:]
