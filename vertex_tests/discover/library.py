"""A library under test: its vertices, and a verdict for each, remembered or found afresh."""

import zlib
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from os.path import isdir, join
from typing import NamedTuple

from vertex_tests.discover.roster import Roster, Vertex
from vertex_tests.discover.settings_file import Config
from vertex_tests.discover.sources import Sources
from vertex_tests.explain.explanation import explain
from vertex_tests.generate.flags import matrix_jobs
from vertex_tests.options.declaration import Options
from vertex_tests.options.groups import Auto, Cases, Names, Reporting, Settings
from vertex_tests.results.baseline import Baseline
from vertex_tests.results.expected_failures import Rules
from vertex_tests.results.ledger import Row
from vertex_tests.results.report import Digest, counted
from vertex_tests.results.tally import Tally
from vertex_tests.run import saved, timing
from vertex_tests.run.pool import Sessions, shared_out
from vertex_tests.run.session import Session
from vertex_tests.run.store import Store
from vertex_tests.spec.reasons import NotCompared, Untestable
from vertex_tests.spec.request import Choice, Inventory, Request
from vertex_tests.spec.variant import Variant
from vertex_tests.twins.inference import unreached
from vertices.errors import Unrunnable, UsageError, unknown
from vertices.machine.devices import device_named

FEWEST_CASES = 20


class Verdict(NamedTuple):
    row: Row  # before any comparison with a baseline
    entries: bytes = b""  # its cases, as compressed lines of JSON
    printed: str = ""

    def cases(self) -> list[str]:
        return zlib.decompress(self.entries).decode().splitlines() if self.entries else []


@dataclass
class _Families:
    variants: Mapping[str, Variant]
    stamp: str = ""
    paths: Sequence[str] = ()
    are_known: bool = True  # all that they depend on is


