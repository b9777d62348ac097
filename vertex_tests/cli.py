"""The `vertex-test` command."""

import io
import os
import sys
from bdb import BdbQuit
from collections.abc import Sequence
from importlib import import_module

from vertex_tests.fronts.cli import arguments
from vertex_tests.fronts.commands import TOOLS
from vertices.errors import UsageError


def main(words: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # formulas and paths are not all ASCII
    try:
        options = arguments.parse(sys.argv[1:] if words is None else words)
        tool = TOOLS.get(options.command)
        status = import_module(tool.module if tool else "vertex_tests.fronts.cli.run").main(options)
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
