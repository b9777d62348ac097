"""`vertex-test replay`: saved cases, without pytest."""

from pathlib import Path

from vertex_tests.discover import registry
from vertex_tests.fronts.cli.run import conclude, opened, this_shard
from vertex_tests.fronts.commands import Replaying, Running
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
        jobs = this_shard(request, Selection(list(map(Job.of, cases)), request.notes(), request.unchecked()))
        return conclude(request, session, jobs, session.run(jobs.items, given.of(Running).processes))
