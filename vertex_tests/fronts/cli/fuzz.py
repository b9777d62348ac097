"""`vertex-test fuzz`: random cases for each selected variant."""

import secrets
from dataclasses import replace

from vertex_tests.discover import registry
from vertex_tests.discover.families import opened, this_shard
from vertex_tests.fronts import fuzzing
from vertex_tests.fronts.cli.run import conclude
from vertex_tests.fronts.commands import Fuzzing
from vertex_tests.options.declaration import Options
from vertex_tests.options.groups import Running, Seeding
from vertex_tests.run import selection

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
        return conclude(fuzzing.plan(request, session, replace(subjects, notes=notes), examples, seed))
