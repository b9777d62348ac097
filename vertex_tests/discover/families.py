"""Plans the run of some families: the built-in ones, or those that the user's files declare."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from vertex_tests.discover import registry
from vertex_tests.discover.plan import Plan, Prepared, Subject
from vertex_tests.discover.revisions import with_earlier_files
from vertex_tests.options.declaration import Options
from vertex_tests.options.groups import Names, Reporting, Settings
from vertex_tests.results import outputs
from vertex_tests.results.expected_failures import Rules
from vertex_tests.results.report import Preface
from vertex_tests.results.views.ticker import Ticker
from vertex_tests.run import selection
from vertex_tests.run.selection import Selection
from vertex_tests.run.session import Session
from vertex_tests.spec.family import Family
from vertex_tests.spec.jobs import Job
from vertex_tests.spec.reasons import Untestable
from vertex_tests.spec.references import named_for
from vertex_tests.spec.request import Request
from vertex_tests.spec.variant import Variant
from vertices.errors import NoFamily, UsageError, unknown
from vertices.text import some_of
from vertices.toolchain.reading import Reading

_INFERRING = ("mutate", "fuzz", "replay")


@contextmanager
def opened(given: Options, reading: Reading | None = None) -> Iterator[tuple[Request, Session]]:
    """Loads the user's files, once all that the run will write is known to be writable."""
    given = with_earlier_files(given)
    settings = given.of(Settings)
    outputs.prepare(given)
    with loading([] if settings.debug else [*settings.family, *settings.codelets]):
        session = _session(given, reading)
    with session:
        settings = session.settings
        outputs.check(given, session.reading.own_files)
        session.load_families_here()
        is_bare = not (given.command or settings.family or settings.codelets or given.among(Names))
        request = Request(given, settings, session.inventory, brief=is_bare)
        if not given.only:
            session.infer_families(request)
        check_references(request, session.inventory.with_class, is_whole=True)
        selection.check_names(request, [*registry.families(request, given.only), *registry.built_in(given.only)])
        yield request, session


def check_references(request: Request, classes: Sequence[str], *, is_whole: bool) -> None:
    """A run of only some classes cannot tell whether a reference is for one of the others."""
    is_whole &= not request.names.vertex and request.given.command != "replay"
    for vertex, reference in request.inventory.references.items() if is_whole else ():
        if not any(named_for(name, [vertex]) or name == vertex.partition("<")[0] for name in classes):
            hint = unknown("class", vertex, classes) if classes else "name its C++ file too"
            raise UsageError(f"{reference} matches no class: {hint}")


def loading(paths: Sequence[str]) -> AbstractContextManager[None]:
    names = some_of([Path(each).name for each in paths], 5)
    return Ticker(lambda: f"compiling and loading {names}") if paths else nullcontext()


def this_shard(request: Request, whole: Selection[selection.Item]) -> Selection[selection.Item]:
    if not (whole.items or whole.untestable):
        raise selection.nothing_selected(request)
    return whole.share(request.given.of(Reporting).shard)


def matrix_plan(request: Request, session: Session, families: Sequence[Family], jobs: Selection[Job]) -> Plan:
    """Whose verdicts a baseline can hold."""
    inventory = request.inventory
    offered = {name for family in families for name in family}

    def why_lost(name: str, file: str) -> Untestable | None:
        is_lost = name in offered and request.is_named(name) and name not in (inventory.defined or offered)
        return Untestable("the files that were given lack it") if is_lost else None

    return plan_of(request, session, jobs, is_a_matrix=not request.brief, why_lost=why_lost)


def plan_of(request: Request, session: Session, jobs: Selection[Job], **traits: Any) -> Plan:
    """`traits` are further fields of the plan."""
    given, rules = request.given, Rules.of(request.given)
    subjects = []
    for job in jobs.items:
        variant = jobs.variants.get(job.name)
        subjects.append(
            Subject(job.name, given, rules, partial(_prepared, job, request, variant), _basis(variant, session))
        )
    subjects += [Subject(name, given, rules, why) for name, why in jobs.untestable.items()]
    waivers = rules.to_be_met([each.name for each in subjects], jobs.elsewhere)
    preface = Preface(list(jobs.notes), list(jobs.unchecked), list(jobs.undefined), waivers)
    return Plan(
        given, subjects, lambda subject: nullcontext(session), lambda: session.reading.own_files, preface, **traits
    )


def _basis(variant: Variant | None, session: Session) -> object:
    """None for a job that depends on more than its own kernel, its family, and the data that the files have read."""
    inventory = session.inventory
    traits = (inventory.defined or {}).get(variant.name) if variant else None
    if not (variant and traits and traits.digest) or variant.operation or variant.has_a_standard:
        return None
    return traits.digest, inventory.family_digests.get(variant.name), sorted(each.path for each in session.reading.data)


def _prepared(job: Job, request: Request, variant: Variant | None, session: Session) -> Prepared:
    return Prepared(job, request, variant)


def _session(given: Options, reading: Reading | None) -> Session:
    """The tools that take up where a run has left off infer what that run may have."""
    try:
        return Session(given.of(Settings), reading=reading)
    except NoFamily:
        if given.command not in _INFERRING or given.only:
            raise
        session = Session(replace(given.of(Settings), infer=True), reading=reading)
        if session.inventory.without_family:
            return session
        session.close()
        raise
