"""`vertex-tests.toml`: the options of a run, and tables of settings for some vertices."""

import glob
import os
import re
import tomllib
from argparse import ArgumentTypeError
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from vertex_tests.options import values
from vertex_tests.options.declaration import Option, Options, options_of
from vertex_tests.options.groups import Cases, Files, Settings
from vertex_tests.results.expected_failures import Rule
from vertex_tests.results.files import read_text
from vertex_tests.spec.findings import KINDS
from vertices.errors import UsageError, unknown
from vertices.machine.devices import device_named
from vertices.model import names
from vertices.toolchain.reading import Reading

NAME = "vertex-tests.toml"

_JOINED = ("family", "include_dir", "define", "xfail", "exclude")  # from the file and the command line
_OF_THE_RUN = {each.name for each in options_of(Files)} | {"infer"}
_JUDGING = [each for each in options_of(Settings) if each.replayed and each.name not in _OF_THE_RUN]
_JUDGING += [each for each in options_of(Cases) if each.name == "align_start"]
_ADDED_UP = ("requires", "length")  # from every table that matches. One text may stand for a list.


@dataclass(frozen=True)
class Table:
    match: re.Pattern[str]
    settings: Mapping[str, Any]
    xfail: Sequence[str]  # kinds
    reason: str
    when: str | None


@dataclass(frozen=True)
class Config:
    given: Options
    tables: Sequence[Table] = ()
    path: Path | None = None
    sources: Sequence[str] = ()  # that the file names
    is_whole: bool = True  # the run has all of them

    @staticmethod
    def of(given: Options, options: Sequence[Option], reading: Reading | None = None) -> "Config":
        """What the command line says wins over the top of the file. Its paths take the place of `sources`."""
        paths, reading = given.values.get("codelets", []), reading or Reading()
        if named := [Path(each) for each in paths if each.lower().endswith(".toml")]:
            if len(paths) > 1:
                raise UsageError(f"{named[0]} names its own sources; give it alone")
            paths = []
        if not (path := named[0] if named else _nearest(paths, reading)):
            if not paths:
                raise UsageError(f"name some files or a folder, or write a {NAME}; there is none here or above")
            return Config(given)
        reading.add_data(str(path))
        text = read_text(path)
        try:
            top, tables = _parsed(tomllib.loads(text), path.parent, options, reading)
        except (UsageError, tomllib.TOMLDecodeError, RecursionError) as error:
            raise UsageError(f"{path}: {error}") from None
        flags, sources = {**given.values, "codelets": paths or top["codelets"]}, top["codelets"]
        joined = {name: [*top[name], *flags[name]] for name in _JOINED if name in top and name in flags}
        is_whole = all(any(map(Path(each).is_relative_to, flags["codelets"])) for each in sources)
        return Config(replace(given, values=top | flags | joined), tables, path, sources, is_whole)

    def waivers(self, tables: Iterable[Table] | None = None) -> list[Rule]:
        return [
            Rule(
                f"{table.match.pattern}:{kind}" + (f" when {table.when}" if table.when else ""),
                table.match,
                kind,
                table.reason,
                f"{table.match.pattern!r} in {self.path}",
                table.when,
            )
            for table in (self.tables if tables is None else tables)
            for kind in table.xfail
        ]

    def waivers_for(self, vertex: str) -> list[Rule]:
        """They hold for all its cases, which know it by a name without its file's."""
        return [replace(rule, pattern=re.compile("")) for rule in self.waivers(self.tables_for(vertex))]

    def tables_for(self, vertex: str) -> list[Table]:
        return [table for table in self.tables if names.selects(table.match, vertex)]

    def given_for(self, vertex: str) -> Options:
        """Every table that matches applies, and the last one wins."""
        given = self.given
        for table in self.tables_for(vertex):
            lists = {name: [*given.values.get(name, ()), *table.settings.get(name, ())] for name in _ADDED_UP}
            given = given.with_values(**{**table.settings, **lists})
        return given

    def check_matches(self, vertices: Iterable[str]) -> None:
        vertices = list(vertices)
        for table in self.tables:
            if not any(names.selects(table.match, each) for each in vertices):
                raise UsageError(f"{self.path}: the table with match = {table.match.pattern!r} matches no vertex")


def _nearest(paths: Sequence[str], reading: Reading) -> Path | None:
    """In the folder that holds the paths, or above. With no paths, from the current one."""
    start = Path(os.path.commonpath(paths)) if paths else Path.cwd()
    for folder in (start, *start.parents):
        reading.add_data(str(folder / NAME))
        if (folder / NAME).is_file():
            return folder / NAME
    return None


