"""Which verdicts are remembered, and under what key."""

from dataclasses import replace
from weakref import WeakKeyDictionary

from vertex_tests.discover.plan import Subject
from vertex_tests.options.groups import Cases, Seeding, Settings
from vertex_tests.results.verdict import Verdict
from vertex_tests.run.session import Session
from vertex_tests.run.store import Store
from vertex_tests.spec.reasons import Reason

_MAY_PASS_BY_ITSELF = (Reason.TIMED_OUT, Reason.STOPPED, Reason.DOES_NOT_BUILD, Reason.CANNOT_RUN)
_has_current_files = WeakKeyDictionary[Session, bool]()  # it has loaded them as the store first saw them


def recall(store: Store | None, subject: Subject) -> Verdict | None:
    key = _key(subject)
    stored = store.recall(key) if store and key else None
    return replace(stored, remembered=True, saved=[]) if stored else None


def keep(
    store: Store | None, subject: Subject, verdict: Verdict, session: Session, *, has_stopped: bool = False
) -> None:
    """Only if all that it depends on is known, and was not changed during the run."""
    if not (store and (key := _key(subject))):
        return
    reading = session.reading
    if session not in _has_current_files:
        _has_current_files[session] = store.is_current(reading.paths)
    is_known = (
        _has_current_files[session] and reading.is_complete and not any(each.has_changed() for each in reading.data)
    )
    is_for_a_baseline = verdict.findings and not has_stopped  # as it has after a hang that the clock has ended
    if is_known and (is_for_a_baseline or not verdict.has_faults) and verdict.reason not in _MAY_PASS_BY_ITSELF:
        store.keep(key, verdict, [entry.path for entry in reading.data])
    else:
        store.forget(key)


def _key(subject: Subject) -> object:
    """None for a run that is asked for more than its verdict."""
    given = subject.given
    settings = given.of(Settings)
    shows_more = (
        settings.print_buffers or settings.report or settings.cycles or settings.debug or settings.compare_cycles
    )
    if subject.basis is None or shows_more:
        return None
    rules = [(each.text, each.reason) for each in subject.rules.rules if each.names(subject.name)]
    return "verdict", subject.name, subject.basis, settings.for_judging(), given.of(Seeding), given.of(Cases), rules
