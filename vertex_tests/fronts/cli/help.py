"""`--help`, which fits a screen, and `--help-all`."""

import textwrap
from collections.abc import Iterator, Sequence

from vertex_tests.families import FAMILIES
from vertex_tests.fronts.commands import TOOLS, options_for
from vertex_tests.options.declaration import Option, options_of
from vertex_tests.options.groups import Cases, Names, Reporting, Running, Seeding, Settings

WIDTH, INDENT = 100, 30
MOST_OF_ITS_OWN = 6  # options of a command. A family's longer list is left to --help-all.

_USUAL = {
    "what to test": ("codelets", "exclude", "vertex", "vertexRE", "include_dir", "define", "size"),
    "how to judge it": ("against", "requires", "over_read"),
    "while you work": ("watch", "fail_fast"),
    "in CI": ("baseline", "save_baseline", "json", "html"),
}
_FOR_EVERY_COMMAND = {name for names in _USUAL.values() for name in names} | {
    each.name for each in options_of(Names, Settings, Seeding, Reporting, Running, Cases)
}
_USAGES = {
    None: "[COMMAND | FILE.py] [options]",
    "auto": "auto [PATH…] [options]",
    "init": "init FILE… [options]",
    "replay": "replay PATH… [options]",
}
_EXAMPLES = {
    None: "auto codelet.cpp",
    "auto": "auto codelets/ --baseline known.json",
    "init": "init codelet.cpp --vertex Scale > family.py",
    "list": "list scaled-add",
    "sweep": "sweep scaled-add --fraction 0.001",
    "mutate": "mutate auto codelet.cpp codelet.S",
    "faults": "faults scaled-add",
    "replay": "replay failures/ --codelets codelet.S",
    "fuzz": "fuzz auto codelet.cpp --max-examples 200",
}


def help_for(command: str | None, *, shows_all: bool) -> str:
    lines = [f"usage: vertex-test {_USAGES.get(command, f'{command} [options]')}", "", *_description(command)]
    groups = _groups(command, shows_all)
    for heading, options in groups.items():
        lines += ["", f"{heading}:", *(line for each in options for line in _lines_of(each))]
    example = _EXAMPLES.get(command, f"{command} --codelets kernel.S --watch")
    lines += ["", f"example: vertex-test {example}", ""]
    lines.append("Exit status: 0 all passed, 1 a vertex failed, 2 one is untested, or bad usage.")
    if sum(map(len, groups.values())) < len(options_for(command)):
        lines.append("--help-all shows every option.")
    return "\n".join(lines)


def _description(command: str | None) -> Iterator[str]:
    commands = TOOLS | FAMILIES
    if command:
        yield commands[command].help
        return
    yield from ("Test IPU vertices on an emulated tile. With no command, it checks every family in brief.", "")
    yield "commands:"
    yield from (f"  {name:<14}{entry.help}" for name, entry in commands.items())
    yield f"  {'FILE.py':<14}the families that your file declares"


def _groups(command: str | None, shows_all: bool) -> dict[str, Sequence[Option]]:
    known = {each.name: each for each in options_for(command)}
    own = [each for name, each in known.items() if name not in _FOR_EVERY_COMMAND and name not in ("fresh", "plot")]
    groups: dict[str, Sequence[Option]] = {f"of {command}": own if shows_all else own[:MOST_OF_ITS_OWN]}
    for heading, names in list(_USUAL.items())[: None if command or shows_all else 1]:
        groups[heading] = [known[name] for name in names if name in known]
    if shows_all:
        shown = {each.name for options in groups.values() for each in options}
        groups["others"] = [each for name, each in known.items() if name not in shown]
    return {heading: options for heading, options in groups.items() if options}


def _lines_of(option: Option) -> list[str]:
    flags = ", ".join([*option.aliases, option.flag])
    if option.implicit is None:
        flags += f" {option.metavar.removesuffix('+')}"
    elif option.implicit is not True:
        flags += f" [{option.metavar}]"
    start = f"  {flags}  ".ljust(INDENT)
    return textwrap.wrap(option.help, WIDTH, initial_indent=start, subsequent_indent=" " * INDENT)
