"""`vertex-test fuzz`: random cases for each selected variant."""

import secrets
from collections.abc import Iterator
from dataclasses import replace

from vertex_tests.discover import registry
from vertex_tests.fronts.cli.run import conclude, opened, this_shard
from vertex_tests.fronts.commands import Fuzzing, Running
from vertex_tests.fronts.fuzzing import fuzz
from vertex_tests.options.declaration import Options
from vertex_tests.options.groups import Seeding
from vertex_tests.results.expected_failures import Rules
from vertex_tests.run import selection
from vertex_tests.run.schedule import Event

EXAMPLES_IN_ALL = 2000  # by default, shared among the variants
FEWEST_EXAMPLES, MOST_EXAMPLES = 15, 500


def main(given: Options) -> int:
    with opened(given) as (request, session):
        subjects = this_shard(request, selection.subjects(request, registry.willing(request, given.only)))
        share = EXAMPLES_IN_ALL // max(len(subjects.items), 1)
        examples = given.of(Fuzzing).max_examples or min(max(share, FEWEST_EXAMPLES), MOST_EXAMPLES)
        seed = request.seed if given.among(Seeding) else secrets.randbelow(10**6) + 1
        notes = [*subjects.notes, f"fuzzing with --max-examples {examples} --random-seed {seed}"]
        if given.of(Running).jobs:
            notes.append("-j has no effect: Hypothesis draws each case after the last; to use more cores, see --shard")

        def events() -> Iterator[Event]:
            for index, subject in enumerate(subjects.items):
                for case, outcome in fuzz(subject, session, Rules.of(given), examples, seed):
                    yield Event(index, case, outcome)
                yield Event(index, None, None)
                if session.has_stopped:
                    return

        return conclude(request, session, replace(subjects, notes=notes), events())
