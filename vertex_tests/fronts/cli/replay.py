"""`vertex-test replay`: saved cases, without pytest."""

from pathlib import Path

from vertex_tests.discover import registry
from vertex_tests.discover.families import opened, plan_of, this_shard
from vertex_tests.fronts.cli.run import conclude
from vertex_tests.fronts.commands import Replaying
from vertex_tests.options.declaration import Options
from vertex_tests.options.groups import Settings
from vertex_tests.run.saved import SUFFIX
from vertex_tests.run.selection import Selection
from vertex_tests.spec.jobs import Job
from vertices.errors import UsageError


def main(given: Options) -> int:
    if not (saved := given.of(Replaying).saved):
        raise UsageError("name the saved cases, or their directory, with --saved")
    places = map(Path, saved)
    paths = [path for place in places for path in (sorted(place.rglob(f"*{SUFFIX}")) if place.is_dir() else [place])]
    if not paths:
        raise UsageError(f"there is no *{SUFFIX} file in {', '.join(saved)}")
    for path in paths:
        registry.check_family_is_given(given.of(Settings), path)
    with opened(given) as (request, session):
        cases = [case for path in paths if (case := registry.saved_case(request, path))]
        variants = {case.vertex: case.trial.variant for case in cases}
        whole = Selection(list(map(Job.of, cases)), request.notes(), request.unchecked(), variants=variants)
        jobs = this_shard(request, whole)
        return conclude(plan_of(request, session, jobs))
