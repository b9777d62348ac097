"""Judges the subjects of a plan. Every front calls this, and shows what it gives."""

import threading
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from vertex_tests.discover.plan import Plan, Prepared, Subject
from vertex_tests.explain.explanation import Precedents, explain
from vertex_tests.options.declaration import flag_of
from vertex_tests.options.groups import History, Reporting, Running, Settings
from vertex_tests.results import outputs
from vertex_tests.results.baselines import baseline
from vertex_tests.results.baselines.baseline import Baseline
from vertex_tests.results.baselines.cycle_changes import Changes
from vertex_tests.results.baselines.known import Known
from vertex_tests.results.expected_failures import Rules
from vertex_tests.results.report import Report
from vertex_tests.results.tally import Tally
from vertex_tests.results.verdict import Status, Verdict, class_of
from vertex_tests.run import saved
from vertex_tests.run.pool import shared_out
from vertex_tests.run.schedule import Event
from vertex_tests.run.session import Session
from vertex_tests.runner import memory, timing
from vertex_tests.runner.verdicts import deny_values, findings_of, verdict_of
from vertex_tests.spec.reasons import HeldAgainst, Reason, Uncompared, Untestable
from vertex_tests.spec.request import fixing_cases
from vertex_tests.twins.inference import is_its_own_standard
from vertices.errors import OurFault, TimedOut, Unrunnable, UsageError

STOPPED = "all that would have followed the first failure (--fail-fast)"
MANY, IN_A_GROUP = 64, 16  # subjects: in a larger run, so many variants of a class share their explanations

_WHEN_ALIKE = {HeldAgainst.TWIN: Uncompared.SAME_CODE, HeldAgainst.REVISION: Uncompared.UNCHANGED}


class Listener:
    """Hears of a run as it goes, one call at a time. This one does nothing."""

    def case_done(self, name: str, event: Event) -> None:
        pass

    def cases_done(self, verdict: Verdict, tally: Tally | None) -> None:
        """Its failures are not explained yet. There is no tally if nothing was run."""

    def verdict_done(self, verdict: Verdict) -> None:
        pass


class _Ran(NamedTuple):
    subject: Subject
    prepared: Prepared
    tally: Tally
    rules: Rules


