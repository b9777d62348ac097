"""`vertex-test replay`: saved cases, without pytest."""

from argparse import Namespace
from functools import partial
from pathlib import Path

from vertex_tests.fronts import registry
from vertex_tests.fronts.cli.run import conclude, open_session, processes
from vertex_tests.run.saved import SUFFIX
from vertex_tests.spec.cases import Job
from vertex_tests.spec.request import Request
from vertices.errors import UsageError


def main(options: Namespace) -> int:
    if not options.saved:
        raise UsageError("name the saved cases, or their directory, with --saved")
    places = map(Path, options.saved)
    paths = [path for place in places for path in (sorted(place.rglob(f"*{SUFFIX}")) if place.is_dir() else [place])]
    if not paths:
        raise UsageError(f"there is no *{SUFFIX} file in {', '.join(options.saved)}")
    with open_session(options) as session:
        request = Request(options, session.settings, session.inventory)
        request.check_names(registry.names(request))
        cases = [case for path in paths if (case := registry.saved_case(request, path))]
        if not cases:
            raise registry.nothing_selected(request)
        jobs = request.share([Job(case.vertex, partial(list, [case])) for case in cases])
        return conclude(request, session, [job.name for job in jobs], session.run(jobs, processes(options)))
