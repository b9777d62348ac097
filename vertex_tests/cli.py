"""The `vertex-test` command."""

import io
import os
import sys
from bdb import BdbQuit
from collections.abc import Sequence
from pkgutil import resolve_name

from vertex_tests.fronts.cli import arguments
from vertex_tests.fronts.commands import TOOLS
from vertices.errors import UsageError


def main(words: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # formulas and paths are not all ASCII
    try:
        given = arguments.parse(sys.argv[1:] if words is None else words)
        tool = TOOLS.get(given.command or "")
        status: int = resolve_name(tool.home if tool else "vertex_tests.fronts.cli.run:main")(given)
        sys.stdout.flush()
        return status
    except UsageError as error:
        print(f"vertex-test: error: {error}", file=sys.stderr)
        return 2
    except (KeyboardInterrupt, BdbQuit):
        print("vertex-test: interrupted", file=sys.stderr)
        return 130
    except BrokenPipeError:  # as in `vertex-test list | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