class Runner:
    def __init__(self, plan: Plan, processes: int | None = None, *, explains: bool = True) -> None:
        given, history = plan.given, plan.given.of(History)
        self._plan, self._explains, self._fails_fast = plan, explains, given.of(Running).fail_fast
        self._processes = 1 if given.of(Settings).debug else processes or given.of(Running).processes
        if (history.baseline or history.save_baseline) and (fixing := fixing_cases(given)):
            raise UsageError(f"a baseline has sizes of its own, so it leaves no use for {flag_of(fixing[0])}")
        self._baseline = Baseline.load(history.baseline) if history.baseline else None
        self._counts_cycles = plan.is_a_library or bool(
            given.values.keys() & {"json", "html", "baseline", "save_baseline"}
        )
        self._lock = threading.Lock()
        self.subjects = [
            *plan.subjects,
            *(Subject(name, given, Rules(), why) for name, why in self._lost(self._baseline)),
        ]
        renewed = Baseline.to_be_renewed(history.save_baseline) if history.save_baseline else None
        plan.preface.lost = {name: why.reason is Reason.GONE for name, why in self._lost(renewed) if plan.is_a_library}
        self._positions = {subject: position for position, subject in enumerate(self.subjects)}

    def run(self, listeners: Sequence[Listener] = (), subjects: Sequence[Subject] | None = None) -> Report:
        """All the subjects, or these."""
        self._listeners, self._report = listeners, Report(self._plan.preface)
        due = [each for each in (self.subjects if subjects is None else subjects) if not self._is_settled(each)]
        if self._plan.is_a_library:
            self._judge_each_alone(due)
        elif due:
            self._judge(due, self._processes, Precedents(shares=len(due) > MANY))
        self._report.extras = self._plan.extras
        outputs.check(self._plan.given, self._plan.files_read())
        return self._report

    def _lost(self, baseline: Baseline | None) -> Iterator[tuple[str, Untestable]]:
        """Its vertices that this run should have had. Only the first shard speaks of them."""
        if not baseline or (self._plan.given.of(Reporting).shard or (1, 1))[0] != 1:
            return
        for name, entry in sorted(baseline.vertices.items()):
            why = self._plan.why_lost(name, baseline.file_of(name))
            if why and (entry["status"] != Status.UNTESTED or baseline is not self._baseline):
                yield name, why

    def _is_settled(self, subject: Subject) -> bool:
        """Without a run: it cannot be tested, or its verdict is remembered."""
        if isinstance(subject.prepare, Untestable):
            verdict = replace(Verdict.untested(subject.name, subject.prepare), remembered=subject.is_remembered)
        elif recalled := self._recalled(subject):
            verdict = recalled
        else:
            return False
        self._settle(subject, verdict)
        return True

    def _recalled(self, subject: Subject) -> Verdict | None:
        """A failure is run again, unless the baseline knows all of it."""
        verdict = memory.recall(self._plan.store, subject)
        if verdict and verdict.status is Status.XFAILED and subject.rules.wants_every_case and not verdict.findings:
            return None
        if verdict and verdict.findings and self._baseline:
            verdict = self._baseline.accepted(verdict)
        elif verdict and verdict.has_faults:
            return None
        return verdict if verdict and not self._compared(subject, verdict).fails else None

    def _judge_each_alone(self, subjects: Sequence[Subject]) -> None:
        """The groups follow from the plan alone, so the explanations are the same with any number of processes."""
        lots, size = defaultdict[Settings, list[list[Subject]]](list), IN_A_GROUP if len(self.subjects) > MANY else 1
        for subject in subjects:
            groups = lots[subject.given.of(Settings)]
            if not groups or len(groups[-1]) == size or class_of(groups[-1][0].name) != class_of(subject.name):
                groups.append([])
            groups[-1].append(subject)
        for has_stopped in shared_out(list(lots.values()), self._judge_in_turn, self._processes):
            if has_stopped:
                break

    def _judge_in_turn(self, group: Sequence[Subject]) -> bool:
        precedents = Precedents(shares=True)
        return any(self._judge([each], 1, precedents) for each in group)

    def _judge(self, subjects: Sequence[Subject], processes: int, precedents: Precedents) -> bool:
        """They share a session. Returns whether the run has stopped at a failure."""
        with self._plan.session_for(subjects[0]) as session:
            try:
                ran = self._run_cases(subjects, session, processes)
            except (Unrunnable, Untestable, OurFault) as error:
                if not self._plan.is_a_library:
                    raise
                verdict = Verdict.untested(subjects[0].name, _obstacle(error))
                memory.keep(self._plan.store, subjects[0], verdict, session)
                self._settle(subjects[0], verdict)
                return False
            verdicts = [self._conclude(each, session, precedents) for each in ran]
        has_stopped = self._fails_fast and any(each.fails for each in verdicts)
        if has_stopped and STOPPED not in self._report.preface.unchecked:
            self._report.preface.unchecked.append(STOPPED)
            self._report.preface.waivers.clear()
        return has_stopped

    def _run_cases(self, subjects: Sequence[Subject], session: Session, processes: int) -> list[_Ran]:
        prepared = [each.prepare(session) for each in subjects if not isinstance(each.prepare, Untestable)]
        jobs, ran = [each.job for each in prepared], []
        session.rules = rules = replace(subjects[0].rules, known=self._known(subjects, prepared))
        if self._plan.drive:
            events = self._plan.drive(session, jobs)
        else:  # only the JSON report needs to hear of each pass
            events = session.run(jobs, processes, lists_passes=bool(self._plan.given.of(Reporting).json))
        for index, tally in self._tallies(subjects, prepared, events, rules):
            ran.append(_Ran(subjects[index], prepared[index], tally, rules))
            with self._lock:
                self._report.add_cases(self._positions[subjects[index]], tally.entries())
                for listener in self._listeners:
                    listener.cases_done(self._verdict(ran[-1]), tally)
        return ran

    def _known(self, subjects: Sequence[Subject], prepared: Sequence[Prepared]) -> dict[str, Known]:
        if not (self._baseline and self._plan.is_a_matrix):
            return {}
        pairs = zip(subjects, (each.job for each in prepared), strict=True)
        return {job.name: known for subject, job in pairs if (known := self._baseline.known_of(subject.name, job))}

    def _tallies(
        self, subjects: Sequence[Subject], prepared: Sequence[Prepared], events: Iterable[Event], rules: Rules
    ) -> Iterator[tuple[int, Tally]]:
        """In the jobs' order, however their events arrive."""
        tallies, finished, due = dict[int, Tally](), set[int](), 0
        for event in events:
            job, subject = event.job, subjects[event.job]
            if job not in tallies:
                tallies[job] = Tally(subject.name, prepared[job].request, rules)
            tallies[job].add(event.case, event.outcome)
            if not event.case:
                finished.add(job)
            with self._lock:
                for listener in self._listeners:
                    listener.case_done(subject.name, event)
            if self._fails_fast and tallies[job].statuses["failed"]:
                break
            while due in finished:
                yield due, tallies.pop(due)
                due += 1
        yield from ((job, each) for job, each in sorted(tallies.items()) if job in finished or each.statuses["failed"])

    def _is_whole(self, prepared: Prepared) -> bool:
        return self._plan.is_a_matrix and not prepared.request.fixes_cases

    def _verdict(self, ran: _Ran) -> Verdict:
        return verdict_of(ran.tally, ran.prepared, ran.rules, is_whole=self._is_whole(ran.prepared))

    def _conclude(self, ran: _Ran, session: Session, precedents: Precedents) -> Verdict:
        subject, prepared, tally, rules = ran
        if self._explains:
            explain(tally.blocks, prepared.job, prepared.request, session, precedents)
        verdict = self._verdict(ran)
        if rules.wants_every_case and not verdict.is_partial:
            verdict.findings = findings_of(tally, prepared, rules)
        if verdict.values and verdict.by in _WHEN_ALIKE and prepared.variant and not tally.has_stopped:
            lines = [(file, line) for file, line, _, has_run in verdict.coverage if has_run]
            if session.ask(partial(is_its_own_standard, prepared.variant.name, verdict.by, lines)):
                deny_values(verdict, _WHEN_ALIKE[verdict.by])
        if directory := session.settings.save_failures:
            verdict.saved = list(map(str, saved.save(tally.blocks, directory)))
        is_timed = self._counts_cycles and self._is_whole(prepared) and verdict.status is not Status.UNTESTED
        if is_timed and prepared.variant and not tally.has_stopped and (verdict.findings or not verdict.failures):
            sizes = self._baseline.sizes_of(subject.name) if self._baseline else ()
            verdict.cycles, verdict.issued = timing.of(prepared.variant, session, sizes)
            if then := session.settings.earlier:
                changes = Changes.between(timing.of_the_revision(prepared.variant, session), verdict.cycles)
                verdict.notes += [f"since {then.revision}, {verdict.vertex} is {each}" for each in changes.words()]
        memory.keep(self._plan.store, subject, verdict, session, has_stopped=tally.has_stopped)
        return self._add(subject, verdict)

    def _compared(self, subject: Subject, verdict: Verdict) -> Verdict:
        record = baseline.record_of(verdict) if self._plan.is_a_matrix and not verdict.is_partial else {}
        verdict = replace(verdict, file=subject.file, record=record)
        if not (self._baseline and self._plan.is_a_matrix):
            return verdict
        return self._baseline.compared(verdict, subject.given.of(Settings).cycle_threshold or 0)

    def _settle(self, subject: Subject, verdict: Verdict) -> None:
        with self._lock:
            for listener in self._listeners:
                listener.cases_done(verdict, None)
        self._add(subject, verdict)

    def _add(self, subject: Subject, verdict: Verdict) -> Verdict:
        verdict = self._compared(subject, verdict)
        with self._lock:
            self._report.add(self._positions[subject], verdict)
            for listener in self._listeners:
                listener.verdict_done(verdict)
        return verdict


def _obstacle(error: UsageError) -> Untestable:
    if isinstance(error, Untestable):
        return error
    return Untestable(str(error), Reason.TIMED_OUT if isinstance(error, TimedOut) else Reason.CANNOT_RUN)