class Library:
    def __init__(
        self, config: Config, built_in: Mapping[str, Variant], processes: int, *, fails_fast: bool = False
    ) -> None:
        given, self._built_in, self._fails_fast = config.given, built_in, fails_fast
        paths = [each for each in given.values["codelets"] if not each.lower().endswith(".py")]
        near = [each for path in paths for each in (path, join(path, "include")) if isdir(each) and len(paths) < 20]
        own = {
            "family": [
                *given.values.get("family", ()),
                *(each for each in given.values["codelets"] if each not in paths),
            ],
            "include_dir": list(dict.fromkeys([*given.values.get("include_dir", ()), *near])),
        }
        self.config = config = replace(config, given=replace(given, values={**given.values, **own, "infer": True}))
        self.settings, options = config.given.of(Settings), config.given.of(Auto)
        device_named(self.settings.device_type)
        self.rules = Rules.of(
            replace(
                given,
                values={
                    "xfail": [
                        *given.values.get("xfail", ()),
                        *(rule for table in config.tables for rule in table.xfail),
                    ]
                },
            )
        )
        if (options.baseline or options.save_baseline) and (fixing := given.among(Cases)):
            raise UsageError(f"a baseline has sizes of its own, so it leaves no use for {next(iter(fixing))}")
        self.baseline = Baseline.load(options.baseline) if options.baseline else None
        self._threads, self.memory = 1 if self.settings.debug else processes, Store(is_fresh=options.fresh)
        self._families = self._load_families()
        self._sessions = Sessions(self._threads, self._families.variants)
        self.sources = Sources(paths, self.settings, self.memory)
        self.roster = Roster(self.sources, self.settings, self._families.stamp, self.memory, self._sessions)
        self._paths, self._current = paths, dict[Session, bool]()

    def vertices(self) -> list[Vertex]:
        """All of them. Refuses a table, a rule or a name that is of none."""
        if not (found := self.roster.vertices(self._threads)):
            raise UsageError(
                f"there is no vertex in {', '.join(self._paths) or 'the files'}: "
                "no class, and no symbol that starts with __runCodelet_"
            )
        self.config.check_matches(names := [each.name for each in found])
        for rule in (each for each in self.rules.rules if not any(map(each.names, names))):
            raise UsageError(f"--xfail {rule.text!r} names no vertex")
        chosen = self.config.given.of(Names)
        if chosen.vertex and chosen.vertexRE:
            raise UsageError("give either --vertex or --vertexRE, not both")
        for wanted in chosen.vertex:
            request = Request(Options({"vertex": [wanted]}), self.settings, Inventory())
            if not any(request.is_named(each.name) or each.variant == wanted for each in found):
                raise unknown("vertex", wanted, names)
        return found

    def is_selected(self, name: str) -> bool:
        request = Request(self.config.given, self.settings, Inventory())
        return request.is_named(name) or name.partition(" ")[0] in request.names.vertex

    def verdicts(self, vertices: Sequence[Vertex]) -> Iterator[Verdict]:
        lots = defaultdict[Settings, list[Vertex]](list)
        for vertex in vertices:
            if row := self._known(vertex):
                yield Verdict(row)
            else:
                lots[self._given(vertex).of(Settings)].append(vertex)
        yield from shared_out(list(lots.values()), self._judged, self._threads)

    def compared(self, row: Row) -> Row:
        threshold = self.config.given_for(row.vertex).values.get("cycle_threshold", 0)
        return self.baseline.compared(row, threshold) if self.baseline else row

    def close(self) -> None:
        self._sessions.close()

    def _load_families(self) -> _Families:
        if not self.settings.family:
            return _Families({})
        with Session(Settings(family=self.settings.family, timeout=self.settings.timeout)) as session:
            session.load_families_here()
            paths = sorted(session.reading.paths)
            return _Families(session.inventory.variants, self.memory.stamp(paths), paths, session.reading.is_complete)

    def _given(self, vertex: Vertex) -> Options:
        given = self.config.given_for(vertex.name)
        return replace(given, values={**given.values, "codelets": list(vertex.files), "vertex": [], "vertexRE": None})

    def _key(self, vertex: Vertex) -> object:
        """None for a run that is asked for more than its verdict."""
        given = self._given(vertex)
        settings, rules = (
            given.of(Settings),
            [each.text for each in Rules.of(given).rules if each.names(vertex.variant)],
        )
        if (
            given.among(Cases)
            or settings.print_buffers
            or settings.report
            or settings.cycles
            or settings.debug
            or settings.compare_cycles
        ):
            return None
        judging = replace(settings, codelets=(), family=(), coverage=None, save_failures=None, cycle_threshold=0)
        return "verdict", vertex.name, vertex.stamps, judging, given.values.get("random_seed", 1), rules

    def _known(self, vertex: Vertex) -> Row | None:
        if not vertex.variant:
            return Row(vertex.name, "untested", why=vertex.why_not, remembered=vertex.is_remembered)
        if not ((key := self._key(vertex)) and (stored := self.memory.recall(key))):
            return None
        row = self._with_reasons(Row(**stored | {"digest": Digest(**stored["digest"]), "remembered": True}))
        return None if self.compared(row).fails else row

    def _with_reasons(self, row: Row) -> Row:
        waivers = [
            each for each in self.config.tables_for(row.vertex) if not set(each.xfail).isdisjoint(row.digest.met_rules)
        ]
        kinds = ", ".join(dict.fromkeys(rule.rpartition(":")[2] for rule in row.digest.met_rules))
        why = f"{kinds}: {'; '.join(dict.fromkeys(each.reason for each in waivers)) or 'expected by --xfail'}"
        return replace(row, why=why) if row.status == "xfailed" else row

    def _judged(self, vertex: Vertex) -> Verdict:
        given, key = self._given(vertex), self._key(vertex)
        with self._sessions.lent(given.of(Settings)) as session:
            if session not in self._current:
                self._current[session] = self.memory.is_current(session.reading.paths)
            try:
                verdict = self._run(vertex, given, session)
            except (Unrunnable, Untestable) as error:
                verdict = Verdict(Row(vertex.name, "untested", why=" ".join(str(error).split())))
            data = session.reading.data if vertex.by == "family" else []
            is_known = (session.reading.is_complete and self._families.are_known) or vertex.by == "twin"
            is_sound = self._current[session] and is_known and not any(entry.has_changed() for entry in data)
        if key and is_sound and verdict.row.status != "failed" and "--timeout" not in verdict.row.why:
            self.memory.keep(key, asdict(verdict.row), [entry.path for entry in data])
        elif key:
            self.memory.forget(key)
        return verdict._replace(row=self._with_reasons(verdict.row))

    def _run(self, vertex: Vertex, given: Options, session: Session) -> Verdict:
        inventory, name = session.inventory, vertex.variant
        request, traits = Request(given, session.settings, inventory), (inventory.defined or {}).get(name)
        if not traits or traits.refusal:
            raise Unrunnable(traits.refusal if traits else "its files do not define it under its own settings")
        variant = (
            session.infer(name, request)
            if name in inventory.without_family
            else inventory.variants.get(name) or self._built_in[name]
        )
        (job,), notes = matrix_jobs(request, Choice([variant]))
        session.rules, tally = replace(Rules.of(given), fails_fast=self._fails_fast), Tally(vertex.name, request)
        for _, case, outcome in session.run([job], lists_passes=bool(given.of(Reporting).json)):
            tally.add(case, outcome)
        explain(tally.blocks, request, session)
        tally.unchecked = dict.fromkeys(
            [*inventory.unchecked, *traits.unchecked, *unreached(variant), *tally.unchecked]
        )
        status, why = _status(tally, request)
        row = Row(vertex.name, status, vertex.by if status != "untested" else None, why, digest=Digest.of(tally))
        row.notes, row.failures, row.described = (
            [*notes, *variant.notes],
            tally.failure_entries(),
            tally.failure_reports(),
        )
        if directory := session.settings.save_failures:
            row.notes += [f"saved {path}" for path in saved.save(tally.blocks, directory)]
        if row.status in ("passed", "xfailed") and not request.fixes_cases:
            row.cycles, row.issued = session.ask(partial(timing.timed, variant))
        return Verdict(row, zlib.compress("".join(tally.entries()).encode(), 1), "".join(tally.printed()))


def _status(tally: Tally, request: Request) -> tuple[str, str]:
    statuses, judged = tally.statuses, tally.statuses["passed"] + tally.statuses["xfailed"]
    if statuses["failed"]:
        first = tally.blocks[0].entry("")
        where = f" at {first['source']}" * bool(first["source"]) + f", when {first['when']}" * bool(first["when"])
        return "failed", ", ".join(first["kinds"]) + where
    if judged < (1 if request.fixes_cases or statuses["xfailed"] else FEWEST_CASES):
        return "untested", "; ".join(
            [f"too few cases are legal: {counted(judged, 'case')}", *list(tally.unchecked)[-1:] * request.fixes_cases]
        )
    if statuses["xfailed"]:
        return "xfailed", ""
    if tally.elements and tally.unconstrained == tally.elements and not request.fixes_cases:
        return "untested", "every result may be anything, because it is NaN or its bound is too wide"
    reasons = [each.partition(": ")[2] for each in tally.unchecked if isinstance(each, NotCompared)]
    reasons += ["--ignore-data is given"] * request.settings.ignore_data
    return "passed", f"its values are not compared: {reasons[0]}" if reasons else ""