def _parsed(
    document: dict[str, Any], folder: Path, options: Sequence[Option], reading: Reading
) -> tuple[dict[str, Any], list[Table]]:
    tables = document.pop("vertex", []) if _are_tables(document.get("vertex", [])) else []
    if isinstance(document.get("vertex"), dict):
        raise UsageError("a table for some vertices starts with [[vertex]], in two brackets")
    lists = {"codelets": _found("sources", document.pop("sources", ["."]), folder, reading)}
    lists["family"] = _found("families", document.pop("families", []), folder, reading)
    top = _options(document, [each for each in options if each.name != "options_file"], folder, ["sources", "families"])
    top |= {name: [*found, *top.get(name, ())] for name, found in lists.items()}
    return top, [_table(number, each, folder) for number, each in enumerate(tables, 1)]


def _are_tables(value: object) -> bool:
    return isinstance(value, list) and all(isinstance(each, dict) for each in value)


def _table(number: int, table: dict[str, Any], folder: Path) -> Table:
    try:
        match, reason, when = table.pop("match", None), table.pop("reason", ""), table.pop("when", "")
        kinds = _texts("xfail", table.pop("xfail", []))
        table |= {key: [table[key]] for key in _ADDED_UP if isinstance(table.get(key), str)}
        if type(table.get("align-start")) is int:
            table["align-start"] = [table["align-start"]]
        settings = _options(table, _JUDGING, folder, ["match", "xfail", "reason", "when"])
        if match is None:
            raise UsageError("it needs `match`")
        for key, text in (("match", match), ("reason", reason), ("when", when)):
            if not isinstance(text, str):
                raise UsageError(f"{key} must be a string, not {text!r}")
        if strange := [each for each in kinds if each.lower() not in KINDS]:
            raise unknown("kind in xfail:", strange[0], KINDS)
        if kinds and not reason.strip():
            raise UsageError("xfail needs a `reason`")
        if when and not kinds:
            raise UsageError("`when` narrows an `xfail`, and there is none; a precondition is `requires`")
        kinds = [kind.lower() for kind in kinds]
        return Table(values.regex(match), settings, kinds, reason, values.condition(when) if when else None)
    except (UsageError, ArgumentTypeError) as error:
        raise UsageError(f"[[vertex]] number {number}: {error}") from None


def _options(
    table: Mapping[str, Any], options: Sequence[Option], folder: Path, others: Sequence[str]
) -> dict[str, Any]:
    known, found = {each.flag[2:]: each for each in options}, dict[str, Any]()
    for key, value in table.items():
        if key not in known:
            raise unknown("key", key, [*known, *others], shown_by="vertex-test auto --help-all")
        option, takes_many = known[key], known[key].metavar.endswith(("…", "+"))
        if takes_many != isinstance(value, list):
            raise UsageError(f"{key} must be {'a list' if takes_many else 'one value'}, not {value!r}")
        parsed = [_value(key, option, each, folder) for each in (value if takes_many else [value])]
        found[option.name] = parsed if takes_many else parsed[0]
    device_named(found.get("device_type", "Sim2"))
    return found


def _value(key: str, option: Option, value: Any, folder: Path) -> Any:
    if value is True and option.implicit is not None:
        return option.implicit
    try:
        is_a_path = option.parse is values.path and isinstance(value, str)
        parsed = option.parse(
            os.path.join(folder, os.path.expanduser(value.replace("\\", "/"))) if is_a_path else str(value)
        )
    except ArgumentTypeError as error:
        raise UsageError(f"{key}: {error}") from None
    if isinstance(parsed, bool):
        words, fits = "true or false", isinstance(value, bool)
    elif isinstance(parsed, int | float):
        words, fits = "a number", type(value) in (int, float)
    else:
        words, fits = "a string", isinstance(value, str) or (option.name == "size" and type(value) is int)
    if not fits or "\0" in str(value):
        raise UsageError(f"{key} must be {words}, not {value!r}")
    return parsed


def _texts(key: str, value: object) -> list[str]:
    if not (isinstance(value, list) and all(isinstance(each, str) and "\0" not in each for each in value)):
        raise UsageError(f"{key} must be a list of strings, not {value!r}")
    return value


def _found(key: str, patterns: object, folder: Path, reading: Reading) -> list[str]:
    found = []
    for pattern in _texts(key, patterns):
        spelled = os.path.expanduser(pattern.replace("\\", "/"))
        if glob.has_magic(spelled):  # a new file may match it
            parts = Path(spelled).parts
            above = (os.path.join("", *parts[:depth], "") or "." for depth in range(len(parts)))
            folders = (each for pattern in above for each in glob.glob(pattern, root_dir=folder, recursive=True))
            reading.add_all_data([str(folder), *(values.path(os.path.join(folder, each)) for each in folders)])
        matches = (
            [spelled] if (folder / spelled).exists() else sorted(glob.glob(spelled, root_dir=folder, recursive=True))
        )
        if not matches:
            raise UsageError(f"{key}: nothing matches {pattern!r}")
        found += [values.path(os.path.join(folder, each)) for each in matches]
    return found
