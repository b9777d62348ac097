"""Plans the run of a whole library: each of its vertices, with the files and the settings that it needs."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, closing, contextmanager
from dataclasses import replace
from functools import partial
from os.path import basename, dirname, exists, isdir, join
from pathlib import Path
from typing import NamedTuple

from vertex_tests.discover import registry
from vertex_tests.discover.families import check_references
from vertex_tests.discover.paths import Paths, has_families, has_kernels, names_in_python
from vertex_tests.discover.plan import Plan, Prepared, Subject
from vertex_tests.discover.revisions import Revision
from vertex_tests.discover.roster import Roster, Vertex
from vertex_tests.discover.settings_file import Config
from vertex_tests.discover.sources import Sources
from vertex_tests.generate.flags import matrix_jobs
from vertex_tests.options.declaration import Options
from vertex_tests.options.groups import History, Libraries, Names, Reporting, Revisions, Running, Settings
from vertex_tests.results import outputs
from vertex_tests.results.expected_failures import Rules
from vertex_tests.results.report import Preface
from vertex_tests.results.views.ticker import Ticker
from vertex_tests.run.pool import Pool
from vertex_tests.run.selection import Selection
from vertex_tests.run.session import Session
from vertex_tests.run.store import Store
from vertex_tests.spec.reasons import Reason, Untestable
from vertex_tests.spec.references import named_for
from vertex_tests.spec.request import Choice, Inventory, Request
from vertex_tests.spec.variant import Variant
from vertices.backends.cpp.classes import vertex_of
from vertices.errors import UsageError, unknown
from vertices.machine.devices import device_named
from vertices.text import counted, some_of
from vertices.toolchain.reading import Reading

MOST_SEARCHED = 20  # folders that are named. So many are also searched for headers.
KEPT_LOADED = 8  # files, from their listing to their run. Each takes a process.


class _Families(NamedTuple):
    variants: Mapping[str, Variant]
    references: Mapping[str, str]
    stamp: str = ""  # of what their files have read


@contextmanager
def planned(config: Config, reading: Reading | None = None) -> Iterator[Plan]:
    """`reading` is told of the files and folders that the run depends on, as soon as they are known."""
    reading, values = reading or Reading(), config.given.values
    reading.add_all_data([*values["codelets"], *values.get("family", ())])
    against, excluded = config.given.of(Revisions).against, list(config.given.of(Libraries).exclude)
    revision = Revision.of(against, values["codelets"]) if against else None
    paths = Paths(values["codelets"], [*excluded, str(revision.tree)] if revision else excluded)
    reading.add_all_data(paths.folders)
    config = replace(config, given=_with_families_and_headers(config, paths))
    given = config.given
    device_named(given.of(Settings).device_type)
    outputs.prepare(given)
    threads = 1 if given.of(Settings).debug else given.of(Running).processes
    with closing(Pool(threads, KEPT_LOADED)) as pool:
        library = _Library(config, paths, pool)
        try:
            vertices = library.vertices(threads)
            if revision:
                library.look_back(revision, threads)
        finally:
            reading.add_all_data(library.store.seen)
        yield library.plan(vertices)


def _with_families_and_headers(config: Config, paths: Paths) -> Options:
    """A Python file that is named has families, unless it has just kernels. A folder has headers."""
    values = config.given.values
    python = [each for each in paths.files if each.lower().endswith(".py")]
    families = [each for each in python if (has_families(each) if has_kernels(each) else each in paths.named)]
    roots = [each for each in dict.fromkeys([*values["codelets"], *config.sources]) if isdir(each)]
    folders = [each for root in roots for each in (root, join(root, "include")) if isdir(each)]
    include_dirs = [*values.get("include_dir", ()), *(folders if len(roots) < MOST_SEARCHED else ())]
    return config.given.with_values(
        family=list(dict.fromkeys([*values.get("family", ()), *families])),
        include_dir=list(dict.fromkeys(include_dirs)),
        infer=True,
    )


class _Library:
    def __init__(self, config: Config, paths: Paths, pool: Pool) -> None:
        self._paths, self._host_code = paths, list[str]()
        self._config, self._pool, self._settings = config, pool, config.given.of(Settings)
        self._request = Request(config.given, self._settings, Inventory())
        self.store = Store.in_the_cache(is_fresh=config.given.of(History).fresh)
        self._families = _Families({}, {})
        self._revision: Revision | None = None
        self._earlier: Sequence[Vertex] = ()

    def vertices(self, threads: int) -> list[Vertex]:
        """All of them. Refuses a table, a rule or a name that is of none."""
        self._families, settings = self._loaded_families(), self._settings
        python = [each for each in (*self._paths.files, *settings.family) if each.lower().endswith(".py")]
        with Ticker(lambda: "reading the files"):
            sources = Sources(self._paths, settings, self.store, threads)
        roster = Roster(sources, settings, self._families.stamp, self.store, self._lent)
        with Ticker(lambda: f"compiling and loading {some_of(sorted(roster.loading), 5) or 'the files'}"):
            found = roster.vertices(list(filter(has_kernels, dict.fromkeys(python))), threads)
        self._host_code = roster.without_vertices
        if not found:
            raise UsageError(
                f"there is no vertex in {', '.join(settings.codelets) or 'the files'}: "
                "no class, and no symbol that starts with __runCodelet_"
            )
        is_complete = not any(each.is_broken for each in found)
        is_whole = self._config.is_whole and is_complete  # a file that does not build may have any vertex
        self._check_names([each.name for each in found], is_whole)
        request = replace(self._request, inventory=Inventory(references=dict(self._families.references)))
        check_references(request, [each.variant or each.name for each in found], is_whole=is_whole)
        return found

    def look_back(self, revision: Revision, threads: int) -> None:
        """Lists the vertices as they were."""
        paths = Paths(
            revision.paths(self._settings.codelets), [*map(revision.then, self._config.given.of(Libraries).exclude)]
        )
        settings = replace(self._settings, include_dir=revision.earlier((), self._settings).include_dirs)
        with Ticker(lambda: f"compiling and loading the files of {revision.name}"):
            sources = Sources(paths, settings, self.store, threads)
            roster = Roster(sources, settings, self._families.stamp, self.store, self._lent)
            self._revision, self._earlier = revision, roster.vertices([], threads)

    def plan(self, vertices: Sequence[Vertex]) -> Plan:
        given, names = self._config.given, dict.fromkeys(each.name for each in vertices)
        if not (named := [each for each in vertices if _is_selected(self._request, each.name)]):
            raise UsageError(f"nothing is selected; the vertices: {some_of(list(names), 4)}")
        chosen = Selection(named).share(given.of(Reporting).shard).items
        due = dict.fromkeys(each.name for each in chosen)
        waivers = Rules.of(given, self._config.waivers() if self._config.is_whole else ()).to_be_met(
            due, names.keys() - due.keys()
        )
        notes = [*self._request.notes(), *self._notes_on_files()]
        return Plan(
            given,
            [replace(self._subject(each), file=each.file) for each in chosen],
            lambda subject: self._lent(subject.given.of(Settings)),
            lambda: [path for path, content in self.store.seen.items() if content],
            Preface(
                notes,
                self._request.unchecked(),
                waivers=waivers,
                host_code=self._host_code,
                is_partial=len(due) < len(names),
            ),
            is_a_library=True,
            is_a_matrix=True,
            store=self.store,
            why_lost=lambda name, file: None if name in names else self._why_lost(name, file, vertices),
        )

    def _why_lost(self, name: str, file: str, vertices: Sequence[Vertex]) -> Untestable | None:
        if not (_is_selected(self._request, name) and self._should_have(file)):
            return None
        if any(each.is_broken and file in (each.file, "") for each in vertices):
            return Untestable("its file does not build", Reason.DOES_NOT_BUILD)
        if file and file not in self._paths.files and exists(file):
            return None  # it is excluded
        return Untestable("the sources lack it", Reason.GONE)

    def _should_have(self, file: str) -> bool:
        """A baseline of version 1 names no files. A shell's glob names none that has been deleted."""
        paths = self._settings.codelets
        if not file:
            return self._config.is_whole and (bool(self._config.path) or any(map(isdir, paths)))
        is_deleted = not exists(file) and dirname(file) in map(dirname, paths)
        return is_deleted or any(map(Path(file).is_relative_to, paths))

    def _notes_on_files(self) -> Iterator[str]:
        if names := list(map(basename, self._host_code)):
            yield f"{counted(len(names), 'file')} of host code, or with no vertex: {some_of(names, 4)}"
        python = (each for each in self._paths.files if each.lower().endswith(".py"))
        unnamed = (each for each in python if each not in self._settings.family and has_families(each))
        if names := [basename(each) for each in unnamed if "vertex_tests" in names_in_python(each)]:
            yield f"a file of families or references is used only if you name it: {some_of(names, 4)}"
        if names := list(map(basename, self._paths.excluded)):
            yield f"excluded: {some_of(names, 4)}"

    def _check_names(self, names: Sequence[str], is_whole: bool) -> None:
        if is_whole:
            self._config.check_matches(names)
        for rule in Rules.of(self._config.given).rules:
            if is_whole and not any(map(rule.names, names)):
                raise UsageError(f"--xfail {rule.text!r} names no vertex")
        chosen = self._config.given.of(Names)
        if chosen.vertex and chosen.vertexRE:
            raise UsageError("give either --vertex or --vertexRE, not both")
        used = {word for name in names for word in (name.partition(" (")[0], *self._request.words_for(name))}
        if strange := [each for each in chosen.vertex if each not in used]:
            raise unknown("vertex", strange[0], names)

    def _loaded_families(self) -> _Families:
        if not self._settings.family:
            return _Families({}, {})
        reading = Reading()
        try:
            with Session(
                Settings(family=self._settings.family, timeout=self._settings.timeout), reading=reading
            ) as session:
                session.load_families_here()
        finally:
            stamp = self.store.stamp(reading.paths)
        return _Families(session.inventory.variants, session.inventory.references, stamp)

    def _lent(self, settings: Settings, reading: Reading | None = None) -> AbstractContextManager[Session]:
        def start() -> Session:
            session = Session(settings, reading=reading)
            session.adopt({} if session.bench else self._families.variants)
            return session

        return self._pool.lent(settings, start)

    def _subject(self, vertex: Vertex) -> Subject:
        given = self._config.given_for(vertex.name).with_values(codelets=list(vertex.files), vertex=[], vertexRE=None)
        rules = Rules.of(given, self._config.waivers_for(vertex.name))
        if vertex.obstacle:
            return Subject(vertex.name, given, rules, vertex.obstacle, is_remembered=vertex.is_remembered)
        # A user's Python can read anything, so what it has judged is not remembered.
        has_python = vertex.variant in self._families.variants or named_for(vertex.variant, self._families.references)
        basis = None if has_python else vertex.stamps or None
        if self._revision:
            before = self._as_it_was(vertex, self._revision)
            if before and before.is_broken:
                why = f"at {self._revision.name} it does not build: {before.obstacle}"
                return Subject(vertex.name, given, rules, Untestable(why, Reason.DOES_NOT_BUILD))
            given = given.with_values(earlier=self._revision.earlier(before.files if before else (), self._settings))
            basis = basis and (*basis, *(before.stamps if before else ()))
        return Subject(vertex.name, given, rules, partial(_prepared, vertex.variant, given, self.store), basis)

    def _as_it_was(self, vertex: Vertex, revision: Revision) -> Vertex | None:
        """Among namesakes, that of its own file. A file that did not build has rows for whole classes, or just one."""
        file, names = revision.then(vertex.file), (vertex_of(vertex.variant), basename(vertex.file))
        same = [each for each in self._earlier if each.variant == vertex.variant]
        same += [each for each in self._earlier if each.obstacle and each.name.partition(" (")[0] in names]
        return next((each for each in same if each.file == file), same[0] if same else None)


def _is_selected(request: Request, name: str) -> bool:
    """A name that several files share is followed by its file's."""
    return request.is_named(name) or name.partition(" (")[0] in request.names.vertex


def _prepared(name: str, given: Options, store: Store, session: Session) -> Prepared:
    inventory = session.inventory
    request, traits = Request(given, session.settings, inventory), (inventory.defined or {}).get(name)
    if not traits or traits.refusal:
        raise Untestable((traits and traits.refusal) or "its files do not define it under its own settings")
    if name in inventory.without_family:
        variant = session.infer(name, request, store)
    else:
        variant = inventory.variants.get(name) or registry.built_in_variants()[name]
    (job,), notes = matrix_jobs(request, Choice([variant]))
    strange = {each.partition("=")[0] for each in session.settings.length} - variant.signature.operands.keys()
    notes += [f"--length has no effect on a vertex that has no operand {each}" for each in sorted(strange)]
    return Prepared(job, request, variant, [*notes, *variant.notes], [*inventory.unchecked, *traits.unchecked])
