"""From the words of a command line, options files included, to a command and its options."""

import argparse
import re
from collections.abc import Sequence
from itertools import takewhile, zip_longest
from typing import Any, NoReturn

from vertex_tests.families import FAMILIES
from vertex_tests.fronts.cli.help import help_for
from vertex_tests.fronts.commands import TOOLS, options_for
from vertex_tests.options import values
from vertex_tests.options.declaration import Option, Options
from vertex_tests.results.files import read_text
from vertices.errors import UsageError, unknown

DEEPEST_OPTIONS_FILE = 8
_WORD = re.compile(r"""#.*|(?P<flag>--[\w-]+=)?(?:"(?P<double>[^"\n]*)"|'(?P<single>[^'\n]*)')(?!\S)|(?P<bare>\S+)""")
_FIRST_FLAGS = {"replay": "--saved", "init": "--codelets"}  # that need not be written
_TOOLS_WITH_A_FAMILY = ("list", "fuzz", "sweep", "faults", "mutate")
_TOOLS_THAT_INFER = ("fuzz", "mutate")


class _Parser(argparse.ArgumentParser):
    command: str | None = None

    @property
    def takes_paths(self) -> bool:
        return self.command == "auto"

    def error(self, message: str) -> NoReturn:
        raise UsageError(message)


class _Help(argparse.Action):
    def __call__(self, parser: Any, *others: Any, **keywords: Any) -> NoReturn:
        print(help_for(parser.command, shows_all=self.dest == "help_all"))
        raise SystemExit(0)


def parse(words: Sequence[str]) -> Options:
    words, commands = list(words), FAMILIES | TOOLS
    command = words.pop(0) if words and words[0] in commands else None
    only = command if command in FAMILIES else None
    if command in _TOOLS_WITH_A_FAMILY and words and words[0] in FAMILIES:
        only = words.pop(0)
    if command in _TOOLS_THAT_INFER and words[:1] == ["auto"]:
        words[:1] = ["--infer=true", "--codelets"] if words[1:] and words[1][0] not in "-@" else ["--infer=true"]
    if command in _FIRST_FLAGS and words and not words[0].startswith(("-", "@")):
        words.insert(0, _FIRST_FLAGS[command])
    if words and not words[0].startswith(("-", "@")) and command != "auto":
        if command in FAMILIES or not words[0].lower().endswith(".py"):
            if "." in words[0]:
                raise UsageError(
                    f"to test the kernels in {words[0]}, give it with --codelets, or to `vertex-test auto`"
                )
            raise unknown("command", words[0], FAMILIES if command else commands)
        files = list(takewhile(lambda word: word.lower().endswith(".py") and word[0] not in "-@", words))
        words[: len(files)] = [word for file in files for word in ("--family", file)]
    return Options(_parse_with_files(_parser(command, options_for(command)), words, depth=0), command, only)


def _parser(command: str | None, known: Sequence[Option]) -> _Parser:
    parser = _Parser(add_help=False, argument_default=argparse.SUPPRESS)
    parser.command, parser._negative_number_matcher = command, values.NEGATIVE_NUMBER
    parser.add_argument("-h", "--help", action=_Help, nargs=0)
    parser.add_argument("--help-all", action=_Help, nargs=0)
    for option in known:
        parser.add_argument(*option.aliases, option.flag, dest=option.name, **option.keywords())
    if parser.takes_paths:  # which may also follow a flag
        parser.add_argument("paths", nargs="*", type=values.path, metavar="PATH")
    return parser


def _parse_with_files(parser: _Parser, words: list[str], depth: int) -> dict[str, Any]:
    """What the words themselves say wins over what their files say."""
    words = [
        f"{word}=true" if parser.takes_paths and _is_bare(word, after, parser) else word
        for word, after in zip_longest(words, words[1:], fillvalue="")
    ]
    words = [f"--options-file={word[1:]}" if word.startswith("@") else word for word in _rejoined(words)]
    given = vars(parser.parse_intermixed_args(words) if parser.takes_paths else parser.parse_args(words))
    if paths := given.pop("paths", None):
        given["codelets"] = [*given.get("codelets", ()), *paths]
    from_files: dict[str, Any] = {}
    for file in (files := given.pop("options_file", [])):
        if depth == DEEPEST_OPTIONS_FILE:
            raise UsageError(f"options files are nested more than {depth} deep")
        text = read_text(values.path(file))
        try:
            from_files = _joined(from_files, _parse_with_files(parser, _words_of(text), depth + 1))
        except UsageError as error:
            raise UsageError(f"{file}: {str(error).removeprefix(f'{file}: ')}") from None
    return _joined(from_files, given | {"options_file": list(map(values.path, files))})


def _is_bare(word: str, after: str, parser: _Parser) -> bool:
    """Whether it is a switch, and what follows is a path and not its value."""
    action = parser._option_string_actions.get(word)
    return bool(action and action.const is True and after.lower() not in values.BOOLEANS)


def _joined(earlier: dict[str, Any], later: dict[str, Any]) -> dict[str, Any]:
    """Every family counts, wherever it is named."""
    both = {name: [*earlier.get(name, ()), *later.get(name, ())] for name in ("family", "options_file")}
    return earlier | later | {name: files for name, files in both.items() if files}


def _words_of(text: str) -> list[str]:
    """Split at white space. Quotes count only around a whole value, so JSON and Windows paths stay whole."""
    matches = [match for match in _WORD.finditer(text) if match.lastgroup]
    return [match["bare"] or (match["flag"] or "") + (match["double"] or match["single"] or "") for match in matches]


def _rejoined(words: list[str]) -> list[str]:
    """`[4, 5]` typed without quotes arrives as two words."""
    joined: list[str] = []
    for word in words:
        last = joined[-1] if joined else ""
        is_open = re.match(r"(--[\w-]+=|\w+=)?[\[{]", last) and sum(map(last.count, "[{")) > sum(map(last.count, "]}"))
        if is_open and not word.startswith("--"):
            joined[-1] += " " + word
        else:
            joined.append(word)
    return joined
