"""`vertex-test fuzz`: random cases for each selected variant."""

import secrets
from argparse import Namespace
from collections.abc import Iterator

from vertex_tests.fronts import registry
from vertex_tests.fronts.cli.run import conclude, open_session
from vertex_tests.fronts.fuzzing import fuzz
from vertex_tests.run.session import Event
from vertex_tests.spec.request import Request

EXAMPLES_IN_ALL = 2000  # by default, shared among the variants
FEWEST_EXAMPLES, MOST_EXAMPLES = 15, 500


def main(options: Namespace) -> int:
    with open_session(options) as session:
        request = Request(options, session.settings, session.inventory)
        variants = request.share(registry.all_subjects(request, options.only))
        share = EXAMPLES_IN_ALL // max(len(variants), 1)
        examples = options.max_examples or min(max(share, FEWEST_EXAMPLES), MOST_EXAMPLES)
        seed = secrets.randbelow(10**6) + 1 if options.random_seed is None else options.random_seed
        if options.jobs:
            request.note("-j has no effect: Hypothesis draws each case after the last; to use more cores, see --shard")
        request.note(f"fuzzing with --max-examples {examples} --random-seed {seed}")

        def events() -> Iterator[Event]:
            for index, variant in enumerate(variants):
                for case, outcome in fuzz(variant, session, request.rules, examples, seed):
                    yield Event(index, case, outcome)
                yield Event(index, None, None)
                if session.has_stopped:
                    return

        return conclude(request, session, [variant.name for variant in variants], events())
