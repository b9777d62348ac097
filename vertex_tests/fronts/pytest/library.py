"""A `vertex-tests.toml` that pytest is given: one item for each vertex."""

import json
from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import pytest

from vertex_tests.discover import registry
from vertex_tests.discover.library import Library
from vertex_tests.discover.roster import Vertex
from vertex_tests.discover.settings_file import Config
from vertex_tests.fronts.commands import options_for
from vertex_tests.fronts.pytest.items import RESULT, fail
from vertex_tests.options.declaration import Options
from vertex_tests.spec.request import Inventory, Request
from vertices.errors import UsageError


def library_at(path: Path, given: Options) -> Library:
    values = {**given.values, "codelets": [str(path)]}
    config = Config.of(replace(given, values=values, command="auto"), options_for("auto"))
    return Library(config, registry.built_in_variants(), 1)


def work_in(library: Library) -> Iterator["VertexWork"]:
    vertices = library.vertices()
    names = [each.name for each in vertices]
    yield from (VertexWork(each.name, library, each, names) for each in vertices if library.is_selected(each.name))
    for row in library.baseline.gone(names, library.is_selected) if library.baseline else ():
        yield VertexWork(row.vertex, library, Vertex(row.vertex, why_not="the sources lack it"), names)


@dataclass(frozen=True, repr=False)
class VertexWork:
    name: str
    library: Library
    vertex: Vertex
    everything: list[str]

    def run(self, item: pytest.Item) -> None:
        library = self.library
        try:
            (verdict,) = library.verdicts([self.vertex])
        except UsageError as error:
            fail(error)
        row, request = library.compared(verdict.row), Request(library.config.given, library.settings, Inventory())
        waivers = {
            rule.text: [library.config.in_its_words(rule.when_unmet), list(filter(rule.names, self.everything))]
            for rule in library.rules.rules
            if rule.names(self.name) and row.status != "untested"
        }
        result = {
            "digest": asdict(row.for_a_report()),
            "entries": verdict.cases(),
            "failures": row.failures,
            "notes": [*request.notes(), *row.notes],
            "unchecked": request.unchecked(),
            "undefined": [],
            "ledger": [row.entry()],
            "waivers": waivers,
        }
        item.stash[RESULT] = json.dumps(result)
        print(verdict.printed, end="")
        if row.fails:
            fail("\n\n".join(row.described) or f"{row.vertex}: {row.why}")
        if row.status == "xfailed":
            pytest.xfail(row.why)
        if row.status == "untested":
            pytest.skip(row.why)
